//! Tells whether two things are the same, without holding either.

use std::{fmt, io};

use serde::{Deserialize, Serialize};
use sha2::{Digest as _, Sha256};

/// A SHA-256. It is stored and shown in hex, and a precision shortens that.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Digest(#[serde(with = "hex")] [u8; 32]);

impl Digest {
    /// That of these bytes.
    pub fn of(bytes: impl AsRef<[u8]>) -> Digest {
        Digest(Sha256::digest(bytes).into())
    }

    /// That of all that `reader` gives.
    pub fn read(reader: impl io::Read) -> io::Result<Digest> {
        let mut hasher = Sha256::new();
        io::copy(&mut io::BufReader::with_capacity(1 << 18, reader), &mut hasher)?;
        Ok(Digest(hasher.finalize().into()))
    }

    /// That of a list: what this one is of, and then these bytes.
    #[must_use]
    pub fn then(self, bytes: impl AsRef<[u8]>) -> Digest {
        Digest(Sha256::new_with_prefix(self).chain_update(bytes).finalize().into())
    }
}

impl AsRef<[u8]> for Digest {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&hex::encode(self))
    }
}

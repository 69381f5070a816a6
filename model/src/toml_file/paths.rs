//! Paths that a TOML file gives from its own folder. What they name must be there.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

use serde::{Deserialize, Deserializer, Serialize};

macro_rules! paths {
    ($($(#[$doc:meta])* $name:ident $tag:literal)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Deserialize)]
        pub struct $name(#[serde(deserialize_with = "path")] pub PathBuf);

        impl From<OsString> for $name {
            fn from(path: OsString) -> $name {
                $name(path.into())
            }
        }

        /// Under a tag, so that it can be found in whatever holds it.
        impl Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_map([($tag, self.0.as_os_str())])
            }
        }
    )*};
}

paths! {
    /// A file that a run reads.
    InputFile "file"
    /// A folder that a run uses.
    InputFolder "folder"
}

fn path<'de, D: Deserializer<'de>>(bytes: D) -> Result<PathBuf, D::Error> {
    Ok(OsString::from_vec(Vec::deserialize(bytes)?).into())
}

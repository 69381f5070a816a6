//! What the files that cyclestack reads back have in common: a limit on size, and a format version.

use std::io::Read;
use std::path::Path;

use crate::error::{Error, Result};

/// The largest file of results.
pub(crate) const MAX_RESULTS_MIB: u64 = 1024;

/// The text of a file of at most `max_mib` MiB.
pub(crate) fn text(path: &Path, max_mib: u64) -> Result<String> {
    let unreadable = |error| Error::new(format!("cannot read it: {error}"));
    let too_large = || Error::new(format!("it is over the limit of {max_mib} MiB for such a file"));
    let (file, limit) = (std::fs::File::open(path).map_err(unreadable)?, max_mib << 20);
    if file.metadata().is_ok_and(|metadata| metadata.len() > limit) {
        return Err(too_large());
    }
    let mut bytes = Vec::new();
    if file.take(limit + 1).read_to_end(&mut bytes).map_err(unreadable)? as u64 > limit {
        return Err(too_large());
    }
    let text = std::str::from_utf8(&bytes)
        .map_err(|_| Error::new("it is not UTF-8 text; save it as UTF-8"))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Refuses a file whose format is later than the `known` one, before its content can mislead.
pub(crate) fn refuse_later(version: Option<u64>, known: u32) -> Result<()> {
    match version {
        Some(version) if version > known.into() => Err(Error::new(format!(
            "it has format version {version}, and this release reads up to {known}; use a later cyclestack"
        ))),
        _ => Ok(()),
    }
}

//! What the files that cyclestack reads back have in common: a limit on size, and a format version.

use std::io::Read;
use std::path::Path;

use cyclestack_model::toml_file::{Entry, Value, count};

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

/// The top of a bounds, sweep or suite file, less its `format_version`.
pub(crate) fn toml(path: &Path) -> Result<Entry> {
    let about = |error: Error| error.about(path.display());
    let mut top = Entry::parse(&text(path, 1).map_err(about)?, Some(path))?;
    let version = top.get("format_version").map(|it| it.parsed(count)).transpose()?;
    refuse_later(version, 1).map_err(about)?;
    super::keys::normalise(&mut top)?;
    let others = top.fields().iter().filter(|entry| entry.key != "format_version");
    Ok(Entry { value: Value::Table(others.cloned().collect()), ..top })
}

/// The running program.
pub(crate) fn executable() -> Result<std::path::PathBuf> {
    std::env::current_exe()
        .map_err(|error| Error::new(format!("cannot find this program: {error}")))
}

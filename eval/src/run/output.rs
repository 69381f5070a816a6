//! Where results go: standard output, or a file that is written whole or not at all.

use std::io::{self, BufWriter, Seek, Write};
use std::path::Path;

use crate::error::{Error, Result};

/// Writes to the file, or with none to standard output. A reader that closes the pipe early has
/// all that it wants, so that is no error.
pub(crate) fn write(
    file: Option<&Path>,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    let written = match file {
        Some(path) => replace(path, fill),
        None => buffered(io::stdout().lock(), fill),
    };
    written.or_else(|error| match (error.kind(), error.downcast::<Error>()) {
        (io::ErrorKind::BrokenPipe, _) => Ok(()),
        (_, Ok(ours)) => Err(ours),
        (_, Err(error)) => {
            let name = file.map_or("standard output".into(), Path::to_string_lossy);
            Err(Error::new(format!("cannot write {name}: {error}")))
        }
    })
}

/// Writes these bytes to the file, or with none to standard output.
pub(crate) fn write_bytes(file: Option<&Path>, bytes: impl AsRef<[u8]>) -> Result<()> {
    write(file, |out| out.write_all(bytes.as_ref()))
}

pub(crate) fn create_folder(path: &Path) -> Result<()> {
    if path.is_dir() {
        return Ok(());
    }
    std::fs::create_dir_all(path)
        .map_err(|error| Error::new(format!("cannot create {}: {error}", path.display())))
}

fn buffered(
    out: impl Write,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(1 << 16, out);
    fill(&mut out)?;
    out.flush()
}

/// The old file stays until the new one is complete and on disk.
fn replace(path: &Path, fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let existing = path.metadata().ok();
    // A device or a pipe, such as `/dev/stdout`, is written to and not replaced.
    if existing.as_ref().is_some_and(|metadata| !metadata.is_file()) {
        return buffered(std::fs::OpenOptions::new().write(true).open(path)?, fill);
    }
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().unwrap_or(&path);
    // A file without a name leaves nothing behind if the command is interrupted.
    let mut unnamed = tempfile::tempfile_in(folder)?;
    buffered(&unnamed, fill)?;
    unnamed.rewind()?;
    let create = |path: &Path| std::fs::File::create_new(path);
    let mut new = tempfile::Builder::new().prefix(".cyclestack-").make_in(folder, create)?;
    io::copy(&mut unnamed, new.as_file_mut())?;
    if let Some(existing) = existing {
        new.as_file().set_permissions(existing.permissions())?;
    }
    new.as_file().sync_all()?;
    new.persist(&path)?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("table.csv");
        write_bytes(Some(&path), "old").unwrap();
        let failed = write(Some(&path), |out| {
            out.write_all(&[b'x'; 1 << 20])?;
            Err(io::ErrorKind::StorageFull.into())
        });
        assert!(failed.unwrap_err().to_string().starts_with("cannot write "));
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}

//! Where results go: standard output, or a file that is written whole or not at all.

use std::io::{self, BufWriter, Seek, Write};
use std::path::{Path, PathBuf};

use rustix::fs::{CWD, RenameFlags};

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
    std::fs::create_dir_all(path)
        .map_err(|error| Error::new(format!("cannot create {}: {error}", path.display())))
}

/// Puts these files into `folder` all at once, and keeps whatever else is there.
///
/// A complete new folder changes places with the old one. The working directory or a mount point
/// cannot do that. There the last file goes first and comes last, so a mixture never has it.
pub(crate) fn write_all(folder: &Path, files: &[(PathBuf, String)]) -> Result<()> {
    let fill = |folder: &Path| {
        files.iter().try_for_each(|(name, text)| {
            let path = folder.join(name);
            create_folder(path.parent().unwrap_or(folder))?;
            write_bytes(Some(&path), text)
        })
    };
    let whole =
        folder.canonicalize().or_else(|_| std::path::absolute(folder)).map_err(Error::new)?;
    let staged = || {
        let outside = !std::env::current_dir().ok()?.starts_with(&whole);
        let parent = whole.parent().filter(|_| outside)?;
        let new = tempfile::Builder::new().prefix(".cyclestack-").tempdir_in(parent).ok()?;
        link_all(&whole, &new.path().join("new")).ok().map(|()| new)
    };
    if let Some(staged) = staged() {
        let new = staged.path().join("new");
        fill(&new)?;
        let how = if whole.exists() { RenameFlags::EXCHANGE } else { RenameFlags::empty() };
        if rustix::fs::renameat_with(CWD, &new, CWD, &whole, how).is_ok() {
            return Ok(());
        }
    }
    files.last().map(|(name, _)| std::fs::remove_file(folder.join(name)));
    fill(folder)
}

/// Makes the folder `to`, with a hard link to each file under `from`.
fn link_all(from: &Path, to: &Path) -> io::Result<()> {
    std::fs::create_dir(to)?;
    let Ok(metadata) = from.metadata() else { return Ok(()) };
    std::fs::set_permissions(to, metadata.permissions())?;
    from.read_dir()?.try_for_each(|entry| {
        let entry = entry?;
        let link = if entry.file_type()?.is_dir() {
            link_all
        } else {
            |a: &Path, b: &Path| std::fs::hard_link(a, b)
        };
        link(&entry.path(), &to.join(entry.file_name()))
    })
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

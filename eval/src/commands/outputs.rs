//! Keeps a result from replacing a file that the command reads, or another result.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use clap::ArgMatches;

use crate::error::{Error, Result};
use crate::run::{InputFile, repeated};

/// The arguments, of any command, that name a file to write. Every other path counts as read.
const WRITTEN: [&str; 3] = ["output", "junit", "save"];

/// The regular files that a command writes, each with the argument that names it.
#[derive(Default)]
pub(super) struct Outputs(Vec<(&'static str, PathBuf)>);

impl Outputs {
    pub fn of(arguments: &ArgMatches) -> Result<Outputs> {
        let written = WRITTEN.iter().flat_map(|&id| {
            paths(arguments, id).filter_map(move |path| Some((id, regular_file(path)?)))
        });
        let outputs = Outputs(written.collect());
        if let Some(path) = repeated(outputs.0.iter().map(|(_, path)| path)) {
            let advice = "is named for two results; give each a file of its own";
            return Err(Error::new(format!("{} {advice}", path.display())));
        }
        let ids = arguments.ids().map(clap::Id::as_str);
        for read in ids.filter(|id| !WRITTEN.contains(id)) {
            // A check may save its results over its own baseline.
            let allowed = (read == "baseline").then_some("save");
            paths(arguments, read).try_for_each(|path| outputs.spare_but(path, allowed))?;
        }
        Ok(outputs)
    }

    /// Refuses to replace any of these files.
    pub fn spare(&self, read: impl IntoIterator<Item = PathBuf>) -> Result<()> {
        read.into_iter().try_for_each(|path| self.spare_but(&path, None))
    }

    fn spare_but(&self, read: &Path, allowed: Option<&str>) -> Result<()> {
        let Some(read) = self.0.first().and_then(|_| read.canonicalize().ok()) else {
            return Ok(());
        };
        if self.0.iter().any(|(id, written)| *written == read && Some(*id) != allowed) {
            let advice = "is both read and written; give the result another name";
            return Err(Error::new(format!("{} {advice}", read.display())));
        }
        Ok(())
    }
}

/// The values of an argument that holds paths, or words for a program that may be paths.
fn paths<'a>(arguments: &'a ArgMatches, id: &str) -> impl Iterator<Item = &'a Path> + use<'a> {
    let paths = arguments.try_get_many::<PathBuf>(id).ok().flatten().into_iter().flatten();
    let words = arguments.try_get_many::<OsString>(id).ok().flatten().into_iter().flatten();
    let files = arguments.try_get_many::<InputFile>(id).ok().flatten().into_iter().flatten();
    paths.chain(files.map(|file| &file.0)).map(Path::new).chain(words.map(Path::new))
}

/// The one name of a file, which may be yet to come; none for a device or a pipe.
fn regular_file(path: &Path) -> Option<PathBuf> {
    if path.exists() {
        return path.canonicalize().ok().filter(|path| path.is_file());
    }
    let path = std::path::absolute(path).ok()?;
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}

//! Writes a run's changes to the disk, in an order that loses nothing if it is stopped at any point.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use super::{Trap, Trapping, drafts::Draft, drafts::Mode};

/// What is to be at each of some absolute paths. A directory sorts before its contents.
pub(super) type Changes = BTreeMap<PathBuf, Change>;

pub(super) enum Change {
    Directory(Mode),
    File(Draft),
    Removed,
}

impl Change {
    pub(super) fn is_directory(&self) -> bool {
        matches!(self, Change::Directory(_))
    }

    /// Whether something is at `path` that this change does not simply replace.
    fn is_blocked_at(&self, path: &Path) -> bool {
        let removed = matches!(self, Change::Removed);
        path.symlink_metadata().is_ok_and(|old| removed || old.is_dir() != self.is_directory())
    }
}

/// First all new content, under hidden names. Then the renames, and then the removals. Only what
/// takes the place of something of another kind comes after those.
pub(super) fn save(changes: &Changes) -> Trapping<()> {
    let failed = |path: &Path, error| Box::new(Trap::Unsaved(path.into(), error));
    let mut staged = BTreeMap::new();
    for (path, change) in changes {
        if let Change::File(draft) = change {
            staged.insert(&**path, stage(path, draft).map_err(|error| failed(path, error))?);
        }
    }
    // From here on, one of them may be the only copy of a file that was renamed.
    staged.values_mut().for_each(|hidden| hidden.disable_cleanup(true));

    let blocked = changes.iter().filter(|(path, change)| change.is_blocked_at(path));
    let in_the_way: BTreeSet<_> = blocked.map(|(path, _)| &**path).collect();
    let waits = |path: &&Path| path.ancestors().any(|above| in_the_way.contains(above));
    let (late, early): (Vec<_>, Vec<_>) = in_order(changes).into_iter().partition(waits);
    let place = |paths: Vec<&Path>| {
        let mut parents = BTreeSet::new();
        for path in paths {
            let placed = staged.get(path).map_or_else(
                || fs::create_dir_all(path),
                |hidden: &TempPath| fs::rename(hidden, path),
            );
            placed.map_err(|error| failed(path, error))?;
            parents.extend(path.parent());
        }
        let sync = |parent| File::open(parent)?.sync_all();
        parents.into_iter().try_for_each(|it| sync(it).map_err(|error| failed(it, error)))
    };
    place(early)?;
    for path in in_the_way.iter().rev() {
        let removed = if path.is_dir() { fs::remove_dir(path) } else { fs::remove_file(path) };
        removed.map_err(|error| failed(path, error))?;
    }
    place(late)?;
    for (path, change) in changes.iter().rev() {
        if let Change::Directory(mode) = change {
            let set = |old: fs::Metadata| {
                let masked = old.permissions().mode() & (mode.bits | !0o777);
                let bits = if mode.is_exact { mode.bits } else { masked };
                fs::set_permissions(path, Permissions::from_mode(bits))
            };
            path.metadata().and_then(set).map_err(|error| failed(path, error))?;
        }
    }
    Ok(())
}

/// The directories, and then the files. A file that was renamed comes before what takes its old name.
fn in_order(changes: &Changes) -> Vec<&Path> {
    let origin = |path: &Path| match changes.get(path) {
        Some(Change::File(draft)) => Some(draft.origin.as_deref()),
        _ => None,
    };
    let (mut files, mut seen) = (Vec::new(), BTreeSet::new());
    for path in changes.keys() {
        let chain = std::iter::successors(Some(&**path), |path| origin(path).flatten());
        let chain = chain.take_while(|path| origin(path).is_some() && seen.insert(*path));
        files.extend(chain.collect::<Vec<_>>().into_iter().rev());
    }
    let directories = changes.iter().filter(|(_, change)| change.is_directory());
    directories.map(|(path, _)| &**path).chain(files.into_iter().rev()).collect()
}

/// The file, whole and on the disk, in the nearest directory above `path` that exists.
fn stage(path: &Path, draft: &Draft) -> io::Result<TempPath> {
    let directory = path.ancestors().skip(1).find(|above| above.is_dir()).unwrap_or(path);
    let permissions = Permissions::from_mode(draft.mode.bits);
    let mut builder = tempfile::Builder::new();
    let file = builder.prefix(".cyclestack-").permissions(permissions.clone());
    let file = file.tempfile_in(directory)?;
    draft.contents.write_to(BufWriter::new(file.as_file()))?;
    if draft.mode.is_exact {
        file.as_file().set_permissions(permissions)?;
    }
    file.as_file().sync_all()?;
    Ok(file.into_temp_path())
}

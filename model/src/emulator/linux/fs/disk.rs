//! The host's disk, as all runs in one [`Environment`](crate::Environment) share it. It stays as it
//! is while they run: what they write waits here until it is saved.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use super::save::{self, Changes};
use super::{Reply, Trap, Trapping, stream::Node};

/// The most paths whose state is remembered. A program can ask for any number that do not exist.
const MAX_REMEMBERED: usize = 1 << 20;

/// Clones share it.
#[derive(Clone, Default)]
pub(crate) struct Disk(Arc<Mutex<Shared>>);

#[derive(Default)]
struct Shared {
    /// What the first run to look found at each path, and in each directory.
    stamps: BTreeMap<PathBuf, Stamp>,
    listings: BTreeMap<PathBuf, BTreeSet<OsString>>,
    unsaved: Changes,
}

#[derive(Clone, Copy, PartialEq)]
enum Stamp {
    Nothing,
    Directory,
    File(u64, Option<SystemTime>),
}

impl std::fmt::Debug for Disk {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.lock().unsaved.keys()).finish()
    }
}

impl Disk {
    fn lock(&self) -> MutexGuard<'_, Shared> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// What is at `path`. It stops the run if an earlier look found something else.
    pub(super) fn find(&self, path: &Path) -> Reply<Option<Node>> {
        let (stamp, node) = match fs::metadata(path) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                (Stamp::Nothing, None)
            }
            Err(error) => return Err(error.into()),
            Ok(found) if found.is_dir() => (Stamp::Directory, Some(Node::Directory)),
            Ok(found) if found.is_file() => {
                let node = Node::Host(File::open(path)?.into(), found.len());
                (Stamp::File(found.len(), found.modified().ok()), Some(node))
            }
            Ok(_) => return Err(Trap::SpecialFile(path.into()).into()),
        };
        let stamps = &mut self.lock().stamps;
        match stamps.get(path) {
            Some(first) if *first != stamp => return Err(Trap::Changed(path.into()).into()),
            None if stamps.len() < MAX_REMEMBERED => drop(stamps.insert(path.into(), stamp)),
            _ => {}
        }
        Ok(node)
    }

    /// The names that the first run to look found in a directory.
    pub(super) fn list(&self, directory: &Path) -> Reply<BTreeSet<OsString>> {
        let listings = &mut self.lock().listings;
        if let Some(names) = listings.get(directory) {
            return Ok(names.clone());
        }
        let names = match fs::read_dir(directory) {
            Ok(entries) => entries.flatten().map(|entry| entry.file_name()).collect(),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => return Err(error.into()),
            Err(_) => return Ok(BTreeSet::new()),
        };
        Ok(listings.entry(directory.into()).or_insert(names).clone())
    }

    /// Keeps what a run has written, unless an earlier run has written one of the same paths.
    pub(super) fn keep(&self, changes: Changes) {
        let unsaved = &mut self.lock().unsaved;
        let clashes = |(path, new): (&PathBuf, &save::Change)| {
            unsaved.get(path).is_some_and(|old| !(old.is_directory() && new.is_directory()))
        };
        if !changes.iter().any(clashes) {
            unsaved.extend(changes);
        }
    }

    /// Writes what was kept. Later runs find the disk as it is then.
    pub(in crate::emulator) fn save(&self) -> Trapping<()> {
        save::save(&std::mem::take(&mut *self.lock()).unsaved)
    }
}

//! The file system that the program sees: the host's, under the changes that it has made.
//!
//! Changes reach the disk when the program exits. What they replace is remembered, so that every
//! run in the same [`Environment`] finds the files that the first one found.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Component, Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::stream::{Device, Draft, Node};
use super::{Environment, Errno, Failure, Memory, Reply, Trap, Trapping};
use crate::emulator::memory::{Charge, PAGE};

/// What stands at each of some absolute paths; `None` is nothing.
type Layer = BTreeMap<PathBuf, Option<Node>>;

/// What was on the disk before a run saved its files. Clones share it.
#[derive(Clone, Default)]
pub(crate) struct Originals(Arc<Mutex<Layer>>);

impl Originals {
    /// Held while looking at the disk, since another run may be saving.
    fn lock(&self) -> MutexGuard<'_, Layer> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl std::fmt::Debug for Originals {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_set().entries(self.lock().keys()).finish()
    }
}

pub(super) struct Tree {
    writable: Option<PathBuf>,
    changes: Layer,
    /// A page for each name in `changes`, so that empty files are not free.
    names: Charge,
    originals: Originals,
}

/// Whether the host's version of this path would make a run depend on the machine or the moment.
fn is_hidden(path: &Path) -> bool {
    ["/proc", "/sys", "/etc/localtime", "/dev/tty"].iter().any(|hidden| path.starts_with(hidden))
}

fn device(path: &Path) -> Option<Device> {
    match path.to_str()? {
        "/dev/null" => Some(Device::Null),
        "/dev/zero" => Some(Device::Zero),
        "/dev/random" | "/dev/urandom" => Some(Device::Random),
        "/dev/stdout" | "/dev/stderr" => Some(Device::Console),
        _ => None,
    }
}

pub(super) const STANDARD_INPUT: &str = "/dev/stdin";

fn on_disk(path: &Path) -> Reply<Option<Node>> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(error.into()),
        Ok(metadata) if metadata.is_dir() => Ok(Some(Node::Directory)),
        Ok(metadata) if metadata.is_file() => Ok(Some(Node::host(File::open(path)?)?)),
        Ok(_) => Err(Trap::SpecialFile(path.into()).into()),
    }
}

impl Tree {
    pub(super) fn new(environment: &Environment, memory: &Memory) -> Trapping<Self> {
        let writable = environment.writable.as_ref().map(|directory| {
            let canonical = fs::read_dir(directory).and_then(|_| directory.canonicalize());
            canonical.map_err(|error| Trap::Host(directory.clone(), error))
        });
        Ok(Self {
            writable: writable.transpose()?,
            changes: Layer::new(),
            names: memory.empty_charge(),
            originals: environment.originals.clone(),
        })
    }

    /// The absolute path without links, `.` or `..`, so that its prefix says where it really is.
    /// A link in the last place stays unless `follow` is set.
    pub(super) fn resolve(&self, path: PathBuf, follow: bool) -> Reply<PathBuf> {
        const MAX_LINKS: usize = 40;
        let mut path = path;
        'links: for _ in 0..MAX_LINKS {
            let (mut resolved, mut rest) = (PathBuf::from("/"), path.components());
            while let Some(component) = rest.next() {
                match component {
                    Component::Normal(name) => resolved.push(name),
                    Component::ParentDir => drop(resolved.pop()),
                    _ => {}
                }
                let is_last = rest.clone().next().is_none();
                if let Some(target) = self.link(&resolved).filter(|_| follow || !is_last) {
                    resolved.pop();
                    path = resolved.join(target).join(rest);
                    continue 'links;
                }
                if !is_last && !self.existing(&resolved)?.is_directory() {
                    return Err(Errno::NotDirectory.into());
                }
            }
            return Ok(resolved);
        }
        Err(Errno::Loop.into())
    }

    /// The target of a symbolic link.
    pub(super) fn link(&self, path: &Path) -> Option<PathBuf> {
        let is_ours =
            is_hidden(path) || device(path).is_some() || path == Path::new(STANDARD_INPUT);
        if is_ours || self.changes.contains_key(path) { None } else { path.read_link().ok() }
    }

    pub(super) fn find(&self, path: &Path) -> Reply<Option<Node>> {
        if let Some(device) = device(path) {
            return Ok(Some(Node::Device(device)));
        }
        let originals = self.originals.lock();
        match self.changes.get(path).or(originals.get(path)) {
            Some(node) => Ok(node.clone()),
            None if is_hidden(path) || path == Path::new(STANDARD_INPUT) => Ok(None),
            None => on_disk(path),
        }
    }

    pub(super) fn existing(&self, path: &Path) -> Reply<Node> {
        Ok(self.find(path)?.ok_or(Errno::NoEntry)?)
    }

    /// The names in a directory, sorted.
    pub(super) fn list(&self, directory: &Path) -> Reply<BTreeSet<OsString>> {
        let originals = self.originals.lock();
        let mut names: BTreeSet<_> = match fs::read_dir(directory) {
            Ok(entries) => entries.flatten().map(|entry| entry.file_name()).collect(),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => return Err(error.into()),
            Err(_) => BTreeSet::new(),
        };
        for (path, node) in originals.iter().chain(&self.changes) {
            if let Some(name) = path.file_name().filter(|_| path.parent() == Some(directory)) {
                if node.is_some() {
                    names.insert(name.into())
                } else {
                    names.remove(name)
                };
            }
        }
        Ok(names)
    }

    /// Creates, replaces or removes what is at a resolved path. Every change comes through here.
    pub(super) fn set(&mut self, path: &Path, node: Option<Node>, memory: &Memory) -> Reply {
        let allowed = self.writable.as_ref().zip(path.parent());
        if !allowed.is_some_and(|(writable, parent)| parent.starts_with(writable)) {
            return Err(Trap::ReadOnly(path.into()).into());
        }
        // Only the contents of files are remembered, so links and devices must stay as they are.
        if self.link(path).is_some() || device(path).is_some() || is_hidden(path) {
            return Err(Errno::Access.into());
        }
        self.changes.insert(path.into(), node);
        memory.set_charge(&mut self.names, self.changes.len() as u64 * PAGE)?;
        Ok(0)
    }

    /// The program's own copy of a regular file, which it may change.
    pub(super) fn draft(&self, path: &Path) -> Option<Draft> {
        match self.changes.get(path)? {
            Some(Node::Draft(draft)) => Some(draft.clone()),
            _ => None,
        }
    }

    /// Writes the changes to the disk, each file whole or not at all.
    pub(super) fn save(&self, memory: &Memory) -> Reply<()> {
        let mut originals = self.originals.lock();
        for path in self.changes.keys() {
            if !originals.contains_key(path) {
                let original = match on_disk(path) {
                    Ok(Some(file @ Node::Host(..))) => Some(Node::Draft(Draft::of(&file, memory)?)),
                    Ok(other) => other,
                    Err(Failure::Errno(_)) => None,
                    Err(trap) => return Err(trap),
                };
                originals.insert(path.clone(), original);
            }
        }
        let failed = |path: &PathBuf, error| Trap::Host(path.clone(), error);
        // A directory sorts before its contents: it is made before them, and removed after them.
        for (path, node) in self.changes.iter().rev() {
            make_way(path, node.as_ref()).map_err(|error| failed(path, error))?;
        }
        for (path, node) in &self.changes {
            match node {
                Some(Node::Directory) => fs::create_dir_all(path),
                Some(Node::Draft(draft)) => draft.with_bytes(|bytes| write_whole(path, bytes)),
                _ => Ok(()),
            }
            .map_err(|error| failed(path, error))?;
        }
        Ok(())
    }
}

/// Removes what is at `path`, unless `new` is of the same kind and will replace it.
fn make_way(path: &Path, new: Option<&Node>) -> io::Result<()> {
    match path.symlink_metadata().map(|old| old.is_dir()) {
        Ok(is_directory) if new.map(Node::is_directory) == Some(is_directory) => Ok(()),
        Ok(true) => fs::remove_dir(path),
        Ok(false) => fs::remove_file(path),
        Err(_) => Ok(()),
    }
}

fn write_whole(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let permissions =
        path.metadata().map_or(fs::Permissions::from_mode(0o666), |old| old.permissions());
    let directory = path.parent().unwrap_or(path);
    let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(directory)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}

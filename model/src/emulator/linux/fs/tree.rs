//! The file system that the program sees: the host's, under the changes that it has made.
//!
//! Changes reach the disk when the program exits. What they replace is remembered, so that every
//! run in the same [`Environment`] finds the files that the first one found.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::drafts::{DraftId, Drafts};
use super::lookup::{Mounts, named_directory};
use super::stream::{Device, Node};
use super::{Environment, Errno, Failure, Memory, Reply, Trap, Trapping, contents::Contents};
use crate::{emulator::memory::PAGE, program::Program};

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

#[derive(Clone)]
pub struct Tree {
    pub mounts: Mounts,
    pub(super) drafts: Drafts,
    /// What `/proc/self/exe` leads to, if it exists.
    pub(super) executable: Option<PathBuf>,
    /// Whether the changes reach the disk.
    pub(super) saves: bool,
    writable: Option<PathBuf>,
    changes: Layer,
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
        "/dev/stdout" => Some(Device::Stdout),
        "/dev/stderr" => Some(Device::Stderr),
        _ => None,
    }
}

/// What a program with a sysroot finds in place of the files that list the host's libraries and users.
fn stand_in(path: &Path) -> Option<Option<Node>> {
    match path.to_str()? {
        "/etc/passwd" => Some(Some(Node::Text("user:x:1000:1000::.:/bin/sh\n"))),
        "/etc/group" => Some(Some(Node::Text("user:x:1000:\n"))),
        "/etc/ld.so.cache" | "/etc/ld.so.preload" | "/etc/nsswitch.conf" => Some(None),
        _ => None,
    }
}

pub(super) const STANDARD_INPUT: &str = "/dev/stdin";
pub(super) const OWN_EXECUTABLE: &str = "/proc/self/exe";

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
    pub(super) fn new(program: &Program, environment: &Environment) -> Trapping<Self> {
        let mounts = Mounts::new(environment)?;
        // A static program's start-up reads this link if it is there, and would depend on its length.
        let executable = program.path().filter(|path| {
            program.layout().interpreter.is_some() || mounts.within_sysroot(path).is_some()
        });
        Ok(Self {
            executable: executable.map(Path::to_owned),
            mounts,
            drafts: Drafts::default(),
            saves: true,
            writable: named_directory(environment.writable.as_ref())?,
            changes: Layer::new(),
            originals: environment.originals.clone(),
        })
    }

    /// The target of a symbolic link.
    pub(super) fn link(&self, path: &Path) -> Option<PathBuf> {
        if path == Path::new(OWN_EXECUTABLE) {
            return self.executable.clone();
        }
        let is_ours =
            is_hidden(path) || device(path).is_some() || path == Path::new(STANDARD_INPUT);
        let is_ours = is_ours || self.stand_in(path).is_some();
        if is_ours || self.changes.contains_key(path) { None } else { path.read_link().ok() }
    }

    fn stand_in(&self, path: &Path) -> Option<Option<Node>> {
        self.mounts.sysroot.as_ref().and(stand_in(path))
    }

    /// Whether `statx` exists, and a file's status tells links from their targets and programs from
    /// other files. The programs of a distribution need that. Without a sysroot, files look alike.
    pub(super) fn shows_kinds(&self) -> bool {
        self.mounts.sysroot.is_some()
    }

    /// As [`Tree::find`], but a link may be found as such.
    pub(super) fn find_entry(&self, path: &Path) -> Reply<Option<Node>> {
        match self.shows_kinds().then(|| self.link(path)).flatten() {
            Some(target) => Ok(Some(Node::Link(target.as_os_str().len() as u64))),
            None => self.find(path),
        }
    }

    pub(super) fn find(&self, path: &Path) -> Reply<Option<Node>> {
        if let Some(device) = device(path) {
            return Ok(Some(Node::Device(device)));
        }
        let originals = self.originals.lock();
        match self.changes.get(path).or(originals.get(path)) {
            Some(node) => Ok(node.clone()),
            None if is_hidden(path) || path == Path::new(STANDARD_INPUT) => Ok(None),
            None => self.stand_in(path).map_or_else(|| on_disk(path), Ok),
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

    /// Stops the program unless it may change what is at a resolved path.
    pub(super) fn check_writable(&self, path: &Path) -> Reply<()> {
        let allowed = self.writable.as_ref().zip(path.parent());
        if allowed.is_some_and(|(writable, parent)| parent.starts_with(writable)) {
            return Ok(());
        }
        // These two try to cache what they have worked out, and do the same work if they cannot.
        let is_cache = path.iter().any(|name| name == "__pycache__")
            || path.ancestors().any(|above| above.ends_with("cache/fontconfig"));
        Err(if is_cache { Errno::ReadOnly.into() } else { Trap::ReadOnly(path.into()).into() })
    }

    /// Creates, replaces or removes what is at a resolved path. Every change comes through here.
    pub(super) fn set(&mut self, path: &Path, node: Option<Node>, memory: &mut Memory) -> Reply {
        self.check_writable(path)?;
        // Only the contents of files are remembered, so links and devices must stay as they are.
        if self.link(path).is_some()
            || device(path).is_some()
            || is_hidden(path)
            || self.stand_in(path).is_some()
        {
            return Err(Errno::Access.into());
        }
        // A name costs a page, so that empty files are not free.
        memory.charge(0, if self.changes.contains_key(path) { 0 } else { PAGE })?;
        self.drafts.unnamed.extend(self.draft(path));
        if let Some(Node::Draft(id)) = &node {
            self.drafts.unnamed.remove(id);
        }
        self.changes.insert(path.into(), node);
        Ok(0)
    }

    /// The program's own copy of a regular file, which it may change.
    pub(super) fn draft(&self, path: &Path) -> Option<DraftId> {
        match self.changes.get(path)? {
            Some(Node::Draft(draft)) => Some(*draft),
            _ => None,
        }
    }

    /// The draft at `path`, or else a new one with the contents of `file`, if there is one.
    pub(super) fn draft_or_copy(
        &mut self,
        path: &Path,
        file: Option<&Node>,
        memory: &mut Memory,
    ) -> Reply<DraftId> {
        if let Some(draft) = self.draft(path) {
            return Ok(draft);
        }
        let contents = file.map(|file| self.drafts.copy(file, memory)).transpose()?;
        Ok(self.drafts.add(contents.unwrap_or_default()))
    }

    /// Writes the changes to the disk, each file whole or not at all.
    pub fn save(&self, memory: &mut Memory) -> Trapping<()> {
        if !self.saves {
            return Ok(());
        }
        let mut originals = self.originals.lock();
        for path in self.changes.keys() {
            if !originals.contains_key(path) {
                let original = on_disk(path).and_then(|node| match node {
                    Some(file @ Node::Host(..)) => {
                        Ok(Some(Node::Original(self.drafts.copy(&file, memory)?.into())))
                    }
                    other => Ok(other),
                });
                let original = match original {
                    Err(Failure::Trap(trap)) => return Err(trap),
                    original => original.unwrap_or(None),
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
                Some(file) => self.drafts.contents(file).map_or(Ok(()), |c| write_whole(path, c)),
                None => Ok(()),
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

fn write_whole(path: &Path, contents: &Contents) -> io::Result<()> {
    let permissions =
        path.metadata().map_or(fs::Permissions::from_mode(0o666), |old| old.permissions());
    let directory = path.parent().unwrap_or(path);
    let mut file = tempfile::Builder::new().permissions(permissions).tempfile_in(directory)?;
    contents.write_to(BufWriter::new(&mut file))?;
    file.persist(path)?;
    Ok(())
}

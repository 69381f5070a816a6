//! The file system that the program sees: the host's, under the changes that it has made.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::drafts::{DraftId, Drafts, Mode};
use super::lookup::{Mounts, named_directory};
use super::save::Change;
use super::stream::{Device, Node};
use super::system::{Named, stand_in};
use super::{Disk, Environment, Errno, Memory, Reply, Trap, Trapping};
use crate::emulator::memory::PAGE;
use crate::program::{OpenedFiles, Program};

#[derive(Clone)]
pub struct Tree {
    pub mounts: Mounts,
    pub(super) named: Named,
    pub(super) drafts: Drafts,
    /// What `/proc/self/exe` leads to, if it exists.
    pub(super) executable: Option<PathBuf>,
    /// Whether the changes reach the disk.
    pub(super) saves: bool,
    writable: Option<PathBuf>,
    /// What the program has put at each of some absolute paths; `None` is nothing.
    changes: BTreeMap<PathBuf, Option<Node>>,
    /// Those of the directories that it has made or changed.
    directory_modes: BTreeMap<PathBuf, Mode>,
    /// The devices and inodes of the files that it has written and that have other names too.
    pub(super) hard_linked: BTreeSet<(u64, u64)>,
    pub(super) disk: Disk,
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

pub(super) const MAY_READ: u32 = 4;
pub(super) const MAY_WRITE: u32 = 2;

pub(super) const STANDARD_INPUT: &str = "/dev/stdin";
pub(super) const OWN_EXECUTABLE: &str = "/proc/self/exe";

impl Tree {
    pub(super) fn new(program: &Program, environment: &Environment) -> Trapping<Self> {
        let mounts = Mounts::new(environment)?;
        // A static program's start-up reads this link if it is there, and would depend on its length.
        let executable = program.path().filter(|path| {
            program.layout().interpreter.is_some() || mounts.within_sysroot(path).is_some()
        });
        Ok(Self {
            executable: executable.map(Path::to_owned),
            named: Named::new(&mounts, environment, program.path()),
            mounts,
            drafts: Drafts::default(),
            saves: true,
            writable: named_directory(environment.writable.as_ref())?,
            changes: BTreeMap::new(),
            directory_modes: BTreeMap::new(),
            hard_linked: BTreeSet::new(),
            disk: environment.disk.clone(),
        })
    }

    /// The target of a symbolic link.
    pub(super) fn link(&self, path: &Path) -> Option<PathBuf> {
        if path == Path::new(OWN_EXECUTABLE) {
            return self.executable.clone();
        }
        let is_hosts = self.emulated(path).is_none() && !self.changes.contains_key(path);
        is_hosts.then(|| path.read_link().ok()).flatten()
    }

    /// What is at a path for which the host is never asked.
    fn emulated(&self, path: &Path) -> Option<Option<Node>> {
        let is_hidden = || self.named.hides(path) || path == Path::new(STANDARD_INPUT);
        let hidden = || is_hidden().then(|| Named::empty_directory(path));
        device(path).map(|it| Some(Node::Device(it))).or_else(|| stand_in(path)).or_else(hidden)
    }

    /// As [`Tree::find`], but a link may be found as such.
    pub(super) fn find_entry(&self, path: &Path) -> Reply<Option<Node>> {
        match self.link(path) {
            Some(target) => Ok(Some(Node::Link(target.as_os_str().len() as u64))),
            None => self.find(path),
        }
    }

    pub(super) fn find(&self, path: &Path) -> Reply<Option<Node>> {
        let own = self.changes.get(path).cloned().or_else(|| self.emulated(path));
        own.map_or_else(|| self.disk.find(path), Ok)
    }

    /// What kind of thing is listed at `path`, as `d_type` has it. The file may be one that grows.
    pub(super) fn listed_kind(&self, path: &Path) -> Option<Node> {
        match self.changes.contains_key(path) || self.emulated(path).is_some() {
            false if path.is_file() && !path.is_symlink() => Some(Node::Text("".into())),
            _ => self.find_entry(path).ok().flatten(),
        }
    }

    pub fn existing(&self, path: &Path) -> Reply<Node> {
        Ok(self.find(path)?.ok_or(Errno::NoEntry)?)
    }

    /// The names in a directory, sorted.
    pub(super) fn list(&self, directory: &Path) -> Reply<BTreeSet<OsString>> {
        let mut names = self.disk.list(directory)?;
        names.retain(|name| !matches!(self.emulated(&directory.join(name)), Some(None)));
        for (path, node) in &self.changes {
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

    /// The permissions that the program sees. The host's count only where it may write: elsewhere
    /// they would make its run depend on how the files were copied.
    pub(super) fn permissions(&self, node: &Node, path: &Path) -> Reply<u32> {
        let is_writable = self.writable.as_ref().is_some_and(|root| path.starts_with(root));
        Ok(match node {
            Node::Host(file, _) => match file.metadata()?.mode() {
                mode if is_writable => mode & 0o7777,
                mode if mode & 0o111 != 0 => 0o755,
                _ => 0o644,
            },
            Node::Directory => match self.directory_modes.get(path) {
                Some(mode) => mode.bits,
                None if is_writable => path.metadata()?.mode() & 0o7777,
                None => 0o755,
            },
            Node::Link(_) => 0o777,
            Node::Device(Device::Stdout | Device::Stderr) | Node::Channel(_) => 0o600,
            Node::Device(_) => 0o666,
            _ => self.drafts.get(node).map_or(0o644, |draft| draft.mode.bits),
        })
    }

    /// Fails unless the program, which owns every file, may do all that is `wanted`.
    pub(super) fn check_access(&self, node: &Node, path: &Path, wanted: u32) -> Reply {
        Errno::Access.unless(wanted & !(self.permissions(node, path)? >> 6) == 0)
    }

    pub(super) fn set_directory_mode(&mut self, path: &Path, mode: Mode) {
        self.changes.entry(path.into()).or_insert(Some(Node::Directory));
        self.directory_modes.insert(path.into(), mode);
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

    /// Fails unless the program may change this entry of its directory.
    pub(super) fn check_entry(&self, path: &Path) -> Reply {
        self.check_writable(path)?;
        let directory = path.parent().unwrap_or(path);
        self.check_access(&self.existing(directory)?, directory, MAY_WRITE)
    }

    /// Creates, replaces or removes an entry of a directory.
    pub(super) fn set(&mut self, path: &Path, node: Option<Node>, memory: &mut Memory) -> Reply {
        self.check_entry(path)?;
        self.record(path, node, memory)
    }

    fn record(&mut self, path: &Path, node: Option<Node>, memory: &mut Memory) -> Reply {
        if self.link(path).is_some() || self.emulated(path).is_some() {
            return Err(Errno::Access.into());
        }
        // A name costs a page, so that empty files are not free.
        memory.charge(0, if self.changes.contains_key(path) { 0 } else { PAGE })?;
        self.drafts.unnamed.extend(self.changes.get(path).and_then(|old| old.as_ref()?.draft()));
        if let Some(Node::Draft(id)) = &node {
            self.drafts.unnamed.remove(id);
        }
        self.changes.insert(path.into(), node);
        Ok(0)
    }

    /// Puts a draft in the place of the host's `file`. With `opened`, it is a copy, which is noted
    /// there as read. Without, it is empty.
    pub(super) fn draft_of(
        &mut self,
        (path, file): (&Path, &Node),
        opened: Option<&mut OpenedFiles>,
        memory: &mut Memory,
    ) -> Reply<DraftId> {
        self.check_writable(path)?;
        let id = self.drafts.add(Mode { bits: self.permissions(file, path)?, is_exact: true });
        self.drafts.get_mut(id).origin = Some(path.into());
        if let Some(opened) = opened {
            let copy = self.drafts.copy(file, |read| opened.add_read(path, read), memory)?;
            *self.drafts.contents(id) = copy;
        }
        // A file that is still open may have been removed.
        if !self.changes.contains_key(path) {
            self.record(path, Some(Node::Draft(id)), memory)?;
        }
        Ok(id)
    }

    /// Leaves the changes with the environment, as the program exits.
    pub fn keep_changes(&self) {
        let change = |(path, node): (&PathBuf, &Option<Node>)| {
            let change = match node {
                Some(Node::Directory) => Change::Directory(*self.directory_modes.get(path)?),
                Some(file) => Change::File(self.drafts.get(file)?.clone()),
                None => Change::Removed,
            };
            Some((path.clone(), change))
        };
        if self.saves {
            self.disk.keep(self.changes.iter().filter_map(change).collect());
        }
    }
}

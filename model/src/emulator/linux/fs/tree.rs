//! The file system that the program sees: the host's, under the changes that it has made.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use super::drafts::{Draft, DraftId, Drafts};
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
    disk: Disk,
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
        let hidden =
            || (self.named.hides(path) || path == Path::new(STANDARD_INPUT)).then_some(None);
        device(path).map(|it| Some(Node::Device(it))).or_else(|| stand_in(path)).or_else(hidden)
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
        let own = self.changes.get(path).cloned().or_else(|| self.emulated(path));
        own.map_or_else(|| self.disk.find(path), Ok)
    }

    /// What kind of thing is listed at `path`, as `d_type` has it. The file may be one that grows.
    pub(super) fn listed_kind(&self, path: &Path) -> Option<Node> {
        match self.changes.contains_key(path) || self.emulated(path).is_some() {
            false if path.is_file() && !(self.shows_kinds() && path.is_symlink()) => {
                Some(Node::Text(""))
            }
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
        if self.link(path).is_some() || self.emulated(path).is_some() {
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

    /// The draft at `path`, or else a new one that stands for the host's `file` there. With
    /// `opened`, it is a copy, which is noted there as read. Without, it is empty.
    pub(super) fn draft_of(
        &mut self,
        (path, file): (&Path, &Node),
        opened: Option<&mut OpenedFiles>,
        memory: &mut Memory,
    ) -> Reply<DraftId> {
        if let Some(draft) = self.draft(path) {
            return Ok(draft);
        }
        let mut draft = Draft { origin: Some(path.into()), ..Draft::default() };
        if let Node::Host(file, _) = file {
            draft.mode = file.metadata()?.permissions().mode();
        }
        if let Some(opened) = opened {
            draft.contents = self.drafts.copy(file, |read| opened.add_read(path, read), memory)?;
        }
        Ok(self.drafts.add(draft))
    }

    /// Leaves the changes with the environment, as the program exits.
    pub fn keep_changes(&self) {
        let change = |(path, node): (&PathBuf, &Option<Node>)| {
            let change = match node {
                Some(Node::Directory) => Change::Directory,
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

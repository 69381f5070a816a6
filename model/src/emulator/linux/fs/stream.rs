//! What a descriptor can refer to.

use std::{ffi::OsString, fs::File, path::PathBuf, sync::Arc};

use super::{channel::Channel, drafts::DraftId};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Device {
    Null,
    Zero,
    Random,
    Stdout,
    Stderr,
}

/// What a path names, or a stream has open.
#[derive(Clone)]
pub enum Node {
    /// A regular file of the host, and its size.
    Host(Arc<File>, u64),
    Draft(DraftId),
    /// A regular file of the emulator's own.
    Text(Arc<str>),
    /// A symbolic link, and the length of its target.
    Link(u64),
    Directory,
    Device(Device),
    Channel(Channel),
}

impl Node {
    pub fn is_directory(&self) -> bool {
        matches!(self, Self::Directory)
    }

    pub fn is_channel(&self) -> bool {
        matches!(self, Self::Channel(_))
    }

    pub fn draft(&self) -> Option<DraftId> {
        if let Self::Draft(draft) = self { Some(*draft) } else { None }
    }

    /// Whether it has no position.
    pub fn is_sequential(&self) -> bool {
        matches!(self, Self::Device(Device::Stdout | Device::Stderr) | Self::Channel(_))
    }

    /// Whether it is a regular file that the program found on the host, and has not changed.
    pub fn is_on_disk(&self) -> bool {
        matches!(self, Self::Host(..))
    }
}

pub const WRITE_ONLY: u64 = 0o1;
pub const READ_WRITE: u64 = 0o2;
pub const APPEND: u64 = 0o2000;
pub(super) const NONBLOCKING: u64 = 0o4000;
pub const CLOSE_ON_EXEC: u64 = 0o2_000_000;
pub(super) const PATH_ONLY: u64 = 0o10_000_000;

/// An open file.
#[derive(Clone)]
pub struct Stream {
    pub node: Node,
    pub path: PathBuf,
    pub flags: u64,
    pub position: u64,
    /// Counts what has happened to a channel, for edge-triggered `epoll`.
    pub(super) activity: u64,
    /// A directory's names, as of when it was last read from its start.
    pub listing: Vec<OsString>,
    /// The operation by which it holds a `flock`, or 0.
    pub lock: u64,
}

impl Stream {
    pub fn new(node: Node, path: impl Into<PathBuf>, flags: u64) -> Self {
        let (path, listing) = (path.into(), Vec::new());
        Self { node, path, flags, position: 0, activity: 0, listing, lock: 0 }
    }

    pub fn may_read(&self) -> bool {
        self.flags & (WRITE_ONLY | PATH_ONLY) == 0
    }

    pub fn may_write(&self) -> bool {
        matches!(self.flags & (WRITE_ONLY | READ_WRITE | PATH_ONLY), WRITE_ONLY | READ_WRITE)
    }
}

//! What a descriptor can refer to.

use std::{collections::VecDeque, ffi::OsString, fs::File, path::PathBuf, sync::Arc};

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
    Text(&'static str),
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

    /// Whether it is a regular file that the program found on the host, and has not changed.
    pub fn is_on_disk(&self) -> bool {
        matches!(self, Self::Host(..))
    }
}

pub const WRITE_ONLY: u64 = 0o1;
pub const READ_WRITE: u64 = 0o2;
pub const APPEND: u64 = 0o2000;
pub(super) const NONBLOCKING: u64 = 0o4000;

/// An open file.
#[derive(Clone)]
pub struct Stream {
    pub node: Node,
    pub path: PathBuf,
    pub flags: u64,
    pub position: u64,
    /// Counts what has happened to a channel, for edge-triggered `epoll`.
    pub(super) activity: u64,
    /// A directory's names that are yet to be read.
    pub unlisted: VecDeque<OsString>,
}

impl Stream {
    pub fn new(node: Node, path: impl Into<PathBuf>, flags: u64) -> Self {
        Self { node, path: path.into(), flags, position: 0, activity: 0, unlisted: VecDeque::new() }
    }

    pub fn may_read(&self) -> bool {
        self.flags & WRITE_ONLY == 0
    }

    pub fn may_write(&self) -> bool {
        self.flags & (WRITE_ONLY | READ_WRITE) != 0
    }
}

//! What a descriptor can refer to.

use std::collections::VecDeque;
use std::ffi::OsString;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{fs::File, io, os::unix::fs::FileExt, path::PathBuf};

use super::{Memory, Reply};
use crate::emulator::memory::Charge;

/// A file that the program has written, which lives in memory.
#[derive(Clone)]
pub(super) struct Draft(Arc<Mutex<(Vec<u8>, Charge)>>);

impl Draft {
    pub(super) fn new(memory: &Memory) -> Self {
        Self(Arc::new(Mutex::new((Vec::new(), memory.empty_charge()))))
    }

    /// A copy of a regular file.
    pub(super) fn of(node: &Node, memory: &Memory) -> Reply<Self> {
        let draft = Self::new(memory);
        draft.resize(node.size(), memory)?;
        node.read_at(&mut draft.lock().0, 0)?;
        Ok(draft)
    }

    fn lock(&self) -> MutexGuard<'_, (Vec<u8>, Charge)> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn with_bytes<T>(&self, read: impl FnOnce(&[u8]) -> T) -> T {
        read(&self.lock().0)
    }

    pub(super) fn resize(&self, size: u64, memory: &Memory) -> Reply<()> {
        let (bytes, charge) = &mut *self.lock();
        memory.resize(bytes, charge, size)?;
        bytes.shrink_to(2 * bytes.len());
        Ok(())
    }

    pub(super) fn write_at(&self, data: &[u8], offset: u64, memory: &Memory) -> Reply<()> {
        let end = offset.saturating_add(data.len() as u64);
        if end > self.with_bytes(|bytes| bytes.len() as u64) {
            self.resize(end, memory)?;
        }
        self.lock().0[offset as usize..end as usize].copy_from_slice(data);
        Ok(())
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Device {
    Null,
    Zero,
    Random,
    /// Standard output and standard error.
    Console,
}

/// What a path names.
#[derive(Clone)]
pub(super) enum Node {
    /// A regular file of the host, and its size.
    Host(Arc<File>, u64),
    Draft(Draft),
    Directory,
    Device(Device),
}

impl Node {
    pub(super) fn host(file: File) -> io::Result<Self> {
        let size = file.metadata()?.len();
        Ok(Self::Host(Arc::new(file), size))
    }

    pub(super) fn is_directory(&self) -> bool {
        matches!(self, Self::Directory)
    }

    pub(super) fn size(&self) -> u64 {
        match self {
            Self::Host(_, size) => *size,
            Self::Draft(draft) => draft.with_bytes(|bytes| bytes.len() as u64),
            Self::Directory | Self::Device(_) => 0,
        }
    }

    /// Fills `buffer` from a regular file, as far as the file goes; returns how far that is.
    pub(super) fn read_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let count = self.size().saturating_sub(offset).min(buffer.len() as u64) as usize;
        let buffer = &mut buffer[..count];
        match self {
            Self::Host(file, _) => file.read_exact_at(buffer, offset)?,
            Self::Draft(draft) if count > 0 => {
                draft
                    .with_bytes(|bytes| buffer.copy_from_slice(&bytes[offset as usize..][..count]));
            }
            _ => {}
        }
        Ok(count)
    }
}

pub(super) const WRITE_ONLY: u64 = 0o1;
pub(super) const READ_WRITE: u64 = 0o2;
pub(super) const APPEND: u64 = 0o2000;

/// An open file.
pub(super) struct Stream {
    pub(super) node: Node,
    pub(super) path: PathBuf,
    pub(super) flags: u64,
    pub(super) position: u64,
    /// A directory's names that are yet to be read.
    pub(super) unlisted: VecDeque<OsString>,
}

impl Stream {
    pub(super) fn new(node: Node, path: impl Into<PathBuf>, flags: u64) -> Self {
        Self { node, path: path.into(), flags, position: 0, unlisted: VecDeque::new() }
    }

    pub(super) fn may_read(&self) -> bool {
        self.flags & WRITE_ONLY == 0
    }

    pub(super) fn may_write(&self) -> bool {
        self.flags & (WRITE_ONLY | READ_WRITE) != 0
    }
}

//! Files: the system calls on open ones here, and the tree that they come from.

mod channel;
mod console;
mod contents;
mod descriptors;
mod disk;
mod drafts;
mod lookup;
mod paths;
mod poll;
mod save;
mod status;
mod stream;
mod system;
mod tree;

use std::path::{Path, PathBuf};
use std::time::Duration;

use rand::{RngCore, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::{Environment, Errno, Failure, Memory, Reply, Trap, Trapping, get};
use crate::program::{OpenedFiles, Program};
use console::Console;
use descriptors::Descriptors;
pub(super) use descriptors::MAX_DESCRIPTORS;
pub(crate) use disk::Disk;
pub(super) use paths::{At, read_string};
use stream::{APPEND, Device, NONBLOCKING, Node, Stream, WRITE_ONLY};
use tree::{STANDARD_INPUT, Tree};

/// Data moves in pieces of this size, so that no length that a program names is allocated.
const CHUNK: u64 = 1 << 16;
/// One instruction can move any number of bytes, so the instruction limit alone would not end a
/// program that reads for ever.
const MAX_MOVED: u64 = 32 << 30;

#[derive(Clone)]
pub struct Files {
    pub(super) descriptors: Descriptors,
    pub(super) tree: Tree,
    pub console: Console,
    pub opened: OpenedFiles,
    /// The monotonic clock during the current call, for timers.
    pub(super) now: Duration,
    working_directory: PathBuf,
    random: ChaCha8Rng,
    /// The bytes of every read and write.
    moved: u64,
}

/// [`Files::read`] or [`Files::write`].
type Transfer = fn(&mut Files, u64, u64, u64, Option<u64>, &mut Memory) -> Reply;

impl Files {
    pub(super) fn new(program: &Program, environment: &Environment) -> Trapping<Self> {
        let tree = Tree::new(program, environment)?;
        let mut opened = OpenedFiles::default();
        opened.sysroot.clone_from(&tree.mounts.sysroot);
        let input = match &environment.input {
            Some(path) => open_input(path, &tree)?,
            None => Node::Device(Device::Null),
        };
        let output = |device| Stream::new(Node::Device(device), "/dev/stdout", WRITE_ONLY);
        let input = Stream::new(input, STANDARD_INPUT, 0);
        Ok(Self {
            descriptors: Descriptors::standard([
                input,
                output(Device::Stdout),
                output(Device::Stderr),
            ]),
            working_directory: tree.mounts.directory.clone(),
            tree,
            console: Console::new(environment),
            opened,
            random: ChaCha8Rng::seed_from_u64(0),
            now: Duration::ZERO,
            moved: 0,
        })
    }

    /// From now on, nothing is printed and nothing reaches the disk.
    pub fn isolate(&mut self) {
        self.console.silence();
        self.tree.saves = false;
    }

    /// Counts the bytes of a read or a write, and passes their number on.
    fn count(&mut self, bytes: u64) -> Reply {
        self.moved += bytes;
        if self.moved > MAX_MOVED { Err(Trap::TransferLimit(MAX_MOVED).into()) } else { Ok(bytes) }
    }

    /// Reads at `offset`, or else at the stream's position, which then moves.
    pub fn read(
        &mut self,
        descriptor: u64,
        address: u64,
        length: u64,
        offset: Option<u64>,
        memory: &mut Memory,
    ) -> Reply {
        let stream = self.descriptors.get(descriptor)?;
        if !stream.may_read() {
            return Err(Errno::BadDescriptor.into());
        }
        if stream.node.is_channel() {
            return self.read_channel(descriptor, address, length, memory);
        }
        if stream.path == Path::new(STANDARD_INPUT) {
            self.console.check_input()?;
        }
        let start = offset.unwrap_or(stream.position);
        let count = produce(address, length, memory, |chunk, done| match &stream.node {
            Node::Directory => Err(Errno::IsDirectory.into()),
            Node::Device(Device::Zero) => Ok(chunk.len()),
            Node::Device(Device::Random) => Ok(fill(&mut self.random, chunk)),
            node => {
                let count = self.tree.drafts.read_at(node, chunk, start.saturating_add(done))?;
                if node.is_on_disk() {
                    self.opened.add_read(&stream.path, &chunk[..count]);
                }
                Ok(count)
            }
        })?;
        if offset.is_none() {
            stream.position = start.saturating_add(count);
        }
        self.count(count)
    }

    /// Writes at `offset`, or else at the stream's position, which then moves.
    pub fn write(
        &mut self,
        descriptor: u64,
        address: u64,
        length: u64,
        offset: Option<u64>,
        memory: &mut Memory,
    ) -> Reply {
        let stream = self.descriptors.get(descriptor)?;
        if !stream.may_write() {
            return Err(Errno::BadDescriptor.into());
        }
        if stream.node.is_channel() {
            return self.write_channel(descriptor, address, length, memory);
        }
        let (appends, drafts) = (stream.flags & APPEND != 0, &mut self.tree.drafts);
        let start =
            if appends { drafts.size(&stream.node) } else { offset.unwrap_or(stream.position) };
        for done in (0..length).step_by(CHUNK as usize) {
            let mut chunk = vec![0; CHUNK.min(length - done) as usize];
            memory.read(address.wrapping_add(done), &mut chunk)?;
            match stream.node {
                Node::Draft(draft) => {
                    drafts.get_mut(draft).write_at(&chunk, start.saturating_add(done), memory)?
                }
                Node::Device(device @ (Device::Stdout | Device::Stderr)) => {
                    self.console.print(device, &chunk, memory)?
                }
                _ => {}
            }
        }
        if offset.is_none() {
            stream.position = start.saturating_add(length);
        }
        self.count(length)
    }

    /// `readv`, `writev`, `preadv` or `pwritev`.
    pub fn vectored(
        &mut self,
        transfer: Transfer,
        [descriptor, vectors, count]: [u64; 3],
        offset: Option<u64>,
        memory: &mut Memory,
    ) -> Reply {
        const MAX_VECTORS: u64 = 1024;
        if count > MAX_VECTORS {
            return Err(Errno::Invalid.into());
        }
        let mut total = 0;
        for index in 0..count {
            let [address, length] = get(memory, vectors.wrapping_add(16 * index))?;
            let offset = offset.map(|offset| offset.saturating_add(total));
            match transfer(self, descriptor, address, length, offset, memory) {
                Ok(count) if count < length => return Ok(total + count),
                Ok(count) => total += count,
                Err(Failure::Wait(_) | Failure::Errno(Errno::Again)) if total > 0 => break,
                failure => return failure,
            }
        }
        Ok(total)
    }

    /// Nothing is a terminal, so that buffering does not depend on the host.
    pub(super) fn ioctl(
        &mut self,
        descriptor: u64,
        request: u64,
        argument: u64,
        memory: &mut Memory,
    ) -> Reply {
        const SET_NONBLOCKING: u64 = 0x5421;
        let stream = self.descriptors.get(descriptor)?;
        if request != SET_NONBLOCKING || !stream.node.is_channel() {
            return Err(Errno::NotTerminal.into());
        }
        let flag = if memory.load::<4>(argument)? == 0 { 0 } else { NONBLOCKING };
        stream.flags = stream.flags & !NONBLOCKING | flag;
        Ok(0)
    }

    pub fn getrandom(&mut self, address: u64, length: u64, memory: &mut Memory) -> Reply {
        let count = produce(address, length, memory, |chunk, _| Ok(fill(&mut self.random, chunk)))?;
        self.count(count)
    }

    pub fn lseek(&mut self, descriptor: u64, offset: u64, whence: u64) -> Reply {
        let stream = self.descriptors.get(descriptor)?;
        let base = match (&stream.node, whence) {
            (Node::Device(Device::Stdout | Device::Stderr) | Node::Channel(_), _) => {
                return Err(Errno::IllegalSeek.into());
            }
            (_, 0) => 0,
            (_, 1) => stream.position,
            (node, 2) => self.tree.drafts.size(node),
            _ => return Err(Errno::Invalid.into()),
        };
        let position = base.checked_add_signed(offset as i64).filter(|&at| at as i64 >= 0);
        stream.position = position.ok_or(Errno::Invalid)?;
        Ok(stream.position)
    }

    pub fn ftruncate(&mut self, descriptor: u64, size: u64, memory: &mut Memory) -> Reply {
        let stream = self.descriptors.get(descriptor)?;
        match &stream.node {
            Node::Draft(draft) if stream.may_write() && size as i64 >= 0 => {
                self.tree.drafts.get_mut(*draft).resize(size, memory)?
            }
            _ => return Err(Errno::Invalid.into()),
        }
        Ok(0)
    }

    pub fn fcntl(
        &mut self,
        descriptor: u64,
        command: u64,
        argument: u64,
        memory: &mut Memory,
    ) -> Reply {
        const UNLOCKED: u64 = 2;
        let stream = self.descriptors.get(descriptor)?;
        match command {
            // F_DUPFD, F_DUPFD_CLOEXEC
            0 | 1030 => return self.descriptors.duplicate(descriptor, argument),
            // F_GETFD, F_SETFD, F_SETLK, F_SETLKW: there is no other program.
            1 | 2 | 6 | 7 => {}
            // F_GETFL, F_SETFL, F_GETLK
            3 => return Ok(stream.flags),
            4 => {
                let settable = if stream.node.is_channel() { NONBLOCKING } else { APPEND };
                stream.flags = stream.flags & !settable | argument & settable;
            }
            5 => memory.store::<2>(argument, UNLOCKED)?,
            _ => return Err(Errno::Invalid.into()),
        }
        Ok(0)
    }

    /// Frees the files and pipes that can no longer be reached.
    pub fn release_unnamed(&mut self, memory: &mut Memory) -> Trapping<()> {
        memory.charge(std::mem::take(&mut self.descriptors.discarded), 0)?;
        let is_open = |draft| {
            self.descriptors.streams().any(|s| matches!(s.node, Node::Draft(id) if id == draft))
        };
        self.tree.drafts.release(is_open, memory)
    }
}

fn open_input(path: &Path, tree: &Tree) -> Result<Node, Trap> {
    let canonical = path.canonicalize().map_err(|error| Trap::Host(path.into(), error))?;
    match tree.find(&canonical) {
        Ok(Some(node)) if !node.is_directory() => Ok(node),
        Err(Failure::Trap(trap)) => Err(*trap),
        _ => Err(Trap::SpecialFile(path.into())),
    }
}

fn fill(random: &mut ChaCha8Rng, chunk: &mut [u8]) -> usize {
    random.fill_bytes(chunk);
    chunk.len()
}

/// Copies up to `length` bytes to the program. `source` gets zeros to fill and the count so far.
fn produce(
    address: u64,
    length: u64,
    memory: &mut Memory,
    mut source: impl FnMut(&mut [u8], u64) -> Reply<usize>,
) -> Reply {
    let mut done = 0;
    while done < length {
        let mut chunk = vec![0; CHUNK.min(length - done) as usize];
        let count = source(&mut chunk, done)?;
        memory.write(address.wrapping_add(done), &chunk[..count])?;
        done += count as u64;
        if count < chunk.len() {
            break;
        }
    }
    Ok(done)
}

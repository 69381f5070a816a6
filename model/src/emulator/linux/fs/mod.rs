//! Files: the system calls on open ones here, and the tree that they come from.

mod attributes;
mod channel;
mod console;
mod contents;
mod descriptors;
mod disk;
mod drafts;
mod lookup;
mod mapped;
mod paths;
mod pipe;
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
use channel::Channel;
use console::Console;
use descriptors::Descriptors;
pub(super) use descriptors::MAX_DESCRIPTORS;
pub(crate) use disk::Disk;
use drafts::DraftId;
pub(super) use paths::{At, read_string};
use stream::{APPEND, Device, NONBLOCKING, Node, PATH_ONLY, Stream, WRITE_ONLY};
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
    umask: u32,
    mapped: Vec<mapped::Mapped>,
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
            umask: 0o022,
            mapped: Vec::new(),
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

    /// The file that a descriptor refers to, unless it is a channel, and where a transfer starts.
    fn start_transfer(
        &mut self,
        descriptor: u64,
        offset: Option<u64>,
        allows: fn(&Stream) -> bool,
    ) -> Reply<(Option<Node>, u64)> {
        Errno::Invalid.unless(offset.is_none_or(|offset| offset as i64 >= 0))?;
        let stream = self.descriptors.get(descriptor)?;
        Errno::IllegalSeek.unless(offset.is_none() || !stream.node.is_sequential())?;
        Errno::BadDescriptor.unless(allows(stream))?;
        let node = (!stream.node.is_channel()).then(|| stream.node.clone());
        Ok((node, offset.unwrap_or(stream.position)))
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
        let (Some(node), start) = self.start_transfer(descriptor, offset, Stream::may_read)? else {
            return self.read_channel(descriptor, address, length, memory);
        };
        Errno::IsDirectory.unless(!node.is_directory())?;
        self.update(&node, &(start..start.saturating_add(length)), memory)?;
        let stream = self.descriptors.get(descriptor)?;
        if stream.path == Path::new(STANDARD_INPUT) {
            self.console.check_input()?;
        }
        let count = produce(address, length, memory, |chunk, done| match &node {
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
        let (Some(node), start) = self.start_transfer(descriptor, offset, Stream::may_write)?
        else {
            return self.write_channel(descriptor, address, length, memory);
        };
        let appends = self.descriptors.get(descriptor)?.flags & APPEND != 0 && length > 0;
        let start = if appends { self.tree.drafts.size(&node) } else { start };
        for done in (0..length).step_by(CHUNK as usize) {
            let mut chunk = vec![0; CHUNK.min(length - done) as usize];
            memory.read(address.wrapping_add(done), &mut chunk)?;
            match node {
                Node::Draft(draft) => {
                    let at = start.saturating_add(done);
                    let bytes = at..at.saturating_add(chunk.len() as u64);
                    self.edit(draft, bytes, memory, |file, memory| {
                        file.write_at(&chunk, at, memory)
                    })?
                }
                Node::Device(device @ (Device::Stdout | Device::Stderr)) => {
                    self.console.print(device, &chunk, memory)?
                }
                _ => {}
            }
        }
        if offset.is_none() {
            self.descriptors.get(descriptor)?.position = start.saturating_add(length);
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
        self.start_transfer(descriptor, offset, |_| true)?;
        Errno::Invalid.unless(count <= MAX_VECTORS)?;
        let mut total = 0;
        for index in 0..count {
            let [address, length] = get(memory, vectors.wrapping_add(16 * index))?;
            let offset = offset.map(|offset| offset.saturating_add(total));
            match transfer(self, descriptor, address, length, offset, memory) {
                Ok(count) if count < length => return Ok(total + count),
                Ok(count) => total += count,
                Err(Failure::Wait(_) | Failure::Errno(_)) if total > 0 => break,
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
        const UNREAD_BYTES: u32 = 0x541b;
        const SET_NONBLOCKING: u32 = 0x5421;
        const KEEP_ON_EXEC: u32 = 0x5450;
        const CLOSE_ON_EXEC: u32 = 0x5451;
        let stream = self.descriptors.get(descriptor)?;
        match (request as u32, &stream.node) {
            (UNREAD_BYTES, Node::Channel(Channel::Pipe(pipe))) => {
                memory.store::<4>(argument, pipe.received.len() as u64)?;
            }
            (UNREAD_BYTES, file @ (Node::Host(..) | Node::Draft(_) | Node::Text(_))) => {
                let unread = self.tree.drafts.size(file).wrapping_sub(stream.position);
                memory.store::<4>(argument, unread)?;
            }
            (SET_NONBLOCKING, _) => {
                let flag = if memory.load::<4>(argument)? == 0 { 0 } else { NONBLOCKING };
                stream.flags = stream.flags & !NONBLOCKING | flag;
            }
            (request @ (KEEP_ON_EXEC | CLOSE_ON_EXEC), _) => {
                self.descriptors.close_on_exec(descriptor, request == CLOSE_ON_EXEC);
            }
            _ => return Err(Errno::NotTerminal.into()),
        }
        Ok(0)
    }

    pub fn getrandom(&mut self, address: u64, length: u64, memory: &mut Memory) -> Reply {
        let count = produce(address, length, memory, |chunk, _| Ok(fill(&mut self.random, chunk)))?;
        self.count(count)
    }

    pub fn lseek(&mut self, descriptor: u64, offset: u64, whence: u64) -> Reply {
        let stream = self.descriptors.get(descriptor)?;
        Errno::BadDescriptor.unless(stream.flags & PATH_ONLY == 0)?;
        let size = self.tree.drafts.size(&stream.node);
        let base = match (&stream.node, whence) {
            (_, 5..) => return Err(Errno::Invalid.into()),
            (node, _) if node.is_sequential() => return Err(Errno::IllegalSeek.into()),
            (Node::Device(_), _) => return Ok(0),
            (_, 0) => 0,
            (_, 1) => stream.position,
            (_, 2) => size,
            // To the next data, or the next hole. A file has no holes.
            _ if offset >= size => return Err(Errno::NoAddress.into()),
            (_, 3) => 0,
            _ => size - offset,
        };
        let position = base.checked_add_signed(offset as i64).filter(|&at| at as i64 >= 0);
        stream.position = position.ok_or(Errno::Invalid)?;
        Ok(stream.position)
    }

    pub fn ftruncate(&mut self, descriptor: u64, size: u64, memory: &mut Memory) -> Reply {
        Errno::Invalid.unless(size as i64 >= 0)?;
        let stream = self.descriptors.get(descriptor)?;
        let draft = stream.node.draft().filter(|_| stream.may_write()).ok_or(Errno::Invalid)?;
        self.resize(draft, size, memory).map(|()| 0)
    }

    fn resize(&mut self, draft: DraftId, size: u64, memory: &mut Memory) -> Reply<()> {
        let end = self.tree.drafts.contents(draft).size().max(size);
        self.edit(draft, size..end, memory, |file, memory| file.resize(size, memory))
    }

    /// For `fsync` and its like, which have nothing to do but fail with `errno` on a pipe.
    pub(super) fn require_file(&mut self, descriptor: u64, errno: Errno) -> Reply {
        errno.unless(!self.descriptors.get(descriptor)?.node.is_sequential())
    }

    pub fn fcntl(
        &mut self,
        descriptor: u64,
        command: u64,
        argument: u64,
        memory: &mut Memory,
    ) -> Reply {
        const UNLOCKED: u64 = 2;
        const SIGNALS: u64 = 0o20_000;
        let stream = self.descriptors.get(descriptor)?;
        match command {
            // F_DUPFD, F_DUPFD_CLOEXEC
            0 | 1030 => {
                Errno::Invalid.unless((argument as u32) < self.descriptors.limit)?;
                return self.descriptors.duplicate(descriptor, argument, command != 0);
            }
            // F_GETFD, F_SETFD
            1 => return Ok(self.descriptors.is_closed_on_exec(descriptor).into()),
            2 => _ = self.descriptors.close_on_exec(descriptor, argument & 1 != 0),
            // F_SETLK, F_SETLKW: there is no other process.
            6 | 7 => {
                let allowed = [stream.may_read(), stream.may_write(), true];
                let allowed = allowed.get(memory.load::<2>(argument)? as usize);
                Errno::BadDescriptor.unless(*allowed.ok_or(Errno::Invalid)?)?;
            }
            // F_GETFL, F_SETFL, F_GETLK
            4 if argument & SIGNALS != 0 && stream.node.is_channel() => {
                return Err(Trap::Unmodelled("have a descriptor send signals").into());
            }
            3 => return Ok(stream.flags),
            4 => {
                let settable = NONBLOCKING | APPEND;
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
        for draft in self.tree.drafts.unnamed.clone() {
            let is_open = self.descriptors.streams().any(|it| it.node.draft() == Some(draft));
            if !is_open && self.views_of(draft, &(0..u64::MAX), memory).is_empty() {
                self.tree.drafts.release(draft, memory)?;
            }
        }
        Ok(())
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

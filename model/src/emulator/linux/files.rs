//! System calls on open files.

use std::hash::{BuildHasher, Hash};
use std::io::{self, Write};
use std::{os::unix::ffi::OsStrExt, path::Path, path::PathBuf};

use rand::{RngCore, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::descriptors::Descriptors;
use super::stream::{APPEND, Device, Node, Stream, WRITE_ONLY};
use super::tree::{STANDARD_INPUT, Tree};
use super::{Environment, Errno, Memory, Reply, Trap, Trapping, USER_ID, get, put, time};
use crate::emulator::{Output, memory::Charge, memory::PAGE};

/// Data moves in pieces of this size, so that no length that a program names is allocated.
const CHUNK: u64 = 1 << 16;
/// One instruction can move any number of bytes, so the instruction limit alone would not end a
/// program that prints or reads for ever.
const MAX_PRINTED: u64 = 256 << 20;
const MAX_MOVED: u64 = 32 << 30;

pub(super) struct Files {
    pub(super) descriptors: Descriptors,
    pub(super) tree: Tree,
    pub(super) working_directory: PathBuf,
    pub(super) captured: Vec<u8>,
    captured_charge: Charge,
    output: Output,
    random: ChaCha8Rng,
    /// The bytes that went to the console, and those of every read and write.
    printed: u64,
    moved: u64,
    /// Whether the user is yet to be told that standard input is empty.
    input_missing: bool,
}

/// [`Files::read`] or [`Files::write`].
type Transfer = fn(&mut Files, u64, u64, u64, Option<u64>, &mut Memory) -> Reply;

impl Files {
    pub(super) fn new(environment: &Environment, memory: &Memory) -> Trapping<Self> {
        let tree = Tree::new(environment, memory)?;
        let input = environment.input.as_deref().map(|path| open_input(path, &tree)).transpose()?;
        let console = || Stream::new(Node::Device(Device::Console), "/dev/stdout", WRITE_ONLY);
        let input = Stream::new(input.unwrap_or(Node::Device(Device::Null)), STANDARD_INPUT, 0);
        Ok(Self {
            descriptors: Descriptors::standard([input, console(), console()]),
            tree,
            working_directory: std::env::current_dir().map_err(|e| Trap::Host(".".into(), e))?,
            captured: Vec::new(),
            captured_charge: memory.empty_charge(),
            output: environment.output,
            random: ChaCha8Rng::seed_from_u64(0),
            printed: 0,
            moved: 0,
            input_missing: environment.input.is_none() && environment.output == Output::Stderr,
        })
    }

    /// Counts the bytes of a read or a write, and passes their number on.
    fn count(&mut self, bytes: u64) -> Reply {
        self.moved += bytes;
        if self.moved > MAX_MOVED { Err(Trap::TransferLimit(MAX_MOVED).into()) } else { Ok(bytes) }
    }

    /// Reads at `offset`, or else at the stream's position, which then moves.
    pub(super) fn read(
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
        // `cyclestack eval program < file` would otherwise profile a run without its input.
        if self.input_missing && stream.path == Path::new(STANDARD_INPUT) {
            self.input_missing = false;
            let warning =
                "the program reads standard input, which is empty; give it a file with --stdin";
            drop(writeln!(io::stderr(), "warning: {warning}"));
        }
        let start = offset.unwrap_or(stream.position);
        let count = produce(address, length, memory, |chunk, done| match &stream.node {
            Node::Directory => Err(Errno::IsDirectory.into()),
            Node::Device(Device::Zero) => Ok(chunk.len()),
            Node::Device(Device::Random) => Ok(fill(&mut self.random, chunk)),
            node => Ok(node.read_at(chunk, start.saturating_add(done))?),
        })?;
        if offset.is_none() {
            stream.position = start.saturating_add(count);
        }
        self.count(count)
    }

    /// Writes at `offset`, or else at the stream's position, which then moves.
    pub(super) fn write(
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
        let appends = stream.flags & APPEND != 0;
        let start = if appends { stream.node.size() } else { offset.unwrap_or(stream.position) };
        for done in (0..length).step_by(CHUNK as usize) {
            let mut chunk = vec![0; CHUNK.min(length - done) as usize];
            memory.read(address.wrapping_add(done), &mut chunk)?;
            if matches!(stream.node, Node::Device(Device::Console)) {
                self.printed += chunk.len() as u64;
                if self.printed > MAX_PRINTED {
                    return Err(Trap::OutputLimit(MAX_PRINTED).into());
                }
            }
            match (&stream.node, self.output) {
                (Node::Draft(draft), _) => {
                    draft.write_at(&chunk, start.saturating_add(done), memory)?
                }
                // The program must not learn that our standard error is closed or full.
                (Node::Device(Device::Console), Output::Stderr) => {
                    drop(io::stderr().write_all(&chunk))
                }
                (Node::Device(Device::Console), Output::Capture) => {
                    let end = self.captured.len();
                    memory.resize(&mut self.captured, &mut self.captured_charge, self.printed)?;
                    self.captured[end..].copy_from_slice(&chunk);
                }
                _ => {}
            }
        }
        if offset.is_none() {
            stream.position = start.saturating_add(length);
        }
        self.count(length)
    }

    /// `readv` or `writev`.
    pub(super) fn vectored(
        &mut self,
        transfer: Transfer,
        descriptor: u64,
        vectors: u64,
        count: u64,
        memory: &mut Memory,
    ) -> Reply {
        const MAX_VECTORS: u64 = 1024;
        if count > MAX_VECTORS {
            return Err(Errno::Invalid.into());
        }
        let mut total = 0;
        for index in 0..count {
            let [address, length] = get(memory, vectors.wrapping_add(16 * index))?;
            total += transfer(self, descriptor, address, length, None, memory)?;
        }
        Ok(total)
    }

    pub(super) fn getrandom(&mut self, address: u64, length: u64, memory: &mut Memory) -> Reply {
        let count = produce(address, length, memory, |chunk, _| Ok(fill(&mut self.random, chunk)))?;
        self.count(count)
    }

    pub(super) fn lseek(&mut self, descriptor: u64, offset: u64, whence: u64) -> Reply {
        let stream = self.descriptors.get(descriptor)?;
        let base = match (&stream.node, whence) {
            (Node::Device(Device::Console), _) => return Err(Errno::IllegalSeek.into()),
            (_, 0) => 0,
            (_, 1) => stream.position,
            (node, 2) => node.size(),
            _ => return Err(Errno::Invalid.into()),
        };
        let position = base.checked_add_signed(offset as i64).filter(|&at| at as i64 >= 0);
        stream.position = position.ok_or(Errno::Invalid)?;
        Ok(stream.position)
    }

    pub(super) fn ftruncate(&mut self, descriptor: u64, size: u64, memory: &Memory) -> Reply {
        let stream = self.descriptors.get(descriptor)?;
        match &stream.node {
            Node::Draft(draft) if stream.may_write() && size as i64 >= 0 => {
                draft.resize(size, memory)?
            }
            _ => return Err(Errno::Invalid.into()),
        }
        Ok(0)
    }

    pub(super) fn fcntl(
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
            4 => stream.flags = stream.flags & !APPEND | argument & APPEND,
            5 => memory.store::<2>(argument, UNLOCKED)?,
            _ => return Err(Errno::Invalid.into()),
        }
        Ok(0)
    }

    pub(super) fn fstat(&mut self, descriptor: u64, result: u64, memory: &mut Memory) -> Reply {
        let stream = self.descriptors.get(descriptor)?;
        stat(&stream.node, &stream.path, result, memory)
    }

    pub(super) fn getdents64(
        &mut self,
        descriptor: u64,
        address: u64,
        length: u64,
        memory: &mut Memory,
    ) -> Reply {
        const NAME_OFFSET: usize = 19;
        let stream = self.descriptors.get(descriptor)?;
        if !stream.node.is_directory() {
            return Err(Errno::NotDirectory.into());
        }
        if stream.position == 0 {
            let dots = [".".into(), "..".into()].into_iter();
            stream.unlisted = dots.chain(self.tree.list(&stream.path)?).collect();
        }
        let mut records = Vec::new();
        while let Some(name) = stream.unlisted.front() {
            let size = (NAME_OFFSET + name.len() + 1).next_multiple_of(8);
            let end = records.len() + size;
            if end as u64 > length {
                break;
            }
            let path = stream.path.join(name);
            let kind = self.tree.find(&path).ok().flatten().map_or(0, |node| mode(&node) >> 12);
            stream.position = stream.position.saturating_add(1);
            records.extend(inode(&path).to_le_bytes());
            records.extend(stream.position.to_le_bytes());
            records.extend((size as u16).to_le_bytes());
            records.push(kind as u8);
            records.extend(name.as_bytes());
            records.resize(end, 0);
            stream.unlisted.pop_front();
        }
        memory.write(address, &records)?;
        Ok(records.len() as u64)
    }
}

fn open_input(path: &Path, tree: &Tree) -> Result<Node, Trap> {
    let canonical = path.canonicalize().map_err(|error| Trap::Host(path.into(), error))?;
    match tree.find(&canonical) {
        Ok(Some(node)) if !node.is_directory() => Ok(node),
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

fn inode(path: impl Hash) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(path) | 1
}

fn mode(node: &Node) -> u64 {
    match node {
        Node::Host(..) | Node::Draft(_) => 0o100_644,
        Node::Directory => 0o040_755,
        Node::Device(Device::Console) => 0o010_600,
        Node::Device(_) => 0o020_666,
    }
}

/// Writes a `struct stat`, in which only the kind and the size come from the host.
pub(super) fn stat(node: &Node, path: &Path, result: u64, memory: &mut Memory) -> Reply {
    let (links, size, time) = (1, node.size(), time::START.as_secs());
    let identity = [1, inode(path), mode(node) | links << 32, USER_ID | USER_ID << 32, 0, 0];
    let extent = [size, PAGE, size.div_ceil(512)];
    let times = [time, 0, time, 0, time, 0, 0];
    put(memory, result, &[&identity[..], &extent, &times].concat())
}

//! What a program learns about files. Only their kind and size come from the host.

use std::hash::BuildHasher;
use std::os::unix::{ffi::OsStrExt, fs::PermissionsExt};
use std::path::Path;

use super::paths::{At, WORKING_DIRECTORY};
use super::stream::{Device, Node};
use super::{Errno, Files, Memory, Reply, tree::Tree};
use crate::emulator::linux::{USER_ID, put, time};
use crate::emulator::memory::PAGE;
use crate::program::OpenedFiles;

/// What varies in a file's status.
struct Status {
    inode: u64,
    mode: u64,
    size: u64,
}

const LINKS: u64 = 1;
const DEVICE: u64 = 1;

impl Status {
    fn of(tree: &Tree, node: &Node, path: &Path, opened: &mut OpenedFiles) -> Reply<Self> {
        const EXECUTABLE: u32 = 0o111;
        let mut mode = mode(node);
        if let Node::Host(file, _) = node
            && tree.shows_kinds()
            && file.metadata()?.permissions().mode() & EXECUTABLE != 0
        {
            mode |= u64::from(EXECUTABLE);
        }
        let size = tree.drafts.size(node);
        opened.add_answer([mode, size].map(u64::to_le_bytes).as_flattened());
        Ok(Self { inode: inode(tree, path), mode, size })
    }

    /// Writes a `struct stat`.
    fn put(self, result: u64, memory: &mut Memory) -> Reply {
        let (Self { inode, mode, size }, time) = (self, time::START.as_secs());
        let identity = [DEVICE, inode, mode | LINKS << 32, USER_ID | USER_ID << 32, 0, 0];
        let extent = [size, PAGE, size.div_ceil(512)];
        let times = [time, 0, time, 0, time, 0, 0];
        put(memory, result, &[&identity[..], &extent, &times].concat())
    }

    /// Writes a `struct statx`.
    fn put_extended(self, result: u64, memory: &mut Memory) -> Reply {
        const BASIC_FIELDS: u64 = 0x7ff;
        let (Self { inode, mode, size }, time) = (self, time::START.as_secs());
        let identity =
            [BASIC_FIELDS | PAGE << 32, 0, LINKS | USER_ID << 32, USER_ID | mode << 32, inode];
        let extent = [size, size.div_ceil(512), 0];
        let (times, devices) = ([[time, 0]; 4], [0, DEVICE << 32]);
        put(
            memory,
            result,
            &[&identity[..], &extent, times.as_flattened(), &devices, &[0; 14]].concat(),
        )
    }
}

impl Files {
    fn status(&mut self, descriptor: u64) -> Reply<Status> {
        let stream = self.descriptors.get(descriptor)?;
        Status::of(&self.tree, &stream.node, &stream.path, &mut self.opened)
    }

    fn status_at(&mut self, at: At, flags: u64, memory: &mut Memory) -> Reply<Status> {
        const NO_FOLLOW: u64 = 0x100;
        const EMPTY_PATH: u64 = 0x1000;
        let path = if flags & EMPTY_PATH == 0 || memory.load::<1>(at.name)? != 0 {
            self.resolve(at, flags & NO_FOLLOW == 0 || !self.tree.shows_kinds(), memory)?
        } else if at.directory as i32 == WORKING_DIRECTORY {
            self.working_directory.clone()
        } else {
            return self.status(at.directory);
        };
        let node = self.tree.find_entry(&path)?.ok_or(Errno::NoEntry)?;
        Status::of(&self.tree, &node, &path, &mut self.opened)
    }

    pub fn fstat(&mut self, descriptor: u64, result: u64, memory: &mut Memory) -> Reply {
        self.status(descriptor)?.put(result, memory)
    }

    pub fn fstatat(&mut self, at: At, result: u64, flags: u64, memory: &mut Memory) -> Reply {
        self.status_at(at, flags, memory)?.put(result, memory)
    }

    pub fn statx(&mut self, at: At, flags: u64, result: u64, memory: &mut Memory) -> Reply {
        if !self.tree.shows_kinds() {
            return Err(Errno::NoSystemCall.into());
        }
        self.status_at(at, flags, memory)?.put_extended(result, memory)
    }

    pub fn getdents64(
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
            let kind = self.tree.listed_kind(&path).map_or(0, |node| mode(&node) >> 12);
            stream.position = stream.position.saturating_add(1);
            records.extend(inode(&self.tree, &path).to_le_bytes());
            records.extend(stream.position.to_le_bytes());
            records.extend((size as u16).to_le_bytes());
            records.push(kind as u8);
            records.extend(name.as_bytes());
            self.opened.add_answer([&[kind as u8], name.as_bytes()].concat());
            records.resize(end, 0);
            stream.unlisted.pop_front();
        }
        memory.write(address, &records)?;
        Ok(records.len() as u64)
    }
}

fn inode(tree: &Tree, path: &Path) -> u64 {
    rustc_hash::FxBuildHasher.hash_one(tree.mounts.shown(path)) | 1
}

fn mode(node: &Node) -> u64 {
    match node {
        Node::Host(..) | Node::Draft(_) | Node::Text(_) => 0o100_644,
        Node::Directory => 0o040_755,
        Node::Link(_) => 0o120_777,
        Node::Device(Device::Stdout | Device::Stderr) | Node::Channel(_) => 0o010_600,
        Node::Device(_) => 0o020_666,
    }
}

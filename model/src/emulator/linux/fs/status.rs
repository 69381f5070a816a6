//! What a program learns about files. No owner, time or inode comes from the host.

use std::hash::BuildHasher;
use std::os::unix::ffi::OsStrExt;
use std::{path::Path, time::Duration};

use super::stream::Node;
use super::{Errno, Files, Memory, Reply, attributes::Found, channel::Channel};
use super::{paths::At, tree::Tree};
use crate::emulator::linux::{USER_ID, put, time};
use crate::emulator::memory::PAGE;

/// What varies in a file's status.
pub struct Status {
    inode: u64,
    mode: u64,
    size: u64,
    links: u64,
    /// Of the last access and the last change.
    times: [Duration; 2],
}

const DEVICE: u64 = 1;

impl Status {
    /// Writes a `struct stat`.
    pub fn put(self, result: u64, memory: &mut Memory) -> Reply {
        let Self { inode, mode, size, links, times: [accessed, changed] } = self;
        let identity = [DEVICE, inode, mode | links << 32, USER_ID | USER_ID << 32, 0, 0];
        let extent = [size, PAGE, size.div_ceil(512)];
        let times = [accessed, changed, changed].map(time::to_timespec);
        put(memory, result, &[&identity[..], &extent, times.as_flattened(), &[0]].concat())
    }

    /// Writes a `struct statx`.
    pub fn put_extended(self, result: u64, memory: &mut Memory) -> Reply {
        const BASIC_FIELDS: u64 = 0x7ff;
        let Self { inode, mode, size, links, times: [accessed, changed] } = self;
        let identity =
            [BASIC_FIELDS | PAGE << 32, 0, links | USER_ID << 32, USER_ID | mode << 32, inode];
        let (extent, devices) = ([size, size.div_ceil(512), 0], [0, DEVICE << 32]);
        let times = [accessed, time::START, changed, changed].map(time::to_timespec);
        let words = [&identity[..], &extent, times.as_flattened(), &devices, &[0; 14]].concat();
        put(memory, result, &words)
    }
}

impl Files {
    fn status_of(&mut self, (node, path): &Found) -> Reply<Status> {
        let drafts = &self.tree.drafts;
        let mode = kind(node) << 12 | u64::from(self.tree.permissions(node, path)?);
        let size = drafts.size(node);
        // Whether others may write depends on a umask of the host, and changes no run.
        self.opened.add_answer([mode & !0o022, size].map(u64::to_le_bytes).as_flattened());
        let links = node.draft().is_none_or(|draft| !drafts.unnamed.contains(&draft)).into();
        let times = drafts.get(node).map_or([time::START; 2], |draft| draft.times);
        Ok(Status { inode: self.tree.inode(node, path), mode, size, links, times })
    }

    pub fn status(&mut self, descriptor: u64) -> Reply<Status> {
        const SOCKET: u64 = 0o140_777;
        let found = self.opened_as(descriptor)?;
        let (mut status, key) = (self.status_of(&found)?, self.descriptors.key(descriptor)?);
        match found.0 {
            Node::Channel(Channel::Pipe(_)) if self.check_socket(descriptor).is_ok() => {
                (status.mode, status.inode) = (SOCKET, key.0 << 2);
            }
            Node::Channel(Channel::Pipe(pipe)) => status.inode = key.min(pipe.peer).0 << 2,
            _ => {}
        }
        Ok(status)
    }

    pub fn status_at(&mut self, at: At, flags: u64, memory: &mut Memory) -> Reply<Status> {
        if at.is_descriptor(flags, memory)? {
            return self.status(at.directory);
        }
        let found = self.find(at, flags, memory)?;
        self.status_of(&found)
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
        Errno::NoEntry.unless(self.tree.find(&stream.path)?.is_some())?;
        if stream.position == 0 || stream.listing.is_empty() {
            let dots = [".".into(), "..".into()].into_iter();
            stream.listing = dots.chain(self.tree.list(&stream.path)?).collect();
        }
        let mut records = Vec::new();
        while let Some(name) = stream.listing.get(stream.position as usize) {
            let size = (NAME_OFFSET + name.len() + 1).next_multiple_of(8);
            let end = records.len() + size;
            if end as u64 > length {
                Errno::Invalid.unless(!records.is_empty())?;
                break;
            }
            let path = match name.as_bytes() {
                b"." => stream.path.clone(),
                b".." => stream.path.parent().unwrap_or(&stream.path).into(),
                _ => stream.path.join(name),
            };
            let node = self.tree.listed_kind(&path);
            let kind = node.as_ref().map_or(0, kind);
            stream.position = stream.position.saturating_add(1);
            records.extend(self.tree.inode(&node.unwrap_or(Node::Directory), &path).to_le_bytes());
            records.extend(stream.position.to_le_bytes());
            records.extend((size as u16).to_le_bytes());
            records.push(kind as u8);
            records.extend(name.as_bytes());
            self.opened.add_answer([&[kind as u8], name.as_bytes()].concat());
            records.resize(end, 0);
        }
        memory.write(address, &records)?;
        Ok(records.len() as u64)
    }
}

impl Tree {
    /// What the host has is known by its path, and a new file by its number.
    pub(super) fn inode(&self, node: &Node, path: &Path) -> u64 {
        match (node.draft(), self.drafts.get(node).and_then(|draft| draft.origin.as_deref())) {
            (Some(draft), None) => draft.0 << 2 | 2,
            (_, origin) => {
                rustc_hash::FxBuildHasher.hash_one(self.mounts.shown(origin.unwrap_or(path))) | 1
            }
        }
    }
}

/// As `d_type` has it, and the top of a mode.
fn kind(node: &Node) -> u64 {
    match node {
        Node::Host(..) | Node::Draft(_) | Node::Text(_) => 8,
        Node::Directory => 4,
        Node::Link(_) => 10,
        _ if node.is_sequential() => 1,
        _ => 2,
    }
}

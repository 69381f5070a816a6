//! The files that the program has written, which live in memory, and the reading of any regular file.

use std::collections::{BTreeMap, BTreeSet};
use std::{io, os::unix::fs::FileExt, path::PathBuf, time::Duration};

use super::{CHUNK, Memory, Reply, contents::Contents, stream::Node};
use crate::emulator::{fault::Trapping, linux::time};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct DraftId(pub(super) u64);

/// The permissions of a file or a directory.
#[derive(Clone, Copy, Default)]
pub(super) struct Mode {
    pub bits: u32,
    /// Whether it gets just these on the disk. Otherwise the user's umask applies too.
    pub is_exact: bool,
}

#[derive(Clone, Default)]
pub(super) struct Draft {
    pub contents: Contents,
    pub mode: Mode,
    /// When it was read and when it was changed, since 1970. They do not reach the disk.
    pub times: [Duration; 2],
    /// The host's file that it stands for, if it is not new.
    pub origin: Option<PathBuf>,
}

#[derive(Clone, Default)]
pub(super) struct Drafts {
    all: BTreeMap<DraftId, Draft>,
    /// Those that no path leads to. They last while they are open or mapped.
    pub(super) unnamed: BTreeSet<DraftId>,
    created: u64,
}

impl Drafts {
    /// A new draft, as yet without a name.
    pub(super) fn add(&mut self, mode: Mode) -> DraftId {
        let draft = Draft { mode, times: [time::START; 2], ..Draft::default() };
        self.created += 1;
        let id = DraftId(self.created);
        self.all.insert(id, draft);
        self.unnamed.insert(id);
        id
    }

    pub(super) fn get_mut(&mut self, id: DraftId) -> &mut Draft {
        self.all.entry(id).or_default()
    }

    pub(super) fn contents(&mut self, id: DraftId) -> &mut Contents {
        &mut self.get_mut(id).contents
    }

    /// Frees one that has no name.
    pub(super) fn release(&mut self, id: DraftId, memory: &mut Memory) -> Trapping<()> {
        self.unnamed.remove(&id);
        memory.charge(self.all.remove(&id).unwrap_or_default().contents.size(), 0)
    }

    pub(super) fn get(&self, node: &Node) -> Option<&Draft> {
        self.all.get(&node.draft()?)
    }

    pub(super) fn size(&self, node: &Node) -> u64 {
        match node {
            Node::Host(_, size) | Node::Link(size) => *size,
            Node::Text(text) => text.len() as u64,
            _ => self.get(node).map_or(0, |draft| draft.contents.size()),
        }
    }

    /// Fills `buffer` from a regular file, as far as the file goes; returns how far that is.
    pub(super) fn read_at(&self, node: &Node, buffer: &mut [u8], offset: u64) -> io::Result<usize> {
        let count = self.size(node).saturating_sub(offset).min(buffer.len() as u64) as usize;
        if let Node::Host(file, _) = node {
            file.read_exact_at(&mut buffer[..count], offset)?;
        } else if let (Node::Text(text), 1..) = (node, count) {
            buffer[..count].copy_from_slice(&text.as_bytes()[offset as usize..][..count]);
        } else if let Some(draft) = self.get(node) {
            draft.contents.read_at(&mut buffer[..count], offset);
        }
        Ok(count)
    }

    /// A copy of a regular file. `read` is shown its bytes.
    pub(super) fn copy(
        &self,
        node: &Node,
        mut read: impl FnMut(&[u8]),
        memory: &mut Memory,
    ) -> Reply<Contents> {
        let (mut copy, mut chunk) = (Contents::default(), vec![0; CHUNK as usize]);
        copy.resize(self.size(node), memory)?;
        for offset in (0..copy.size()).step_by(CHUNK as usize) {
            let count = self.read_at(node, &mut chunk, offset)?;
            read(&chunk[..count]);
            copy.write_at(&chunk[..count], offset, memory)?;
        }
        Ok(copy)
    }
}

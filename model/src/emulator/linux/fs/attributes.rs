//! The calls that change a file's mode, owner or times, or lock it.

use std::path::{Path, PathBuf};

use super::drafts::{DraftId, Mode};
use super::stream::Node;
use super::{Errno, Files, Memory, Reply};
use crate::emulator::linux::threads::Reason;
use crate::emulator::linux::{get, time};

/// A file, and where it was found.
pub type Found = (Node, PathBuf);

impl Files {
    /// The program's own copy of a regular file, which its descriptors and mappings refer to from now
    /// on. Unless it `keeps` the contents, the copy may be empty.
    pub(super) fn own(
        &mut self,
        (file, path): (&Node, &Path),
        keeps: bool,
        memory: &mut Memory,
    ) -> Reply<DraftId> {
        if let Some(draft) = file.draft() {
            return Ok(draft);
        }
        let mapped = self.mapped.iter_mut().find(|it| it.node.is_none() && it.path == path);
        let opened = (keeps || mapped.is_some()).then_some(&mut self.opened);
        let draft = self.tree.draft_of((path, file), opened, memory)?;
        mapped.into_iter().for_each(|mapped| mapped.node = Some(Node::Draft(draft)));
        let streams = self.descriptors.streams_mut();
        for stream in streams.filter(|stream| stream.node.is_on_disk() && stream.path == path) {
            stream.node = Node::Draft(draft);
        }
        Ok(draft)
    }

    /// The permissions of something new, for which the program has asked for `mode`.
    pub(super) fn masked(&self, mode: u64) -> Mode {
        Mode { bits: mode as u32 & 0o1777 & !self.umask, is_exact: false }
    }

    pub fn umask(&mut self, mask: u64) -> Reply {
        Ok(std::mem::replace(&mut self.umask, mask as u32 & 0o777).into())
    }

    pub fn chmod(&mut self, (node, path): Found, mode: u64, memory: &mut Memory) -> Reply {
        let mode = Mode { bits: mode as u32 & 0o1777, is_exact: true };
        match node {
            Node::Host(..) | Node::Draft(_) => {
                let draft = self.own((&node, &path), true, memory)?;
                self.tree.drafts.get_mut(draft).mode = mode;
            }
            Node::Directory => {
                // The writable directory itself may be changed in this way.
                let within = self.tree.check_writable(&path.join("entry"));
                within.or_else(|_| self.tree.check_writable(&path))?;
                self.tree.set_directory_mode(&path, mode);
            }
            _ => return Err(Errno::NotPermitted.into()),
        }
        Ok(0)
    }

    /// Only a regular file has times that change.
    pub fn utimensat(&mut self, (node, path): Found, times: u64, memory: &mut Memory) -> Reply {
        const NOW: u64 = (1 << 30) - 1;
        const OMIT: u64 = (1 << 30) - 2;
        let [a, b, c, d] = if times == 0 { [NOW; 4] } else { get(memory, times)? };
        let time = |timespec: [u64; 2]| match timespec {
            [_, NOW] => Ok(Some(time::START.saturating_add(self.now))),
            [_, OMIT] => Ok(None),
            _ => time::duration(timespec).map(Some),
        };
        let new = [time([a, b])?, time([c, d])?];
        if let Node::Host(..) | Node::Draft(_) = node {
            let draft = self.own((&node, &path), true, memory)?;
            for (time, new) in self.tree.drafts.get_mut(draft).times.iter_mut().zip(new) {
                *time = new.unwrap_or(*time);
            }
        }
        Ok(0)
    }

    /// Two streams of one process exclude each other as those of two processes do.
    pub fn flock(&mut self, descriptor: u64, operation: u64) -> Reply {
        const SHARED: u64 = 1;
        const EXCLUSIVE: u64 = 2;
        const DO_NOT_WAIT: u64 = 4;
        const UNLOCK: u64 = 8;
        let wanted = operation & !DO_NOT_WAIT;
        Errno::Invalid.unless(matches!(wanted, SHARED | EXCLUSIVE | UNLOCK))?;
        self.descriptors.get(descriptor)?.lock = 0;
        let (node, path) = self.opened_as(descriptor)?;
        let inode = self.tree.inode(&node, &path);
        let is_taken = self.descriptors.streams().filter(|other| other.lock != 0).any(|other| {
            (other.lock | wanted) & EXCLUSIVE != 0
                && self.tree.inode(&other.node, &other.path) == inode
        });
        match wanted {
            UNLOCK => {}
            _ if !is_taken => self.descriptors.get(descriptor)?.lock = wanted,
            _ if wanted == operation => return Reason::Transfer.until(None),
            _ => return Err(Errno::Again.into()),
        }
        Ok(0)
    }
}

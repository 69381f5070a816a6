//! System calls that name a file by its path.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use super::stream::{Node, READ_WRITE, Stream, WRITE_ONLY};
use super::tree::{OWN_EXECUTABLE, STANDARD_INPUT};
use super::{Errno, Files, Memory, Reply, drafts::Draft};

const MAX_PATH: usize = 4096;
/// In place of a directory's descriptor.
pub(super) const WORKING_DIRECTORY: i32 = -100;

/// A path as the program gives it.
#[derive(Clone, Copy)]
pub struct At {
    /// The descriptor of the directory that it is relative to.
    pub directory: u64,
    /// The address of its text.
    pub name: u64,
}

/// A path or a name from the program's memory.
pub fn read_string(address: u64, memory: &mut Memory) -> Reply<OsString> {
    let mut bytes = Vec::new();
    while let byte @ 1.. = memory.load::<1>(address.wrapping_add(bytes.len() as u64))? {
        if bytes.len() == MAX_PATH {
            return Err(Errno::NameTooLong.into());
        }
        bytes.push(byte as u8);
    }
    Ok(OsString::from_vec(bytes))
}

impl Files {
    /// The host's path.
    pub(super) fn resolve(&mut self, at: At, follow: bool, memory: &mut Memory) -> Reply<PathBuf> {
        let name = read_string(at.name, memory)?;
        let base = match name.as_bytes().first().ok_or(Errno::NoEntry)? {
            b'/' => return self.tree.resolve_absolute(name.as_ref(), follow),
            _ if at.directory as i32 == WORKING_DIRECTORY => &self.working_directory,
            _ => &self.descriptors.get(at.directory)?.path,
        };
        let path = base.join(name);
        if path.as_os_str().len() > 2 * MAX_PATH {
            return Err(Errno::NameTooLong.into());
        }
        self.tree.walk(path, None, follow)
    }

    pub fn openat(&mut self, at: At, flags: u64, mode: u64, memory: &mut Memory) -> Reply {
        const CREATE: u64 = 0o100;
        const EXCLUSIVE: u64 = 0o200;
        const TRUNCATE: u64 = 0o1000;
        const DIRECTORY: u64 = 0o200_000;
        const TEMPORARY: u64 = 0o20_000_000;
        let has = |flag| flags & flag != 0;
        let path = self.resolve(at, true, memory)?;
        if path == Path::new(STANDARD_INPUT) {
            return self.descriptors.duplicate(0, 0);
        }
        let writes = has(WRITE_ONLY | READ_WRITE);
        let node = match self.tree.find(&path)? {
            // A file without a name never reaches the disk, so it is allowed anywhere.
            Some(Node::Directory) if has(TEMPORARY) => {
                Node::Draft(self.tree.drafts.add(Draft::default()))
            }
            None if !has(CREATE) => return Err(Errno::NoEntry.into()),
            Some(_) if has(CREATE) && has(EXCLUSIVE) => return Err(Errno::Exists.into()),
            Some(Node::Directory) if writes => return Err(Errno::IsDirectory.into()),
            Some(node) if has(DIRECTORY) && !node.is_directory() => {
                return Err(Errno::NotDirectory.into());
            }
            Some(node) if !writes || matches!(node, Node::Device(_)) => node,
            found => {
                let copied = (!has(TRUNCATE)).then_some(&mut self.opened);
                let draft = match found {
                    Some(file) => self.tree.draft_of((&path, &file), copied, memory)?,
                    None => self
                        .tree
                        .drafts
                        .add(Draft { mode: mode as u32 & 0o777, ..Draft::default() }),
                };
                if has(TRUNCATE) {
                    self.tree.drafts.get_mut(draft).resize(0, memory)?;
                }
                self.tree.set(&path, Some(Node::Draft(draft)), memory)?;
                Node::Draft(draft)
            }
        };
        self.descriptors.open(Stream::new(node, path, flags))
    }

    pub fn faccessat(&mut self, at: At, memory: &mut Memory) -> Reply {
        let path = self.resolve(at, true, memory)?;
        self.tree.existing(&path).map(|_| 0)
    }

    pub fn readlinkat(&mut self, at: At, result: u64, size: u64, memory: &mut Memory) -> Reply {
        let path = self.resolve(at, false, memory)?;
        let Some(target) = self.tree.link(&path) else {
            return self.tree.existing(&path).and(Err(Errno::Invalid.into()));
        };
        let is_ours = path == Path::new(OWN_EXECUTABLE);
        let target = if is_ours { self.tree.mounts.shown(&target) } else { target };
        if !is_ours {
            self.opened.add_answer(target.as_os_str().as_bytes());
        }
        let count = size.min(target.as_os_str().len() as u64);
        memory.write(result, &target.as_os_str().as_bytes()[..count as usize])?;
        Ok(count)
    }

    pub fn getcwd(&self, result: u64, size: u64, memory: &mut Memory) -> Reply {
        let directory = self.tree.mounts.shown(&self.working_directory);
        let text = [directory.as_os_str().as_bytes(), b"\0"].concat();
        if text.len() as u64 > size {
            return Err(Errno::Range.into());
        }
        memory.write(result, &text)?;
        Ok(text.len() as u64)
    }

    pub fn chdir(&mut self, name: u64, memory: &mut Memory) -> Reply {
        let path = self.resolve(At { directory: WORKING_DIRECTORY as u64, name }, true, memory)?;
        self.enter(path)
    }

    pub fn fchdir(&mut self, descriptor: u64) -> Reply {
        let path = self.descriptors.get(descriptor)?.path.clone();
        self.enter(path)
    }

    fn enter(&mut self, path: PathBuf) -> Reply {
        if !self.tree.existing(&path)?.is_directory() {
            return Err(Errno::NotDirectory.into());
        }
        self.working_directory = path;
        Ok(0)
    }

    pub fn truncate(&mut self, name: u64, size: u64, memory: &mut Memory) -> Reply {
        let descriptor =
            self.openat(At { directory: WORKING_DIRECTORY as u64, name }, WRITE_ONLY, 0, memory)?;
        let reply = self.ftruncate(descriptor, size, memory);
        self.descriptors.close(descriptor).and(reply)
    }

    pub fn memfd_create(&mut self) -> Reply {
        let node = Node::Draft(self.tree.drafts.add(Draft::default()));
        self.descriptors.open(Stream::new(node, "/proc/memfd", READ_WRITE))
    }

    /// Modes, owners and times are fixed, so a change that is allowed does nothing.
    pub fn change_attributes(&mut self, at: At, memory: &mut Memory) -> Reply {
        let path = self.resolve(at, true, memory)?;
        self.tree.existing(&path)?;
        // The writable directory itself may be changed in this way.
        self.tree
            .check_writable(&path.join("entry"))
            .or_else(|_| self.tree.check_writable(&path))?;
        Ok(0)
    }

    /// For links, named pipes and devices, which fail as on a file system that has none.
    pub fn refuse_to_make(&mut self, at: At, memory: &mut Memory) -> Reply {
        let path = self.resolve(at, false, memory)?;
        self.tree.check_writable(&path).and(Err(Errno::NotPermitted.into()))
    }

    pub fn mkdirat(&mut self, at: At, memory: &mut Memory) -> Reply {
        let path = self.resolve(at, false, memory)?;
        match self.tree.find(&path)? {
            Some(_) => Err(Errno::Exists.into()),
            None => self.tree.set(&path, Some(Node::Directory), memory),
        }
    }

    pub fn unlinkat(&mut self, at: At, flags: u64, memory: &mut Memory) -> Reply {
        const REMOVE_DIRECTORY: u64 = 0x200;
        let path = self.resolve(at, false, memory)?;
        match (self.tree.existing(&path)?.is_directory(), flags & REMOVE_DIRECTORY != 0) {
            (true, false) => Err(Errno::IsDirectory.into()),
            (false, true) => Err(Errno::NotDirectory.into()),
            (true, true) if !self.tree.list(&path)?.is_empty() => Err(Errno::NotEmpty.into()),
            _ => self.tree.set(&path, None, memory),
        }
    }

    /// Renames a regular file. Anything else is refused as if it were on another device.
    pub fn renameat2(&mut self, from: At, to: At, flags: u64, memory: &mut Memory) -> Reply {
        let (from, to) = (self.resolve(from, false, memory)?, self.resolve(to, false, memory)?);
        let file = self.tree.existing(&from)?;
        if flags != 0 {
            return Err(Errno::Invalid.into());
        }
        if matches!(file, Node::Directory | Node::Device(_)) || self.tree.link(&from).is_some() {
            return Err(Errno::CrossDevice.into());
        }
        if self.tree.find(&to)?.is_some_and(|node| node.is_directory()) {
            return Err(Errno::IsDirectory.into());
        }
        self.tree.check_writable(&from)?;
        let draft = self.tree.draft_of((&from, &file), Some(&mut self.opened), memory)?;
        self.tree.set(&to, Some(Node::Draft(draft)), memory)?;
        if from != to {
            self.tree.set(&from, None, memory)?;
            self.tree.drafts.unnamed.remove(&draft);
        }
        Ok(0)
    }
}

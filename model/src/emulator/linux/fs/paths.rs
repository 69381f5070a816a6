//! System calls that name a file by its path.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::stream::{CLOSE_ON_EXEC, Device, Node, PATH_ONLY, READ_WRITE, Stream, WRITE_ONLY};
use super::tree::{MAY_READ, MAY_WRITE, OWN_EXECUTABLE, STANDARD_INPUT};
use super::{Errno, Files, Memory, Reply, Trap, attributes::Found, drafts::Mode, system::MAPS};

const MAX_PATH: usize = 4096;
/// In place of a directory's descriptor.
const WORKING_DIRECTORY: i32 = -100;
// The flags of the calls that take an [`At`].
const NO_FOLLOW: u64 = 0x100;
const EMPTY_PATH: u64 = 0x1000;

/// A path as the program gives it.
#[derive(Clone, Copy)]
pub struct At {
    /// The descriptor of the directory that it is relative to.
    pub directory: u64,
    /// The address of its text.
    pub name: u64,
}

impl At {
    fn is_empty(self, flags: u64, memory: &mut Memory) -> Reply<bool> {
        Ok(flags & EMPTY_PATH != 0 && memory.load::<1>(self.name)? == 0)
    }

    /// Whether it means what its descriptor has open.
    pub(super) fn is_descriptor(self, flags: u64, memory: &mut Memory) -> Reply<bool> {
        Ok(self.is_empty(flags, memory)? && self.directory as i32 != WORKING_DIRECTORY)
    }

    fn ends_with(self, ends: &[&str], memory: &mut Memory) -> Reply<bool> {
        let name = [b"/", read_string(self.name, memory)?.as_bytes()].concat();
        Ok(ends.iter().any(|end| name.ends_with(end.as_bytes())))
    }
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
    fn resolve(&mut self, at: At, follow: bool, memory: &mut Memory) -> Reply<PathBuf> {
        let name = read_string(at.name, memory)?;
        let must_be_directory = at.ends_with(&["/", "/."], memory)?;
        let follow = follow || must_be_directory;
        let path = if *name.as_bytes().first().ok_or(Errno::NoEntry)? == b'/' {
            self.tree.resolve_absolute(name.as_ref(), follow)?
        } else {
            let (node, base) = match at.directory as i32 {
                WORKING_DIRECTORY => (Node::Directory, self.working_directory.clone()),
                _ => self.opened_as(at.directory)?,
            };
            Errno::NotDirectory.unless(node.is_directory())?;
            Errno::NameTooLong.unless(base.as_os_str().len() + name.len() < 2 * MAX_PATH)?;
            self.tree.walk(base.join(name), None, follow)?
        };
        if must_be_directory {
            match self.tree.find(&path)? {
                Some(node) => Errno::NotDirectory.unless(node.is_directory())?,
                None => Errno::NoEntry.unless(!at.ends_with(&["/."], memory)?)?,
            };
        }
        Ok(path)
    }

    pub fn opened_as(&mut self, descriptor: u64) -> Reply<Found> {
        self.descriptors.get(descriptor).map(|stream| (stream.node.clone(), stream.path.clone()))
    }

    /// What exists at a path.
    pub fn find(&mut self, at: At, flags: u64, memory: &mut Memory) -> Reply<Found> {
        if at.is_descriptor(flags, memory)? {
            return self.opened_as(at.directory);
        }
        let path = match at.is_empty(flags, memory)? {
            true => self.working_directory.clone(),
            false => self.resolve(at, flags & NO_FOLLOW == 0, memory)?,
        };
        Ok((self.tree.find_entry(&path)?.ok_or(Errno::NoEntry)?, path))
    }

    pub fn openat(&mut self, at: At, flags: u64, mode: u64, memory: &mut Memory) -> Reply {
        const CREATE: u64 = 0o100;
        const EXCLUSIVE: u64 = 0o200;
        const NO_TERMINAL: u64 = 0o400;
        const TRUNCATE: u64 = 0o1000;
        const LARGE_FILE: u64 = 0o100_000;
        const DIRECTORY: u64 = 0o200_000;
        const NO_LINK: u64 = 0o400_000;
        const TEMPORARY: u64 = 0o20_000_000;
        let flags = match flags & PATH_ONLY {
            0 => flags & 0o37_777_703 | LARGE_FILE,
            _ => flags & (PATH_ONLY | DIRECTORY | NO_LINK | CLOSE_ON_EXEC),
        };
        let has = |flag| flags & flag != 0;
        let (is_exclusive, writes) = (has(CREATE) && has(EXCLUSIVE), has(WRITE_ONLY | READ_WRITE));
        Errno::Invalid.unless(!(has(CREATE) && has(DIRECTORY)) && (writes || !has(TEMPORARY)))?;
        self.descriptors.lowest_free(0)?;
        let path = self.resolve(at, !has(NO_LINK) && !is_exclusive, memory)?;
        if path == Path::new(STANDARD_INPUT) {
            return self.descriptors.duplicate(0, 0, has(CLOSE_ON_EXEC));
        }
        let node = match self.tree.find_entry(&path)? {
            // A file without a name never reaches the disk, so it is allowed anywhere.
            Some(Node::Directory) if has(TEMPORARY) => {
                Node::Draft(self.tree.drafts.add(self.masked(mode)))
            }
            None if !has(CREATE) => return Err(Errno::NoEntry.into()),
            None => {
                Errno::IsDirectory.unless(!at.ends_with(&["/"], memory)?)?;
                let new = Node::Draft(self.tree.drafts.add(self.masked(mode)));
                self.tree.set(&path, Some(new.clone()), memory).map(|_| new)?
            }
            Some(_) if is_exclusive => return Err(Errno::Exists.into()),
            Some(node) if has(DIRECTORY) && !node.is_directory() => {
                return Err(Errno::NotDirectory.into());
            }
            Some(node) if has(PATH_ONLY) => node,
            Some(Node::Link(_)) => return Err(Errno::Loop.into()),
            Some(Node::Directory) if writes || has(CREATE | TRUNCATE) => {
                return Err(Errno::IsDirectory.into());
            }
            Some(Node::Device(device @ (Device::Stdout | Device::Stderr))) => {
                let descriptor = if device == Device::Stdout { 1 } else { 2 };
                return self.descriptors.duplicate(descriptor, 0, has(CLOSE_ON_EXEC));
            }
            Some(node @ Node::Device(_)) => node,
            Some(_) if path == Path::new(MAPS) && !writes => Node::Text(self.maps(memory).into()),
            Some(file) => {
                let wanted = if has(WRITE_ONLY) { 0 } else { MAY_READ };
                let wanted = wanted | if writes || has(TRUNCATE) { MAY_WRITE } else { 0 };
                self.open_file((file, &path), wanted, has(TRUNCATE), memory)?
            }
        };
        let flags = flags & !(CREATE | EXCLUSIVE | NO_TERMINAL | TRUNCATE);
        self.descriptors.open(Stream::new(node, path, flags))
    }

    fn open_file(
        &mut self,
        (file, path): (Node, &Path),
        wanted: u32,
        truncates: bool,
        memory: &mut Memory,
    ) -> Reply<Node> {
        self.tree.check_access(&file, path, wanted)?;
        if let Node::Host(host, _) = &file {
            let status = host.metadata()?;
            if self.tree.hard_linked.contains(&(status.dev(), status.ino())) {
                return Err(Trap::Unmodelled("open a hard link to a file that it writes").into());
            }
            if wanted & MAY_WRITE != 0 && status.nlink() > 1 {
                self.tree.check_writable(path)?;
                self.tree.hard_linked.insert((status.dev(), status.ino()));
            }
        }
        if wanted & MAY_WRITE == 0 {
            return Ok(file);
        }
        let draft = self.own((&file, path), !truncates, memory)?;
        if truncates {
            self.resize(draft, 0, memory)?;
        }
        Ok(Node::Draft(draft))
    }

    pub fn faccessat(&mut self, at: At, wanted: u64, flags: u64, memory: &mut Memory) -> Reply {
        Errno::Invalid.unless((wanted as u32) < 8)?;
        let (node, path) = self.find(at, flags, memory)?;
        self.tree.check_access(&node, &path, wanted as u32)
    }

    pub fn readlinkat(&mut self, at: At, result: u64, size: u64, memory: &mut Memory) -> Reply {
        Errno::Invalid.unless(size as i32 > 0)?;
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
        self.tree.existing(&self.working_directory)?;
        let directory = self.tree.mounts.shown(&self.working_directory);
        let text = [directory.as_os_str().as_bytes(), b"\0"].concat();
        if text.len() as u64 > size {
            return Err(Errno::Range.into());
        }
        memory.write(result, &text)?;
        Ok(text.len() as u64)
    }

    pub fn chdir(&mut self, name: u64, memory: &mut Memory) -> Reply {
        let found = self.find(At { directory: WORKING_DIRECTORY as u64, name }, 0, memory)?;
        self.enter(found)
    }

    pub fn enter(&mut self, (node, path): Found) -> Reply {
        Errno::NotDirectory.unless(node.is_directory())?;
        self.working_directory = path;
        Ok(0)
    }

    pub fn truncate(&mut self, name: u64, size: u64, memory: &mut Memory) -> Reply {
        Errno::Invalid.unless(size as i64 >= 0)?;
        let descriptor =
            self.openat(At { directory: WORKING_DIRECTORY as u64, name }, WRITE_ONLY, 0, memory)?;
        let reply = self.ftruncate(descriptor, size, memory);
        self.descriptors.close(descriptor).and(reply)
    }

    /// Seals cannot be added, and there are no huge pages.
    pub fn memfd_create(&mut self, flags: u64) -> Reply {
        Errno::Invalid.unless(flags < 4)?;
        let node = Node::Draft(self.tree.drafts.add(Mode { bits: 0o777, is_exact: true }));
        let flags = READ_WRITE | ((flags & 1) * CLOSE_ON_EXEC);
        self.descriptors.open(Stream::new(node, "/proc/memfd", flags))
    }

    /// For links, named pipes and devices, which fail as on a file system that has none.
    pub fn refuse_to_make(&mut self, at: At, memory: &mut Memory) -> Reply {
        let path = self.resolve(at, false, memory)?;
        Errno::Exists.unless(self.tree.find_entry(&path)?.is_none())?;
        self.tree.check_writable(&path).and(Err(Errno::NotPermitted.into()))
    }

    pub fn mkdirat(&mut self, at: At, mode: u64, memory: &mut Memory) -> Reply {
        let path = self.resolve(at, false, memory)?;
        Errno::Exists.unless(self.tree.find_entry(&path)?.is_none())?;
        self.tree.set(&path, Some(Node::Directory), memory)?;
        self.tree.set_directory_mode(&path, self.masked(mode));
        Ok(0)
    }

    pub fn unlinkat(&mut self, at: At, flags: u64, memory: &mut Memory) -> Reply {
        const REMOVE_DIRECTORY: u64 = 0x200;
        Errno::Invalid.unless(flags & !REMOVE_DIRECTORY == 0)?;
        let (node, path) = self.find(at, NO_FOLLOW, memory)?;
        Errno::Invalid.unless(flags == 0 || !at.ends_with(&["/."], memory)?)?;
        self.tree.check_access(&Node::Directory, path.parent().unwrap_or(&path), MAY_WRITE)?;
        match (node.is_directory(), flags != 0) {
            (true, false) => Err(Errno::IsDirectory.into()),
            (false, true) => Err(Errno::NotDirectory.into()),
            (true, true) if !self.tree.list(&path)?.is_empty() => Err(Errno::NotEmpty.into()),
            _ => self.tree.set(&path, None, memory),
        }
    }

    /// Renames a regular file. Anything else is refused as if it were on another device.
    pub fn renameat2(&mut self, from: At, to: At, flags: u64, memory: &mut Memory) -> Reply {
        const NO_REPLACE: u64 = 1;
        Errno::Invalid.unless(flags <= NO_REPLACE)?;
        let target = self.resolve(to, false, memory)?;
        let (file, source) = self.find(from, NO_FOLLOW, memory)?;
        let replaced = self.tree.find_entry(&target)?;
        Errno::Exists.unless(replaced.is_none() || flags != NO_REPLACE)?;
        Errno::CrossDevice.unless(matches!(file, Node::Host(..) | Node::Draft(_)))?;
        Errno::NotDirectory.unless(!to.ends_with(&["/"], memory)?)?;
        Errno::IsDirectory.unless(replaced.is_none_or(|node| !node.is_directory()))?;
        if source != target {
            self.tree.check_entry(&source)?;
            let draft = self.own((&file, &source), true, memory)?;
            self.tree.set(&target, Some(Node::Draft(draft)), memory)?;
            self.tree.set(&source, None, memory)?;
            self.tree.drafts.unnamed.remove(&draft);
        }
        Ok(0)
    }
}

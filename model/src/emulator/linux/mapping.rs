//! The heap and memory mappings. Mapping costs nothing: a page counts once it is touched.

use std::ops::Range;

use super::{Errno, Files, Memory, Reply, Trap};
use crate::emulator::memory::{ADDRESS_END, MAPPINGS_END, PAGE, page_start};
use crate::program::{CodeMapping, Permissions};

/// Where mappings are placed.
const MAPPABLE: Range<u64> = 0x1_0000..MAPPINGS_END;
/// Where reservations go that do not fit there: the rest of an Sv48 address space.
const OVERFLOW: Range<u64> = 2 * ADDRESS_END..1 << 47;
/// Linux's default `vm.max_map_count`.
const MAX_REGIONS: usize = 65_530;

#[derive(Clone)]
pub(super) struct Heap(Range<u64>);

impl Heap {
    pub(super) fn at(start: u64) -> Self {
        Self(start..start)
    }

    /// Returns the new end of the heap, or the old one if it cannot move.
    pub(super) fn brk(&mut self, end: u64, memory: &mut Memory) -> u64 {
        if (self.0.start..MAPPABLE.end).contains(&end) {
            let (old, new) = (self.0.end.next_multiple_of(PAGE), end.next_multiple_of(PAGE));
            if new <= old {
                memory.unmap(new..old);
            } else if memory.regions().is_free(&(old..new)) {
                memory.protect(old..new, Permissions::DATA);
            } else {
                return self.0.end;
            }
            self.0.end = end;
        }
        self.0.end
    }
}

/// The whole pages that a call names, provided that there is room to split a region for them.
fn pages(address: u64, length: u64, memory: &Memory) -> Reply<Range<u64>> {
    if !address.is_multiple_of(PAGE) {
        return Err(Errno::Invalid.into());
    }
    let end = address.saturating_add(length);
    if end > OVERFLOW.end || memory.regions().count() > MAX_REGIONS {
        return Err(Errno::NoMemory.into());
    }
    Ok(address..end.next_multiple_of(PAGE))
}

pub(super) fn free_pages(length: u64, memory: &Memory) -> Reply<Range<u64>> {
    free_pages_within(MAPPABLE, length, memory)
}

fn free_pages_within(bounds: Range<u64>, length: u64, memory: &Memory) -> Reply<Range<u64>> {
    let length = pages(0, length, memory)?.end;
    let start = memory.regions().highest_gap(length, bounds).ok_or(Errno::NoMemory)?;
    Ok(start..start + length)
}

/// Avoids the addresses of libraries that were unloaded, so that an address has one name in a
/// profile. A library may get its own place again.
fn pages_for_file(
    length: u64,
    descriptor: u64,
    files: &mut Files,
    memory: &Memory,
) -> Reply<Range<u64>> {
    let mut bounds = MAPPABLE;
    let path = files.descriptors.get(descriptor).map(|stream| stream.path.clone()).ok();
    loop {
        let Range { start, end } = free_pages_within(bounds.clone(), length, memory)?;
        let clash = files.opened.code.iter().find(|code| {
            let base = code.addresses.start.wrapping_sub(code.offset);
            let is_same = Some(&code.path) == path.as_ref() && base == start;
            code.addresses.start < end && start < code.addresses.end && !is_same
        });
        match clash {
            Some(code) => bounds.end = page_start(code.addresses.start),
            None => return Ok(start..end),
        }
    }
}

fn permissions(bits: u64) -> Permissions {
    Permissions { read: bits & 1 != 0, write: bits & 2 != 0, execute: bits & 4 != 0 }
}

pub(super) fn mmap(
    [address, length, protection, flags, descriptor, offset]: [u64; 6],
    files: &mut Files,
    memory: &mut Memory,
) -> Reply {
    const SHARED: u64 = 0x1;
    const FIXED: u64 = 0x10;
    const ANONYMOUS: u64 = 0x20;
    const NO_RESERVE: u64 = 0x4000;
    const FIXED_NOREPLACE: u64 = 0x10_0000;
    let (has, permissions) = (|flag| flags & flag != 0, permissions(protection));
    if length == 0 || !offset.is_multiple_of(PAGE) {
        return Err(Errno::Invalid.into());
    }
    if !has(ANONYMOUS) && has(SHARED) && permissions.write {
        return Err(Trap::SharedMapping.into());
    }
    if !has(ANONYMOUS) && files.descriptors.get(descriptor).is_ok_and(|s| s.node.is_channel()) {
        return Err(Errno::Invalid.into());
    }
    let range = match pages(address, length, memory) {
        named if has(FIXED) => named?,
        Ok(hint)
            if MAPPABLE.contains(&hint.start)
                && hint.end <= ADDRESS_END
                && memory.regions().is_free(&hint) =>
        {
            hint
        }
        _ if has(FIXED_NOREPLACE) => return Err(Errno::Exists.into()),
        _ if has(ANONYMOUS) && (protection == 0 || has(NO_RESERVE)) => {
            free_pages(length, memory).or_else(|_| free_pages_within(OVERFLOW, length, memory))?
        }
        _ if has(ANONYMOUS) => free_pages(length, memory)?,
        _ => pages_for_file(length, descriptor, files, memory)?,
    };
    memory.unmap(range.clone());
    if !has(ANONYMOUS) {
        memory.protect(range.clone(), Permissions::DATA);
        let copied =
            files.read(descriptor, range.start, range.end - range.start, Some(offset), memory);
        copied.inspect_err(|_| memory.unmap(range.clone()))?;
        let stream = files.descriptors.get(descriptor)?;
        if permissions.execute && stream.node.is_on_disk() {
            let (path, addresses) = (stream.path.clone(), range.clone());
            files.opened.add_code(CodeMapping { path, addresses, offset });
        }
    }
    memory.protect(range.clone(), permissions);
    Ok(range.start)
}

pub(super) fn munmap(address: u64, length: u64, memory: &mut Memory) -> Reply {
    memory.unmap(pages(address, length, memory)?);
    Ok(0)
}

pub(super) fn mremap(
    address: u64,
    length: u64,
    new_length: u64,
    flags: u64,
    memory: &mut Memory,
) -> Reply {
    const MAY_MOVE: u64 = 1;
    let old = pages(address, length, memory)?;
    if flags & !MAY_MOVE != 0 || length == 0 || new_length == 0 {
        return Err(Errno::Invalid.into());
    }
    let region = memory.regions().at(address).filter(|(region, _)| old.end <= region.end);
    let (_, permissions) = region.ok_or(Errno::BadAddress)?;
    match pages(address, new_length, memory) {
        Ok(new) if new.end <= old.end => memory.unmap(new.end..old.end),
        Ok(new) if new.end <= MAPPABLE.end && memory.regions().is_free(&(old.end..new.end)) => {
            memory.protect(old.end..new.end, permissions);
        }
        _ if flags == MAY_MOVE => {
            let new = free_pages(new_length, memory)?;
            memory.protect(new.clone(), permissions);
            memory.relocate(old, new.start);
            return Ok(new.start);
        }
        _ => return Err(Errno::NoMemory.into()),
    }
    Ok(address)
}

pub(super) fn mprotect(address: u64, length: u64, protection: u64, memory: &mut Memory) -> Reply {
    let range = pages(address, length, memory)?;
    if !memory.regions().covers(&range) {
        return Err(Errno::NoMemory.into());
    }
    memory.protect(range, permissions(protection));
    Ok(0)
}

pub(super) fn madvise(address: u64, length: u64, advice: u64, memory: &mut Memory) -> Reply {
    const DONT_NEED: u64 = 4;
    let range = pages(address, length, memory)?;
    // Allocators rely on getting zeros back. Read-only memory holds a file, which Linux would reread.
    if advice == DONT_NEED && memory.regions().at(address).is_some_and(|(_, may)| may.write) {
        memory.discard(range);
    }
    Ok(0)
}

pub(super) fn riscv_flush_icache(memory: &mut Memory) -> Reply {
    memory.code_changed = true;
    Ok(0)
}

//! The heap and memory mappings. Mapping costs nothing: a page counts once it is touched.

use std::ops::Range;

use super::{Errno, Files, Memory, Reply, Trap};
use crate::emulator::memory::{ADDRESS_END, MAPPINGS_END, PAGE, STACK_BOTTOM, page_start};
use crate::emulator::memory::{Backing, Region};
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
                memory.map(old..new, Region::DATA);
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
    const PRIVATE: u64 = 0x2;
    const FIXED: u64 = 0x10;
    const ANONYMOUS: u64 = 0x20;
    const GROWS_DOWN: u64 = 0x100;
    const NO_RESERVE: u64 = 0x4000;
    const HUGE_PAGES: u64 = 0x4_0000;
    const SYNCHRONOUS: u64 = 0x8_0000;
    const FIXED_NOREPLACE: u64 = 0x10_0000;
    let (has, may) = (|flag| flags & flag != 0, permissions(protection));
    Errno::Invalid.unless(offset.is_multiple_of(PAGE) && offset as i64 >= 0)?;
    let mut backing = if has(SHARED) { Backing::SharedAnonymous } else { Backing::Anonymous };
    if !has(ANONYMOUS) {
        backing = files.view(descriptor, has(SHARED), may.write)?.map_or(backing, Backing::File);
    }
    Errno::Invalid.unless(length > 0 && matches!(flags & 0xf, 1..=3))?;
    Errno::NoMemory.unless(!has(HUGE_PAGES))?;
    Errno::NotSupported.unless(!(has(SHARED) && has(PRIVATE) && has(SYNCHRONOUS)))?;
    if has(GROWS_DOWN) {
        return Err(Trap::Unmodelled("map memory that grows down").into());
    }
    let range = match pages(page_start(address), length, memory) {
        _ if has(FIXED | FIXED_NOREPLACE) => {
            let named = pages(address, length, memory)?;
            Errno::Exists.unless(!has(FIXED_NOREPLACE) || memory.regions().is_free(&named))?;
            named
        }
        Ok(hint)
            if MAPPABLE.contains(&hint.start)
                && hint.end <= MAPPABLE.end
                && memory.regions().is_free(&hint) =>
        {
            hint
        }
        _ if has(ANONYMOUS) && (protection == 0 || has(NO_RESERVE)) => {
            free_pages(length, memory).or_else(|_| free_pages_within(OVERFLOW, length, memory))?
        }
        _ if has(ANONYMOUS) => free_pages(length, memory)?,
        _ => pages_for_file(length, descriptor, files, memory)?,
    };
    if let Backing::File(view) = &mut backing {
        view.base = range.start.wrapping_sub(offset);
        let stream = files.descriptors.get(descriptor)?;
        if may.execute && stream.node.is_on_disk() {
            let (path, addresses) = (stream.path.clone(), range.clone());
            files.opened.add_code(CodeMapping { path, addresses, offset });
        }
    }
    files.write_back(range.clone(), memory)?;
    files.load(range.clone(), Region { may, backing }, memory)?;
    Ok(range.start)
}

pub(super) fn munmap(address: u64, length: u64, files: &mut Files, memory: &mut Memory) -> Reply {
    Errno::Invalid.unless(length > 0 && address.saturating_add(length) <= OVERFLOW.end)?;
    unmap(pages(address, length, memory)?, files, memory)
}

fn unmap(range: Range<u64>, files: &mut Files, memory: &mut Memory) -> Reply {
    files.write_back(range.clone(), memory)?;
    memory.unmap(range);
    Ok(0)
}

pub(super) fn mremap(
    [address, length, new_length, flags, target]: [u64; 5],
    files: &mut Files,
    memory: &mut Memory,
) -> Reply {
    const MAY_MOVE: u64 = 1;
    const MOVE_TO_TARGET: u64 = 3;
    let (old, flags) = (pages(address, length, memory)?, flags & u64::from(u32::MAX));
    Errno::Invalid.unless(matches!(flags, 0 | MAY_MOVE | MOVE_TO_TARGET) && new_length > 0)?;
    let (_, region) = memory.regions().at(address).ok_or(Errno::BadAddress)?;
    let in_place = pages(address, new_length, memory)?;
    let (kept, grows) = (address..old.end.min(in_place.end), in_place.end > old.end);
    if grows && matches!(region.backing, Backing::SharedAnonymous | Backing::Image) {
        return Err(Trap::Unmodelled("enlarge shared memory or the executable's own").into());
    }
    Errno::Invalid.unless(length > 0)?;
    if !grows && flags != MOVE_TO_TARGET {
        return unmap(kept.end..old.end, files, memory).map(|_| address);
    }
    // One mapping is two regions if its file ends within it.
    let parts: Vec<_> = memory.regions().within(kept.clone()).collect();
    let is_one = parts.iter().all(|(_, part)| moved(*part, 0, false) == moved(region, 0, false));
    Errno::BadAddress.unless(is_one && memory.regions().mapped_start(&kept) == kept)?;
    let new = if flags == MOVE_TO_TARGET {
        let new = pages(target, new_length, memory)?;
        Errno::Invalid.unless(new.end <= old.start || old.end <= new.start)?;
        unmap(new.clone(), files, memory)?;
        unmap(kept.end..old.end, files, memory)?;
        new
    } else if in_place.end <= MAPPABLE.end && memory.regions().is_free(&(old.end..in_place.end)) {
        in_place
    } else {
        Errno::NoMemory.unless(flags == MAY_MOVE)?;
        free_pages(new_length, memory)?
    };
    let distance = new.start.wrapping_sub(address);
    if distance != 0 {
        memory.relocate(kept.clone(), new.start);
        for (part, region) in parts {
            let is_past_end = region.view().is_some_and(|view| view.is_past_end);
            let [start, end] = [part.start, part.end].map(|at| at.wrapping_add(distance));
            memory.map(start..end, moved(region, distance, is_past_end));
        }
    }
    files.load(kept.end.wrapping_add(distance)..new.end, moved(region, distance, false), memory)?;
    Ok(new.start)
}

/// The region that shows the same bytes `distance` further on.
fn moved(mut region: Region, distance: u64, is_past_end: bool) -> Region {
    if let Backing::File(view) = &mut region.backing {
        (view.base, view.is_past_end) = (view.base.wrapping_add(distance), is_past_end);
    }
    region
}

/// As on Linux, what lies before a gap is changed even though the call then fails.
pub(super) fn mprotect(
    [address, length, protection]: [u64; 3],
    files: &mut Files,
    memory: &mut Memory,
) -> Reply {
    const GROWS_DOWN: u64 = 0x100_0000;
    let (mut range, may) = (pages(address, length, memory)?, permissions(protection));
    if protection & GROWS_DOWN != 0 && (STACK_BOTTOM..ADDRESS_END).contains(&address) {
        range.start = STACK_BOTTOM;
    } else {
        Errno::Invalid.unless(protection < 0x10 || length == 0)?;
    }
    let mapped = memory.regions().mapped_start(&range);
    for (part, region) in memory.regions().within(mapped.clone()).collect::<Vec<_>>() {
        Errno::Access
            .unless(!may.write || region.view().is_none_or(|it| it.may_become_writable))?;
        files.write_back(part.clone(), memory)?;
        files.check_sharing(&part, Region { may, ..region }, memory)?;
        memory.map(part, Region { may, ..region });
    }
    Errno::NoMemory.unless(mapped == range)
}

pub(super) fn madvise(
    [address, length, advice]: [u64; 3],
    files: &mut Files,
    memory: &mut Memory,
) -> Reply {
    const DONT_NEED: u32 = 4;
    const FREE: u32 = 8;
    const REMOVE: u32 = 9;
    const DONT_NEED_LOCKED: u32 = 24;
    let (range, advice) = (pages(address, length, memory)?, advice as u32);
    Errno::Invalid.unless(matches!(advice, 0..=4 | 8..=24))?;
    let discards = matches!(advice, DONT_NEED | DONT_NEED_LOCKED);
    for (part, region) in memory.regions().within(range.clone()).collect::<Vec<_>>() {
        match (region.backing, advice) {
            (Backing::Anonymous, _) if discards => memory.discard(part),
            (Backing::SharedAnonymous, REMOVE) => memory.discard(part),
            (Backing::File(view), _) if discards && !view.is_shared => {
                files.load(part, region, memory)?;
            }
            (Backing::Image, _) if discards && region.may.write => {
                return Err(Trap::Unmodelled("discard its executable's own data").into());
            }
            (Backing::File(_), REMOVE) => return Err(Errno::NotSupported.into()),
            // Linux may keep these pages too.
            (Backing::Anonymous, FREE) => {}
            (_, FREE | REMOVE) => return Err(Errno::Invalid.into()),
            _ => {}
        }
    }
    require_mapped(address, length, memory)
}

/// All that there is to `msync` and `mlock`, since every page is resident and coherent.
pub(super) fn require_mapped(address: u64, length: u64, memory: &Memory) -> Reply {
    let range = pages(address, length, memory)?;
    Errno::NoMemory.unless(memory.regions().mapped_start(&range) == range)
}

pub(super) fn riscv_flush_icache(flags: u64, memory: &mut Memory) -> Reply {
    memory.code_changed = true;
    Errno::Invalid.unless(flags <= 1)
}

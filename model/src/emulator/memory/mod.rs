//! The program's memory: pages that exist once touched, behind a cache of translations.

mod regions;
mod shared;

use std::collections::{BTreeMap, BTreeSet};
use std::{ops::Range, sync::Arc};

use super::fault::{Access, Trap, Trapping};
use regions::Regions;
pub(super) use regions::{Backing, Region, View};
use shared::SharedPages;

/// The end of the user half of an Sv39 address space, and of the stack.
pub(super) const ADDRESS_END: u64 = 1 << 38;
pub(super) const STACK_BYTES: u64 = 256 << 20;
pub(crate) const STACK_BOTTOM: u64 = ADDRESS_END - STACK_BYTES;
/// Mappings stay this far under the stack, so that an overflow is caught.
pub(crate) const MAPPINGS_END: u64 = STACK_BOTTOM - STACK_BYTES;

pub(super) const PAGE: u64 = 4096;
const PAGE_BYTES: usize = PAGE as usize;
/// Enough for 64 MiB.
const TRANSLATIONS: usize = 1 << 14;

/// Caches one page's place. A tag is the page's address if that access is allowed.
#[derive(Clone, Copy)]
struct Translation {
    read_tag: u64,
    write_tag: u64,
    /// The page's start in [`Memory::frames`].
    frame: usize,
}

impl Translation {
    const NONE: Self = Self { read_tag: u64::MAX, write_tag: u64::MAX, frame: 0 };
}

pub(super) type Page = [u8; PAGE_BYTES];

/// Where a run keeps its own copy of a page.
#[derive(Clone, Copy)]
struct Frame {
    /// Its start in [`Memory::frames`].
    start: usize,
    /// Whether it may differ from the snapshot's page. Only then are stores translated.
    dirty: bool,
}

/// Loads and stores go to one array of frames, which is what makes them fast. A run from a snapshot
/// copies a page there when it first touches it; a new snapshot copies only the dirty pages.
pub(super) struct Memory {
    regions: Regions,
    /// The pages that this run has touched, by address.
    pages: BTreeMap<u64, Frame>,
    /// The pages as of the last snapshot.
    shared: SharedPages,
    frames: Vec<u8>,
    free_frames: Vec<usize>,
    translations: Box<[Translation; TRANSLATIONS]>,
    limit: u64,
    /// The bytes of all pages, and of all else that is held for the program.
    used: u64,
    /// Set when instructions that were decoded earlier may no longer be there.
    pub(super) code_changed: bool,
}

/// Memory at one moment.
pub(super) struct Snapshot {
    regions: Regions,
    pages: SharedPages,
    limit: u64,
    used: u64,
}

#[cfg(test)]
impl Snapshot {
    pub(super) fn pages_in_common(&self, other: &Self) -> usize {
        self.pages.in_common(&other.pages)
    }
}

fn slot(address: u64) -> usize {
    (address / PAGE) as usize % TRANSLATIONS
}

pub(super) fn within_page(address: u64) -> usize {
    (address % PAGE) as usize
}

pub(super) fn page_start(address: u64) -> u64 {
    address & !(PAGE - 1)
}

/// Equals the page's address only for an aligned access, which cannot cross into the next page.
fn tag(address: u64, size: usize) -> u64 {
    address & (!(PAGE - 1) | (size as u64 - 1))
}

/// Cuts `length` bytes from `address` at page boundaries: each piece's address and offsets.
pub(super) fn pieces(address: u64, length: usize) -> impl Iterator<Item = (u64, Range<usize>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let (start, address) = (done, address.wrapping_add(done as u64));
        done = length.min(done + PAGE_BYTES - within_page(address));
        (start < done).then_some((address, start..done))
    })
}

impl Memory {
    pub(super) fn new(limit: u64) -> Self {
        let translations = vec![Translation::NONE; TRANSLATIONS].try_into();
        Self {
            regions: Regions::default(),
            pages: BTreeMap::new(),
            shared: SharedPages::default(),
            frames: Vec::new(),
            free_frames: Vec::new(),
            translations: translations.unwrap_or_else(|_| unreachable!("the lengths are equal")),
            limit,
            used: 0,
            code_changed: false,
        }
    }

    /// The `N` bytes at `address`, zero-extended.
    #[inline(always)]
    pub(super) fn load<const N: usize>(&mut self, address: u64) -> Trapping<u64> {
        let translation = &self.translations[slot(address)];
        let at = translation.frame + within_page(address);
        if translation.read_tag == tag(address, N)
            && let Some(bytes) = self.frames.get(at..at + N)
        {
            let mut value = [0; 8];
            value[..N].copy_from_slice(bytes);
            return Ok(u64::from_le_bytes(value));
        }
        self.load_slowly(address, N)
    }

    /// Stores the low `N` bytes of `value`.
    #[inline(always)]
    pub(super) fn store<const N: usize>(&mut self, address: u64, value: u64) -> Trapping<()> {
        let translation = &self.translations[slot(address)];
        let at = translation.frame + within_page(address);
        if translation.write_tag == tag(address, N)
            && let Some(bytes) = self.frames.get_mut(at..at + N)
        {
            bytes.copy_from_slice(&value.to_le_bytes()[..N]);
            return Ok(());
        }
        self.store_slowly(address, value, N)
    }

    #[cold]
    fn load_slowly(&mut self, address: u64, size: usize) -> Trapping<u64> {
        let mut value = [0; 8];
        self.read(address, &mut value[..size])?;
        Ok(u64::from_le_bytes(value))
    }

    #[cold]
    fn store_slowly(&mut self, address: u64, value: u64, size: usize) -> Trapping<()> {
        self.write(address, &value.to_le_bytes()[..size])
    }

    pub(super) fn read(&mut self, address: u64, bytes: &mut [u8]) -> Trapping<()> {
        for (address, piece) in pieces(address, bytes.len()) {
            let at = self.translate(address, Access::Read)?;
            bytes[piece.clone()].copy_from_slice(&self.frames[at..at + piece.len()]);
        }
        Ok(())
    }

    pub(super) fn write(&mut self, address: u64, bytes: &[u8]) -> Trapping<()> {
        for (address, piece) in pieces(address, bytes.len()) {
            let at = self.translate(address, Access::Write)?;
            self.frames[at..at + piece.len()].copy_from_slice(&bytes[piece]);
        }
        Ok(())
    }

    /// Writes whatever the permissions are, as a loader does.
    pub(super) fn initialise(&mut self, address: u64, bytes: &[u8]) -> Trapping<()> {
        for (address, piece) in pieces(address, bytes.len()) {
            let at = self.frame(page_start(address), true)?.start + within_page(address);
            self.frames[at..at + piece.len()].copy_from_slice(&bytes[piece]);
        }
        Ok(())
    }

    /// The two bytes of code at an even address, without touching their page.
    pub(super) fn fetch(&self, address: u64) -> Option<u16> {
        self.regions.at(address).filter(|(_, it)| it.may.execute && address.is_multiple_of(2))?;
        let mut bytes = [0; 2];
        self.peek(address, &mut bytes);
        Some(u16::from_le_bytes(bytes))
    }

    /// Reads within one page, whatever the permissions are and without touching it.
    pub(super) fn peek(&self, address: u64, bytes: &mut [u8]) {
        let page = page_start(address);
        let own = self.pages.get(&page).map(|frame| &self.frames[frame.start..]);
        let contents = own.or_else(|| Some(self.shared.get(page)?)).unwrap_or(&[0; PAGE_BYTES]);
        bytes.copy_from_slice(&contents[within_page(address)..][..bytes.len()]);
    }

    fn translate(&mut self, address: u64, access: Access) -> Trapping<usize> {
        let page = page_start(address);
        let allows = |translation: &Translation| match access {
            Access::Write => translation.write_tag == page,
            _ => translation.read_tag == page,
        };
        if !allows(&self.translations[slot(page)]) {
            let mut translation = Translation::NONE;
            let region = self.regions.at(page).map(|(_, region)| region);
            if let Some(Region { may, .. }) = region {
                let tag = |allowed| if allowed { page } else { u64::MAX };
                translation.read_tag = tag(may.read || may.write);
                translation.write_tag = tag(may.write);
            }
            if !allows(&translation) {
                let below_stack = (STACK_BOTTOM - STACK_BYTES..STACK_BOTTOM).contains(&address);
                let wild = Trap::Wild(access, address);
                return if below_stack { Trap::StackOverflow(address) } else { wild }.raise();
            }
            if region.and_then(|region| region.view()).is_some_and(|view| view.is_past_end) {
                return Trap::PastEnd(address).raise();
            }
            let frame = self.frame(page, access == Access::Write)?;
            translation.frame = frame.start;
            if !frame.dirty {
                translation.write_tag = Translation::NONE.write_tag;
            }
            self.translations[slot(page)] = translation;
        }
        Ok(self.translations[slot(page)].frame + within_page(address))
    }

    fn frame(&mut self, page: u64, writes: bool) -> Trapping<Frame> {
        if let Some(frame) = self.pages.get_mut(&page) {
            frame.dirty |= writes;
            return Ok(*frame);
        }
        let is_new = self.shared.get(page).is_none();
        self.charge(0, if is_new { PAGE } else { 0 })?;
        let start = self.free_frames.pop().unwrap_or(self.frames.len());
        if start == self.frames.len() {
            let room = self.frames.try_reserve(PAGE_BYTES);
            room.map_err(|_| self.exhausted())?;
            self.frames.resize(start + PAGE_BYTES, 0);
        }
        let contents = self.shared.get(page).unwrap_or(&[0; PAGE_BYTES]);
        self.frames[start..start + PAGE_BYTES].copy_from_slice(contents);
        let frame = Frame { start, dirty: writes || is_new };
        self.pages.insert(page, frame);
        Ok(frame)
    }

    pub(super) fn exhausted(&self) -> Trap {
        Trap::HostMemory(self.used)
    }

    /// Counts `new` bytes in place of `old` ones as held for the program, if the limit allows.
    pub(super) fn charge(&mut self, old: u64, new: u64) -> Trapping<()> {
        let used = (self.used - old).saturating_add(new);
        if used > self.limit {
            return Trap::MemoryLimit(self.limit).raise();
        }
        self.used = used;
        Ok(())
    }

    pub(super) fn snapshot(&mut self) -> Snapshot {
        for (&page, frame) in self.pages.iter_mut().filter(|(_, frame)| frame.dirty) {
            let contents = self.frames.as_chunks().0[frame.start / PAGE_BYTES];
            self.shared.insert(page, Arc::new(contents));
            frame.dirty = false;
            self.translations[slot(page)] = Translation::NONE;
        }
        let (regions, pages) = (self.regions.clone(), self.shared.clone());
        Snapshot { regions, pages, limit: self.limit, used: self.used }
    }

    pub(super) fn restore(snapshot: &Snapshot) -> Self {
        let (regions, shared) = (snapshot.regions.clone(), snapshot.pages.clone());
        Self { regions, shared, used: snapshot.used, ..Self::new(snapshot.limit) }
    }

    pub(super) fn regions(&self) -> &Regions {
        &self.regions
    }

    /// Maps whole pages, or maps them anew and keeps their contents.
    pub(super) fn map(&mut self, range: Range<u64>, region: Region) {
        for (&page, _) in self.pages.range(range.clone()) {
            self.translations[slot(page)] = Translation::NONE;
        }
        self.code_changed |= self.regions.has_code(&range);
        self.regions.set(range, Some(region));
    }

    pub(super) fn unmap(&mut self, range: Range<u64>) {
        self.discard(range.clone());
        self.regions.set(range, None);
    }

    /// Makes whole pages read as zeros again.
    pub(super) fn discard(&mut self, range: Range<u64>) {
        let shared = self.shared.take(range.clone());
        let mut pages: BTreeSet<_> = shared.into_iter().map(|(page, _)| page).collect();
        for (page, frame) in self.take_pages(range) {
            self.free_frames.push(frame.start);
            pages.insert(page);
        }
        self.used -= pages.len() as u64 * PAGE;
    }

    /// Moves the contents of whole pages to untouched ones, and unmaps them where they were.
    pub(super) fn relocate(&mut self, from: Range<u64>, to: u64) {
        for (page, frame) in self.take_pages(from.clone()) {
            self.pages.insert(page - from.start + to, frame);
        }
        for (page, contents) in self.shared.take(from.clone()) {
            self.shared.insert(page - from.start + to, contents);
        }
        self.regions.set(from, None);
    }

    fn take_pages(&mut self, range: Range<u64>) -> Vec<(u64, Frame)> {
        self.code_changed |= self.regions.has_code(&range);
        let pages: Vec<_> = self.pages.extract_if(range, |_, _| true).collect();
        for &(page, _) in &pages {
            self.translations[slot(page)] = Translation::NONE;
        }
        pages
    }
}

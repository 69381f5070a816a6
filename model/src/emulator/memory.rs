//! The program's memory: pages that exist once touched, behind a cache of translations.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::{collections::BTreeMap, ops::Range, sync::Arc};

use super::fault::{Access, Trap, Trapping};
use super::{STACK_BOTTOM, STACK_BYTES, regions::Regions};
use crate::program::Permissions;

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

pub(super) struct Memory {
    regions: Regions,
    /// The start in `frames` of every touched page, by its address.
    pages: BTreeMap<u64, usize>,
    frames: Vec<u8>,
    free_frames: Vec<usize>,
    translations: Box<[Translation; TRANSLATIONS]>,
    limit: u64,
    /// The sum of all [`Charge`]s.
    held_elsewhere: Arc<AtomicU64>,
    /// Set when instructions that were decoded earlier may no longer be there.
    pub(super) code_changed: bool,
}

/// Bytes that are held for the program outside its pages, and count until this is dropped.
pub(super) struct Charge {
    bytes: u64,
    total: Arc<AtomicU64>,
}

impl Drop for Charge {
    fn drop(&mut self) {
        self.total.fetch_sub(self.bytes, Relaxed);
    }
}

fn slot(address: u64) -> usize {
    (address / PAGE) as usize % TRANSLATIONS
}

fn within_page(address: u64) -> usize {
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
fn pieces(address: u64, length: usize) -> impl Iterator<Item = (u64, Range<usize>)> {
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
            frames: Vec::new(),
            free_frames: Vec::new(),
            translations: translations.unwrap_or_else(|_| unreachable!("the lengths are equal")),
            limit,
            held_elsewhere: Arc::default(),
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
            let at = self.frame(page_start(address))? + within_page(address);
            self.frames[at..at + piece.len()].copy_from_slice(&bytes[piece]);
        }
        Ok(())
    }

    /// The two bytes of code at an even address, without touching their page.
    pub(super) fn fetch(&self, address: u64) -> Option<u16> {
        self.regions.at(address).filter(|(_, may)| may.execute && address.is_multiple_of(2))?;
        Some(self.pages.get(&page_start(address)).map_or(0, |frame| {
            let at = frame + within_page(address);
            u16::from_le_bytes([self.frames[at], self.frames[at + 1]])
        }))
    }

    fn translate(&mut self, address: u64, access: Access) -> Trapping<usize> {
        let page = page_start(address);
        let allows = |translation: &Translation| match access {
            Access::Write => translation.write_tag == page,
            _ => translation.read_tag == page,
        };
        if !allows(&self.translations[slot(page)]) {
            let mut translation = Translation::NONE;
            if let Some((_, may)) = self.regions.at(page) {
                let tag = |allowed| if allowed { page } else { u64::MAX };
                translation.read_tag = tag(may.read || may.write);
                translation.write_tag = tag(may.write);
            }
            if !allows(&translation) {
                let below_stack = (STACK_BOTTOM - STACK_BYTES..STACK_BOTTOM).contains(&address);
                let wild = Trap::Wild(access, address);
                return if below_stack { Trap::StackOverflow(address) } else { wild }.raise();
            }
            translation.frame = self.frame(page)?;
            self.translations[slot(page)] = translation;
        }
        Ok(self.translations[slot(page)].frame + within_page(address))
    }

    fn frame(&mut self, page: u64) -> Trapping<usize> {
        if let Some(&frame) = self.pages.get(&page) {
            return Ok(frame);
        }
        self.check_room(PAGE)?;
        let frame = self.free_frames.pop().unwrap_or(self.frames.len());
        if frame < self.frames.len() {
            self.frames[frame..frame + PAGE_BYTES].fill(0);
        } else {
            let room = self.frames.try_reserve(PAGE_BYTES);
            room.map_err(|_| self.exhausted())?;
            self.frames.resize(frame + PAGE_BYTES, 0);
        }
        self.pages.insert(page, frame);
        Ok(frame)
    }

    fn used(&self) -> u64 {
        self.pages.len() as u64 * PAGE + self.held_elsewhere.load(Relaxed)
    }

    fn exhausted(&self) -> Trap {
        Trap::HostMemory(self.used())
    }

    fn check_room(&self, bytes: u64) -> Trapping<()> {
        if self.used().saturating_add(bytes) > self.limit {
            return Trap::MemoryLimit(self.limit).raise();
        }
        Ok(())
    }

    pub(super) fn empty_charge(&self) -> Charge {
        Charge { bytes: 0, total: self.held_elsewhere.clone() }
    }

    /// Resizes bytes that `charge` stands for, if the limit and the host allow.
    pub(super) fn resize(
        &self,
        bytes: &mut Vec<u8>,
        charge: &mut Charge,
        size: u64,
    ) -> Trapping<()> {
        self.check_room(size.saturating_sub(charge.bytes))?;
        bytes
            .try_reserve((size as usize).saturating_sub(bytes.len()))
            .map_err(|_| self.exhausted())?;
        bytes.resize(size as usize, 0);
        self.set_charge(charge, size)
    }

    /// Makes `charge` stand for `bytes`, if the limit allows.
    pub(super) fn set_charge(&self, charge: &mut Charge, bytes: u64) -> Trapping<()> {
        self.check_room(bytes.saturating_sub(charge.bytes))?;
        charge.total.fetch_add(bytes.wrapping_sub(charge.bytes), Relaxed);
        charge.bytes = bytes;
        Ok(())
    }

    pub(super) fn regions(&self) -> &Regions {
        &self.regions
    }

    /// Maps whole pages, or changes their permissions and keeps their contents.
    pub(super) fn protect(&mut self, range: Range<u64>, permissions: Permissions) {
        for (&page, _) in self.pages.range(range.clone()) {
            self.translations[slot(page)] = Translation::NONE;
        }
        self.code_changed |= self.regions.has_code(&range);
        self.regions.set(range, Some(permissions));
    }

    pub(super) fn unmap(&mut self, range: Range<u64>) {
        self.discard(range.clone());
        self.regions.set(range, None);
    }

    /// Makes whole pages read as zeros again.
    pub(super) fn discard(&mut self, range: Range<u64>) {
        let frames = self.take_pages(range).into_iter().map(|(_, frame)| frame);
        self.free_frames.extend(frames);
    }

    /// Moves the contents of whole pages to untouched ones, and unmaps them where they were.
    pub(super) fn relocate(&mut self, from: Range<u64>, to: u64) {
        for (page, frame) in self.take_pages(from.clone()) {
            self.pages.insert(page - from.start + to, frame);
        }
        self.regions.set(from, None);
    }

    fn take_pages(&mut self, range: Range<u64>) -> Vec<(u64, usize)> {
        self.code_changed |= self.regions.has_code(&range);
        let pages: Vec<_> = self.pages.extract_if(range, |_, _| true).collect();
        for &(page, _) in &pages {
            self.translations[slot(page)] = Translation::NONE;
        }
        pages
    }
}

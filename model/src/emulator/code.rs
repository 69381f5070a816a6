//! A cache of decoded instructions, which grows with the code that runs.
//!
//! As in hardware, stores do not update it: a program that writes code must execute `fence.i`.

use super::memory::Memory;
use crate::isa::{self, Inst};

/// Odd, so that it is no instruction's address.
const EMPTY: u64 = u64::MAX;
/// The entries at first, and at most. Each stands for two bytes of code.
const FIRST_LENGTH: usize = 1 << 12;
const MAX_LENGTH: usize = 1 << 22;

/// The default has no entries, and only stands in while the real one is lent out.
#[derive(Default)]
pub(super) struct Code {
    /// Direct-mapped by address; the length is a power of two.
    entries: Vec<(u64, Inst)>,
    /// The entries in use, so that a flush costs no more than filling them did.
    filled: Vec<usize>,
    /// The entries that were overwritten since the cache last grew or was flushed.
    evictions: usize,
    flushes: u64,
}

#[inline(always)]
fn index(entries: &[(u64, Inst)], pc: u64) -> usize {
    (pc / 2) as usize & (entries.len() - 1)
}

/// What has been decoded so far, lent to a loop, which then needs no check of bounds.
#[derive(Clone, Copy)]
pub(super) struct Decoded<'a>(&'a [(u64, Inst)]);

impl<'a> Decoded<'a> {
    #[inline(always)]
    pub(super) fn at(self, pc: u64) -> Option<&'a Inst> {
        let (address, inst) = &self.0[index(self.0, pc)];
        (*address == pc).then_some(inst)
    }
}

impl Code {
    pub(super) fn new() -> Self {
        let entries = vec![(EMPTY, Inst::BLANK); FIRST_LENGTH];
        Self { entries, filled: Vec::new(), evictions: 0, flushes: 0 }
    }

    /// The instruction at the even address `pc`, or `None` outside executable memory.
    #[inline(always)]
    pub(super) fn at(&mut self, pc: u64, memory: &Memory) -> Option<&Inst> {
        let index = index(&self.entries, pc);
        if self.entries[index].0 == pc {
            return Some(&self.entries[index].1);
        }
        self.fill(pc, memory)
    }

    #[inline(always)]
    pub(super) fn decoded(&self) -> Decoded<'_> {
        assert!(!self.entries.is_empty());
        Decoded(&self.entries)
    }

    #[cold]
    fn fill(&mut self, pc: u64, memory: &Memory) -> Option<&Inst> {
        let mut bits = u32::from(memory.fetch(pc)?);
        if !isa::is_compressed(bits) {
            bits |= u32::from(memory.fetch(pc + 2)?) << 16;
        }
        // It grows once conflicts have cost about as much as growing does.
        if self.evictions > self.entries.len() / 8 && self.entries.len() < MAX_LENGTH {
            let longer = vec![(EMPTY, Inst::BLANK); 2 * self.entries.len()];
            let old = std::mem::replace(&mut self.entries, longer);
            std::mem::take(&mut self.filled).into_iter().for_each(|at| _ = self.insert(old[at]));
            self.evictions = 0;
        }
        let index = self.insert((pc, isa::decode(bits)));
        Some(&self.entries[index].1)
    }

    fn insert(&mut self, entry: (u64, Inst)) -> usize {
        let index = index(&self.entries, entry.0);
        match std::mem::replace(&mut self.entries[index], entry) {
            (EMPTY, _) => self.filled.push(index),
            _ => self.evictions += 1,
        }
        index
    }

    pub(super) fn flushes(&self) -> u64 {
        self.flushes
    }

    pub(super) fn flush(&mut self) {
        (self.flushes, self.evictions) = (self.flushes + 1, 0);
        for index in self.filled.drain(..) {
            self.entries[index].0 = EMPTY;
        }
    }
}

//! A cache of decoded instructions.
//!
//! As in hardware, stores do not update it: a program that writes code must execute `fence.i`.

use super::memory::Memory;
use crate::isa::{self, Inst};

/// Odd, so that it is no instruction's address.
const EMPTY: u64 = u64::MAX;

pub(super) struct Code {
    /// Direct-mapped by address; the length is a power of two.
    entries: Vec<(u64, Inst)>,
    /// The entries in use, so that a flush costs no more than filling them did.
    filled: Vec<usize>,
    flushes: u64,
}

impl Code {
    /// A cache in which up to 2 MiB of contiguous code has no conflicts.
    pub(super) fn new(code_bytes: u64) -> Self {
        let length = (code_bytes / 2).clamp(1 << 10, 1 << 20).next_power_of_two() as usize;
        Self { entries: vec![(EMPTY, isa::decode(0)); length], filled: Vec::new(), flushes: 0 }
    }

    /// The instruction at the even address `pc`, or `None` outside executable memory.
    #[inline(always)]
    pub(super) fn at(&mut self, pc: u64, memory: &Memory) -> Option<&Inst> {
        let index = (pc / 2) as usize & (self.entries.len() - 1);
        if self.entries[index].0 != pc {
            self.fill(index, pc, memory)?;
        }
        Some(&self.entries[index].1)
    }

    #[cold]
    fn fill(&mut self, index: usize, pc: u64, memory: &Memory) -> Option<()> {
        let mut bits = u32::from(memory.fetch(pc)?);
        if !isa::is_compressed(bits) {
            bits |= u32::from(memory.fetch(pc + 2)?) << 16;
        }
        if self.entries[index].0 == EMPTY {
            self.filled.push(index);
        }
        self.entries[index] = (pc, isa::decode(bits));
        Some(())
    }

    pub(super) fn flushes(&self) -> u64 {
        self.flushes
    }

    pub(super) fn flush(&mut self) {
        self.flushes += 1;
        for index in self.filled.drain(..) {
            self.entries[index].0 = EMPTY;
        }
    }
}

//! One executed instruction, as any of the formats records it.

use std::ops::Range;

use crate::micro_op::Class;

/// Where code and data can lie. The core looks a little beyond an address, which must not wrap.
pub(super) const ADDRESSES: Range<u64> = 1..u64::MAX - 0xffff;
/// No instruction is longer, in bytes.
pub(super) const LONGEST: u64 = 15;

/// A register, in ChampSim's numbers. 0 is none.
pub(super) type Register = u8;
pub(super) const FLAGS: Register = 25;

/// The most sources, destinations and addresses that are kept of a record.
pub(super) const MOST: usize = 8;

#[derive(Clone, Copy)]
pub(super) struct Record {
    pub pc: u64,
    pub form: Form,
    pub taken: bool,
    /// Those of its loads, and then those of its stores.
    pub addresses: [u64; MOST],
}

/// What is the same each time that an instruction runs.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Form {
    /// Its operation or its kind of branch, before any mending. ChampSim's kind "other" is a system call.
    pub class: Class,
    pub sources: [Register; MOST],
    pub destinations: [Register; MOST],
    pub loads: u8,
    pub stores: u8,
    /// The size of each access, or the steps of a division.
    pub bytes: u8,
    /// The base register of an access, if it moves that on.
    pub updated: Register,
    /// Whether a store's second source is known to be part of its address.
    pub has_offset: bool,
}

/// Why some bytes give no record.
pub(super) enum Unread {
    /// They end within it.
    Short,
    /// No record of the format is like this.
    Wrong(&'static str),
}

impl Record {
    /// An operation of which nothing else is known yet.
    #[inline]
    pub fn new(pc: u64) -> Result<Record, Unread> {
        let form = Form {
            class: Class::Alu,
            sources: [0; _],
            destinations: [0; _],
            loads: 0,
            stores: 0,
            bytes: 1,
            updated: 0,
            has_offset: false,
        };
        let record = Record { pc, form, taken: false, addresses: [0; _] };
        ADDRESSES.contains(&pc).then_some(record).ok_or(Unread::Wrong("no code has its address"))
    }

    /// Whether an instruction at `pc` can come next, without an exception.
    pub fn leads_to(&self, pc: u64) -> bool {
        self.taken || pc.wrapping_sub(self.pc) <= LONGEST
    }
}

impl Form {
    pub fn accesses(&self) -> usize {
        (self.loads + self.stores).into()
    }
}

/// The registers in these slots.
pub(super) fn named(slots: [Register; MOST]) -> Vec<Register> {
    slots.into_iter().filter(|&register| register != 0).collect()
}

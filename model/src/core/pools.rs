//! The resources that are only counted: physical registers, load-queue entries and branch tags.

use std::ops::Add;

use cyclestack_spec::{Cause, Causes};

use super::config::parameters::{ARCHITECTURAL_REGISTERS, Parameters};

#[derive(Clone, Copy)]
pub(super) enum Pool {
    IntegerRegisters,
    FloatRegisters,
    LoadQueue,
    BranchTags,
}

impl Pool {
    const ALL: [Pool; 4] =
        [Pool::IntegerRegisters, Pool::FloatRegisters, Pool::LoadQueue, Pool::BranchTags];

    pub fn size(self, core: &Parameters) -> u32 {
        match self {
            Pool::IntegerRegisters => core.integer_registers - ARCHITECTURAL_REGISTERS,
            Pool::FloatRegisters => core.float_registers - ARCHITECTURAL_REGISTERS,
            Pool::LoadQueue => core.load_queue,
            Pool::BranchTags => core.branch_tags,
        }
    }

    fn cause(self) -> Cause {
        match self {
            Pool::IntegerRegisters | Pool::FloatRegisters => Cause::Registers,
            Pool::LoadQueue => Cause::LoadQueue,
            Pool::BranchTags => Cause::BranchTags,
        }
    }
}

/// A number of entries of each pool. Each has 16 bits of one word, so that one subtraction asks them all.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Entries(u64);

/// The top bit of each pool's 16. A subtraction borrows it when the pool runs out.
const GUARDS: u64 = 0x8000_8000_8000_8000;

impl Entries {
    pub const NONE: Entries = Entries(0);

    pub fn of(pool: Pool, count: u32) -> Entries {
        Entries(u64::from(count) << (u16::BITS * pool as u32))
    }

    fn has(self, pool: Pool) -> bool {
        self.0 & Entries::of(pool, u16::MAX.into()).0 != 0
    }

    /// The pools of which both have an entry.
    #[inline]
    pub fn shared(self, other: Entries) -> Causes {
        let pools = Pool::ALL.into_iter().filter(|&pool| self.has(pool) && other.has(pool));
        pools.map(Pool::cause).collect()
    }
}

impl Add for Entries {
    type Output = Entries;

    #[inline]
    fn add(self, other: Entries) -> Entries {
        Entries(self.0 + other.0)
    }
}

/// The free entries, under the [`GUARDS`].
pub(super) struct Pools(u64);

impl Pools {
    pub fn new(core: &Parameters) -> Pools {
        let sizes = Pool::ALL.map(|pool| Entries::of(pool, pool.size(core)));
        Pools(sizes.into_iter().fold(Entries(GUARDS), Add::add).0)
    }

    /// The pools that do not have `wanted` free.
    #[inline(always)]
    pub fn short_of(&self, wanted: Entries) -> Causes {
        match !(self.0 - wanted.0) & GUARDS {
            0 => Causes::NONE,
            short => Entries(short).shared(wanted),
        }
    }

    #[inline]
    pub fn take(&mut self, entries: Entries) {
        self.0 -= entries.0;
    }

    #[inline]
    pub fn free(&mut self, entries: Entries) {
        self.0 += entries.0;
    }
}

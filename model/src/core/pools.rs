//! The resources that are only counted: physical registers, load-queue entries and branch tags.

use std::ops::Add;

use cyclestack_spec::{Cause, Causes};

use super::config::parameters::{ARCHITECTURAL_REGISTERS, Parameters};
use crate::isa::Destination;

/// The pools, in the order of their 16-bit lanes. One word holds them all, so that one addition
/// asks each of them.
const POOLS: [Cause; 4] = [Cause::Registers, Cause::Registers, Cause::LoadQueue, Cause::BranchTags];
/// The top bit of each lane, into which an addition carries when the pool runs out.
const GUARDS: u64 = 0x8000_8000_8000_8000;

/// A number of entries of each pool.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Entries(u64);

impl Entries {
    pub const NONE: Entries = Entries(0);
    const INTEGER_REGISTER: Entries = Entries(1);
    const FLOAT_REGISTER: Entries = Entries(1 << 16);
    pub const LOAD: Entries = Entries(1 << 32);
    pub const BRANCH_TAG: Entries = Entries(1 << 48);

    /// More than any pool has.
    pub const TOO_MANY: Entries = Entries(1 << 15);

    /// The physical register that a write to `destination` takes.
    pub fn register_for(destination: Destination) -> Entries {
        match destination {
            Destination::None => Entries::NONE,
            Destination::Integer => Entries::INTEGER_REGISTER,
            Destination::Float => Entries::FLOAT_REGISTER,
        }
    }

    /// The pools from which two instructions both take an entry.
    #[inline]
    pub fn shared_with(self, other: Entries) -> Causes {
        pools_in(self.0 & other.0)
    }
}

/// The entries in use, counted up to just under each lane's guard.
pub(super) struct Pools(u64);

impl Pools {
    pub fn new(core: &Parameters) -> Pools {
        let lanes = [
            (Entries::INTEGER_REGISTER, core.integer_registers - ARCHITECTURAL_REGISTERS),
            (Entries::FLOAT_REGISTER, core.float_registers - ARCHITECTURAL_REGISTERS),
            (Entries::LOAD, core.load_queue),
            (Entries::BRANCH_TAG, core.branch_tags),
        ];
        Pools(!GUARDS - lanes.iter().map(|&(one, count)| one.0 * u64::from(count)).sum::<u64>())
    }

    /// Whether every pool has `wanted` free.
    #[inline]
    pub fn have(&self, wanted: Entries) -> bool {
        (self.0 + wanted.0) & GUARDS == 0
    }

    /// The pools that do not.
    #[inline]
    pub fn short_of(&self, wanted: Entries) -> Causes {
        pools_in((self.0 + wanted.0) & GUARDS)
    }

    #[inline]
    pub fn take(&mut self, entries: Entries) {
        self.0 += entries.0;
    }

    #[inline]
    pub fn free(&mut self, entries: Entries) {
        self.0 -= entries.0;
    }
}

#[inline]
fn pools_in(lanes: u64) -> Causes {
    let used = |lane: &usize| (lanes >> (16 * lane)) as u16 != 0;
    (0..POOLS.len()).filter(used).map(|lane| POOLS[lane]).collect()
}

impl Add for Entries {
    type Output = Entries;

    #[inline]
    fn add(self, other: Entries) -> Entries {
        Entries(self.0 + other.0)
    }
}

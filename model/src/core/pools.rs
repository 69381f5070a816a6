//! The resources that are only counted: physical registers, load-queue entries and branch tags.

use std::ops::{Add, Sub};

use cyclestack_spec::{Cause, Causes};

use super::config::parameters::{ARCHITECTURAL_REGISTERS, Parameters};
use crate::isa::Reg;

/// The pools, in the order of their 16-bit lanes. One word holds them all, so that one subtraction
/// asks each of them.
const POOLS: [Cause; 4] = [Cause::Registers, Cause::Registers, Cause::LoadQueue, Cause::BranchTags];
/// The top bit of each lane, which a subtraction borrows when the lane runs out.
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

    /// All that a core has free when it is empty.
    pub fn of(core: &Parameters) -> Entries {
        let lanes = [
            (Entries::INTEGER_REGISTER, core.integer_registers - ARCHITECTURAL_REGISTERS),
            (Entries::FLOAT_REGISTER, core.float_registers - ARCHITECTURAL_REGISTERS),
            (Entries::LOAD, core.load_queue),
            (Entries::BRANCH_TAG, core.branch_tags),
        ];
        Entries(lanes.iter().map(|&(one, count)| one.0 * u64::from(count)).sum())
    }

    /// The physical register that a write to `dest` takes.
    #[inline]
    pub fn register_for(dest: Option<Reg>) -> Entries {
        match dest {
            Some(dest) if dest.is_float() => Entries::FLOAT_REGISTER,
            Some(_) => Entries::INTEGER_REGISTER,
            None => Entries::NONE,
        }
    }

    /// The part of one instruction's entries that it gives back as it issues, not as it commits.
    #[inline]
    pub fn until_issue(self) -> Entries {
        Entries(self.0 & Entries::BRANCH_TAG.0)
    }

    /// Whether these entries are at least `wanted` in every pool.
    #[inline]
    pub fn cover(self, wanted: Entries) -> bool {
        self.borrows(wanted) == 0
    }

    #[inline]
    fn borrows(self, wanted: Entries) -> u64 {
        !((self.0 | GUARDS) - wanted.0) & GUARDS
    }

    /// The pools in which these entries are fewer than `wanted`.
    #[inline]
    pub fn short_of(self, wanted: Entries) -> Causes {
        pools_in(self.borrows(wanted))
    }

    /// The pools from which two instructions both take an entry.
    #[inline]
    pub fn shared_with(self, other: Entries) -> Causes {
        pools_in(self.0 & other.0)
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

impl Sub for Entries {
    type Output = Entries;

    #[inline]
    fn sub(self, other: Entries) -> Entries {
        Entries(self.0 - other.0)
    }
}

//! The resources that are only counted: physical registers, load-queue entries and branch tags. On
//! most cores, the entries of the issue queues are among them.

use std::ops::Add;

use cyclestack_spec::{Cause, Causes};

use super::config::parameters::{ARCHITECTURAL_REGISTERS, Parameters};
use super::queues::Queue;

/// What refuses an instruction when a pool runs out.
const CAUSES: [Cause; 4] =
    [Cause::Registers, Cause::LoadQueue, Cause::BranchTags, Cause::IssueQueue];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pool {
    IntegerRegisters,
    FloatRegisters,
    LoadQueue,
    BranchTags,
    IssueQueue(Queue),
}

impl Pool {
    /// Each pool of a core, with its size.
    fn all(core: &Parameters) -> impl Iterator<Item = (Pool, u32)> {
        let queues = core.queues.iter().zip(0..);
        [
            (Pool::IntegerRegisters, core.integer_registers - ARCHITECTURAL_REGISTERS),
            (Pool::FloatRegisters, core.float_registers - ARCHITECTURAL_REGISTERS),
            (Pool::LoadQueue, core.load_queue),
            (Pool::BranchTags, core.branch_tags),
        ]
        .into_iter()
        .chain(queues.map(|(queue, index)| (Pool::IssueQueue(Queue(index)), queue.entries)))
    }

    fn cause(self) -> Cause {
        match self {
            Pool::IntegerRegisters | Pool::FloatRegisters => Cause::Registers,
            Pool::LoadQueue => Cause::LoadQueue,
            Pool::BranchTags => Cause::BranchTags,
            Pool::IssueQueue(_) => Cause::IssueQueue,
        }
    }
}

/// A number of entries of each pool. Each has a lane of one word, so that one addition asks them all.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Entries(u64);

impl Entries {
    pub const NONE: Entries = Entries(0);
    /// More than the pools ever have. No lane reaches this bit.
    pub const TOO_MANY: Entries = Entries(1 << 63);
}

impl Add for Entries {
    type Output = Entries;

    #[inline]
    fn add(self, other: Entries) -> Entries {
        Entries(self.0 + other.0)
    }
}

/// The bits of a pool's lane: enough for its size, and a guard above them.
fn lane_bits(size: u32) -> u32 {
    u32::BITS - size.leading_zeros() + 1
}

pub(super) struct Pools {
    /// The entries in use, counted up to just under each lane's guard.
    used: u64,
    /// The top bit of each lane, into which an addition carries when the pool runs out.
    guards: u64,
    /// The lanes of each of [`CAUSES`].
    lanes: [u64; CAUSES.len()],
    single_entries: Vec<(Pool, Entries)>,
}

impl Pools {
    /// Whether the word has room for the issue queues too.
    pub fn can_count_queues(core: &Parameters) -> bool {
        Pool::all(core).map(|(_, size)| lane_bits(size)).sum::<u32>() < u64::BITS
    }

    pub fn new(core: &Parameters, counts_queues: bool) -> Pools {
        let mut pools = Pools {
            used: 0,
            guards: Entries::TOO_MANY.0,
            lanes: [0; _],
            single_entries: Vec::new(),
        };
        let counted = |(pool, _): &(Pool, u32)| counts_queues || pool.cause() != Cause::IssueQueue;
        let mut one = 1;
        for (pool, size) in Pool::all(core).filter(counted) {
            let next: u64 = one << lane_bits(size);
            pools.guards |= next / 2;
            pools.used |= next / 2 - one * (u64::from(size) + 1);
            let lanes = pools.lanes.iter_mut().zip(CAUSES).filter(|(_, it)| *it == pool.cause());
            lanes.for_each(|(lanes, _)| *lanes |= next - one);
            pools.single_entries.push((pool, Entries(one)));
            one = next;
        }
        pools
    }

    /// One entry of a pool; none, if that is not counted here.
    pub fn entry_of(&self, pool: Pool) -> Entries {
        self.single_entries.iter().find(|(it, _)| *it == pool).map_or(Entries::NONE, |it| it.1)
    }

    /// Whether every pool has `wanted` free.
    #[inline]
    pub fn have(&self, wanted: Entries) -> bool {
        (self.used + wanted.0) & self.guards == 0
    }

    /// The pools that do not.
    #[inline]
    pub fn short_of(&self, wanted: Entries) -> Causes {
        self.causes((self.used + wanted.0) & self.guards)
    }

    /// The pools from which two instructions both take an entry.
    #[inline]
    pub fn shared(&self, one: Entries, other: Entries) -> Causes {
        self.causes(one.0 & other.0)
    }

    #[inline]
    fn causes(&self, bits: u64) -> Causes {
        (0..CAUSES.len()).filter(|&at| self.lanes[at] & bits != 0).map(|at| CAUSES[at]).collect()
    }

    #[inline]
    pub fn take(&mut self, entries: Entries) {
        self.used += entries.0;
    }

    #[inline]
    pub fn free(&mut self, entries: Entries) {
        self.used -= entries.0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::CoreConfig;

    #[test]
    fn each_pool_gives_exactly_its_size_up_to_a_full_word() {
        let mut core = CoreConfig::default().0;
        (core.integer_registers, core.load_queue, core.branch_tags) = (8192, 1023, 32);
        assert!(Pools::can_count_queues(&core));
        let mut pools = Pools::new(&core, true);
        assert!(!pools.have(Entries::TOO_MANY));
        for (pool, size) in Pool::all(&core) {
            let entry = pools.entry_of(pool);
            for _ in 0..size {
                assert!(pools.have(entry));
                pools.take(entry);
            }
            assert_eq!(pools.short_of(entry), pool.cause().into());
        }
        core.load_queue += 1;
        assert!(!Pools::can_count_queues(&core));
    }
}

//! The totals of a run.

use cyclestack_spec::{Cause, Causes, Weight};
use serde::{Deserialize, Serialize};

/// What the core counted over the span of a [`Simulation`](crate::Simulation), warm-up excluded.
///
/// A miss is counted once for each committed instruction that waited for one. Every count but
/// `instructions` includes the interrupt handler.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Summary {
    /// The program's exit status, if it ended within the span.
    pub exit_status: Option<u8>,
    /// The program's committed instructions.
    pub instructions: u64,
    /// Cycles from the first fetch to the last commit, both included.
    pub cycles: u64,
    /// Committed control transfers that flushed the window.
    pub mispredictions: u64,
    /// Committed control transfers that missed in the BTB, so that decode redirected fetch.
    pub decode_redirects: u64,
    /// Loads that were fetched again because they had passed a store to the same bytes.
    pub replays: u64,
    /// Interrupts taken.
    pub interrupts: u64,
    /// Misses in the first-level instruction cache.
    pub icache_misses: u64,
    /// Misses in the first-level instruction TLB.
    pub itlb_misses: u64,
    /// Misses in the first-level data cache.
    pub dcache_misses: u64,
    /// Misses in the first-level data TLB.
    pub dtlb_misses: u64,
    /// Data misses in every cache.
    pub llc_misses: u64,
    /// Cycles in which an instruction was held at dispatch with a slot free (family 10h's event 0xD1).
    pub dispatch_stall_cycles: u64,
    /// Those of them in which a full issue queue was a cause (event 0xD6).
    pub scheduler_full_cycles: u64,
    /// Cycles in which the front end offered nothing to dispatch (event 0xD0).
    pub decoder_empty_cycles: u64,
    /// Cycles in which nothing was fetched, for any reason (event 0x87).
    pub fetch_stall_cycles: u64,
}

impl Summary {
    /// Adds the counts of a region of the same run.
    #[doc(hidden)]
    pub fn add(&mut self, region: &Summary, weight: Weight) {
        macro_rules! add {
            ($($count:ident)*) => { $(self.$count += weight.times(region.$count);)* };
        }
        add!(
            instructions cycles mispredictions decode_redirects replays interrupts icache_misses
            itlb_misses dcache_misses dtlb_misses llc_misses dispatch_stall_cycles
            scheduler_full_cycles decoder_empty_cycles fetch_stall_cycles
        );
    }

    pub(super) fn count_misses(&mut self, events: Causes) {
        let count = |miss: Cause| u64::from(events.contains(miss));
        self.icache_misses += count(Cause::IcacheMiss);
        self.itlb_misses += count(Cause::ItlbMiss);
        self.dcache_misses += count(Cause::DcacheMiss);
        self.dtlb_misses += count(Cause::DtlbMiss);
        self.llc_misses += count(Cause::LlcMiss);
    }
}

//! The branch target buffer, and the small one in front of it that answers a cycle sooner.

use crate::core::config::parameters;
use crate::core::sets::Sets;

#[derive(Clone, Copy, Default)]
struct Entry {
    target: u64,
    /// The micro-BTB holds it too, until [`Btb::promotions`] reaches this.
    demoted_at: u64,
}

/// The last target of each taken transfer, by its address.
#[derive(Clone)]
pub(super) struct Btb {
    entries: Sets<Entry>,
    micro_entries: u64,
    /// How many transfers have entered the micro-BTB, which evicts them in that order.
    promotions: u64,
}

/// A target that the BTB knows.
#[derive(Clone, Copy)]
pub(super) struct Hit {
    pub target: u64,
    /// Whether there is a micro-BTB, and that lacked it.
    pub late: bool,
}

impl Btb {
    pub fn new(predictor: &parameters::Predictor) -> Btb {
        Btb {
            entries: Sets::new(predictor.btb_entries, predictor.btb_ways),
            micro_entries: predictor.micro_btb_entries.into(),
            promotions: 0,
        }
    }

    #[inline(always)]
    pub fn predict(&mut self, address: u64) -> Option<Hit> {
        let entry = self.entries.touch(address)?;
        let late = entry.demoted_at <= self.promotions && self.micro_entries > 0;
        if late {
            self.promotions += 1;
            entry.demoted_at = self.promotions + self.micro_entries;
        }
        Some(Hit { target: entry.target, late })
    }

    pub fn learn(&mut self, address: u64, target: u64) {
        match self.entries.touch(address) {
            Some(known) => known.target = target,
            None => _ = self.entries.insert(address, Entry { target, demoted_at: 0 }),
        }
    }
}

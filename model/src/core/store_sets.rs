//! The memory-dependence predictor. A load and a store that once went out of order share a set, and
//! each member of a set waits for its last dispatched store.

use super::config::parameters::Parameters;
use super::position::{NOBODY, Position, Slot};
use super::ring::Ring;
use super::window::Window;
use crate::micro_op::Step;

pub(super) struct StoreSets {
    /// The set of each instruction, by its address without the low `shift` bits.
    sets: Ring<Option<u16>>,
    last_stores: Ring<Position>,
    accesses: u32,
    shift: u32,
}

/// The loads and stores after which all sets are forgotten, lest they grow for ever.
const CLEARING_PERIOD: u32 = 250_000;

impl StoreSets {
    pub fn new(core: &Parameters) -> StoreSets {
        let (entries, shift) = (core.store_sets, core.predictor.address_shift);
        let (sets, last_stores) = (Ring::new(entries, None), Ring::new(entries, NOBODY));
        StoreSets { sets, last_stores, accesses: 0, shift }
    }

    /// The store for which a load or store waits, as it dispatches into `position`.
    #[inline(never)]
    pub fn dispatch(&mut self, window: &Window, position: Position) -> Option<Slot> {
        self.accesses += 1;
        if self.accesses == CLEARING_PERIOD {
            self.accesses = 0;
            self.sets.fill(None);
        }
        let step = &window.at(position).step;
        let set = self.sets[step.pc >> self.shift]?;
        let last = self.last_stores[set.into()];
        if step.op.class.stores() {
            self.last_stores[set.into()] = position;
        }
        // The store may have committed, or been squashed and its position reused.
        let Step { pc, op, .. } = window.at(last).step;
        let member = op.class.stores() && self.sets[pc >> self.shift] == Some(set);
        (member && (window.head..position).contains(&last)).then(|| window.slot(last))
    }

    /// Notes that a load went before an older store to the same bytes.
    pub fn join(&mut self, load_pc: u64, store_pc: u64) {
        let (load, store) = (load_pc >> self.shift, store_pc >> self.shift);
        let known = [self.sets[load], self.sets[store]].into_iter().flatten().min();
        let set = Some(known.unwrap_or(self.sets.slot(load) as u16));
        (self.sets[load], self.sets[store]) = (set, set);
    }
}

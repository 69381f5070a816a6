//! What each instruction asks of the scheduler: when it dispatches, and when the schedule is made anew.

use cyclestack_spec::{Cycle, FlushKind};

use super::Pipeline;
use crate::core::scheduler::Request;
use crate::core::window::{Awaits, Position, Slot, Stamp};
use crate::isa::Class;

impl Pipeline {
    /// Makes the reservation table and the rename map anew.
    #[inline(never)]
    pub(super) fn reschedule<const GENERAL: bool>(&mut self) {
        let now = self.now;
        self.scheduler.clear::<GENERAL>(now);
        for position in self.window.head..self.window.tail {
            let slot = self.window.slot(position);
            let uop = &self.window[slot];
            match uop.record.issued < now {
                true => self.scheduler.rename(uop),
                false => self.schedule::<GENERAL>(slot, now),
            }
        }
    }

    /// Schedules an instruction of any class that has just dispatched.
    #[inline(never)]
    pub(super) fn schedule_new<const GENERAL: bool>(&mut self, position: Position) {
        let (slot, class) =
            (self.window.slot(position), self.window.at(position).step.inst.class());
        if (class.loads() || class == Class::Store)
            && let Some(sets) = &mut self.store_sets
            && let Some(store) = sets.dispatch(&self.window, position)
        {
            self.window[slot].awaits = Awaits::Store(store);
        }
        self.window[slot].record.ready = Stamp::unknown(slot);
        self.schedule::<GENERAL>(slot, self.now);
    }

    #[inline(always)]
    fn schedule<const GENERAL: bool>(&mut self, slot: Slot, now: Cycle) {
        let awaited = match self.window[slot].awaits {
            Awaits::Registers => Some(Stamp::READY),
            Awaits::Store(store) => Some(self.window[store].record.done),
            Awaits::Commit | Awaits::Cycle => None,
        };
        let (uop, scheduler) = (&mut self.window[slot], &mut self.scheduler);
        let class = uop.step.inst.class();
        let [first, mut second, third] = uop.step.inst.sources().map(|it| scheduler.value(it));
        let data = second;
        if class == Class::Store {
            let store = self.stores.entry(uop.store);
            store.data = data;
            // A split store does not wait for its data until its address has issued.
            second = if self.core.split_stores && !store.addressed { Stamp::READY } else { data };
        }
        let route = self.routes.of(uop.record.shape);
        // An operand that has come stays the last, though its producer may have left the map.
        if let Some(awaited) = awaited.filter(|_| uop.record.ready.cycle() >= now) {
            let earliest = Stamp::at(Cycle(uop.record.dispatched.0 + u64::from(route.delay)));
            uop.record.ready = earliest.max(awaited).max(first).max(second).max(third);
        }
        let from = uop.record.ready.cycle().max(now);
        let (loads, active) =
            (class.loads() & uop.on_path, uop.flush == Some(FlushKind::Mispredict));
        let ports = if GENERAL { self.queues.ports(uop.queue, route.unit) } else { route.ports };
        let request = Request { uop, slot, route, ports, horizon: scheduler.horizon(now) };
        if class == Class::Store {
            scheduler.schedule_store::<GENERAL>(request, from, data.cycle());
        } else if loads {
            scheduler.schedule_load::<GENERAL>(request, from, &self.memory);
        } else if class.divides() {
            scheduler.schedule_division::<GENERAL>(request, from);
        } else {
            scheduler.schedule::<GENERAL>(request, from, active);
        }
    }
}

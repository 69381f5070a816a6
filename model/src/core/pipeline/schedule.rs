//! What each instruction asks of the scheduler: when it dispatches, and when the schedule is made anew.

use cyclestack_spec::{Cycle, FlushKind};

use super::Pipeline;
use crate::core::routes::{Handling, Route};
use crate::core::scheduler::Request;
use crate::core::window::{Awaits, Position, Slot, Stamp, Uop};
use crate::isa::Class;

impl Uop {
    /// Whether it waits for two registers and a port, and does nothing more as it issues.
    #[inline(always)]
    pub(super) fn is_plain(&self, route: &Route) -> bool {
        (route.handling == Handling::Plain) & self.flush.is_none()
    }

    /// Notes when its `last` operand comes, and gives the first cycle in which it may issue.
    #[inline(always)]
    fn await_operands(&mut self, last: Stamp, route: &Route, now: Cycle) -> Cycle {
        // An operand that has come stays the last, though its producer may have left the map.
        if self.record.ready.cycle() < now {
            return now;
        }
        let earliest = Stamp::at(Cycle(self.record.dispatched.0 + u64::from(route.delay)));
        self.record.ready = last.max(earliest);
        self.record.ready.cycle().max(now)
    }
}

impl Pipeline {
    /// Makes the reservation table and the rename map anew.
    #[inline(never)]
    pub(super) fn reschedule<const GENERAL: bool>(&mut self) {
        let now = self.now;
        self.scheduler.clear::<GENERAL>(now);
        let (mut position, end) = (self.window.head, self.window.tail);
        while position < end {
            let (mut window, horizon) = (self.window.slots(), self.scheduler.horizon(now));
            // Most have issued or are plain, and those take a short way.
            while position < end {
                let (slot, uop) = window.at(position);
                let route = self.routes.of(uop.record.shape);
                if uop.record.issued < now {
                    self.scheduler.rename(uop);
                } else if uop.is_plain(route) {
                    let [first, second, _] =
                        uop.step.inst.sources().map(|it| self.scheduler.value(it));
                    let from = uop.await_operands(first.max(second), route, now);
                    let ports = self.queues.ports_for::<GENERAL>(uop.queue, route);
                    let request = Request { uop, slot, route, ports, horizon };
                    self.scheduler.schedule::<GENERAL>(request, from, false);
                } else {
                    break;
                }
                position += 1;
            }
            if position < end {
                self.schedule::<GENERAL>(self.window.slot(position), now);
                position += 1;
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
        let from = match awaited {
            Some(awaited) => {
                uop.await_operands(awaited.max(first).max(second).max(third), route, now)
            }
            None => uop.record.ready.cycle().max(now),
        };
        let active = uop.flush == Some(FlushKind::Mispredict);
        let ports = self.queues.ports_for::<GENERAL>(uop.queue, route);
        let request = Request { uop, slot, route, ports, horizon: scheduler.horizon(now) };
        if class == Class::Store {
            scheduler.schedule_store::<GENERAL>(request, from, data.cycle());
        } else if class.loads() {
            scheduler.schedule_load::<GENERAL>(request, from, &mut self.memory);
        } else if class.divides() {
            scheduler.schedule_division::<GENERAL>(request, from);
        } else {
            scheduler.schedule::<GENERAL>(request, from, active);
        }
    }
}

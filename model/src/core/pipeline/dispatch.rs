//! Dispatch: instructions take their entries in order, or are held by every resource that lacks one.

use cyclestack_spec::{Cause, Causes, Pc};

use super::Pipeline;
use crate::core::position::Position;
use crate::core::queues::Queue;
use crate::core::routes::Barrier;
use crate::core::scheduler::Scheduler;
use crate::core::stores::{Extent, Store};
use crate::core::window::{Awaits, Issue};

impl<S: Scheduler> Pipeline<S> {
    /// Returns whether it dispatched anything.
    #[inline(always)]
    pub(super) fn dispatch(&mut self) -> bool {
        let first = self.window.tail;
        let end = self.window.fetched.min(first + u64::from(self.core.width));
        if self.hold.persists() || first == end {
            return false;
        }
        let rob_end = self.rob_end();
        while self.window.tail < end && self.window.at(self.window.tail).arrives <= self.now {
            let route = self.routes.of(&self.window.at(self.window.tail).step);
            let queue = self.queues.steer(route.reach);
            let mut refused = self.refusals(queue, rob_end);
            if !(refused | self.hold.causes).is_empty() {
                // Once held, it needs a row of its own, and the group before it may have taken the last.
                if self.window.tail > first && self.rows.is_full_after_one(self.known_head()) {
                    refused |= Cause::Rob;
                }
                self.update_hold(refused);
                if !refused.is_empty() {
                    break;
                }
            }
            self.enter(queue);
        }
        let dispatched = self.window.tail > first;
        if dispatched {
            self.rows.push(self.window.tail);
        }
        dispatched
    }

    /// The first position that the reorder buffer has no room for in this cycle.
    #[inline(always)]
    fn rob_end(&self) -> Position {
        let head = self.known_head();
        if self.rows.is_full(head) { self.window.tail } else { head + u64::from(self.core.rob) }
    }

    /// Every resource that refuses the next instruction.
    #[inline(always)]
    fn refusals(&self, queue: Queue, rob_end: Position) -> Causes {
        let (now, step) = (self.now, &self.window.at(self.window.tail).step);
        let route = self.routes.of(step);
        let occupied = self.window.tail > self.window.head;
        let barred = match route.barrier {
            Barrier::None => self.serialising,
            Barrier::Window => occupied,
            Barrier::Stores => occupied || self.stores.drained() > now,
        };
        let mut refused = self.pools.short_of(route.entries());
        let mut refuse_if = |refuses: bool, resource: Cause| {
            if refuses {
                std::hint::cold_path();
                refused |= resource;
            }
        };
        refuse_if(self.window.tail == rob_end, Cause::Rob);
        refuse_if(self.queues.room(queue) == 0, Cause::IssueQueue);
        refuse_if(step.op.class.stores() && self.stores.next_free() > now, Cause::StoreQueue);
        refuse_if(barred || self.serialised.until > now, Cause::Serialize);
        refuse_if(self.recovery.until > now, Cause::Recovery);
        refused
    }

    /// Begins, continues or ends the hold of the next instruction.
    #[inline(never)]
    fn update_hold(&mut self, refused: Causes) {
        let uop = self.window.at(self.window.tail);
        let (hold, record) = (&mut self.hold, &mut self.log[uop.record]);
        if refused.is_empty() {
            record.holder = Some(Pc(hold.holder));
        }
        let route = self.routes.of(&uop.step);
        hold.narrow(record, refused, self.now);
        (hold.entries, hold.queues) = (route.entries(), route.reach.queues);
        // Time alone lifts some refusals, and then the holder is known in advance.
        if refused.contains(Cause::StoreQueue) {
            hold.holder = self.stores.blocker().pc;
        } else if refused.contains(Cause::Recovery) {
            hold.holder = self.recovery.pc;
        } else if refused.contains(Cause::Serialize) {
            let pausing = self.serialised.until > self.now;
            hold.holder = if pausing { self.serialised.pc } else { self.stores.newest().pc };
        }
    }

    /// Moves the next instruction into the window.
    #[inline(always)]
    fn enter(&mut self, queue: Queue) {
        let (now, position) = (self.now, self.window.tail);
        let slot = self.window.slot(position);
        let uop = &mut self.window[slot];
        let (route, class) = (self.routes.of(&uop.step), uop.step.op.class);
        self.pools.take(route.entries());
        self.queues.take_entry(queue);
        self.serialising = route.barrier != Barrier::None;
        self.log[uop.record].dispatched = now;
        (uop.queue, uop.awaits) = (queue, Awaits::Registers);
        (uop.earliest, uop.issue) = (now + route.delay.into(), Issue::PENDING);
        uop.data = if route.splits { Issue::PENDING } else { Issue::NONE };
        if class.loads() || class.stores() {
            uop.store = match class.loads() {
                true => self.stores.bound_for(Extent::of(&uop.step)),
                false => {
                    let extent = if uop.on_path { Extent::of(&uop.step) } else { Extent::NOTHING };
                    self.stores.push(Store::new(uop.step.pc, slot, extent))
                }
            };
            if let Some(sets) = &mut self.store_sets
                && let Some(store) = sets.dispatch(&self.window, position)
            {
                self.window[slot].awaits = Awaits::Store(store);
            }
        }
        self.window.tail += 1;
        let (scheduler, units) = self.scheduling();
        scheduler.enter(units, slot, now);
    }
}

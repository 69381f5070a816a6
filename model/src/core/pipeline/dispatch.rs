//! Dispatch: instructions take their entries in order, or are held by every resource that lacks one.

use cyclestack_spec::{Cause, Causes, Pc};

use super::Pipeline;
use crate::core::position::{Position, Stamp};
use crate::core::queues::Queue;
use crate::core::routes::{Barrier, Route, Routes};
use crate::core::scheduler::{Entering, Scheduler, Units};
use crate::core::stores::{Extent, Store};
use crate::core::window::{Awaits, Issue};

/// What refuses any instruction in this cycle.
#[derive(Clone, Copy)]
struct Limits {
    /// The pauses that have yet to end.
    pauses: Causes,
    /// The first positions that the reorder buffer and the issue queues have no room for.
    rob: Position,
    queues: Position,
}

/// The issue queues of an instruction, and of a store's data if that has its own.
#[derive(Clone, Copy)]
struct Steering(Queue, Option<Queue>);

impl<S: Scheduler> Pipeline<S> {
    /// Returns whether it dispatched anything.
    #[inline(always)]
    pub(super) fn dispatch(&mut self, routes: &Routes) -> bool {
        let (first, now) = (self.window.tail, self.now);
        if self.hold.persists()
            || first == self.window.fetched
            || self.window.at(first).arrives > now
            || self.flush.at == now && self.core.rob_rows
            || self.rows.is_behind(first) && !self.open_row()
        {
            return false;
        }
        let (slot_zero, mut end) = self.rows.slots(first);
        if !self.core.rob_rows {
            end = self.window.arrived(end, now, |_| ());
        }
        let limits = self.limits(slot_zero);
        for position in first..end {
            let route = routes.of(&self.window.at(position).step);
            let data = route.data_reach.exists().then(|| self.queues.steer(route.data_reach));
            let steering = Steering(self.queues.steer(route.reach), data);
            let refused = self.refusals(position, route, steering, limits);
            if !(refused | self.hold.causes).is_empty() {
                self.hold.queues = match position >= limits.queues {
                    true => self.queues.with_at_most(position - slot_zero),
                    false => route.reach.queues | route.data_reach.queues,
                };
                self.update_hold(route, refused);
                if !refused.is_empty() {
                    break;
                }
            }
            self.enter(position, route, steering);
        }
        self.window.tail > first
    }

    /// Brings the next row to dispatch, unless decode has to wait.
    #[inline(always)]
    fn open_row(&mut self) -> bool {
        let now = self.now;
        if now < self.recovery.until || now >= self.front.halts {
            return false;
        }
        let end = self.window.arrived(self.rows.next_limit(), now, |uop| uop.arrives = now);
        self.rows.open(end);
        true
    }

    #[inline(always)]
    fn limits(&self, slot_zero: Position) -> Limits {
        let head = self.known_head();
        Limits {
            pauses: Cause::Serialize.when(self.serialised.until > self.now)
                | Cause::Recovery.when(self.recovery.until > self.now),
            rob: match self.rows.is_full(head) {
                true => self.window.tail,
                false => head + u64::from(self.core.rob),
            },
            queues: match self.core.any_queue_holds {
                true => slot_zero + u64::from(self.queues.least_room()),
                false => Position::MAX,
            },
        }
    }

    /// Every resource that refuses the next instruction.
    #[inline(always)]
    fn refusals(
        &self,
        position: Position,
        route: &Route,
        Steering(queue, data): Steering,
        limits: Limits,
    ) -> Causes {
        let mut refused = limits.pauses | self.pools.short_of(route.entries());
        let mut refuse_if = |refuses: bool, resource: Cause| {
            if refuses {
                std::hint::cold_path();
                refused |= resource;
            }
        };
        refuse_if(position == limits.rob, Cause::Rob);
        refuse_if(position >= limits.queues || self.queues.room(queue) == 0, Cause::IssueQueue);
        refuse_if(
            data.is_some_and(|data| self.queues.room(data) <= u16::from(data == queue)),
            Cause::IssueQueue,
        );
        refuse_if(route.class.stores() && self.stores.next_free() > self.now, Cause::StoreQueue);
        refuse_if(self.is_barred(route.barrier), Cause::Serialize);
        refused
    }

    #[inline(always)]
    fn is_barred(&self, barrier: Barrier) -> bool {
        if barrier == Barrier::None {
            return self.serialising;
        }
        self.window.tail > self.window.head
            || barrier != Barrier::Window && self.stores.drained() > self.now
            || barrier == Barrier::Memory && !self.memory.is_idle()
    }

    /// Begins, continues or ends the hold of the next instruction.
    #[inline(never)]
    fn update_hold(&mut self, route: &Route, refused: Causes) {
        let uop = self.window.at(self.window.tail);
        let (hold, record) = (&mut self.hold, &mut self.log[uop.record]);
        record.arrived = uop.arrives;
        if refused.is_empty() {
            record.holder = Some(Pc(hold.holder));
        }
        hold.narrow(record, refused, self.now);
        hold.entries = route.entries();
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
    fn enter(&mut self, position: Position, route: &Route, Steering(queue, data): Steering) {
        let (now, slot) = (self.now, self.window.slot(position));
        let (earliest, mut awaits) = (now + route.delay.into(), Awaits::Registers);
        let mut awaited = Stamp::at(earliest);
        if route.class.accesses()
            && let Some(sets) = &mut self.store_sets
            && let Some(store) = sets.dispatch(&self.window, position)
        {
            (awaits, awaited) = (Awaits::Store(store), awaited.max(self.window[store].done));
        }
        self.window.tail = position + 1;
        self.pools.take(route.entries());
        self.queues.take_entry(queue);
        data.into_iter().for_each(|data| self.queues.take_entry(data));
        self.serialising = route.barrier != Barrier::None;
        let (starts_row, uop) = (self.rows.enter(), self.window.at_mut(position));
        if route.class.loads() {
            uop.store = self.stores.bound_for(Extent::of(&uop.step));
        } else if route.class.stores() {
            let extent = if uop.on_path { Extent::of(&uop.step) } else { Extent::NOTHING };
            uop.store = self.stores.push(Store::new(uop.step.pc, slot, extent));
        }
        (uop.queue, uop.data_queue, uop.awaits) = (queue, data, awaits);
        (uop.starts_row, uop.executed, uop.earliest) = (starts_row, now, earliest);
        uop.issue = Issue::PENDING;
        uop.data = if route.splits { Issue::PENDING } else { Issue::NONE };
        let entering = Entering { uop, slot, route, awaited };
        self.scheduler.enter(
            entering,
            &mut Units { routes: &self.routes, queues: &self.queues, memory: &mut self.memory },
            now,
        );
    }
}

//! Dispatch: instructions take their entries in order, or are held by every resource that lacks one.

use cyclestack_spec::{Cause, Causes, Pc};

use super::Pipeline;
use crate::core::position::Position;
use crate::core::queues::{IssueQueues, Queue};
use crate::core::routes::Barrier;
use crate::core::scheduler::Scheduler;
use crate::core::stores::{Extent, Store};
use crate::core::window::{Awaits, Issue};

/// The first positions that the reorder buffer and the issue queues have no room for in this cycle,
/// whatever those instructions are.
#[derive(Clone, Copy)]
struct Limits {
    rob: Position,
    queues: Position,
}

/// The issue queues of an instruction, and of a store's data if that has its own.
#[derive(Clone, Copy)]
struct Steering(Queue, Option<Queue>);

impl<S: Scheduler> Pipeline<S> {
    /// Returns whether it dispatched anything.
    #[inline(always)]
    pub(super) fn dispatch(&mut self) -> bool {
        let (first, now) = (self.window.tail, self.now);
        if self.hold.persists()
            || first == self.window.fetched
            || self.window.at(first).arrives > now
            || self.flush.at == now && self.core.rob_rows
            || self.rows.is_behind(first) && !self.open_row()
        {
            return false;
        }
        let ((slot_zero, end), head) = (self.rows.slots(first), self.known_head());
        let end = end.min(self.window.fetched);
        let limits = Limits {
            rob: if self.rows.is_full(head) { first } else { head + u64::from(self.core.rob) },
            queues: match self.core.any_queue_holds {
                true => slot_zero + u64::from(self.queues.least_room()),
                false => Position::MAX,
            },
        };
        let short_queues =
            |queues: &IssueQueues, position| queues.with_at_most(position - slot_zero);
        while self.window.tail < end && self.window.at(self.window.tail).arrives <= now {
            let route = self.routes.of(&self.window.at(self.window.tail).step);
            let data = route.data_reach.exists().then(|| self.queues.steer(route.data_reach));
            let steering = Steering(self.queues.steer(route.reach), data);
            let refused = self.refusals(steering, limits);
            if !(refused | self.hold.causes).is_empty() {
                self.hold.queues = route.reach.queues | route.data_reach.queues;
                if self.window.tail >= limits.queues {
                    self.hold.queues = short_queues(&self.queues, self.window.tail);
                }
                self.update_hold(refused);
                if !refused.is_empty() {
                    break;
                }
            }
            self.enter(steering);
        }
        self.window.tail > first
    }

    /// Brings the next row to dispatch, unless decode has to wait.
    #[inline(always)]
    fn open_row(&mut self) -> bool {
        if self.now < self.recovery.until || self.now >= self.front.halts {
            return false;
        }
        let (mut end, limit) = (self.window.tail, self.rows.next_limit().min(self.window.fetched));
        while end < limit && self.window.at(end).arrives <= self.now {
            self.log[self.window.at(end).record].arrived = self.now;
            end += 1;
        }
        self.rows.open(end);
        true
    }

    /// Every resource that refuses the next instruction.
    #[inline(always)]
    fn refusals(&self, Steering(queue, data): Steering, limits: Limits) -> Causes {
        let (now, position) = (self.now, self.window.tail);
        let step = &self.window.at(position).step;
        let route = self.routes.of(step);
        let mut refused = self.pools.short_of(route.entries());
        let mut refuse_if = |refuses: bool, resource: Cause| {
            if refuses {
                std::hint::cold_path();
                refused |= resource;
            }
        };
        let is_full = |queue| self.queues.room(queue) == 0;
        refuse_if(position == limits.rob, Cause::Rob);
        refuse_if(position >= limits.queues || is_full(queue), Cause::IssueQueue);
        refuse_if(
            data.is_some_and(|data| self.queues.room(data) <= u16::from(data == queue)),
            Cause::IssueQueue,
        );
        refuse_if(step.op.class.stores() && self.stores.next_free() > now, Cause::StoreQueue);
        refuse_if(self.is_barred(route.barrier) || self.serialised.until > now, Cause::Serialize);
        refuse_if(self.recovery.until > now, Cause::Recovery);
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
    fn update_hold(&mut self, refused: Causes) {
        let uop = self.window.at(self.window.tail);
        let (hold, record) = (&mut self.hold, &mut self.log[uop.record]);
        if refused.is_empty() {
            record.holder = Some(Pc(hold.holder));
        }
        hold.narrow(record, refused, self.now);
        hold.entries = self.routes.of(&uop.step).entries();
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
    fn enter(&mut self, Steering(queue, data): Steering) {
        let (now, position) = (self.now, self.window.tail);
        let slot = self.window.slot(position);
        let uop = &mut self.window[slot];
        let (route, class) = (self.routes.of(&uop.step), uop.step.op.class);
        self.pools.take(route.entries());
        self.queues.take_entry(queue);
        data.into_iter().for_each(|data| self.queues.take_entry(data));
        self.serialising = route.barrier != Barrier::None;
        self.log[uop.record].dispatched = now;
        (uop.queue, uop.data_queue, uop.awaits) = (queue, data, Awaits::Registers);
        (uop.starts_row, uop.executed) = (self.rows.enter(), now);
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

//! Dispatch: instructions take their entries in order, or are held by every resource that lacks one.

use std::ops::Range;

use cyclestack_spec::{Cause, Causes, Cycle, Pc};

use super::Pipeline;
use crate::core::config::parameters::FunctionalUnit;
use crate::core::log::{Log, Note, RecordId};
use crate::core::pools::Entries;
use crate::core::queues::Queue;
use crate::core::routes::{Barrier, Handling, Route};
use crate::core::scheduler::Request;
use crate::core::stores::{Extent, Store};
use crate::core::window::{Awaits, Position, Stamp, Uop};

/// Why the oldest offered instruction is held at dispatch, if it is.
///
/// Everything older has dispatched, so its resources can only be freed: each refuses it for one
/// stretch of cycles, which is recorded when it ends.
pub(super) struct Hold {
    /// The resources that refused it in this cycle.
    pub causes: Causes,
    /// Those of them that nothing has freed since.
    pub awaited: Causes,
    /// The entries that it wants, and the issue queues that could take it.
    pub entries: Entries,
    pub queues: u16,
    /// The address of the last instruction to free one of its resources.
    holder: u64,
}

impl Hold {
    pub const NONE: Hold = Hold {
        causes: Causes::NONE,
        awaited: Causes::NONE,
        entries: Entries::NONE,
        queues: 0,
        holder: 0,
    };

    /// Whether the same resources are sure to refuse it again: none was freed, and time lifts none.
    #[inline]
    fn persists(&self) -> bool {
        const TIMED: Causes = Causes::of(&[Cause::StoreQueue, Cause::Recovery, Cause::Serialize]);
        !self.causes.is_empty() && self.awaited - TIMED == self.causes
    }

    /// Notes that the instruction at `pc` gives back an entry of each of `resources`.
    #[inline]
    pub fn freed(&mut self, resources: Causes, pc: u64) {
        if !(self.awaited & resources).is_empty() {
            self.awaited = self.awaited - resources;
            self.holder = pc;
        }
    }

    /// Records that from `cycle` on, only `remaining` refuse the instruction of that record.
    #[inline]
    pub fn narrow(&mut self, log: &mut Log, record: RecordId, remaining: Causes, cycle: Cycle) {
        let lifted = self.causes - remaining;
        if !lifted.is_empty() {
            log.note(record, Note::Refused(lifted, cycle));
        }
        (self.causes, self.awaited) = (remaining, remaining);
    }
}

/// Where [`Pipeline::enter`] stops.
enum Stop {
    /// Before an instruction that the front end has yet to offer.
    Unoffered,
    /// Before another.
    Before,
    /// After one that has dispatched, and has yet to be scheduled.
    Unscheduled,
}

impl Pipeline {
    /// Returns whether it dispatched anything.
    #[inline(always)]
    pub(super) fn dispatch<const GENERAL: bool>(&mut self) -> bool {
        let (now, first) = (self.now, self.window.tail);
        let end = self.window.fetched.min(first + u64::from(self.core.width));
        let offered = |uop: &Uop, depth: u32| uop.record.fetched.0 + u64::from(depth) <= now.0;
        if self.hold.persists() || first == end {
            return false;
        }
        // An instruction is refused only if it is at or past `doubtful`, or lacks an entry.
        let calm = self.hold.causes.is_empty()
            && !self.serialising
            && self.recovery.0 <= now
            && (!GENERAL || self.serialised.0 <= now);
        let mut doubtful = if calm { self.rob_end::<GENERAL>(first) } else { first };
        let mut position = first;
        loop {
            let stop;
            (position, stop) = self.enter::<GENERAL, false>(position..end.min(doubtful));
            match stop {
                Stop::Unscheduled => self.schedule_new::<GENERAL>(position - 1),
                Stop::Unoffered => break,
                _ if position == end
                    || !offered(self.window.at(position), self.core.fetch.depth) =>
                {
                    break;
                }
                _ => {
                    self.window.tail = position;
                    if !self.let_in::<GENERAL>(first) {
                        break;
                    }
                    doubtful = self.rob_end::<GENERAL>(first);
                    if self.serialising {
                        position = self.enter_barrier::<GENERAL>(position);
                        doubtful = position;
                    }
                }
            }
        }
        self.window.tail = position;
        let dispatched = position > first;
        if dispatched {
            self.rows.push(position);
        }
        dispatched
    }

    #[inline(never)]
    fn enter_barrier<const GENERAL: bool>(&mut self, position: Position) -> Position {
        if let (_, Stop::Unscheduled) = self.enter::<GENERAL, true>(position..position + 1) {
            self.schedule_new::<GENERAL>(position);
        }
        position + 1
    }

    /// Dispatches and schedules the instructions at `positions`, as far as they are offered and have
    /// their entries. Gives the first that is left. A `BARRIER` is known to have its own.
    #[inline(always)]
    fn enter<const GENERAL: bool, const BARRIER: bool>(
        &mut self,
        positions: Range<Position>,
    ) -> (Position, Stop) {
        let Pipeline { core, routes, pools, queues, scheduler, stores, memory, .. } = self;
        let (now, mut window) = (self.now, self.window.slots());
        let (horizon, latest) = (scheduler.horizon(now), now.0 - u64::from(core.fetch.depth));
        let predicts = GENERAL && self.store_sets.is_some();
        let mut position = positions.start;
        while position < positions.end {
            let (slot, uop) = window.at(position);
            let route = routes.of(uop.record.shape);
            let entries =
                if BARRIER { route.until_issue + route.until_commit } else { route.wanted };
            let queue = queues.steer(route.queue, if GENERAL { route.other_queues } else { 0 });
            if uop.record.fetched.0 > latest {
                return (position, Stop::Unoffered);
            }
            if !pools.have(entries)
                || GENERAL && queues.room(queue) == 0
                || route.handling == Handling::Store && stores.next_free::<GENERAL>() > now
            {
                break;
            }
            pools.take(entries);
            if GENERAL {
                queues.take_entry(queue);
                uop.queue = queue;
            }
            position += 1;
            let [base, second, _] = uop.step.inst.sources().map(|it| scheduler.value(it));
            let delay = if GENERAL { route.delay } else { 1 };
            let base = base.max(Stamp::at(Cycle(now.0 + u64::from(delay))));
            (uop.record.dispatched, uop.awaits) = (now, Awaits::Registers);
            let ports = queues.ports_for::<GENERAL>(queue, route);

            // The common classes take a short way, each through its own copy of the scheduler's code.
            if uop.is_plain(route) {
                let ready = base.max(second);
                uop.record.ready = ready;
                let request = Request { uop, slot, route, ports, horizon };
                scheduler.schedule::<GENERAL>(request, ready.cycle(), false);
            } else if route.handling == Handling::Load {
                uop.store = stores.bound_for(Extent::of(&uop.step));
                if predicts {
                    return (position, Stop::Unscheduled);
                }
                let ready = base.max(second);
                uop.record.ready = ready;
                let request = Request { uop, slot, route, ports, horizon };
                scheduler.schedule_load::<GENERAL>(request, ready.cycle(), memory);
            } else if route.handling == Handling::Store {
                let extent = if uop.on_path { Extent::of(&uop.step) } else { Extent::NOTHING };
                uop.store = stores.push(Store::new(uop.step.pc, slot, extent, second));
                if predicts {
                    return (position, Stop::Unscheduled);
                }
                let ready = if core.split_stores { base } else { base.max(second) };
                uop.record.ready = ready;
                let request = Request { uop, slot, route, ports, horizon };
                scheduler.schedule_store::<GENERAL>(request, ready.cycle(), second.cycle());
            } else {
                return (position, Stop::Unscheduled);
            }
        }
        (position, Stop::Before)
    }

    /// The first position that the reorder buffer has no room for, in the group that starts at `first`.
    #[inline(always)]
    fn rob_end<const GENERAL: bool>(&self, first: Position) -> Position {
        let head = self.known_head::<GENERAL>();
        if self.rows.is_full(head) { first } else { head + u64::from(self.core.rob) }
    }

    /// Asks every resource about the next instruction, and begins, continues or ends its hold.
    #[inline(never)]
    fn let_in<const GENERAL: bool>(&mut self, first: Position) -> bool {
        let uop = self.window.at(self.window.tail);
        let route = self.routes.of(uop.record.shape);
        let entries = route.until_issue + route.until_commit;
        let queue = self.queues.steer(route.queue, if GENERAL { route.other_queues } else { 0 });
        let refused = self.refusals::<GENERAL>(route, entries, queue, first);
        let hold = &mut self.hold;
        if refused.is_empty() {
            if !hold.causes.is_empty() {
                self.log.note(uop.id, Note::Holder(Pc(hold.holder)));
            }
            self.serialising = route.barrier != Barrier::None;
        }
        if refused != hold.causes {
            hold.narrow(&mut self.log, uop.id, refused, self.now);
            (hold.entries, hold.queues) = (entries, route.queues());
        }
        hold.awaited = refused;
        // Time alone lifts some refusals, and then the holder is known in advance.
        if refused.contains(Cause::StoreQueue) {
            hold.holder = self.stores.blocker().pc;
        } else if refused.contains(Cause::Recovery) {
            hold.holder = self.recovery.1;
        } else if refused.contains(Cause::Serialize) {
            let pausing = self.serialised.0 > self.now;
            hold.holder = if pausing { self.serialised.1 } else { self.stores.newest().pc };
        }
        refused.is_empty()
    }

    /// Every resource that refuses the next instruction, in the group that starts at `first`.
    #[inline]
    fn refusals<const GENERAL: bool>(
        &self,
        route: &Route,
        entries: Entries,
        queue: Queue,
        first: Position,
    ) -> Causes {
        let in_window = self.window.tail - self.window.head;
        let barred = match route.barrier {
            Barrier::None => self.serialising,
            Barrier::Window => in_window > 0,
            Barrier::Stores => in_window > 0 || self.stores.drained() > self.now,
        };
        let stores_full = self.stores.next_free::<GENERAL>() > self.now;
        let when =
            |refuses: bool, resource: Cause| if refuses { resource.into() } else { Causes::NONE };
        let refused = self.pools.short_of(entries)
            | when(self.window.tail == self.rob_end::<GENERAL>(first), Cause::Rob)
            | when(GENERAL && self.queues.room(queue) == 0, Cause::IssueQueue)
            | when(stores_full & (route.unit == FunctionalUnit::Store), Cause::StoreQueue)
            | when(barred || GENERAL && self.serialised.0 > self.now, Cause::Serialize)
            | when(self.recovery.0 > self.now, Cause::Recovery);
        // Once held, it needs a row of its own, and the group before it may have taken the last.
        let rowless = self.rows.is_full_after_one(self.known_head::<GENERAL>());
        let cut_off = !refused.is_empty() && self.window.tail > first;
        refused | when(cut_off & rowless, Cause::Rob)
    }
}

//! Dispatch: instructions take their entries in order, or are held by every resource that lacks one.

use cyclestack_spec::{Cause, Causes, Cycle, Pc};

use super::Pipeline;
use crate::core::config::parameters::FunctionalUnit;
use crate::core::groups::Groups;
use crate::core::log::{Log, Note, RecordId};
use crate::core::pools::Entries;
use crate::core::routes::{Barrier, Route};
use crate::core::scheduler::Way;
use crate::core::stores::{Extent, Store};
use crate::core::window::{Position, Slot, Stamp};
use crate::isa::Class;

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

impl Pipeline {
    /// Returns whether it dispatched anything.
    #[inline(always)]
    pub(super) fn dispatch<const GENERAL: bool>(&mut self) -> bool {
        let (now, first) = (self.now, self.window.tail);
        if self.hold.persists() {
            return false;
        }
        // An instruction is refused only if it is at or past this position, or lacks an entry.
        let calm = self.hold.causes.is_empty()
            && !self.serialising
            && self.recovery.0 <= now
            && (!GENERAL || self.serialised.0 <= now);
        let rob_end = self.rob_end::<GENERAL>(first);
        let mut earliest = Cycle(now.0 + if GENERAL { self.core.issue_delay.into() } else { 1 });
        let mut doubtful = if calm { rob_end } else { first };
        let depth = u64::from(self.core.fetch.depth);
        for position in first..self.window.fetched.min(first + u64::from(self.core.width)) {
            let slot = self.window.slot(position);
            let uop = &self.window[slot];
            if uop.fetched.0 + depth > now.0 {
                break;
            }
            let route = self.routes.of(uop.step.inst.class());
            let entries = route.until_issue + route.until_commit(&uop.step.inst);
            let (way, class) = (self.scheduler.steer(route), uop.step.inst.class());
            if position >= doubtful
                || route.barrier != Barrier::None
                || !self.pools.have(entries)
                || self.scheduler.room(way) == 0
                || class == Class::Store && self.stores_are_full::<GENERAL>()
            {
                std::hint::cold_path();
                if !self.let_in(slot, entries, way, first) {
                    break;
                }
                doubtful = if self.serialising { position } else { rob_end };
                if GENERAL && self.serialising {
                    earliest = earliest + self.core.serialize_delay.into();
                }
            }
            self.pools.take(entries);
            self.scheduler.take_entry(way);
            self.enter(slot, way, class, earliest);
        }
        let dispatched = self.window.tail > first;
        if dispatched && let Some(rows) = &mut self.rows {
            rows.push(self.window.tail);
        }
        dispatched
    }

    /// The first position that the reorder buffer has no room for, in the group that starts at `first`.
    #[inline(always)]
    fn rob_end<const GENERAL: bool>(&self, first: Position) -> Position {
        match &self.rows {
            Some(rows) if rows.is_full(self.known_head::<GENERAL>()) => first,
            _ => self.known_head::<GENERAL>() + u64::from(self.core.rob),
        }
    }

    /// Asks every resource about the next instruction, and begins, continues or ends its hold.
    #[inline(never)]
    fn let_in(&mut self, slot: Slot, entries: Entries, way: Way, first: Position) -> bool {
        let uop = &self.window[slot];
        let route = self.routes.of(uop.step.inst.class());
        let refused = self.refusals(route, entries, way, first);
        let hold = &mut self.hold;
        if refused.is_empty() {
            if !hold.causes.is_empty() {
                self.log.note(uop.record, Note::Holder(Pc(hold.holder)));
            }
            self.serialising = route.barrier != Barrier::None;
        }
        if refused != hold.causes {
            hold.narrow(&mut self.log, uop.record, refused, self.now);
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
    fn refusals(&self, route: &Route, entries: Entries, way: Way, first: Position) -> Causes {
        let in_window = self.window.tail - self.window.head;
        let barred = match route.barrier {
            Barrier::None => self.serialising,
            Barrier::Window => in_window > 0,
            Barrier::Stores => in_window > 0 || self.stores.drained() > self.now,
        };
        let stores_full = self.stores_are_full::<true>();
        let when =
            |refuses: bool, resource: Cause| if refuses { resource.into() } else { Causes::NONE };
        let refused = self.pools.short_of(entries)
            | when(self.window.tail == self.rob_end::<true>(first), Cause::Rob)
            | when(self.scheduler.room(way) == 0, Cause::IssueQueue)
            | when(stores_full & (route.unit == FunctionalUnit::Store), Cause::StoreQueue)
            | when(barred || self.serialised.0 > self.now, Cause::Serialize)
            | when(self.recovery.0 > self.now, Cause::Recovery);
        // Once held, it needs a row of its own, and the group before it may have taken the last.
        let rowless = |rows: &Groups| rows.is_full_after_one(self.known_head::<true>());
        let cut_off = !refused.is_empty() && self.window.tail > first;
        refused | when(cut_off && self.rows.as_ref().is_some_and(rowless), Cause::Rob)
    }

    /// Puts an instruction that has its entries in the window, to wait for its operands.
    #[inline(always)]
    fn enter(&mut self, slot: Slot, way: Way, class: Class, earliest: Cycle) {
        let [first, second, third] = self.window[slot].step.inst.sources();
        let mut operands = [first, second].map(|source| self.window.value(source));
        let third = match class {
            Class::Store => self.enter_store(slot, &mut operands[1]),
            _ if class.loads() => self.enter_load(slot),
            Class::FpFma => Some(self.window.value(third)),
            // Most take this way, which is the shorter for a copy of its own.
            _ => return self.wait(slot, way, operands, None, earliest),
        };
        self.wait(slot, way, operands, third, earliest);
    }

    #[inline(always)]
    fn wait(
        &mut self,
        slot: Slot,
        way: Way,
        operands: [Stamp; 2],
        third: Option<Stamp>,
        earliest: Cycle,
    ) {
        let uop = self.window.rename(slot, operands, third, earliest);
        (uop.dispatched, uop.way) = (self.now, way);
        self.scheduler.schedule(slot, uop);
    }

    /// The result of the store that the next load or store is predicted to depend on.
    #[inline(always)]
    fn predicted_store(&mut self) -> Option<Stamp> {
        self.store_sets.as_mut()?.dispatch(&self.window)
    }

    #[inline(always)]
    fn enter_load(&mut self, slot: Slot) -> Option<Stamp> {
        let uop = &mut self.window[slot];
        if uop.on_path {
            uop.store = self.stores.youngest_to(Extent::of(&uop.step), self.now);
        }
        self.predicted_store()
    }

    /// A split store does not wait for its `data` until its address has issued.
    #[inline(always)]
    fn enter_store(&mut self, slot: Slot, data: &mut Stamp) -> Option<Stamp> {
        let uop = &mut self.window[slot];
        let extent = if uop.on_path { Extent::of(&uop.step) } else { Extent::NOTHING };
        let (pc, drained) = (uop.step.pc, Cycle::NEVER);
        uop.store =
            self.stores.push(Store { pc, slot, extent, data: *data, addressed: false, drained });
        if self.core.split_stores {
            *data = Stamp::READY;
        }
        self.predicted_store()
    }
}

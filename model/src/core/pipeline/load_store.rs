//! What loads and stores do when they issue: forwarding, waiting, and finding a wrong order.

use cyclestack_spec::{Cycle, FlushKind};

use super::Pipeline;
use crate::core::memory::Access;
use crate::core::position::{Slot, Stamp};
use crate::core::scheduler::Scheduler;
use crate::core::stores::Extent;
use crate::core::window::{Awaits, Issue};
use crate::micro_op::Class;

/// Where a load finds its bytes.
enum Source {
    Cache,
    /// An older store has them all, and forwards them.
    Store,
    /// An older store has some or all of them, but cannot give them before the load has waited for this.
    Later(Awaits, Stamp),
}

impl<S: Scheduler> Pipeline<S> {
    /// Whether stores search the younger loads. If not, a load that passes the store to its own bytes
    /// is marked as it issues, which gives the same replays for less work.
    #[inline(always)]
    fn stores_search(&self) -> bool {
        self.core.early_replays | (self.core.dependence_bytes > 1)
    }

    /// Issues a store's address, or its `data`, or both.
    #[inline(always)]
    pub(super) fn execute_store(&mut self, slot: Slot, data: bool) {
        let (uop, addressed) = (&self.window[slot], Cycle(self.now.0 + 1));
        let (address, on_path) = (uop.step.address, uop.on_path);
        self.stores.entry(uop.store).addressed = true;
        if on_path && !data && self.stores_search() {
            self.search_loads(slot, addressed);
        }
        if on_path && self.window[slot].last_issue().cycle == self.now {
            let access = self.memory.translate(address, addressed);
            self.complete(slot, access);
        }
    }

    #[inline(always)]
    pub(super) fn execute_load(&mut self, slot: Slot) {
        let (uop, now) = (&self.window[slot], self.now);
        if !uop.on_path {
            return;
        }
        let (step, addressed) = (uop.step, Cycle(now.0 + 1));
        let source =
            if self.stores.holds(uop.store, now) { self.meet_store(slot) } else { Source::Cache };
        if let Source::Later(awaits, ready) = source {
            return self.issue_again(slot, awaits, ready);
        }
        let Access { ready, events } = self.memory.translate(step.address, addressed);
        let access = if let Source::Store = source {
            let latency = match self.core.latency.forward {
                0 => self.routes.of(&step).latency,
                forward => forward,
            };
            Access { ready: now + latency.into() + (ready - addressed), events }
        } else {
            let writes = step.op.class == Class::Atomic;
            let access = self.memory.data(step.address, step.op.access_bytes, writes, ready);
            Access { events: events | access.events, ..access }
        };
        self.complete(slot, access);
    }

    /// Notes how an access went, and corrects the schedule if that had guessed otherwise.
    #[inline(always)]
    fn complete(&mut self, slot: Slot, Access { ready, events }: Access) {
        let uop = &mut self.window[slot];
        if !events.is_empty() {
            self.log[uop.record].events |= events;
        }
        if ready != uop.done.cycle() {
            self.scheduler.outdate(ready.min(uop.done.cycle()));
            uop.done = Stamp::new(ready, slot);
        }
    }

    /// Looks for the youngest older store to a load's bytes.
    #[inline(never)]
    fn meet_store(&mut self, slot: Slot) -> Source {
        let (uop, now) = (&mut self.window[slot], self.now);
        let (bytes, ready) = (Extent::of(&uop.step), uop.issue.ready);
        let Some(id) = self.stores.youngest_to(bytes, uop.store, now) else { return Source::Cache };
        uop.store = id;
        let store = *self.stores.entry(id);
        if !store.addressed {
            // It reads stale data, which the store will find out before the load can commit.
            if !self.stores_search() {
                self.mark_for_replay(slot, store.pc);
            }
            return Source::Cache;
        }
        let (older, unknown) = (&self.window[store.slot], Stamp::unknown(store.slot));
        match (store.extent.covers(bytes), store.drained.known()) {
            (true, None) if older.done.cycle() > now + 1 => {
                Source::Later(Awaits::Store(store.slot), unknown)
            }
            (true, _) => Source::Store,
            // The store has only some of the bytes, so it must first reach the cache.
            (false, None) if older.last_issue().cycle > now => {
                Source::Later(Awaits::Store(store.slot), unknown)
            }
            (false, None) => Source::Later(Awaits::Commit, unknown),
            (false, Some(drained)) => Source::Later(Awaits::Cycle, ready.put_off(drained)),
        }
    }

    /// Leaves a load in its issue queue, to wait for a store.
    #[inline(never)]
    fn issue_again(&mut self, slot: Slot, awaits: Awaits, ready: Stamp) {
        let load = &mut self.window[slot];
        self.stores.entry(load.store).awaited |= awaits == Awaits::Commit;
        (load.awaits, load.issue) = (awaits, Issue { ready, ..Issue::PENDING });
        load.done = Stamp::unknown(slot);
        self.scheduler.outdate(self.now + 1);
    }

    /// Tells the loads whose store has just committed when it will have reached the cache.
    #[cold]
    pub(super) fn wake_loads(&mut self) {
        for position in self.window.head..self.window.tail {
            let load = self.window.at_mut(position);
            let store = self.stores.entry(load.store);
            if let (Awaits::Commit, Some(drained)) = (load.awaits, store.drained.known()) {
                (load.awaits, load.issue.ready) = (Awaits::Cycle, Stamp::new(drained, store.slot));
                self.scheduler.outdate(drained);
            }
        }
    }

    /// Replays the oldest of the loads that went before this store to one of its blocks.
    #[inline(never)]
    fn search_loads(&mut self, slot: Slot, addressed: Cycle) {
        let store = self.window[slot].step;
        let blocks = Extent::of(&store).in_blocks_of(self.core.dependence_bytes.into());
        let mut younger = (self.window.position(slot) + 1..self.window.tail)
            .map(|position| (position, self.window.at(position)))
            .take_while(|(_, uop)| uop.on_path);
        let Some((position, _)) = younger.find(|(_, uop)| {
            uop.step.op.class.loads()
                && uop.issue.cycle < self.now
                && blocks.overlaps(Extent::of(&uop.step))
        }) else {
            return;
        };
        self.mark_for_replay(self.window.slot(position), store.pc);
        if self.core.early_replays {
            self.plan_flush(position, FlushKind::Replay, addressed);
        }
    }

    fn mark_for_replay(&mut self, load: Slot, store_pc: u64) {
        let load = &mut self.window[load];
        load.flush = Some(FlushKind::Replay);
        if let Some(sets) = &mut self.store_sets {
            sets.join(load.step.pc, store_pc);
        }
    }
}

//! What loads and stores do when they issue: forwarding, waiting, and finding a wrong order.

use cyclestack_spec::{Causes, Cycle, FlushKind, Pc};

use super::Pipeline;
use super::cache_ports::RETRY;
use crate::core::memory::{Access, Outcome, Request};
use crate::core::position::{Slot, Stamp};
use crate::core::scheduler::Scheduler;
use crate::core::stores::{Extent, StoreId};
use crate::core::window::{Awaits, Issue};
use crate::micro_op::Class;

/// Where a load finds its bytes.
#[derive(Clone, Copy)]
enum Source {
    /// They are stale there, if it `overtakes` an older store that has no address yet.
    Cache { overtakes: Option<StoreId> },
    /// An older store has them all, and forwards them.
    Store,
    /// An older store will, once it has its data.
    PendingStore(StoreId),
    /// An older store has only some of them, so it must first reach the cache.
    PartialStore(StoreId),
    /// An older load of them must go first.
    AfterLoad,
}

impl<S: Scheduler> Pipeline<S> {
    /// Whether stores search the younger loads. If not, a load that passes the store to its own bytes
    /// is marked as it issues, which gives the same replays for less work.
    #[inline(always)]
    fn stores_search(&self) -> bool {
        self.core.early_replays | (self.core.dependence_bytes > 1)
    }

    /// Issues a store's address, with its data if that is ready in the same queue.
    #[inline(always)]
    pub(super) fn issue_address(&mut self, slot: Slot) {
        let store = self.stores.entry(self.window[slot].store);
        store.addressed = true;
        if store.overtaken && self.core.replays_stop_fetch {
            self.halt_for_replay(slot);
        }
        if self.stores_search() && self.window[slot].on_path {
            self.search_loads(slot);
        }
    }

    /// Completes a store, all of which has issued.
    #[inline(always)]
    pub(super) fn finish_store(&mut self, slot: Slot) {
        let uop = &self.window[slot];
        if uop.on_path {
            let access = self.memory.translate(uop.step.address, Cycle(self.now.0 + 1));
            self.stores.entry(uop.store).done = access.ready;
            self.complete(slot, access);
        }
    }

    #[inline(always)]
    pub(super) fn issue_load(&mut self, slot: Slot) {
        if !self.window[slot].on_path {
            return;
        }
        let (source, addressed) = (self.find_source(slot), Cycle(self.now.0 + 1));
        if let Source::PendingStore(store) | Source::PartialStore(store) = source
            && !self.core.load_retries
        {
            return self.issue_again(slot, store, matches!(source, Source::PartialStore(_)));
        }
        let translated = self.memory.translate(self.window[slot].step.address, addressed);
        if translated.ready > addressed && self.core.load_retries {
            return self.sleep(slot, translated.ready - addressed, None, translated.events);
        }
        self.load(slot, source, translated);
    }

    /// Tries a load again that has waited in the load queue.
    #[inline(always)]
    pub(super) fn reload(&mut self, slot: Slot) {
        let source = self.find_source(slot);
        if let Source::Store = source {
            let uop = &self.window[slot];
            self.log[uop.record].feeder = Some(Pc(self.stores.entry(uop.store).pc));
        }
        self.load(slot, source, Access { ready: self.now + 1, events: Causes::NONE });
    }

    #[inline(always)]
    fn load(&mut self, slot: Slot, source: Source, translated: Access) {
        let (now, step) = (self.now, &self.window[slot].step);
        let (position, bytes, mut events) =
            (self.window.position(slot), Extent::of(step), translated.events);
        let ready = match source {
            Source::Cache { overtakes } if self.memory.has_ports(now) => {
                let request =
                    Request { load: Some(position), writes: step.op.class == Class::Atomic };
                let ready = match self.memory.request(bytes, request, translated.ready) {
                    Outcome::Done(access) => {
                        events |= access.events;
                        Cycle(access.ready.0 + self.wakeup_delay(slot, now))
                    }
                    Outcome::Missed(misses) => {
                        events |= misses;
                        Stamp::UNKNOWN_CYCLE
                    }
                    Outcome::Refused(misses) => return self.sleep(slot, RETRY + 1, None, misses),
                };
                overtakes.into_iter().for_each(|store| self.overtake(slot, store));
                self.cache_ports.last_load = (position, bytes, now);
                ready
            }
            Source::Store => {
                self.cache_ports.last_load = (position, bytes, now + 1);
                Cycle(translated.ready.0 - 1) + self.forwarding_latency(slot, now)
            }
            Source::PendingStore(store) => return self.sleep(slot, RETRY, Some(store), events),
            _ => return self.sleep(slot, RETRY, None, events),
        };
        self.complete(slot, Access { ready, events });
    }

    /// How long after its data the consumers of a load may issue, if it was `tried` in that cycle.
    #[inline(always)]
    fn wakeup_delay(&self, slot: Slot, tried: Cycle) -> u64 {
        let uop = &self.window[slot];
        let late = uop.issue.cycle < tried || self.routes.of(&uop.step).wakes_late;
        if late { self.core.latency.late_wakeup.into() } else { 0 }
    }

    pub(super) fn forwarding_latency(&self, slot: Slot, tried: Cycle) -> u64 {
        let latency = match self.core.latency.forward {
            0 => 1 + self.core.l1d.latency,
            forward => forward,
        };
        u64::from(latency) + self.wakeup_delay(slot, tried)
    }

    /// Notes how an access went, and corrects the schedule if that had guessed otherwise.
    #[inline(always)]
    pub(super) fn complete(&mut self, slot: Slot, Access { ready, events }: Access) {
        let uop = &mut self.window[slot];
        if !events.is_empty() {
            self.log[uop.record].events |= events;
        }
        if ready != uop.done.cycle() {
            self.scheduler.outdate(ready.min(uop.done.cycle()));
            uop.done = Stamp::new(ready, slot);
        }
    }

    #[inline(always)]
    fn find_source(&mut self, slot: Slot) -> Source {
        let (uop, now) = (&self.window[slot], self.now);
        let (last, last_bytes, unknown_until) = self.cache_ports.last_load;
        if self.core.ordered_loads && (now <= unknown_until || !self.retries.is_empty()) {
            let (position, bytes) = (self.window.position(slot), Extent::of(&uop.step));
            let follows_last =
                now <= unknown_until && last < position && last_bytes.overlaps(bytes);
            if follows_last || self.retries.precedes(position, bytes) {
                return Source::AfterLoad;
            }
        }
        match self.stores.holds(uop.store, now) {
            true => self.meet_store(slot),
            false => Source::Cache { overtakes: None },
        }
    }

    /// Looks for the youngest older store to a load's bytes.
    #[inline(never)]
    fn meet_store(&mut self, slot: Slot) -> Source {
        let (uop, now) = (&mut self.window[slot], self.now);
        let bytes = Extent::of(&uop.step);
        let Some(id) = self.stores.youngest_to(bytes, uop.store, now) else {
            return Source::Cache { overtakes: None };
        };
        uop.store = id;
        let store = *self.stores.entry(id);
        match (store.addressed, store.extent.covers(bytes)) {
            (false, _) => Source::Cache { overtakes: Some(id) },
            (true, true) if self.stores.has_data(id, now) => Source::Store,
            (true, true) => Source::PendingStore(id),
            (true, false) => Source::PartialStore(id),
        }
    }

    /// Leaves a load in its issue queue until a store has its data, or is `written` to the cache.
    #[inline(never)]
    fn issue_again(&mut self, slot: Slot, store: StoreId, written: bool) {
        let (load, store) = (&mut self.window[slot], self.stores.entry(store));
        let unknown = Stamp::unknown(store.slot);
        let (awaits, ready) = match store.drained.known() {
            Some(drained) => (Awaits::Cycle, load.issue.ready.put_off(drained)),
            None if written && store.done != Cycle::NEVER => (Awaits::Commit, unknown),
            None => (Awaits::Store(store.slot), unknown),
        };
        store.awaited |= awaits == Awaits::Commit;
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

    /// Notes that a load has read stale data, which the store will find out before the load can commit.
    #[cold]
    fn overtake(&mut self, load: Slot, store: StoreId) {
        let store = self.stores.entry(store);
        store.overtaken = true;
        let store_pc = store.pc;
        if !self.stores_search() {
            self.mark_for_replay(load, store_pc);
        }
    }

    /// Replays the oldest of the loads that went before this store to one of its blocks.
    #[inline(never)]
    fn search_loads(&mut self, slot: Slot) {
        let store = self.window[slot].step;
        let blocks = Extent::of(&store).in_blocks_of(self.core.dependence_bytes.into());
        let mut younger = (self.window.position(slot) + 1..self.window.tail)
            .map(|position| (position, self.window.at(position)))
            .take_while(|(_, uop)| uop.on_path);
        let Some((position, _)) = younger.find(|&(position, uop)| {
            uop.step.op.class.loads()
                && uop.issue.cycle < self.now
                && blocks.overlaps(Extent::of(&uop.step))
                && !self.retries.holds(position)
        }) else {
            return;
        };
        self.mark_for_replay(self.window.slot(position), store.pc);
        if self.core.early_replays {
            self.plan_flush(position, FlushKind::Replay, self.address_done(slot));
        } else if self.core.replays_stop_fetch {
            self.halt_for_replay(slot);
        }
    }

    /// When a store whose address issues now could commit, for all that the address needs.
    fn address_done(&self, slot: Slot) -> Cycle {
        (self.now + 1 + self.core.commit_delay.into()).max(self.window[slot].executed)
    }

    /// Stops the front end once this store is done, if a younger load is bound to be replayed.
    #[cold]
    fn halt_for_replay(&mut self, slot: Slot) {
        let mut younger = self.window.position(slot) + 1..self.window.tail;
        if younger.any(|position| self.window.at(position).flush == Some(FlushKind::Replay)) {
            self.front.halts = self.front.halts.min(self.address_done(slot));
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

//! What loads and stores do when they issue: forwarding, waiting, and finding a wrong order.

use cyclestack_spec::{Cycle, FlushKind};

use super::Pipeline;
use crate::core::config::parameters::Parameters;
use crate::core::memory::Access;
use crate::core::stores::Extent;
use crate::core::window::{Awaits, Slot, Stamp, Uop};
use crate::isa::Class;

/// Whether stores search the younger loads. If not, a load that passes the store to its own bytes is
/// marked as it issues, which gives the same replays for less work.
#[inline(always)]
pub(super) fn stores_search(core: &Parameters) -> bool {
    core.early_replays | (core.dependence_bytes > 1)
}

impl Pipeline {
    /// Issues an active instruction, and corrects its schedule unless it hits.
    #[inline(always)]
    pub(super) fn execute<const GENERAL: bool>(&mut self, slot: Slot, now: Cycle) {
        let (addressed, mut uop) = (Cycle(now.0 + 1), &mut self.window[slot]);
        let (class, address) = (uop.step.inst.class(), uop.step.address);
        let access = if class == Class::Store {
            let store = self.stores.entry(uop.store);
            let (again, data) = (std::mem::replace(&mut store.addressed, true), store.data);
            if GENERAL && !again && uop.on_path {
                self.search_loads(slot, addressed);
                uop = &mut self.window[slot];
            }
            // Only its address issues now, if its data is late.
            if uop.record.issued > now {
                return uop.record.ready = data;
            }
            if !uop.on_path {
                return;
            }
            self.memory.translate(address, addressed)
        } else if !class.loads() {
            std::hint::cold_path();
            let done = uop.record.done.cycle();
            return self.plan_flush(self.window.position(slot), FlushKind::Mispredict, done);
        } else {
            let mut forwarded = false;
            if self.stores.holds(uop.store, now) {
                let Some(met) = self.meet_store::<GENERAL>(slot) else { return };
                (forwarded, uop) = (met, &mut self.window[slot]);
            }
            let Access { ready, events } = self.memory.translate(address, addressed);
            if forwarded {
                let (forward, hit) = (
                    u64::from(self.core.latency.forward),
                    now + self.routes.of(uop.record.shape).latency.into(),
                );
                let sent = if forward == 0 { hit } else { now + forward };
                Access { ready: sent + (ready - addressed), events }
            } else {
                let bytes = uop.step.inst.access_bytes();
                let access = self.memory.data(address, bytes, class == Class::Atomic, ready);
                Access { events: events | access.events, ..access }
            }
        };
        let record = &mut uop.record;
        record.events |= access.events;
        if access.ready != record.done.cycle() {
            std::hint::cold_path();
            self.scheduler.table.outdate(access.ready.min(record.done.cycle()));
            record.done = Stamp::new(access.ready, slot);
        }
    }

    /// Whether a load gets its data from the older store to its bytes. None, if it must wait for
    /// it, and so stays in its queue.
    #[inline(never)]
    fn meet_store<const GENERAL: bool>(&mut self, slot: Slot) -> Option<bool> {
        let (uop, now) = (&mut self.window[slot], self.now);
        let Some(id) = self.stores.youngest_to(Extent::of(&uop.step), uop.store, now) else {
            return Some(false);
        };
        uop.store = id;
        let (uop, store) = (&self.window[slot], *self.stores.entry(id));
        if !store.addressed {
            // It reads stale data, which the store will find out before the load can commit.
            if !stores_search(&self.core) {
                self.mark_for_replay(slot, store.pc);
            }
            return Some(false);
        }
        let (record, unknown) = (&self.window[store.slot].record, Stamp::unknown(store.slot));
        let (awaits, ready) =
            match (store.extent.covers(Extent::of(&uop.step)), store.drained.known()) {
                (true, None) if record.done.cycle() > now + 1 => {
                    (Awaits::Store(store.slot), unknown)
                }
                (true, _) => return Some(true),
                // The store has only some of the bytes, so it must first reach the cache.
                (false, None) if record.issued > now => (Awaits::Store(store.slot), unknown),
                (false, None) => (Awaits::Commit, unknown),
                (false, Some(drained)) => (Awaits::Cycle, uop.record.ready.put_off(drained)),
            };
        self.stores.entry(uop.store).awaited |= awaits == Awaits::Commit;
        self.pools.take(self.routes.of(uop.record.shape).until_issue);
        if GENERAL {
            self.queues.take_entry(uop.queue);
        }
        self.scheduler.table.outdate(now + 1);
        let Uop { record, awaits: noted, .. } = &mut self.window[slot];
        (*noted, record.ready) = (awaits, ready);
        (record.issued, record.done) = (Cycle::NEVER, Stamp::unknown(slot));
        None
    }

    /// Tells the loads whose store has just committed when it will have reached the cache.
    #[cold]
    pub(super) fn wake_loads(&mut self) {
        for position in self.window.head..self.window.tail {
            let (_, load) = self.window.at_mut(position);
            let store = self.stores.entry(load.store);
            if let (Awaits::Commit, Some(drained)) = (load.awaits, store.drained.known()) {
                (load.awaits, load.record.ready) = (Awaits::Cycle, Stamp::new(drained, store.slot));
                self.scheduler.table.outdate(drained);
            }
        }
    }

    /// Replays the oldest of the loads that went before this store to one of its blocks.
    #[inline(never)]
    fn search_loads(&mut self, slot: Slot, addressed: Cycle) {
        if !stores_search(&self.core) {
            return;
        }
        let store = self.window[slot].step;
        let blocks = Extent::of(&store).in_blocks_of(self.core.dependence_bytes.into());
        let mut younger = (self.window.position(slot) + 1..self.window.tail)
            .map(|position| (position, self.window.at(position)))
            .take_while(|(_, uop)| uop.on_path);
        let Some((position, _)) = younger.find(|(_, uop)| {
            uop.step.inst.class().loads()
                && uop.record.issued < self.now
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

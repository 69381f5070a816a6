//! What loads and stores do when they issue: forwarding, waiting, and finding a wrong order.

use cyclestack_spec::{Cycle, FlushKind};

use super::Pipeline;
use crate::core::memory::Access;
use crate::core::stores::{Extent, StoreId};
use crate::core::window::{Slot, Uop};
use crate::isa::Class;

impl Pipeline {
    /// When a right-path load gets its data, which is `hit` at best. None, if a store holds it up.
    #[inline(always)]
    pub(super) fn load(&mut self, slot: Slot, hit: Cycle) -> Option<Cycle> {
        let addressed = Cycle(self.now.0 + 1);
        let forwarded = self.window[slot].store != StoreId::NONE && self.meet_store(slot)?;
        let Uop { step, events: noted, .. } = &mut self.window[slot];
        let Access { mut ready, mut events } = self.memory.translate(step.address, addressed);
        if forwarded {
            let forward = u64::from(self.core.latency.forward);
            ready = if forward == 0 { hit } else { self.now + forward } + (ready - addressed);
        } else {
            let writes = step.inst.class() == Class::Atomic;
            let access = self.memory.data(step.address, step.inst.access_bytes(), writes, ready);
            (ready, events) = (access.ready, events | access.events);
        }
        *noted |= events;
        Some(ready)
    }

    /// Whether a load gets its data from the older store to its bytes. None, if it must wait for it.
    #[inline(never)]
    fn meet_store(&mut self, slot: Slot) -> Option<bool> {
        let uop = &self.window[slot];
        let Some(store) = self.stores.pending(uop.store, self.now) else { return Some(false) };
        if !store.addressed {
            // It reads stale data, which the store will find out before the load can commit.
            if !self.stores_search() {
                self.mark_for_replay(slot, store.pc);
            }
            return Some(false);
        }
        match (store.extent.covers(Extent::of(&uop.step)), store.drained.known()) {
            (true, None) if self.window[store.slot].done.cycle() > self.now + 1 => {
                self.window.depend(slot, self.window[store.slot].done);
            }
            (true, _) => return Some(true),
            // The store has only some of the bytes, so it must first reach the cache.
            (false, None) => self.window.enlist(slot, store.slot),
            (false, Some(drained)) => {
                self.window[slot].ready = self.window[slot].ready.put_off(drained)
            }
        }
        None
    }

    /// When a store's address and data are in its entry. None, if only the address can issue now.
    #[inline(always)]
    pub(super) fn store<const GENERAL: bool>(&mut self, slot: Slot) -> Option<Cycle> {
        let (addressed, uop) = (Cycle(self.now.0 + 1), &self.window[slot]);
        let store = self.stores.entry(uop.store);
        let (again, data) = (std::mem::replace(&mut store.addressed, true), store.data);
        if GENERAL && self.stores_search() && !again && uop.on_path {
            self.search_loads(slot, addressed);
        }
        let (uop, data) = (&self.window[slot], self.window.refresh(data));
        if data.cycle() > self.now {
            self.window.depend(slot, data);
            return None;
        }
        if !uop.on_path {
            return Some(addressed);
        }
        let translation = self.memory.translate(uop.step.address, addressed);
        self.window[slot].events |= translation.events;
        Some(translation.ready)
    }

    /// Whether stores search the younger loads. If not, a load that passes the store to its own
    /// bytes is marked as it issues, which gives the same replays for less work.
    #[inline(always)]
    pub(super) fn stores_search(&self) -> bool {
        self.core.early_replays | (self.core.dependence_bytes > 1)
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
            uop.step.inst.class().loads()
                && uop.done.is_known()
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

//! What the ports of the data cache carry when no load has just issued to them: loads that try
//! again, and committed stores. Only a core with `load_retries` has this stage.

use cyclestack_spec::{Causes, Cycle};

use super::Pipeline;
use crate::core::config::parameters::{FunctionalUnit, Parameters};
use crate::core::memory::{Access, Outcome, Request};
use crate::core::position::{Position, Slot, Stamp};
use crate::core::queues::{PortSet, Reach};
use crate::core::retries::Sleeper;
use crate::core::scheduler::Scheduler;
use crate::core::stores::{Extent, StoreId};

/// From one try to the next. The news that the cache has refused a load takes a cycle more.
pub(super) const RETRY: u64 = 3;

pub(super) struct CachePorts {
    /// Stores write through the first load port, and loads try again through the last.
    write: PortSet,
    retry: PortSet,
    /// The ports to which a load has issued in this cycle, and those to which a store's address has.
    pub loads: PortSet,
    pub addresses: PortSet,
    /// The first cycle in which the oldest committed store may ask the cache.
    next_write: Cycle,
    /// The last load to go, and until when the load queue has yet to learn that it went.
    pub last_load: (Position, Extent, Cycle),
    answers: Vec<(Position, Cycle)>,
}

impl CachePorts {
    pub fn new(core: &Parameters) -> CachePorts {
        let ports = Reach::of(FunctionalUnit::Load, core).ports;
        CachePorts {
            write: 1 << ports.trailing_zeros(),
            retry: 1 << ports.ilog2(),
            loads: 0,
            addresses: 0,
            next_write: Cycle(0),
            last_load: (0, Extent::NOTHING, Cycle(0)),
            answers: Vec::new(),
        }
    }
}

impl<S: Scheduler> Pipeline<S> {
    /// Returns whether the cache took a step of its own.
    #[inline(always)]
    pub(super) fn use_cache_ports(&mut self) -> bool {
        let (now, ports) = (self.now, &mut self.cache_ports);
        let (mut used, addresses) =
            (std::mem::take(&mut ports.loads), std::mem::take(&mut ports.addresses));
        let writes =
            self.stores.has_unwritten() && used & ports.write == 0 && ports.next_write <= now;
        used |= if writes { ports.write } else { 0 };
        if !self.retries.is_empty() {
            let free = (used | addresses) & ports.retry == 0;
            used |= PortSet::from(self.retry_load(free));
        }
        if writes {
            self.write_store();
        }
        let steps = self.memory.next_event() <= now;
        if steps {
            self.step_cache(used == 0);
        }
        steps
    }

    /// The first cycle after this one in which that stage may have something to do.
    #[inline]
    pub(super) fn next_cache_event(&self) -> Cycle {
        let write =
            if self.stores.has_unwritten() { self.cache_ports.next_write } else { Cycle::NEVER };
        write.min(self.retries.next_event()).min(self.memory.next_event()).max(self.now + 1)
    }

    /// Lets the oldest load try again that may, if the port is `free`. Returns whether one did.
    #[inline(never)]
    fn retry_load(&mut self, free: bool) -> bool {
        let now = self.now;
        // A store's data is needed only at the end of a try, so it may issue a cycle after the load.
        while let Some(Sleeper { load, tried, .. }) = self.retries.take(|sleeper| {
            sleeper.tried + 1 == now
                && sleeper.store.is_some_and(|store| self.stores.has_data(store, now))
        }) {
            let slot = self.window.slot(load);
            let ready = (tried + self.forwarding_latency(slot, tried)).max(now + 1);
            self.complete(slot, Access { ready, events: Causes::NONE });
        }
        let woken = self.retries.take(|sleeper| free && sleeper.wakes <= now);
        woken.inspect(|sleeper| self.reload(self.window.slot(sleeper.load))).is_some()
    }

    /// Makes a load wait in the load queue for some `cycles`, or for the data of a `store`.
    #[inline(never)]
    pub(super) fn sleep(
        &mut self,
        slot: Slot,
        cycles: u64,
        store: Option<StoreId>,
        events: Causes,
    ) {
        let (load, bytes) = (self.window.position(slot), Extent::of(&self.window[slot].step));
        self.retries.add(Sleeper { load, bytes, tried: self.now, wakes: self.now + cycles, store });
        self.complete(slot, Access { ready: Stamp::UNKNOWN_CYCLE, events });
    }

    /// Offers the oldest committed store to the cache.
    #[inline(always)]
    fn write_store(&mut self) {
        let (now, bytes) = (self.now, self.stores.oldest_unwritten());
        if !self.memory.has_ports(now) {
            return;
        }
        match self.memory.request(bytes, Request { load: None, writes: true }, now + 1) {
            Outcome::Refused(_) => self.cache_ports.next_write = now + RETRY,
            Outcome::Done(access) => _ = self.stores.drain(access.ready + 1),
            // The MSHR keeps its data, so it is answered as if it had hit.
            Outcome::Missed(_) => _ = self.stores.drain(now + 2 + self.core.l1d.latency.into()),
        }
    }

    #[inline(never)]
    fn step_cache(&mut self, unused: bool) {
        let mut answers = std::mem::take(&mut self.cache_ports.answers);
        self.memory.step(self.now, unused, &mut answers);
        for (load, cycle) in answers.drain(..) {
            let ready = cycle + self.core.latency.late_wakeup.into();
            self.complete(self.window.slot(load), Access { ready, events: Causes::NONE });
        }
        self.cache_ports.answers = answers;
    }
}

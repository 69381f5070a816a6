//! Issue: the oldest ready instructions take the ports, and learn when their results will be ready.

use cyclestack_spec::{Cause, Causes, Cycle, FlushKind, Pc};

use super::{Pending, Pipeline};
use crate::core::config::parameters::Unit;
use crate::core::scheduler::{PortSet, WORD};
use crate::core::stores::Extent;
use crate::core::window::Position;
use crate::isa::Class;

const FREED_AT_ISSUE: Causes = Causes::of(&[Cause::IssueQueue, Cause::BranchTags]);

/// What is left of one cycle's ports and issue width.
struct Capacity {
    ports: PortSet,
    width: u32,
}

impl Capacity {
    /// Takes the first of `ports` that is free.
    #[inline]
    fn take(&mut self, ports: PortSet) -> Option<u32> {
        let free = self.ports & ports;
        if free == 0 {
            return None;
        }
        self.width -= 1;
        self.ports = if self.width == 0 { 0 } else { self.ports ^ (free & free.wrapping_neg()) };
        Some(free.trailing_zeros())
    }
}

impl Pipeline {
    /// Returns whether any instruction used a port.
    #[inline]
    pub(super) fn issue(&mut self) -> bool {
        let mut capacity = Capacity { ports: PortSet::MAX, width: self.core.issue_width };
        self.scheduler.turn(self.now);
        for word in self.window.head / WORD..self.window.tail.div_ceil(WORD) {
            let mut ready = self.scheduler.take_ready(word, self.now);
            let mut kept = 0;
            while ready != 0 {
                let bit = ready.trailing_zeros();
                ready &= ready - 1;
                if !self.select(word * WORD + u64::from(bit), &mut capacity) {
                    kept |= 1 << bit;
                }
            }
            self.scheduler.keep_ready(word, kept);
        }
        capacity.width < self.core.issue_width
    }

    /// Offers a port to an instruction that is due. Returns whether it leaves the ready set.
    #[inline]
    fn select(&mut self, position: Position, capacity: &mut Capacity) -> bool {
        let uop = &mut self.window.uops[position];
        if uop.ready > self.now {
            self.scheduler.schedule(position, uop, self.now);
            return true;
        }
        let route = self.routes.of(uop.inst.class());
        let (unit, done) = (route.unit, self.now + u64::from(route.latency));
        let ports = self.scheduler.ports(uop.queue, unit);
        if matches!(unit, Unit::Divide | Unit::FloatDivide) {
            return self.select_divide(position, unit, ports, done, capacity);
        }
        if capacity.take(ports).is_none() {
            return false;
        }
        let done = match unit {
            Unit::Load if uop.on_path => self.load(position, done),
            Unit::Store => self.store(position),
            _ => Some(done),
        };
        match done {
            Some(done) => self.complete(position, done),
            None => self.retry(position),
        }
        true
    }

    #[inline(never)]
    fn select_divide(
        &mut self,
        position: Position,
        unit: Unit,
        ports: PortSet,
        done: Cycle,
        capacity: &mut Capacity,
    ) -> bool {
        match self.scheduler.idle_dividers(unit, ports, self.now) {
            Ok(idle) => {
                let Some(port) = capacity.take(idle) else { return false };
                self.scheduler.occupy_divider(unit, port, done);
                self.complete(position, done);
            }
            Err(free) => {
                self.window.uops[position].ready = free;
                self.retry(position);
            }
        }
        true
    }

    /// Leaves an instruction in its queue, to issue again when what it now waits for has come.
    fn retry(&mut self, position: Position) {
        let uop = &mut self.window.uops[position];
        uop.ready = uop.ready.max(self.now + 1);
        if uop.unknown_operands == 0 {
            self.scheduler.schedule(position, uop, self.now);
        }
    }

    /// When a right-path load gets its data, which is `hit` at best. None, if a store holds it up.
    #[inline]
    fn load(&mut self, position: Position, hit: Cycle) -> Option<Cycle> {
        let (now, uop) = (self.now, &mut self.window.uops[position]);
        let (address, inst, record) = (uop.address, uop.inst, uop.record);
        let mut forwarded = false;
        match self.stores.pending(uop.store, now) {
            None => {}
            // It reads stale data, which the store will find out before the load can commit.
            Some(store) if !store.addressed => {
                uop.flush = Some(FlushKind::Replay);
                if let Some(sets) = &mut self.store_sets {
                    sets.join(uop.pc, store.pc);
                }
            }
            Some(store) if store.extent.covers(Extent::new(address, inst.access_bytes())) => {
                if self.window.done(store.position) > now + 1 {
                    self.window.depend(position, 2, store.position);
                    return None;
                }
                forwarded = true;
            }
            // The store has only some of the bytes, so it must first reach the cache.
            Some(store) => {
                match store.drained.known() {
                    Some(drained) => (uop.ready, uop.feeder) = (drained, store.pc),
                    None => self.window.enlist(position, 2, store.position),
                }
                return None;
            }
        }
        let translation = self.memory.translate(address, now + 1);
        let (done, events) = if forwarded {
            (hit + (translation.ready - (now + 1)), translation.events)
        } else {
            let writes = inst.class() == Class::Atomic;
            let access = self.memory.data(address, inst.access_bytes(), writes, translation.ready);
            (access.ready, translation.events | access.events)
        };
        self.log[record].events |= events;
        Some(done)
    }

    /// When a store's address and data are in its entry. None, if only the address can issue now.
    #[inline]
    fn store(&mut self, position: Position) -> Option<Cycle> {
        let uop = &self.window.uops[position];
        let store = self.stores.entry(uop.store);
        store.addressed = true;
        if self.window.done(store.data) > self.now {
            self.window.depend(position, 1, store.data);
            return None;
        }
        if !uop.on_path {
            return Some(self.now + 1);
        }
        let translation = self.memory.translate(uop.address, self.now + 1);
        self.log[uop.record].events |= translation.events;
        Some(translation.ready)
    }

    /// Takes an instruction out of its queue, with a result that is ready in cycle `done`.
    #[inline]
    fn complete(&mut self, position: Position, done: Cycle) {
        let (now, uop) = (self.now, &mut self.window.uops[position]);
        uop.done = done;
        let life = &mut self.log[uop.record];
        (life.issued, life.completed) = (now, done);
        life.feeder = (uop.feeder != 0).then_some(Pc(uop.feeder));

        let returned = uop.entries.until_issue();
        uop.entries = uop.entries - returned;
        self.free = self.free + returned;
        self.scheduler.free_entry(uop.queue);
        if !(self.hold.awaited & FREED_AT_ISSUE).is_empty() {
            self.hold.freed(returned.shared_with(self.hold.entries), uop.pc);
            if self.hold.queues & 1 << uop.queue != 0 {
                self.hold.freed(Cause::IssueQueue.into(), uop.pc);
            }
        }
        if uop.flush == Some(FlushKind::Mispredict) {
            self.flush = Some(Pending { cause: position, kind: FlushKind::Mispredict, at: done });
        }
        self.window.wake(position, done, |slot, uop| self.scheduler.schedule(slot, uop, now));
    }
}

//! Issue: the oldest ready instructions take the ports, and learn when their results will be ready.

use cyclestack_spec::{Cause, Causes, Cycle, FlushKind};

use super::Pipeline;
use crate::core::config::parameters::FunctionalUnit;
use crate::core::scheduler::{PortSet, WORD};
use crate::core::window::{Slot, Stamp};
use crate::isa::Class;

const FREED_AT_ISSUE: Causes = Causes::of(&[Cause::IssueQueue, Cause::BranchTags]);

/// What is left of one cycle's ports and issue width.
struct Capacity {
    ports: PortSet,
    width: u32,
}

impl Capacity {
    /// Takes the first of some ports that are `free`.
    #[inline]
    fn take(&mut self, free: PortSet) {
        self.width -= 1;
        self.ports = if self.width == 0 { 0 } else { self.ports ^ (free & free.wrapping_neg()) };
    }
}

/// What a division finds.
enum Divider {
    /// An idle one, behind this port.
    Taken(PortSet),
    /// None is idle.
    Busy,
    /// The ports of the idle ones are in use.
    Portless,
}

impl Pipeline {
    /// Returns whether any instruction used a port.
    #[inline(always)]
    pub(super) fn issue<const GENERAL: bool>(&mut self) -> bool {
        if !self.scheduler.turn(self.now) {
            return false;
        }
        let now = self.now;
        let mut capacity = Capacity { ports: PortSet::MAX, width: self.core.issue_width };
        let (mut position, tail) = (self.window.head / WORD * WORD, self.window.tail);
        while position < tail {
            let first = self.window.slot(position);
            let (mut due, mut portless) = (self.scheduler.take_due(first, now), 0);
            while due != 0 {
                let slot = Slot(first.0 + due.trailing_zeros() as u16);
                if !self.select::<GENERAL>(slot, &mut capacity, now) {
                    portless |= due & due.wrapping_neg();
                }
                due &= due - 1;
            }
            if portless != 0 {
                self.scheduler.postpone(first, portless, now);
            }
            position += WORD;
        }
        capacity.width < self.core.issue_width
    }

    /// Offers a port to an instruction that is due. Returns false if it gets none.
    #[inline(always)]
    fn select<const GENERAL: bool>(
        &mut self,
        slot: Slot,
        capacity: &mut Capacity,
        now: Cycle,
    ) -> bool {
        let uop = &self.window[slot];
        let free = self.scheduler.ports(uop.way) & capacity.ports;
        if free == 0 {
            return false;
        }
        if uop.ready > Stamp::at(now) {
            self.retry(slot);
            return true;
        }
        let class = uop.step.inst.class();
        let route = self.routes.of(class);
        let done = Cycle(now.0 + u64::from(route.latency));
        let divides = matches!(class, Class::Div | Class::FpDiv | Class::FpSqrt);
        if !(divides || class == Class::Store || class.loads()) {
            capacity.take(free);
            self.complete::<GENERAL>(slot, now, done);
            return true;
        }
        let (port, done) = if class.loads() {
            (free, if uop.on_path { self.load(slot, done) } else { Some(done) })
        } else if class == Class::Store {
            (free, self.store::<GENERAL>(slot))
        } else {
            match self.take_divider(slot, route.unit, free, done) {
                Divider::Taken(port) => (port, Some(done)),
                Divider::Busy => return true,
                Divider::Portless => return false,
            }
        };
        capacity.take(port);
        match done {
            Some(done) => self.complete::<GENERAL>(slot, now, done),
            None => self.retry(slot),
        }
        true
    }

    /// Gives a division the first idle divider behind one of the `free` ports, until `done`.
    #[cold]
    fn take_divider(
        &mut self,
        slot: Slot,
        unit: FunctionalUnit,
        free: PortSet,
        done: Cycle,
    ) -> Divider {
        let uop = &mut self.window[slot];
        match self.scheduler.idle_dividers(unit, self.scheduler.ports(uop.way), self.now) {
            Ok(idle) if idle & free == 0 => Divider::Portless,
            Ok(idle) => {
                let port = (idle & free).trailing_zeros();
                self.scheduler.occupy_divider(unit, port, done);
                Divider::Taken(1 << port)
            }
            Err(first_idle) => {
                uop.ready = uop.ready.put_off(first_idle);
                self.retry(slot);
                Divider::Busy
            }
        }
    }

    /// Leaves an instruction in its queue, to issue when what it now waits for has come.
    #[cold]
    fn retry(&mut self, slot: Slot) {
        let uop = &mut self.window[slot];
        uop.ready = uop.ready.put_off(self.now + 1);
        self.scheduler.schedule(slot, uop);
    }

    /// Takes an instruction out of its queue, with a result that is ready in cycle `done`.
    #[inline(always)]
    fn complete<const GENERAL: bool>(&mut self, slot: Slot, now: Cycle, done: Cycle) {
        let (uop, waiters) = self.window.resolve(slot, now, done);
        let returned = self.routes.of(uop.step.inst.class()).until_issue;
        self.pools.free(returned);
        self.scheduler.free_entry(uop.way);
        let mispredicted = uop.flush == Some(FlushKind::Mispredict);
        if !(self.hold.awaited & FREED_AT_ISSUE).is_empty() || GENERAL && self.releases_late {
            std::hint::cold_path();
            let (pc, way, class) = (uop.step.pc, uop.way, uop.step.inst.class());
            let keeps = self.core.memory_keeps_entries && (class.loads() || class == Class::Store);
            self.announce::<GENERAL>(pc, returned, Some(way), if keeps { done } else { now });
        }
        if mispredicted {
            std::hint::cold_path();
            self.plan_flush(self.window.position(slot), FlushKind::Mispredict, done);
        }
        let delivery = Stamp::new(done, slot);
        self.window.wake(waiters, delivery, |slot, uop| self.scheduler.schedule(slot, uop));
    }
}

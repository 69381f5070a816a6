//! Scheduling: an instruction reserves its port when it dispatches, for the cycle in which it will issue.
//!
//! Ports go to the oldest ready instructions, so an instruction's cycle depends only on older ones,
//! which have all been scheduled. Only the time of an access to memory must be guessed. When a guess
//! is wrong, or a flush comes, all that has yet to issue is scheduled again, before the first cycle
//! that the news could change. The result is that of selecting cycle by cycle, for less work.

use cyclestack_spec::Cycle;

use super::memory::Memory;
use super::reservations::{PortSet, Reservations, SPAN};
use super::routes::Route;
use super::window::{Slot, Stamp, Uop};
use crate::isa::Reg;

pub(super) struct Scheduler {
    pub table: Reservations,
    /// How many cycles are scheduled, from the present one on.
    pub span: u64,
    /// The rename map: the result of the latest writer of each register.
    values: [Stamp; Reg::INDICES],
}

/// An instruction that is to be scheduled.
pub(super) struct Request<'a> {
    pub uop: &'a mut Uop,
    pub slot: Slot,
    pub route: &'a Route,
    /// Those that its queue has for it.
    pub ports: PortSet,
    /// The first cycle that is not scheduled yet.
    pub horizon: Cycle,
}

impl Request<'_> {
    #[inline(always)]
    fn done_if_issued_in(&self, cycle: Cycle) -> Cycle {
        Cycle(cycle.0 + u64::from(self.route.latency))
    }
}

impl Scheduler {
    pub fn new(issue_width: u32) -> Scheduler {
        Scheduler { table: Reservations::new(issue_width), span: SPAN, values: [Stamp::READY; _] }
    }

    #[inline]
    pub fn horizon(&self, now: Cycle) -> Cycle {
        Cycle(now.0 + self.span)
    }

    /// Forgets every instruction in the window, and what was reserved for cycle `now` and later.
    pub fn clear<const GENERAL: bool>(&mut self, now: Cycle) {
        self.table.clear::<GENERAL>(now);
        self.values[..Reg::COUNT].fill(Stamp::READY);
    }

    /// When a register's value is ready, after the instructions that have been renamed.
    #[inline]
    pub fn value(&self, register: Option<Reg>) -> Stamp {
        self.values[Reg::index_of(register)]
    }

    /// Makes an instruction the latest writer of its destination.
    #[inline(always)]
    pub fn rename(&mut self, uop: &Uop) {
        self.values[Reg::index_of(uop.step.inst.dest())] = uop.record.done;
        self.values[Reg::index_of(None)] = Stamp::READY;
    }

    /// Schedules an instruction that needs nothing but a port, from cycle `first` on. It may be
    /// [`active`](Reservations::activate).
    #[inline(always)]
    pub fn schedule<const GENERAL: bool>(&mut self, request: Request, first: Cycle, active: bool) {
        let Request { ports, horizon, .. } = request;
        match self.table.reserve::<GENERAL>(ports, first, horizon) {
            Some(cycle) => self.issue_in::<GENERAL>(request, cycle, active),
            None => self.defer(request),
        }
    }

    /// As [`Scheduler::schedule`], for a load. On the right path, it asks the cache whether it will hit.
    #[inline(always)]
    pub fn schedule_load<const GENERAL: bool>(
        &mut self,
        request: Request,
        first: Cycle,
        memory: &mut Memory,
    ) {
        let Request { ports, horizon, .. } = request;
        let Some(cycle) = self.table.reserve::<GENERAL>(ports, first, horizon) else {
            return self.defer(request);
        };
        if !request.uop.on_path {
            return self.issue_in::<GENERAL>(request, cycle, false);
        }
        let done = memory.expect(request.uop.step.address, request.done_if_issued_in(cycle));
        self.book::<GENERAL>(request, cycle, done, true);
    }

    /// A store takes a port for its address, and another if its `data` comes later than that.
    #[inline(always)]
    pub fn schedule_store<const GENERAL: bool>(
        &mut self,
        request: Request,
        first: Cycle,
        data: Cycle,
    ) {
        let Request { ports, horizon, .. } = request;
        match self.table.reserve::<GENERAL>(ports, first, horizon) {
            Some(cycle) if data <= cycle => self.issue_in::<GENERAL>(request, cycle, true),
            Some(cycle) => {
                self.table.activate(cycle, request.slot);
                self.schedule::<GENERAL>(request, data, true);
            }
            None => self.defer(request),
        }
    }

    #[inline(always)]
    pub fn schedule_division<const GENERAL: bool>(&mut self, request: Request, first: Cycle) {
        let Request { route, ports, horizon, .. } = request;
        match self.table.reserve_divider::<GENERAL>(
            (route.unit, route.latency),
            ports,
            first,
            horizon,
        ) {
            Some(cycle) => self.issue_in::<GENERAL>(request, cycle, false),
            None => self.defer(request),
        }
    }

    #[inline(always)]
    fn issue_in<const GENERAL: bool>(&mut self, request: Request, cycle: Cycle, active: bool) {
        let done = request.done_if_issued_in(cycle);
        self.book::<GENERAL>(request, cycle, done, active);
    }

    /// Notes that an instruction issues in `cycle`, and has its result when it is `done`.
    #[inline(always)]
    fn book<const GENERAL: bool>(
        &mut self,
        request: Request,
        cycle: Cycle,
        done: Cycle,
        active: bool,
    ) {
        let Request { uop, slot, route, .. } = request;
        if active {
            self.table.activate(cycle, slot);
        }
        uop.issues_after =
            self.table.leave::<GENERAL>(cycle, slot, uop.queue.index(), route.until_issue);
        (uop.record.issued, uop.record.done) = (cycle, Stamp::new(done, slot));
        self.rename(uop);
    }

    /// Leaves an instruction for a later table.
    #[inline(always)]
    fn defer(&mut self, Request { uop, slot, .. }: Request) {
        (uop.record.issued, uop.record.done) = (Cycle::NEVER, Stamp::unknown(slot));
        self.rename(uop);
    }
}

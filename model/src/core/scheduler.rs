//! Scheduling: an instruction reserves its port when it dispatches, for the cycle in which it will issue.
//!
//! Ports go to the oldest ready instructions, so an instruction's cycle depends only on older ones,
//! which have all been scheduled. Only the time of an access to memory must be guessed. When a guess
//! is wrong, or a flush comes, all that has yet to issue is scheduled again, before the first cycle
//! that the news could change. The result is that of selecting cycle by cycle, for less work.

use cyclestack_spec::Cycle;

use super::config::parameters::Parameters;
use super::memory::Memory;
use super::position::{Slot, Stamp};
use super::queues::IssueQueues;
use super::reservations::{Grant, Reservations};
use super::routes::{Route, Routes};
use super::window::{Awaits, Issue, Uop, Window};
use crate::micro_op::Reg;

/// What a scheduler asks for ports and latencies.
pub(crate) struct Units<'a> {
    pub(super) routes: &'a Routes,
    pub(super) queues: &'a IssueQueues,
    pub(super) memory: &'a mut Memory,
}

/// An instruction that has yet to issue.
pub(crate) struct Entering<'a> {
    pub(super) uop: &'a mut Uop,
    pub(super) slot: Slot,
    pub(super) route: &'a Route,
    /// What it waits for besides its registers.
    pub(super) awaited: Stamp,
}

/// Wake-up and select. It sets when each instruction issues and is done. The core has one,
/// [`Planner`], and the tests hold that against another, which plans nothing.
pub(crate) trait Scheduler: Send {
    fn new(core: &Parameters) -> Self;

    /// Takes in an instruction that dispatches in cycle `now`.
    fn enter(&mut self, entering: Entering, units: &mut Units, now: Cycle);

    /// Takes note that results or waits have changed in the window, from `cycle` on.
    fn outdate(&mut self, cycle: Cycle);

    /// Frees the integer divider of each instruction that is `squashed`, from cycle `now` on.
    fn free_dividers(&mut self, squashed: impl Fn(Slot) -> bool, now: Cycle);

    /// Grants the ports of cycle `now`, and returns how many.
    fn select(&mut self, window: &mut Window, units: Units, now: Cycle) -> usize;

    /// One of those grants, the oldest instruction's first.
    fn grant(&self, now: Cycle, index: usize) -> Grant;

    /// The next cycle after `now` in which it may grant a port; at the latest, `limit`.
    fn next_use(&self, now: Cycle, limit: Cycle) -> Cycle;
}

pub(crate) struct Planner {
    table: Reservations,
    /// The rename map: the result of the latest writer of each register.
    values: [Stamp; Reg::COUNT],
}

impl Scheduler for Planner {
    fn new(core: &Parameters) -> Planner {
        Planner { table: Reservations::new(core.issue_width), values: [Stamp::READY; _] }
    }

    /// Plans what an instruction has yet to issue.
    #[inline(always)]
    fn enter(&mut self, entering: Entering, units: &mut Units, now: Cycle) {
        let (Entering { uop, slot, route, awaited }, Units { queues, memory, .. }) =
            (entering, units);
        let (ports, mut latency) = (queues.ports(uop.queue, route.reach), route.latency.into());
        let [base, second, third, fourth] = uop.step.op.sources.map(|it| self.values[it.index()]);
        let others = awaited.max(base).max(third).max(fourth);
        let grant = Grant::wanted(slot, false);

        if route.splits {
            if uop.issue.cycle >= now {
                let from = uop.issue.wait_for(others, now);
                uop.issue.cycle = self.table.reserve(grant, ports, from, now);
            }
            if uop.data.cycle >= now {
                let from = uop.data.wait_for(second.max(Stamp::at(uop.earliest)), now);
                let own_ports = uop.data_queue.map(|queue| queues.ports(queue, route.data_reach));
                // In one queue with the address, data that is there in time goes with it.
                uop.data.cycle = match own_ports {
                    None if uop.data.ready.cycle() <= uop.issue.cycle => uop.issue.cycle,
                    _ => self.table.reserve(
                        Grant::wanted(slot, true),
                        own_ports.unwrap_or(ports),
                        from,
                        now,
                    ),
                };
            }
        } else {
            let from = uop.issue.wait_for(others.max(second), now);
            uop.issue.cycle = if route.class.divides() {
                let busy;
                (latency, busy) = route.division(&uop.step);
                self.table.reserve_divider(grant, (route.unit, busy), ports, from, now)
            } else {
                self.table.reserve(grant, ports, from, now)
            };
        }
        uop.done = match uop.last_issue().cycle.known() {
            None => Stamp::unknown(slot),
            Some(cycle) if route.class.loads() && uop.on_path => {
                Stamp::new(memory.expect(uop.step.address, cycle + latency), slot)
            }
            Some(cycle) => Stamp::new(Cycle(cycle.0 + latency), slot),
        };
        self.rename(uop);
    }

    #[inline]
    fn outdate(&mut self, cycle: Cycle) {
        self.table.outdate(cycle);
    }

    fn free_dividers(&mut self, squashed: impl Fn(Slot) -> bool, now: Cycle) {
        self.table.free_dividers(squashed, now);
    }

    #[inline(always)]
    fn select(&mut self, window: &mut Window, units: Units, now: Cycle) -> usize {
        if self.table.outdated <= now {
            self.reschedule(window, units, now);
        }
        self.table.take_row(now)
    }

    #[inline(always)]
    fn grant(&self, now: Cycle, index: usize) -> Grant {
        self.table.grant(now, index)
    }

    #[inline]
    fn next_use(&self, now: Cycle, limit: Cycle) -> Cycle {
        self.table.next_use(now, limit)
    }
}

impl Planner {
    /// Makes the reservation table and the rename map anew.
    #[inline(never)]
    fn reschedule(&mut self, window: &mut Window, mut units: Units, now: Cycle) {
        self.table.clear(now);
        self.values.fill(Stamp::READY);
        let (positions, mut uops) = (window.head..window.tail, window.uops());
        for position in positions {
            let uop = uops.at(position);
            if uop.issue.cycle < now && uop.data.cycle < now {
                self.rename(uop);
                continue;
            }
            let awaited = match uop.awaits {
                Awaits::Registers => Stamp::at(uop.earliest),
                Awaits::Store(store) => Stamp::at(uop.earliest).max(uops.in_slot(store).done),
                Awaits::Commit | Awaits::Cycle => uop.issue.ready,
            };
            let (slot, uop) = (uops.slot(position), uops.at(position));
            let entering = Entering { route: units.routes.of(&uop.step), uop, slot, awaited };
            self.enter(entering, &mut units, now);
        }
    }

    /// Makes an instruction the latest writer of its destinations.
    #[inline(always)]
    fn rename(&mut self, uop: &Uop) {
        uop.step.op.destinations.iter().for_each(|it| self.values[it.index()] = uop.done);
        self.values[Reg::NONE.index()] = Stamp::READY;
    }
}

impl Issue {
    /// Notes when its `last` operand comes, and gives the first cycle in which it may have a port.
    #[inline(always)]
    fn wait_for(&mut self, last: Stamp, now: Cycle) -> Cycle {
        // An operand that has come stays the last, though its producer may have left the map.
        if self.ready.cycle() >= now {
            self.ready = last;
        }
        self.ready.cycle().max(now)
    }
}

//! Wake-up and select as the hardware does them, one cycle at a time. It shares nothing with the planner.

use std::collections::HashMap;

use cyclestack_spec::Cycle;

use crate::core::config::parameters::{FunctionalUnit, Parameters};
use crate::core::position::{Slot, Stamp};
use crate::core::queues::PortSet;
use crate::core::reservations::Grant;
use crate::core::scheduler::{Entering, Scheduler, Units};
use crate::core::window::{Awaits, Issue, Window};
use crate::micro_op::Reg;

pub(super) struct Selector {
    issue_width: usize,
    grants: Vec<Grant>,
    taken: PortSet,
    /// When the divider of a kind behind a port is free again, and who has it.
    dividers: HashMap<(u8, PortSet), (Cycle, Slot)>,
}

impl Selector {
    /// Wakes `issue` once all its operands have come. Gives whether it is awake and still waits.
    fn wake(issue: &mut Issue, operands: &[Stamp], now: Cycle) -> bool {
        if issue.ready.cycle() > now && operands.iter().all(|operand| operand.cycle() <= now) {
            issue.ready = *operands.iter().max().unwrap();
        }
        issue.ready.cycle() <= now && issue.cycle == Cycle::NEVER
    }

    /// Grants the first of `ports` that is free, and whose divider is if it has one for `unit`.
    fn grant_port(
        &mut self,
        grant: Grant,
        ports: PortSet,
        unit: FunctionalUnit,
        now: Cycle,
    ) -> Option<PortSet> {
        let idle =
            |port| self.dividers.get(&(unit as u8, port)).is_none_or(|&(free, _)| free <= now);
        let port = (0..PortSet::BITS)
            .map(|index| 1 << index)
            .find(|&port| ports & !self.taken & port != 0 && idle(port))
            .filter(|_| self.grants.len() < self.issue_width)?;
        self.taken |= port;
        self.grants.push(Grant { port: port.ilog2() as u8, ..grant });
        Some(port)
    }
}

impl Scheduler for Selector {
    fn new(core: &Parameters) -> Selector {
        let issue_width = core.issue_width as usize;
        Selector { issue_width, grants: Vec::new(), taken: 0, dividers: HashMap::new() }
    }

    fn enter(&mut self, entering: Entering, _: &mut Units, _: Cycle) {
        entering.uop.done = Stamp::unknown(entering.slot);
    }

    fn outdate(&mut self, _: Cycle) {}

    fn free_dividers(&mut self, squashed: impl Fn(Slot) -> bool, _: Cycle) {
        let integer = FunctionalUnit::Divide as u8;
        self.dividers.retain(|&(unit, _), &mut (_, slot)| unit != integer || !squashed(slot));
    }

    fn select(
        &mut self,
        window: &mut Window,
        Units { routes, queues, .. }: Units,
        now: Cycle,
    ) -> usize {
        (self.grants, self.taken) = (Vec::new(), 0);
        let mut writers: [Option<Slot>; Reg::COUNT] = [None; _];
        for position in window.head..window.tail {
            let slot = window.slot(position);
            let mut uop = window[slot];
            let result = |it: Reg| writers[it.index()].map_or(Stamp::READY, |it| window[it].done);
            let mut operands = Vec::from(uop.step.op.sources.map(result));
            operands.push(match uop.awaits {
                Awaits::Registers => Stamp::READY,
                Awaits::Store(store) => window[store].done,
                Awaits::Commit | Awaits::Cycle => uop.issue.ready,
            });
            operands.push(Stamp::at(uop.earliest));

            let route = routes.of(&uop.step);
            let ports = queues.ports(uop.queue, route.reach);
            let divides = uop.step.op.class.divides();
            let (latency, busy) =
                if divides { route.division(&uop.step) } else { (route.latency.into(), 0) };
            let data = route.splits.then(|| [operands.remove(1), Stamp::at(uop.earliest)]);
            let waited = uop.last_issue().cycle == Cycle::NEVER;
            if Selector::wake(&mut uop.issue, &operands, now)
                && let Some(port) =
                    self.grant_port(Grant::wanted(slot, false), ports, route.unit, now)
            {
                uop.issue.cycle = now;
                self.dividers.insert((route.unit as u8, port), (now + busy, slot));
            }
            if data.is_some_and(|data| Selector::wake(&mut uop.data, &data, now)) {
                let mut granted = |ports| {
                    self.grant_port(Grant::wanted(slot, true), ports, route.unit, now).is_some()
                };
                let goes = match uop.data_queue {
                    Some(queue) => granted(queues.ports(queue, route.data_reach)),
                    None => uop.issue.cycle == now || uop.issue.cycle < now && granted(ports),
                };
                uop.data.cycle = if goes { now } else { Cycle::NEVER };
            }
            if waited && uop.last_issue().cycle == now {
                uop.done = Stamp::new(now + latency, slot);
            }

            window[slot] = uop;
            for written in uop.step.op.destinations.into_iter().filter(|&it| it != Reg::NONE) {
                writers[written.index()] = Some(slot);
            }
        }
        self.grants.len()
    }

    fn grant(&self, _: Cycle, index: usize) -> Grant {
        self.grants[index]
    }

    fn next_use(&self, now: Cycle, _: Cycle) -> Cycle {
        now + 1
    }
}

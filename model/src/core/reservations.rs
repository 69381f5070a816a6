//! The reservation table: which instruction takes which port, in each of the next cycles.

use cyclestack_spec::Cycle;

use super::config::parameters::FunctionalUnit;
use super::position::Slot;
use super::queues::PortSet;

/// The cycles that the table spans, from the present one on.
pub(super) const SPAN: u64 = 128;
const ROWS: usize = SPAN as usize;
const PORTS: usize = PortSet::BITS as usize;

/// A port's grant to an instruction.
#[derive(Clone, Copy)]
pub(crate) struct Grant {
    pub(super) slot: Slot,
    /// Whether it is for the data of a store, apart from its address.
    pub(super) data: bool,
    pub(super) port: u8,
}

impl Grant {
    /// One that has yet to get its port.
    #[inline]
    pub(super) fn wanted(slot: Slot, data: bool) -> Grant {
        Grant { slot, data, port: 0 }
    }
}

/// The divider of one kind behind a port is busy in the cycles `from..until`.
struct Division {
    slot: Slot,
    unit: FunctionalUnit,
    port: PortSet,
    from: Cycle,
    until: Cycle,
}

/// Each array has an entry for each cycle, modulo [`SPAN`].
pub(super) struct Reservations {
    taken: [PortSet; ROWS],
    /// How many grants there are, and which, the oldest instruction's first.
    counts: [u8; ROWS],
    grants: Box<[[Grant; ROWS]; PORTS]>,
    divisions: Vec<Division>,
    issue_width: u8,
    /// The first cycle for which the table may be wrong or incomplete.
    pub outdated: Cycle,
}

#[inline(always)]
fn row(cycle: Cycle) -> usize {
    (cycle.0 % SPAN) as usize
}

impl Reservations {
    pub fn new(issue_width: u32) -> Reservations {
        Reservations {
            taken: [0; ROWS],
            counts: [0; ROWS],
            grants: Box::new([[Grant::wanted(Slot::NONE, false); ROWS]; PORTS]),
            divisions: Vec::new(),
            issue_width: issue_width as u8,
            outdated: Cycle::NEVER,
        }
    }

    /// Notes that the table must be made anew before `cycle`.
    #[inline]
    pub fn outdate(&mut self, cycle: Cycle) {
        self.outdated = self.outdated.min(cycle);
    }

    /// Cancels what is reserved for cycle `now` and later.
    pub fn clear(&mut self, now: Cycle) {
        self.taken.fill(0);
        self.counts.fill(0);
        self.divisions.retain(|division| division.from < now);
        self.outdated = Cycle::NEVER;
    }

    /// Reserves one of `ports` in the first cycle that has one free, from `first` on. If that is
    /// past the table's span, the instruction is left for a later table.
    #[inline(always)]
    pub fn reserve(&mut self, grant: Grant, ports: PortSet, first: Cycle, now: Cycle) -> Cycle {
        let mut cycle = first;
        while cycle.0 < now.0 + SPAN {
            let free = self.free(cycle) & ports;
            if free != 0 {
                self.take(grant, cycle, free);
                return cycle;
            }
            cycle.0 += 1;
        }
        self.outdate(cycle);
        Cycle::NEVER
    }

    /// As [`Reservations::reserve`], and with the port its divider, for `busy` cycles.
    #[inline(never)]
    pub fn reserve_divider(
        &mut self,
        grant: Grant,
        (unit, busy): (FunctionalUnit, u64),
        ports: PortSet,
        first: Cycle,
        now: Cycle,
    ) -> Cycle {
        self.divisions.retain(|division| division.until > now);
        let mut from = first;
        while from < now + SPAN {
            let running = (self.divisions.iter())
                .filter(|other| other.unit == unit && (other.from..other.until).contains(&from));
            let idle = running.clone().fold(ports, |idle, other| idle & !other.port);
            let free = self.free(from) & idle;
            if free == 0 {
                let ends = running.map(|other| other.until).min();
                from = ends.filter(|_| idle == 0).unwrap_or(from + 1);
                continue;
            }
            let (port, until) = (self.take(grant, from, free), from + busy);
            // Here alone a younger instruction can delay an older one: by starting first.
            let displaced = (self.divisions.iter())
                .filter(|other| (other.unit, other.port) == (unit, port))
                .filter(|other| (from..until).contains(&other.from));
            self.outdated = displaced.map(|other| other.from).fold(self.outdated, Cycle::min);
            self.divisions.push(Division { slot: grant.slot, unit, port, from, until });
            return from;
        }
        self.outdate(from);
        Cycle::NEVER
    }

    /// Ends the integer divisions of the instructions that are `squashed`, before cycle `now`.
    pub fn free_dividers(&mut self, squashed: impl Fn(Slot) -> bool, now: Cycle) {
        self.divisions.retain(|it| {
            it.until > now && !(it.unit == FunctionalUnit::Divide && squashed(it.slot))
        });
    }

    #[inline(always)]
    fn free(&self, cycle: Cycle) -> PortSet {
        if self.counts[row(cycle)] == self.issue_width { 0 } else { !self.taken[row(cycle)] }
    }

    /// Takes the first of some `free` ports.
    #[inline(always)]
    fn take(&mut self, grant: Grant, cycle: Cycle, free: PortSet) -> PortSet {
        let (port, count) = (free & free.wrapping_neg(), &mut self.counts[row(cycle)]);
        self.taken[row(cycle)] |= port;
        self.grants[usize::from(*count) % PORTS][row(cycle)] =
            Grant { port: free.trailing_zeros() as u8, ..grant };
        *count += 1;
        port
    }

    /// Empties the row of cycle `now`, and gives the number of its grants. They can still be read
    /// in that cycle.
    #[inline(always)]
    pub fn take_row(&mut self, now: Cycle) -> usize {
        self.taken[row(now)] = 0;
        std::mem::take(&mut self.counts[row(now)]).into()
    }

    #[inline(always)]
    pub fn grant(&self, cycle: Cycle, index: usize) -> Grant {
        self.grants[index % PORTS][row(cycle)]
    }

    /// The next cycle after `now` in which an instruction may take a port; at the latest, `limit`.
    #[inline]
    pub fn next_use(&self, now: Cycle, limit: Cycle) -> Cycle {
        let limit = limit.min(self.outdated);
        let used = |&cycle: &Cycle| self.counts[row(cycle)] > 0;
        (now.0 + 1..limit.0.min(now.0 + SPAN)).map(Cycle).find(used).unwrap_or(limit)
    }
}

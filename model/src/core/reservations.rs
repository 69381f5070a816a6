//! The reservation table: which instruction takes which port, in each of the next cycles.

use cyclestack_spec::Cycle;

use super::config::MAX_QUEUES;
use super::config::parameters::FunctionalUnit;
use super::pools::Entries;
use super::window::Slot;

/// The cycles that the table spans, from the present one on.
pub(super) const SPAN: u64 = 128;
const ROWS: usize = SPAN as usize;
const PORTS: usize = PortSet::BITS as usize;

/// One bit for each port.
pub(super) type PortSet = u64;

/// Instructions that take a port in one cycle, the oldest first.
#[derive(Clone, Copy)]
pub(super) enum List {
    All,
    /// Those that do more than take it: they access memory, or find a misprediction.
    Active,
}

/// What happens in one cycle.
pub(super) struct Row {
    /// What is given back to the pools, and to each issue queue.
    pub entries: Entries,
    pub queues: [u8; MAX_QUEUES],
    lengths: [u8; 2],
}

impl Row {
    #[inline]
    pub fn len(&self, list: List) -> usize {
        self.lengths[list as usize].into()
    }
}

/// The divider of one kind behind a port is busy in the cycles `from..until`.
struct Division {
    unit: FunctionalUnit,
    port: PortSet,
    from: Cycle,
    until: Cycle,
}

/// Each array has an entry for each cycle, modulo [`SPAN`].
pub(super) struct Reservations {
    free_ports: [PortSet; ROWS],
    entries: [Entries; ROWS],
    queues: [[u8; MAX_QUEUES]; ROWS],
    lengths: [[u8; 2]; ROWS],
    /// By list, then by place in it.
    members: [[[Slot; ROWS]; PORTS]; 2],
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
            free_ports: [PortSet::MAX; ROWS],
            entries: [Entries::NONE; ROWS],
            queues: [[0; MAX_QUEUES]; ROWS],
            lengths: [[0; 2]; ROWS],
            members: [[[Slot::NONE; ROWS]; PORTS]; 2],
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
        self.free_ports.fill(PortSet::MAX);
        self.entries.fill(Entries::NONE);
        self.queues.fill([0; MAX_QUEUES]);
        self.lengths.fill([0; 2]);
        self.divisions.retain(|division| division.from < now);
        self.outdated = Cycle::NEVER;
    }

    /// Reserves one of `ports` in the first cycle that has one free, from `first` on. If that is not
    /// before the `horizon`, the instruction is left for a later table.
    #[inline(always)]
    pub fn reserve<const GENERAL: bool>(
        &mut self,
        slot: Slot,
        ports: PortSet,
        first: Cycle,
        horizon: Cycle,
    ) -> Option<Cycle> {
        let mut cycle = first;
        while cycle < horizon {
            let free = self.free::<GENERAL>(cycle) & ports;
            if free != 0 {
                self.take(cycle, slot, free);
                return Some(cycle);
            }
            cycle.0 += 1;
        }
        std::hint::cold_path();
        self.outdate(cycle);
        None
    }

    /// As [`Reservations::reserve`], and with the port its divider, for `latency` cycles.
    pub fn reserve_divider(
        &mut self,
        (slot, unit, latency): (Slot, FunctionalUnit, u32),
        ports: PortSet,
        first: Cycle,
        horizon: Cycle,
    ) -> Option<Cycle> {
        self.divisions.retain(|division| division.until + SPAN > horizon);
        let mut from = first;
        while from < horizon {
            let busy = (self.divisions.iter())
                .filter(|other| other.unit == unit && (other.from..other.until).contains(&from));
            let idle = busy.clone().fold(ports, |idle, other| idle & !other.port);
            let free = self.free::<true>(from) & idle;
            if free == 0 {
                from =
                    busy.map(|other| other.until).min().filter(|_| idle == 0).unwrap_or(from + 1);
                continue;
            }
            let (port, until) = (self.take(from, slot, free), from + latency.into());
            // Here alone a younger instruction can delay an older one: by starting first.
            let displaced = (self.divisions.iter())
                .filter(|other| (other.unit, other.port) == (unit, port))
                .filter(|other| (from..until).contains(&other.from));
            self.outdated = displaced.map(|other| other.from).fold(self.outdated, Cycle::min);
            self.divisions.push(Division { unit, port, from, until });
            return Some(from);
        }
        self.outdate(from);
        None
    }

    /// Without `GENERAL`, the issue width is no less than the number of ports.
    #[inline(always)]
    fn free<const GENERAL: bool>(&self, cycle: Cycle) -> PortSet {
        let full = GENERAL && self.lengths[row(cycle)][List::All as usize] == self.issue_width;
        if full { 0 } else { self.free_ports[row(cycle)] }
    }

    /// Takes the first of some `free` ports.
    #[inline(always)]
    fn take(&mut self, cycle: Cycle, slot: Slot, free: PortSet) -> PortSet {
        let port = free & free.wrapping_neg();
        self.free_ports[row(cycle)] ^= port;
        self.enlist(cycle, List::All, slot);
        port
    }

    #[inline(always)]
    pub fn enlist(&mut self, cycle: Cycle, list: List, slot: Slot) {
        let length = &mut self.lengths[row(cycle)][list as usize];
        self.members[list as usize][usize::from(*length) % PORTS][row(cycle)] = slot;
        *length += 1;
    }

    /// Notes that an instruction leaves an issue queue in `cycle`, and gives back `entries`.
    #[inline(always)]
    pub fn leave(&mut self, cycle: Cycle, queue: usize, entries: Entries) {
        self.queues[row(cycle)][queue] += 1;
        self.entries[row(cycle)] = self.entries[row(cycle)] + entries;
    }

    /// Empties the row of cycle `now`. The members of its lists can still be read in that cycle.
    #[inline(always)]
    pub fn take_row(&mut self, now: Cycle) -> Row {
        self.free_ports[row(now)] = PortSet::MAX;
        Row {
            entries: std::mem::replace(&mut self.entries[row(now)], Entries::NONE),
            queues: std::mem::take(&mut self.queues[row(now)]),
            lengths: std::mem::take(&mut self.lengths[row(now)]),
        }
    }

    #[inline(always)]
    pub fn member(&self, cycle: Cycle, list: List, index: usize) -> Slot {
        self.members[list as usize][index % PORTS][row(cycle)]
    }

    /// The next cycle after `now` in which an instruction may take a port; at the latest, `limit`.
    #[inline]
    pub fn next_use(&self, now: Cycle, limit: Cycle) -> Cycle {
        let limit = limit.min(self.outdated);
        let used = |&cycle: &Cycle| self.free_ports[row(cycle)] != PortSet::MAX;
        (now.0 + 1..limit.0.min(now.0 + SPAN)).map(Cycle).find(used).unwrap_or(limit)
    }
}

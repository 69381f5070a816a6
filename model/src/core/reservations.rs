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

/// What happens in one cycle.
pub(super) struct Row {
    /// What is given back to the pools, and to each issue queue.
    pub entries: Entries,
    pub queues: [u8; MAX_QUEUES],
    /// Whether any port is taken.
    pub used: bool,
    /// The youngest instruction that leaves its queue, which names the one before it.
    pub youngest: Slot,
    /// How many are [active](Reservations::activate).
    pub active: u8,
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
    youngest: [Slot; ROWS],
    /// How many ports are taken. It is kept only if the issue width can matter.
    taken: [u8; ROWS],
    /// How many instructions are active, and which, the oldest first.
    active_counts: [u8; ROWS],
    active: [[Slot; ROWS]; PORTS],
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
            youngest: [Slot::NONE; ROWS],
            taken: [0; ROWS],
            active_counts: [0; ROWS],
            active: [[Slot::NONE; ROWS]; PORTS],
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
    pub fn clear<const GENERAL: bool>(&mut self, now: Cycle) {
        self.free_ports.fill(PortSet::MAX);
        self.entries.fill(Entries::NONE);
        self.youngest.fill(Slot::NONE);
        if GENERAL {
            self.queues.fill([0; MAX_QUEUES]);
            self.taken.fill(0);
        }
        self.active_counts.fill(0);
        self.divisions.retain(|division| division.from < now);
        self.outdated = Cycle::NEVER;
    }

    /// Reserves one of `ports` in the first cycle that has one free, from `first` on. If that is not
    /// before the `horizon`, the instruction is left for a later table.
    #[inline(always)]
    pub fn reserve<const GENERAL: bool>(
        &mut self,
        ports: PortSet,
        first: Cycle,
        horizon: Cycle,
    ) -> Option<Cycle> {
        let mut cycle = first;
        while cycle < horizon {
            let free = self.free::<GENERAL>(cycle) & ports;
            if free != 0 {
                self.take::<GENERAL>(cycle, free);
                return Some(cycle);
            }
            cycle.0 += 1;
        }
        std::hint::cold_path();
        self.outdate(cycle);
        None
    }

    /// As [`Reservations::reserve`], and with the port its divider, for `latency` cycles.
    pub fn reserve_divider<const GENERAL: bool>(
        &mut self,
        (unit, latency): (FunctionalUnit, u32),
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
            let free = self.free::<GENERAL>(from) & idle;
            if free == 0 {
                from =
                    busy.map(|other| other.until).min().filter(|_| idle == 0).unwrap_or(from + 1);
                continue;
            }
            let (port, until) = (self.take::<GENERAL>(from, free), from + latency.into());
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
        let full = GENERAL && self.taken[row(cycle)] == self.issue_width;
        if full { 0 } else { self.free_ports[row(cycle)] }
    }

    /// Takes the first of some `free` ports.
    #[inline(always)]
    fn take<const GENERAL: bool>(&mut self, cycle: Cycle, free: PortSet) -> PortSet {
        let port = free & free.wrapping_neg();
        self.free_ports[row(cycle)] ^= port;
        self.taken[row(cycle)] += u8::from(GENERAL);
        port
    }

    /// Notes that an instruction does more than take its port: it accesses memory, or finds a misprediction.
    #[inline(always)]
    pub fn activate(&mut self, cycle: Cycle, slot: Slot) {
        let count = &mut self.active_counts[row(cycle)];
        self.active[usize::from(*count) % PORTS][row(cycle)] = slot;
        *count += 1;
    }

    /// Notes that an instruction leaves an issue queue in `cycle`, and gives back `entries`. Gives
    /// the last that was noted for that cycle.
    #[inline(always)]
    pub fn leave<const GENERAL: bool>(
        &mut self,
        cycle: Cycle,
        slot: Slot,
        queue: usize,
        entries: Entries,
    ) -> Slot {
        self.queues[row(cycle)][queue] += u8::from(GENERAL);
        self.entries[row(cycle)] = self.entries[row(cycle)] + entries;
        std::mem::replace(&mut self.youngest[row(cycle)], slot)
    }

    /// Empties the row of cycle `now`. Its active instructions can still be read in that cycle.
    #[inline(always)]
    pub fn take_row<const GENERAL: bool>(&mut self, now: Cycle) -> Row {
        if GENERAL {
            self.taken[row(now)] = 0;
        }
        Row {
            used: std::mem::replace(&mut self.free_ports[row(now)], PortSet::MAX) != PortSet::MAX,
            entries: std::mem::replace(&mut self.entries[row(now)], Entries::NONE),
            queues: if GENERAL { std::mem::take(&mut self.queues[row(now)]) } else { [0; _] },
            youngest: std::mem::replace(&mut self.youngest[row(now)], Slot::NONE),
            active: std::mem::take(&mut self.active_counts[row(now)]),
        }
    }

    #[inline(always)]
    pub fn active(&self, cycle: Cycle, index: u8) -> Slot {
        self.active[usize::from(index) % PORTS][row(cycle)]
    }

    /// The next cycle after `now` in which an instruction may take a port; at the latest, `limit`.
    #[inline]
    pub fn next_use(&self, now: Cycle, limit: Cycle) -> Cycle {
        let limit = limit.min(self.outdated);
        let used = |&cycle: &Cycle| self.free_ports[row(cycle)] != PortSet::MAX;
        (now.0 + 1..limit.0.min(now.0 + SPAN)).map(Cycle).find(used).unwrap_or(limit)
    }
}

//! The issue queues, and the ports that they feed. Their entries are counted here only on a
//! `GENERAL` core. On others they are [pools](super::pools).

use super::config::MAX_QUEUES;
use super::config::parameters::{FunctionalUnit, Parameters};
use super::reservations::PortSet;
use super::routes::Route;

/// One of the issue queues, by its place in the core file.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Queue(pub u8);

impl Queue {
    #[inline]
    pub fn index(self) -> usize {
        usize::from(self.0) % MAX_QUEUES
    }
}

pub(super) struct IssueQueues {
    free_entries: [u16; MAX_QUEUES],
    /// For each unit, the ports through which each queue reaches it.
    ports: [[PortSet; MAX_QUEUES]; FunctionalUnit::ALL.len()],
}

impl IssueQueues {
    pub fn new(core: &Parameters) -> IssueQueues {
        let mut queues = IssueQueues { free_entries: [0; _], ports: [[0; _]; _] };
        let mut port = 0;
        for (index, queue) in core.queues.iter().enumerate() {
            queues.free_entries[index] = queue.entries as u16;
            for ports in queue.ports.iter().flat_map(|ports| (0..ports.count).map(move |_| ports)) {
                ports
                    .units
                    .iter()
                    .for_each(|&unit| queues.ports[unit as usize][index] |= 1 << port);
                port += 1;
            }
        }
        queues
    }

    #[inline]
    pub fn ports(&self, queue: Queue, unit: FunctionalUnit) -> PortSet {
        self.ports[unit as usize][queue.index()]
    }

    /// The ports of an instruction in `queue`.
    #[inline(always)]
    pub fn ports_for<const GENERAL: bool>(&self, queue: Queue, route: &Route) -> PortSet {
        if GENERAL { self.ports(queue, route.unit) } else { route.ports }
    }

    /// Whether any unit has a choice of queues.
    pub fn can_steer(&self) -> bool {
        self.ports.iter().any(|queues| queues.iter().filter(|&&ports| ports != 0).count() > 1)
    }

    pub fn port_count(&self) -> u32 {
        self.ports.as_flattened().iter().fold(0, |all, ports| all | ports).count_ones()
    }

    /// Of `first` and the queues that have a bit in `others`, the one with the most free entries;
    /// the last of equals.
    #[inline]
    pub fn steer(&self, first: Queue, mut others: u16) -> Queue {
        let mut best = first;
        while others != 0 {
            let other = Queue(others.trailing_zeros() as u8);
            best = if self.room(other) >= self.room(best) { other } else { best };
            others &= others - 1;
        }
        best
    }

    #[inline]
    pub fn room(&self, queue: Queue) -> u16 {
        self.free_entries[queue.index()]
    }

    #[inline]
    pub fn take_entry(&mut self, queue: Queue) {
        self.free_entries[queue.index()] -= 1;
    }

    #[inline]
    pub fn free_entries_of(&mut self, queue: Queue, count: u16) {
        self.free_entries[queue.index()] += count;
    }

    /// Frees so many entries of each queue.
    #[inline(always)]
    pub fn free_entries(&mut self, counts: [u8; MAX_QUEUES]) {
        self.free_entries = std::array::from_fn(|at| self.free_entries[at] + u16::from(counts[at]));
    }
}

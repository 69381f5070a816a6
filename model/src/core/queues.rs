//! The issue queues, and the ports that they feed.

use super::config::MAX_QUEUES;
use super::config::parameters::{FunctionalUnit, Parameters, Ports};

/// One bit for each port, in the order of the core file.
pub(super) type PortSet = u64;
/// One bit for each issue queue.
pub(super) type QueueSet = u16;

/// One of the issue queues, by its place in the core file.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Queue(u8);

impl Queue {
    #[inline]
    pub(super) fn bit(self) -> QueueSet {
        1 << self.index()
    }

    #[inline]
    fn index(self) -> usize {
        usize::from(self.0) % MAX_QUEUES
    }
}

/// Each port of a core, with its queue and its bit.
fn ports(core: &Parameters) -> impl Iterator<Item = (Queue, PortSet, &Ports)> {
    let ports = core.queues.iter().zip(0..).flat_map(|(queue, index)| {
        queue
            .ports
            .iter()
            .flat_map(move |ports| (0..ports.count).map(move |_| (Queue(index), ports)))
    });
    ports.zip(0..).map(|((queue, ports), index)| (queue, 1 << index, ports))
}

/// Where a functional unit is to be had.
#[derive(Clone, Copy, Default)]
pub(super) struct Reach {
    pub ports: PortSet,
    pub queues: QueueSet,
}

impl Reach {
    #[inline]
    pub fn exists(self) -> bool {
        self.queues != 0
    }

    pub fn of(unit: FunctionalUnit, core: &Parameters) -> Reach {
        let serving = ports(core).filter(|(.., ports)| ports.units.contains(&unit));
        serving.fold(Reach::default(), |reach, (queue, port, _)| Reach {
            ports: reach.ports | port,
            queues: reach.queues | queue.bit(),
        })
    }
}

pub(crate) struct IssueQueues {
    free_entries: [u16; MAX_QUEUES],
    sizes: Box<[u16]>,
    ports: [PortSet; MAX_QUEUES],
    /// For each port, the least time from issue to commit.
    depths: [u8; PortSet::BITS as usize],
}

impl IssueQueues {
    pub(super) fn new(core: &Parameters) -> IssueQueues {
        let sizes: Box<[u16]> = core.queues.iter().map(|queue| queue.entries as u16).collect();
        let free_entries = std::array::from_fn(|at| sizes.get(at).copied().unwrap_or(0));
        let mut queues = IssueQueues { free_entries, sizes, ports: [0; _], depths: [0; _] };
        for (queue, port, ports) in ports(core) {
            queues.ports[queue.index()] |= port;
            queues.depths[port.ilog2() as usize] = ports.depth.max(core.execute_depth) as u8;
        }
        queues
    }

    /// The least time from issue on a port to commit.
    #[inline]
    pub(super) fn depth(&self, port: u8) -> u64 {
        self.depths[usize::from(port) % self.depths.len()].into()
    }

    /// The free entries of each queue. An empty one counts as having any number, however small it is.
    #[inline(always)]
    fn rooms(&self) -> impl Iterator<Item = u16> {
        let rooms = self.sizes.iter().zip(&self.free_entries);
        rooms.map(|(&size, &free)| if free == size { u16::MAX } else { free })
    }

    #[inline(always)]
    pub(super) fn least_room(&self) -> u16 {
        self.rooms().fold(u16::MAX, u16::min)
    }

    /// Those that have no more than so many free `entries`.
    pub(super) fn with_at_most(&self, entries: u64) -> QueueSet {
        let short = self.rooms().zip(0..).filter(|&(room, _)| u64::from(room) <= entries);
        short.fold(0, |set, (_, index)| set | Queue(index).bit())
    }

    /// The ports through which `queue` reaches a unit.
    #[inline]
    pub(super) fn ports(&self, queue: Queue, unit: Reach) -> PortSet {
        self.ports[queue.index()] & unit.ports
    }

    /// Of the queues that reach a unit, the one with the most free entries; the last of equals.
    #[inline(always)]
    pub(super) fn steer(&self, unit: Reach) -> Queue {
        let first = |queues: QueueSet| Queue(queues.trailing_zeros() as u8);
        let (mut best, mut others) = (first(unit.queues), unit.queues & (unit.queues - 1));
        while others != 0 {
            best = if self.room(first(others)) >= self.room(best) { first(others) } else { best };
            others &= others - 1;
        }
        best
    }

    #[inline]
    pub(super) fn room(&self, queue: Queue) -> u16 {
        self.free_entries[queue.index()]
    }

    #[inline]
    pub(super) fn take_entry(&mut self, queue: Queue) {
        self.free_entries[queue.index()] -= 1;
    }

    #[inline]
    pub(super) fn free_entry(&mut self, queue: Queue) {
        self.free_entries[queue.index()] += 1;
    }
}

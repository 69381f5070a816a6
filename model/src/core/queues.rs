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
    ports: [PortSet; MAX_QUEUES],
}

impl IssueQueues {
    pub(super) fn new(core: &Parameters) -> IssueQueues {
        let mut queues = IssueQueues { free_entries: [0; _], ports: [0; _] };
        for (free, queue) in queues.free_entries.iter_mut().zip(&core.queues) {
            *free = queue.entries as u16;
        }
        ports(core).for_each(|(queue, port, _)| queues.ports[queue.index()] |= port);
        queues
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

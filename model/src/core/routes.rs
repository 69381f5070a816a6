//! How each class of instruction goes through the core.

use cyclestack_spec::{FlushKind, Kind};

use super::config::parameters::{FunctionalUnit, Parameters};
use super::pools::{Entries, Pool, Pools};
use super::queues::{IssueQueues, Queue};
use super::reservations::PortSet;
use crate::isa::{Class, Destination, Shape};

/// What must be over before an instruction dispatches. After any wait but `None`, younger
/// instructions in turn wait until it commits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Barrier {
    None,
    /// Every older instruction has committed.
    Window,
    /// Every older store has also reached the cache.
    Stores,
}

/// What dispatch does with an instruction, once it has its entries.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Handling {
    /// It waits for two registers and a port.
    Plain,
    Load,
    Store,
    /// It has three operands, or needs a divider.
    Rare,
}

#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Route {
    pub kind: Kind,
    pub unit: FunctionalUnit,
    pub barrier: Barrier,
    pub handling: Handling,
    /// The flush that it makes when it commits.
    pub flush: Option<FlushKind>,
    /// The issue queues that have its unit: the first with its ports, and a bit for each other.
    pub queue: Queue,
    pub ports: PortSet,
    pub other_queues: u16,
    /// The least cycles from its dispatch to its issue.
    pub delay: u32,
    /// For a load: that of a hit.
    pub latency: u32,
    /// What it takes at dispatch and keeps until it issues.
    pub until_issue: Entries,
    /// What it keeps until it commits.
    pub until_commit: Entries,
    /// What the pools must have for it to dispatch unasked: both of those, or for a barrier too much.
    pub wanted: Entries,
}

impl Route {
    /// One bit for each issue queue that has its unit.
    pub fn queues(&self) -> u16 {
        1 << self.queue.index() | self.other_queues
    }
}

#[derive(Clone)]
pub(super) struct Routes([Route; Shape::INDICES]);

impl Routes {
    pub fn new(core: &Parameters, queues: &IssueQueues, pools: &Pools) -> Routes {
        let mut routes = [route(Class::Alu, Destination::None, core, queues, pools); _];
        for (class, destination) in Shape::all() {
            routes[Shape::new(class, destination).index()] =
                route(class, destination, core, queues, pools);
        }
        Routes(routes)
    }

    #[inline]
    pub fn of(&self, shape: Shape) -> &Route {
        &self.0[shape.index()]
    }
}

fn route(
    class: Class,
    destination: Destination,
    core: &Parameters,
    ports: &IssueQueues,
    pools: &Pools,
) -> Route {
    use Class::*;
    let cycles = &core.latency;
    // One cycle goes to computing the address.
    let load = 1 + core.l1d.latency;
    let (kind, unit, latency) = match class {
        Alu => (Kind::Integer, FunctionalUnit::Alu, cycles.alu),
        BitCount => (Kind::Integer, FunctionalUnit::BitCount, cycles.bit_count),
        Mul => (Kind::Multiply, FunctionalUnit::Multiply, cycles.multiply),
        Div => (Kind::Divide, FunctionalUnit::Divide, cycles.divide),
        FpAdd => (Kind::Float, FunctionalUnit::FloatAdd, cycles.float_add),
        FpMisc => (Kind::Float, FunctionalUnit::FloatAdd, cycles.float_misc),
        FpMul => (Kind::Float, FunctionalUnit::FloatMultiply, cycles.float_multiply),
        FpFma => (Kind::Float, FunctionalUnit::FloatMultiply, cycles.float_fma),
        FpDiv => (Kind::Float, FunctionalUnit::FloatDivide, cycles.float_divide),
        FpSqrt => (Kind::Float, FunctionalUnit::FloatDivide, cycles.float_sqrt),
        Load | Atomic => (Kind::Load, FunctionalUnit::Load, load),
        Store => (Kind::Store, FunctionalUnit::Store, 1),
        Branch => (Kind::Branch, FunctionalUnit::Branch, cycles.alu),
        Jump | Call => (Kind::Jump, FunctionalUnit::Branch, cycles.alu),
        IndirectJump | IndirectCall => (Kind::Indirect, FunctionalUnit::Branch, cycles.alu),
        Return => (Kind::Return, FunctionalUnit::Branch, cycles.alu),
        Csr | Fence | FenceI | Ecall | Illegal => (Kind::System, FunctionalUnit::Alu, cycles.alu),
    };
    let (barrier, flush) = match class {
        Csr => (Barrier::Window, core.csr_flushes.then_some(FlushKind::Serialize)),
        Ecall | Illegal => (Barrier::Window, Some(FlushKind::Exception)),
        FenceI => (Barrier::Stores, Some(FlushKind::Serialize)),
        Fence | Atomic => (Barrier::Stores, None),
        _ => (Barrier::None, None),
    };
    let queues = (core.queues.iter().enumerate())
        .filter(|(_, queue)| queue.ports.iter().any(|ports| ports.units.contains(&unit)))
        .fold(0_u16, |queues, (index, _)| queues | 1 << index);
    let (queue, other_queues) = (Queue(queues.trailing_zeros() as u8), queues & (queues - 1));
    let ports = ports.ports(queue, unit);
    let entry = |pool: Pool, takes: bool| if takes { pools.entry_of(pool) } else { Entries::NONE };
    let until_issue = pools.entry_of(Pool::IssueQueue(queue))
        + entry(Pool::BranchTags, matches!(kind, Kind::Branch | Kind::Indirect | Kind::Return));
    let until_commit = entry(Pool::LoadQueue, kind == Kind::Load)
        + entry(Pool::IntegerRegisters, matches!(destination, Destination::Integer))
        + entry(Pool::FloatRegisters, matches!(destination, Destination::Float));
    let wanted =
        if barrier == Barrier::None { until_issue + until_commit } else { Entries::TOO_MANY };
    let handling = match class {
        Load | Atomic => Handling::Load,
        Store => Handling::Store,
        FpFma | Div | FpDiv | FpSqrt => Handling::Rare,
        _ => Handling::Plain,
    };
    Route {
        kind,
        unit,
        barrier,
        handling,
        wanted,
        flush,
        queue,
        ports,
        other_queues,
        delay: core.issue_delay + if barrier == Barrier::None { 0 } else { core.serialize_delay },
        latency,
        until_issue,
        until_commit,
    }
}

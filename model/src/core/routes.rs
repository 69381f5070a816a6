//! How each class of micro-op goes through the core.

use cyclestack_spec::{FlushKind, Kind};

use super::config::parameters::{FunctionalUnit, Parameters};
use super::pools::{Entries, Pool};
use super::queues::Reach;
use crate::micro_op::{Class, Shape, Step, Writes};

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

#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Route {
    pub kind: Kind,
    pub unit: FunctionalUnit,
    pub reach: Reach,
    pub barrier: Barrier,
    /// Whether it is a store whose address may issue before its data is ready.
    pub splits: bool,
    /// The flush that it makes when it commits.
    pub flush: Option<FlushKind>,
    /// The least cycles from its dispatch to its issue.
    pub delay: u32,
    /// For a load: that of a hit.
    pub latency: u32,
    /// What it takes at dispatch and keeps until it issues.
    pub until_issue: Entries,
    /// What it keeps until it commits.
    pub until_commit: Entries,
}

impl Route {
    /// All that it takes from the pools.
    #[inline]
    pub fn entries(&self) -> Entries {
        self.until_issue + self.until_commit
    }
}

pub(crate) struct Routes(Box<[Route; Shape::COUNT]>);

impl Routes {
    pub(super) fn new(core: &Parameters) -> Routes {
        let blank = route(Class::Illegal, Writes { integers: 0, floats: 0 }, core);
        let mut routes = Box::new([blank; _]);
        for (class, writes) in Shape::all() {
            routes[Shape::new(class, writes).index()] = route(class, writes, core);
        }
        Routes(routes)
    }

    #[inline]
    pub(super) fn of(&self, step: &Step) -> &Route {
        &self.0[step.op.shape.index()]
    }
}

fn route(class: Class, writes: Writes, core: &Parameters) -> Route {
    use Class::*;
    let cycles = &core.latency;
    let (unit, latency) = match class {
        Alu | ReadPc | Csr | Fence | CodeFence | SystemCall | Illegal => {
            (FunctionalUnit::Alu, cycles.alu)
        }
        BitCount => (FunctionalUnit::BitCount, cycles.bit_count),
        Mul => (FunctionalUnit::Multiply, cycles.multiply),
        Div => (FunctionalUnit::Divide, cycles.divide),
        FpAdd => (FunctionalUnit::FloatAdd, cycles.float_add),
        FpMisc | IntToFloat | FloatToInt => (FunctionalUnit::FloatAdd, cycles.float_misc),
        FpMul => (FunctionalUnit::FloatMultiply, cycles.float_multiply),
        FpFma => (FunctionalUnit::FloatMultiply, cycles.float_fma),
        FpDiv => (FunctionalUnit::FloatDivide, cycles.float_divide),
        FpSqrt => (FunctionalUnit::FloatDivide, cycles.float_sqrt),
        // One cycle goes to computing the address.
        Load | Atomic => (FunctionalUnit::Load, 1 + core.l1d.latency),
        Store | FloatStore => (FunctionalUnit::Store, 1),
        Branch | Jump | Call | IndirectJump | IndirectCall | Return => {
            (FunctionalUnit::Branch, cycles.alu)
        }
    };
    let (barrier, flush) = match class {
        Csr => (Barrier::Window, core.csr_flushes.then_some(FlushKind::Serialize)),
        SystemCall | Illegal => (Barrier::Window, Some(FlushKind::Exception)),
        CodeFence => (Barrier::Stores, Some(FlushKind::Serialize)),
        Fence | Atomic => (Barrier::Stores, None),
        _ => (Barrier::None, None),
    };
    // A file with one free register would never have room for two results.
    let registers = |file: Pool, count: u8| Entries::of(file, file.size(core).min(count.into()));
    let tagged = matches!(class, Branch | IndirectJump | IndirectCall | Return);
    Route {
        kind: class.kind(),
        unit,
        reach: Reach::of(unit, core),
        barrier,
        splits: class.stores() && core.split_stores,
        flush,
        delay: core.issue_delay + if barrier == Barrier::None { 0 } else { core.serialize_delay },
        latency,
        until_issue: Entries::of(Pool::BranchTags, tagged.into()),
        until_commit: Entries::of(Pool::LoadQueue, class.loads().into())
            + registers(Pool::IntegerRegisters, writes.integers)
            + registers(Pool::FloatRegisters, writes.floats),
    }
}

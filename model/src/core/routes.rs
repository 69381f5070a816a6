//! How each class of micro-op goes through the core.

use cyclestack_spec::FlushKind;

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
    /// The cache has also finished with every miss.
    Memory,
}

#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Route {
    pub class: Class,
    pub unit: FunctionalUnit,
    pub reach: Reach,
    /// Where a store's data issues, if it has a queue of its own for that.
    pub data_reach: Reach,
    pub barrier: Barrier,
    /// Whether it is a store whose address may issue before its data is ready.
    pub splits: bool,
    /// The flush that it makes when it commits.
    pub flush: Option<FlushKind>,
    /// The least cycles from its dispatch to its issue.
    pub delay: u16,
    /// For a load: that of a hit.
    pub latency: u16,
    /// Whether it is a load whose consumers always wait for its data.
    pub wakes_late: bool,
    /// For a division: what each of its steps adds, and how long before its end the divider is free.
    pub step_latency: u8,
    pub overlap: u8,
    /// What it takes at dispatch and keeps until it issues.
    pub until_issue: Entries,
    /// What it keeps until it commits.
    pub until_commit: Entries,
}

impl Route {
    /// The latency of a division, and for how long it keeps its divider.
    pub fn division(&self, step: &Step) -> (u64, u64) {
        let steps = u64::from(self.step_latency) * u64::from(step.op.division_steps);
        let latency = u64::from(self.latency) + steps;
        (latency, latency.saturating_sub(self.overlap.into()).max(1))
    }

    /// All that it takes from the pools.
    #[inline]
    pub fn entries(&self) -> Entries {
        self.until_issue + self.until_commit
    }
}

pub(crate) struct Routes([Route; Shape::COUNT]);

impl Routes {
    pub(super) fn new(core: &Parameters) -> Routes {
        let blank = route(Class::Illegal, Writes { integers: 0, floats: 0 }, core);
        let mut routes = [blank; _];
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
    let or = |special, general| if Reach::of(special, core).exists() { special } else { general };
    let jump = if cycles.jump == 0 { cycles.alu } else { cycles.jump };
    let (unit, latency) = match class {
        ReadPc => (or(FunctionalUnit::Jump, FunctionalUnit::Alu), jump),
        Alu | Filler | Csr | Fence | CodeFence | SystemCall | Illegal | Trap => {
            (FunctionalUnit::Alu, cycles.alu)
        }
        BitCount => (FunctionalUnit::BitCount, cycles.bit_count),
        Mul => (FunctionalUnit::Multiply, cycles.multiply),
        Div => (FunctionalUnit::Divide, cycles.divide),
        FpAdd => (FunctionalUnit::FloatAdd, cycles.float_add),
        FpMisc => (FunctionalUnit::FloatAdd, cycles.float_misc),
        FloatToInt => (or(FunctionalUnit::FloatToInt, FunctionalUnit::FloatAdd), cycles.float_misc),
        IntToFloat => (
            or(FunctionalUnit::IntToFloat, FunctionalUnit::FloatAdd),
            if cycles.int_to_float == 0 { cycles.float_misc } else { cycles.int_to_float },
        ),
        FpMul => (FunctionalUnit::FloatMultiply, cycles.float_multiply),
        FpFma => (FunctionalUnit::FloatMultiply, cycles.float_fma),
        FpDiv => (FunctionalUnit::FloatDivide, cycles.float_divide),
        FpSqrt => (FunctionalUnit::FloatDivide, cycles.float_sqrt),
        // One cycle goes to computing the address.
        Load | Atomic => (FunctionalUnit::Load, 1 + core.l1d.latency),
        Store | FloatStore => (FunctionalUnit::Store, 1),
        Branch => (FunctionalUnit::Branch, cycles.alu),
        Jump | Call | IndirectJump | IndirectCall | Return => {
            (or(FunctionalUnit::Jump, FunctionalUnit::Branch), jump)
        }
    };
    let wakes_late = class.loads() && writes.floats > 0;
    let alone = if core.strict_barriers { Barrier::Memory } else { Barrier::Window };
    let fence = if core.strict_barriers { Barrier::Memory } else { Barrier::Stores };
    let (barrier, flush) = match class {
        Csr => (alone, core.csr_flushes.then_some(FlushKind::Serialize)),
        SystemCall | Illegal => (alone, Some(FlushKind::Exception)),
        Trap => (Barrier::None, Some(FlushKind::Exception)),
        CodeFence => (fence, Some(FlushKind::Serialize)),
        Fence | Atomic => (fence, core.strict_barriers.then_some(FlushKind::Serialize)),
        _ => (Barrier::None, None),
    };
    let data_reach = match class {
        FloatStore => Reach::of(FunctionalUnit::FloatStore, core),
        _ => Reach::default(),
    };
    let delay = core.issue_delay + if barrier == Barrier::None { 0 } else { core.serialize_delay };
    // A file with one free register would never have room for two results.
    let registers = |file: Pool, count: u8| Entries::of(file, file.size(core).min(count.into()));
    let tagged = matches!(class, Branch | IndirectJump | IndirectCall | Return);
    Route {
        class,
        unit,
        reach: Reach::of(unit, core),
        data_reach,
        barrier,
        splits: class.stores() && core.split_stores || data_reach.exists(),
        flush,
        delay: delay as u16,
        latency: (latency + if wakes_late { cycles.late_wakeup } else { 0 }) as u16,
        wakes_late,
        step_latency: cycles.divide_step as u8,
        overlap: if class == Div { 0 } else { cycles.float_divide_overlap as u8 },
        until_issue: Entries::of(Pool::BranchTags, tagged.into()),
        until_commit: Entries::of(Pool::LoadQueue, class.loads().into())
            + registers(Pool::IntegerRegisters, writes.integers)
            + registers(Pool::FloatRegisters, writes.floats),
    }
}

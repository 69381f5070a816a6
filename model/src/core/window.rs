//! The instructions in flight, from fetch to commit.

use std::ops::{Index, IndexMut};

use cyclestack_spec::{Cycle, FlushKind};

use super::log::RecordId;
use super::position::{FIRST, Position, Slot, Stamp};
use super::queues::Queue;
use super::stores::StoreId;
use crate::micro_op::Step;

/// What an instruction waits for, to issue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Awaits {
    Registers,
    /// Its registers, and the store in this slot.
    Store(Slot),
    /// The commit of the store that has some of its bytes.
    Commit,
    /// Only the cycle in which it is said to be ready.
    Cycle,
}

/// One pass through an issue port. A cycle that is still to come is only a plan.
#[derive(Clone, Copy)]
pub(super) struct Issue {
    /// When its last operand comes, and from whom.
    pub ready: Stamp,
    pub cycle: Cycle,
}

impl Issue {
    /// One that has yet to be scheduled.
    pub const PENDING: Issue = Issue { ready: Stamp::unknown(Slot::NONE), cycle: Cycle::NEVER };
    /// One that is not needed.
    pub const NONE: Issue = Issue { ready: Stamp::READY, cycle: Cycle(0) };
}

/// A micro-op in flight.
#[derive(Clone, Copy)]
pub(crate) struct Uop {
    pub step: Step,
    pub record: RecordId,
    pub on_path: bool,
    /// The flush that it is bound to cause.
    pub flush: Option<FlushKind>,
    /// When the front end offers it to dispatch.
    pub arrives: Cycle,
    /// The first cycle in which it could issue, if it had its operands. Dispatch sets this and the rest.
    pub earliest: Cycle,
    pub queue: Queue,
    /// The queue in which a store's data waits, if that has one of its own.
    pub data_queue: Option<Queue>,
    /// Whether it is the first of its row of the reorder buffer.
    pub starts_row: bool,
    /// When it comes out of its port's pipeline. Until it issues, its dispatch.
    pub executed: Cycle,
    pub awaits: Awaits,
    pub issue: Issue,
    /// The second pass of a store whose data goes apart from its address.
    pub data: Issue,
    /// When its result is ready, and its own slot.
    pub done: Stamp,
    /// A store's own entry. For a load, no later entry is of an older store to any of its bytes.
    pub store: StoreId,
}

impl Uop {
    /// Its last pass through a port.
    #[inline]
    pub fn last_issue(&self) -> Issue {
        if self.data.cycle > self.issue.cycle { self.data } else { self.issue }
    }
}

/// The reorder buffer is `head..tail`, and the front end holds `tail..fetched`.
pub(crate) struct Window {
    uops: Box<[Uop]>,
    pub(super) head: Position,
    pub(super) tail: Position,
    pub(super) fetched: Position,
}

impl Window {
    /// `slots` is a power of two, at most 2¹⁴. It covers all that is in flight and a reorder buffer
    /// more, so that a producer's slot is not reused while a consumer can still name it.
    pub(super) fn new(slots: u32) -> Window {
        let blank = Uop {
            step: Step::BLANK,
            record: RecordId::default(),
            on_path: false,
            flush: None,
            arrives: Cycle::NEVER,
            earliest: Cycle::NEVER,
            queue: Queue::default(),
            data_queue: None,
            starts_row: false,
            executed: Cycle(0),
            awaits: Awaits::Registers,
            issue: Issue::PENDING,
            data: Issue::NONE,
            done: Stamp::READY,
            store: StoreId::NONE,
        };
        let uops = vec![blank; slots as usize].into();
        Window { uops, head: FIRST, tail: FIRST, fetched: FIRST }
    }

    #[inline(always)]
    pub(super) fn slot(&self, position: Position) -> Slot {
        Slot((position as usize & (self.uops.len() - 1)) as u16)
    }

    /// The position of an instruction in flight.
    #[inline]
    pub(super) fn position(&self, slot: Slot) -> Position {
        self.head + u64::from(self.slot(u64::from(slot.0).wrapping_sub(self.head)).0)
    }

    #[inline(always)]
    pub(super) fn at(&self, position: Position) -> &Uop {
        &self[self.slot(position)]
    }

    #[inline(always)]
    pub(super) fn at_mut(&mut self, position: Position) -> &mut Uop {
        let slot = self.slot(position);
        &mut self[slot]
    }

    /// The address of the instruction that delivers an operand, if one does.
    #[inline(always)]
    pub(super) fn producer(&self, operand: Stamp) -> Option<u64> {
        self.uops.get(operand.producer().index()).map(|uop| uop.step.pc)
    }
}

impl Index<Slot> for Window {
    type Output = Uop;

    #[inline(always)]
    fn index(&self, slot: Slot) -> &Uop {
        &self.uops[slot.index()]
    }
}

impl IndexMut<Slot> for Window {
    #[inline(always)]
    fn index_mut(&mut self, slot: Slot) -> &mut Uop {
        &mut self.uops[slot.index()]
    }
}

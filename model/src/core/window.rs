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
pub(crate) enum Awaits {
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
pub(crate) struct Issue {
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
#[repr(align(128))]
pub(crate) struct Uop {
    pub step: Step,
    pub record: RecordId,
    pub on_path: bool,
    /// The flush that it is bound to cause.
    pub flush: Option<FlushKind>,
    /// When the front end offers it to dispatch; once its row is there, when that came.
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
    /// The first cycle in which it may commit, as scheduled.
    #[inline(always)]
    pub fn finished(&self, commit_delay: u32) -> Cycle {
        self.executed.max(Cycle(self.done.cycle().0 + u64::from(commit_delay)))
    }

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
        &self.uops[position as usize & (self.uops.len() - 1)]
    }

    #[inline(always)]
    pub(super) fn at_mut(&mut self, position: Position) -> &mut Uop {
        &mut self.uops[position as usize & (self.uops.len() - 1)]
    }

    /// Visits what the front end offers in cycle `now`, before `limit`. Gives the position after it.
    #[inline(always)]
    pub(super) fn arrived(
        &mut self,
        limit: Position,
        now: Cycle,
        visit: impl Fn(&mut Uop),
    ) -> Position {
        let (mut end, limit) = (self.tail, limit.min(self.fetched));
        let mut uops = self.uops();
        while end < limit && uops.at(end).arrives <= now {
            visit(uops.at(end));
            end += 1;
        }
        end
    }

    /// For a loop over many instructions.
    #[inline(always)]
    pub(super) fn uops(&mut self) -> Uops<'_> {
        assert!(!self.uops.is_empty());
        Uops(&mut self.uops)
    }

    /// The address of the instruction that delivers an operand, if one does.
    #[inline(always)]
    pub(super) fn producer(&self, operand: Stamp) -> Option<u64> {
        self.uops.get(operand.producer().index()).map(|uop| uop.step.pc)
    }
}

/// The window's storage, lent to a loop, which then needs no check of bounds.
pub(super) struct Uops<'a>(&'a mut [Uop]);

impl Uops<'_> {
    #[inline(always)]
    pub fn slot(&self, position: Position) -> Slot {
        Slot((position as usize & (self.0.len() - 1)) as u16)
    }

    #[inline(always)]
    pub fn at(&mut self, position: Position) -> &mut Uop {
        &mut self.0[position as usize & (self.0.len() - 1)]
    }

    pub fn in_slot(&self, slot: Slot) -> &Uop {
        &self.0[slot.index()]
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

//! The instructions in flight, from fetch to commit.

use std::ops::{Index, IndexMut};

use cyclestack_spec::{Causes, Cycle, FlushKind, Pc};

use super::log::{LogEntry, RecordId};
use super::queues::Queue;
use super::stores::StoreId;
use crate::emulator::Executed;
use crate::isa::Inst;

/// An instruction's place in program order. A flush takes positions back, so that one on the right
/// path has the same position in each attempt.
pub(super) type Position = u64;

/// A position older than every instruction.
pub(super) const NOBODY: Position = 0;
/// The position of the first instruction.
pub(super) const FIRST: Position = 1;

/// Where the window keeps an instruction: its position, modulo the number of slots.
#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(Rust, packed)]
pub(super) struct Slot(pub u16);

impl Slot {
    /// Past the end of every window.
    pub const NONE: Slot = Slot(u16::MAX);

    #[inline]
    pub fn index(self) -> usize {
        self.0.into()
    }
}

/// A cycle, and the slot of the instruction that delivers an operand in it. They share a word, so
/// that one comparison finds both the last operand and its producer.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Stamp(u64);

impl Stamp {
    /// What has been ready all along.
    pub const READY: Stamp = Stamp(0);
    const UNKNOWN_CYCLE: Cycle = Cycle(u64::MAX >> u16::BITS);

    /// The result of an instruction that is not scheduled yet. It is later than every known one.
    #[inline]
    pub const fn unknown(producer: Slot) -> Stamp {
        Stamp::new(Stamp::UNKNOWN_CYCLE, producer)
    }

    #[inline]
    pub const fn new(cycle: Cycle, producer: Slot) -> Stamp {
        Stamp(cycle.0 << u16::BITS | producer.0 as u64)
    }

    /// A cycle that no producer set. It is later than any operand of the same cycle.
    #[inline]
    pub fn at(cycle: Cycle) -> Stamp {
        Stamp::new(cycle, Slot::NONE)
    }

    #[inline]
    pub fn cycle(self) -> Cycle {
        Cycle(self.0 >> u16::BITS)
    }

    #[inline]
    pub fn producer(self) -> Slot {
        Slot(self.0 as u16)
    }

    /// With the same producer, no earlier than `cycle`.
    #[inline]
    pub fn put_off(self, cycle: Cycle) -> Stamp {
        self.max(Stamp::new(cycle, self.producer()))
    }
}

/// What an instruction waits for, to issue.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Awaits {
    Registers,
    /// Its registers, and the store in this slot.
    Store(Slot),
    /// The commit of the store that has some of its bytes.
    Commit,
    /// Only the cycle in `ready`.
    Cycle,
}

/// An instruction in flight. Its fields keep their order, so that fetch sets neighbours with one write.
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Uop {
    /// Each stage fills in its part. It goes to the log when the instruction leaves.
    pub record: LogEntry,
    pub id: RecordId,
    /// Off the right path, only its `pc` and `inst` mean anything.
    pub step: Executed,
    /// A store's own entry. For a load, no later entry is of an older store to any of its bytes.
    pub store: StoreId,
    /// The flush that it is bound to cause.
    pub flush: Option<FlushKind>,
    pub on_path: bool,
    pub awaits: Awaits,
    pub queue: Queue,
    /// The next older instruction that is scheduled to leave its queue in the same cycle.
    pub issues_after: Slot,
}

impl Uop {
    /// Starts the record of an instruction that is fetched.
    #[inline(always)]
    pub fn begin(&mut self, id: RecordId, (pc, inst): (u64, &Inst), now: Cycle, on_path: bool) {
        let shape = inst.shape();
        // Field by field, or the compiler copies it by way of the stack.
        self.step.inst = *inst;
        self.step.pc = pc;
        (self.id, self.flush, self.on_path) = (id, None, on_path);
        let record = &mut self.record;
        (record.pc, record.fetched, record.shape) = (Pc(pc), now, shape);
        (record.events, record.committed, record.redirected) = (Causes::NONE, false, false);
    }
}

const _: () = assert!(size_of::<Uop>() == 128, "it should fill two lines of the host's cache");

/// The reorder buffer is `head..tail`, and the front end holds `tail..fetched`.
pub(super) struct Window {
    uops: Box<[Uop]>,
    pub head: Position,
    pub tail: Position,
    pub fetched: Position,
}

impl Window {
    /// `slots` is a power of two, at most 2¹⁴. It covers all that is in flight and a reorder buffer
    /// more, so that a producer's slot is not reused while a consumer can still name it.
    pub fn new(slots: u32) -> Window {
        let blank = Uop {
            record: LogEntry::BLANK,
            id: RecordId::FIRST,
            step: Executed::BLANK,
            store: StoreId::NONE,
            awaits: Awaits::Registers,
            flush: None,
            on_path: false,
            queue: Queue::default(),
            issues_after: Slot::NONE,
        };
        Window {
            uops: vec![blank; slots as usize].into(),
            head: FIRST,
            tail: FIRST,
            fetched: FIRST,
        }
    }

    #[inline]
    pub fn slot(&self, position: Position) -> Slot {
        Slot((position as usize & (self.uops.len() - 1)) as u16)
    }

    /// The position of an instruction in flight.
    #[inline]
    pub fn position(&self, slot: Slot) -> Position {
        self.head + u64::from(self.slot(u64::from(slot.0).wrapping_sub(self.head)).0)
    }

    #[inline]
    pub fn at(&self, position: Position) -> &Uop {
        &self.uops[position as usize & (self.uops.len() - 1)]
    }

    #[inline]
    pub fn at_mut(&mut self, position: Position) -> (Slot, &mut Uop) {
        let index = position as usize & (self.uops.len() - 1);
        (Slot(index as u16), &mut self.uops[index])
    }

    #[inline]
    pub fn slots(&mut self) -> Slots<'_> {
        assert!(!self.uops.is_empty());
        Slots(&mut self.uops)
    }
}

/// The window's storage, lent to a loop, which then needs no check of bounds.
pub(super) struct Slots<'a>(&'a mut [Uop]);

impl Slots<'_> {
    #[inline]
    pub fn at(&mut self, position: Position) -> (Slot, &mut Uop) {
        let index = position as usize & (self.0.len() - 1);
        (Slot(index as u16), &mut self.0[index])
    }
}

impl Index<Slot> for Window {
    type Output = Uop;

    #[inline]
    fn index(&self, slot: Slot) -> &Uop {
        &self.uops[slot.index()]
    }
}

impl IndexMut<Slot> for Window {
    #[inline]
    fn index_mut(&mut self, slot: Slot) -> &mut Uop {
        &mut self.uops[slot.index()]
    }
}

//! The instructions in flight, from fetch to commit, with the rename map and who waits for whom.

use std::hint::select_unpredictable;
use std::ops::{Index, IndexMut};

use cyclestack_spec::{Causes, Cycle, FlushKind, Kind};

use super::log::{LogEntry, RecordId};
use super::scheduler::Way;
use super::stores::StoreId;
use crate::emulator::Executed;
use crate::isa::Reg;

/// An instruction's place in program order. A flush takes positions back, so that one on the right
/// path has the same position in each attempt.
pub(super) type Position = u64;

/// A position older than every instruction.
pub(super) const NOBODY: Position = 0;
/// The position of the first instruction.
pub(super) const FIRST: Position = 1;

/// Where the window keeps an instruction: its position, modulo the number of slots.
#[derive(Clone, Copy, PartialEq, Eq)]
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

    /// The result of an instruction that has not issued. It is later than every known one.
    #[inline]
    fn unknown(producer: Slot) -> Stamp {
        Stamp::new(Stamp::UNKNOWN_CYCLE, producer)
    }

    #[inline]
    pub fn is_known(self) -> bool {
        self < Stamp::unknown(Slot(0))
    }

    #[inline]
    pub fn new(cycle: Cycle, producer: Slot) -> Stamp {
        Stamp(cycle.0 << u16::BITS | u64::from(producer.0))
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

/// One of the three operands of an instruction in the window: its slot times 4, plus 1 to 3.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Operand(u16);

impl Operand {
    const NONE: Operand = Operand(0);

    #[inline]
    fn new(slot: Slot, link: usize) -> Operand {
        Operand(slot.0 * 4 + link as u16)
    }

    #[inline]
    fn slot(self) -> Slot {
        Slot(self.0 / 4)
    }

    #[inline]
    fn link(self) -> usize {
        usize::from(self.0 % 4)
    }
}

/// The first of a list of operands that wait for one producer.
#[must_use]
pub(super) struct Waiters(Operand);

/// An instruction in flight. What issue needs of most, from `step.inst` on, fills one line of the
/// host's cache.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(super) struct Uop {
    pub record: RecordId,
    pub fetched: Cycle,
    pub dispatched: Cycle,
    /// A store's own entry. For a load, that of the youngest older store to any of its bytes.
    pub store: StoreId,
    pub events: Causes,
    /// Off the right path, only its `pc` and `inst` mean anything.
    pub step: Executed,
    /// It means something once `done` is known.
    pub issued: Cycle,
    /// When the operands known so far let it issue.
    pub ready: Stamp,
    /// When its result is ready.
    pub done: Stamp,
    /// `links[0]` heads the list of the operands that wait for it, and each other link continues the
    /// list that its own operand is in.
    links: [Operand; 4],
    /// The earlier value of its destination.
    displaced: Stamp,
    /// The flush that it is bound to cause.
    pub flush: Option<FlushKind>,
    pub on_path: bool,
    /// Whether decode redirects fetch after it.
    pub redirected: bool,
    /// The operands whose producers have yet to issue.
    pub unknown_operands: u8,
    pub way: Way,
}

impl Uop {
    #[inline(always)]
    pub fn take_waiters(&mut self) -> Waiters {
        Waiters(std::mem::replace(&mut self.links[0], Operand::NONE))
    }

    /// Its record, were it squashed in cycle `left` before it dispatched.
    #[inline(always)]
    pub fn fetch_record(&self, slot: Slot, kind: Kind, left: Cycle) -> LogEntry {
        let dropped = LogEntry::dropped(self.step.pc, kind, self.fetched, left, self.events);
        LogEntry { slot, redirected: self.redirected, ..dropped }
    }

    /// Its record, were it squashed in cycle `left` after it issued.
    #[inline(always)]
    pub fn issue_record(&self, slot: Slot, kind: Kind, left: Cycle) -> LogEntry {
        LogEntry {
            dispatched: self.dispatched,
            issued: self.issued,
            completed: self.done.cycle(),
            feeder: self.ready.producer(),
            ..self.fetch_record(slot, kind, left)
        }
    }
}

/// The reorder buffer is `head..tail`, and the front end holds `tail..fetched`.
pub(super) struct Window {
    uops: Box<[Uop]>,
    pub head: Position,
    pub tail: Position,
    pub fetched: Position,
    mask: u16,
    /// The rename map: the result of the latest writer of each register.
    values: [Stamp; Reg::INDICES],
}

impl Window {
    /// `slots` is a power of two, at most 2¹⁴. It covers all that is in flight and a reorder buffer
    /// more, so that a producer's slot is not reused while a consumer can still name it.
    pub fn new(slots: u32) -> Window {
        let blank = Uop {
            step: Executed::BLANK,
            record: RecordId::FIRST,
            fetched: Cycle(0),
            events: Causes::NONE,
            flush: None,
            on_path: false,
            redirected: false,
            dispatched: Cycle(0),
            issued: Cycle(0),
            ready: Stamp::READY,
            done: Stamp::READY,
            store: StoreId::NONE,
            links: [Operand::NONE; 4],
            displaced: Stamp::READY,
            unknown_operands: 0,
            way: Way::BLANK,
        };
        Window {
            uops: vec![blank; slots as usize].into(),
            head: FIRST,
            tail: FIRST,
            fetched: FIRST,
            mask: slots as u16 - 1,
            values: [Stamp::READY; Reg::INDICES],
        }
    }

    #[inline]
    pub fn slot(&self, position: Position) -> Slot {
        Slot(position as u16 & self.mask)
    }

    /// The position of an instruction in flight.
    #[inline]
    pub fn position(&self, slot: Slot) -> Position {
        self.head + u64::from(slot.0.wrapping_sub(self.head as u16) & self.mask)
    }

    #[inline]
    pub fn at(&self, position: Position) -> &Uop {
        &self[self.slot(position)]
    }

    /// When a register's value is ready, as the next instruction to dispatch sees it.
    #[inline]
    pub fn value(&self, register: Option<Reg>) -> Stamp {
        self.values[Reg::index_of(register)]
    }

    /// Brings up to date a value whose producer may have issued since.
    #[inline]
    pub fn refresh(&self, value: Stamp) -> Stamp {
        if value.is_known() { value } else { self[value.producer()].done }
    }

    /// Dispatches the instruction in `slot`: it waits for its `operands` and for the `third` that a
    /// few have, at least until `earliest`, and becomes the producer of its destination.
    #[inline(always)]
    pub fn rename(
        &mut self,
        slot: Slot,
        operands: [Stamp; 2],
        third: Option<Stamp>,
        earliest: Cycle,
    ) -> &mut Uop {
        let uops = &mut self.uops[..];
        let (mut ready, mut unknown, mut links) = (Stamp::at(earliest), 0, [Operand::NONE; 4]);
        let mut wait_for = |operand: Stamp, link: usize| {
            if operand.is_known() {
                ready = ready.max(operand);
            } else {
                let waiters = &mut uops[operand.producer().index()].links[0];
                links[link] = std::mem::replace(waiters, Operand::new(slot, link));
                unknown += 1;
            }
        };
        wait_for(operands[0], 1);
        wait_for(operands[1], 2);
        if let Some(third) = third {
            std::hint::cold_path();
            wait_for(third, 3);
        }
        let uop = &mut uops[slot.index()];
        (uop.ready, uop.done) = (ready, Stamp::unknown(slot));
        (uop.links, uop.unknown_operands) = (links, unknown);
        let value = &mut self.values[Reg::index_of(uop.step.inst.dest())];
        uop.displaced = std::mem::replace(value, uop.done);
        self.values[Reg::index_of(None)] = Stamp::READY;
        self.tail += 1;
        uop
    }

    /// Undoes the latest [`Window::rename`].
    #[inline]
    pub fn unrename(&mut self, slot: Slot) {
        let Uop { step, displaced, .. } = &self[slot];
        self.values[Reg::index_of(step.inst.dest())] = self.refresh(*displaced);
    }

    /// Notes that the instruction in `slot` issues `now`, with a result in cycle `done`. Gives it, and
    /// those that wait for it, which must be passed to [`Window::wake`].
    #[inline(always)]
    pub fn resolve(&mut self, slot: Slot, now: Cycle, done: Cycle) -> (&Uop, Waiters) {
        let (uop, done) = (&mut self.uops[slot.index()], Stamp::new(done, slot));
        let value = &mut self.values[Reg::index_of(uop.step.inst.dest())];
        *value = select_unpredictable(*value == uop.done, done, *value);
        (uop.issued, uop.done) = (now, done);
        let waiters = uop.take_waiters();
        (uop, waiters)
    }

    /// Makes an instruction whose operands had all come wait for one more.
    pub fn depend(&mut self, consumer: Slot, operand: Stamp) {
        match operand.is_known() {
            true => self[consumer].ready = self[consumer].ready.max(operand),
            false => self.enlist(consumer, operand.producer()),
        }
    }

    /// Makes such an instruction wait until [`Window::wake`] is next called for `producer`.
    pub fn enlist(&mut self, consumer: Slot, producer: Slot) {
        let rest = std::mem::replace(&mut self[producer].links[0], Operand::new(consumer, 1));
        let consumer = &mut self[consumer];
        consumer.links[1] = rest;
        consumer.unknown_operands = 1;
    }

    /// Tells `waiters` of the `delivery` of their operand, and passes each to `woken`.
    #[inline(always)]
    pub fn wake(&mut self, waiters: Waiters, delivery: Stamp, mut woken: impl FnMut(Slot, &Uop)) {
        let Waiters(mut waiter) = waiters;
        while waiter != Operand::NONE {
            let consumer = &mut self[waiter.slot()];
            consumer.ready = consumer.ready.max(delivery);
            consumer.unknown_operands -= 1;
            woken(waiter.slot(), consumer);
            waiter = consumer.links[waiter.link()];
        }
    }

    /// Removes the instructions from `first` on, and takes them off the survivors' lists.
    pub fn truncate(&mut self, first: Position) {
        let survivors = self.head..if first < self.tail { first } else { self.head };
        for position in survivors {
            let (mut owner, mut link) = (self.slot(position), 0);
            while self[owner].links[link] != Operand::NONE {
                let waiter = self[owner].links[link];
                if self.position(waiter.slot()) < first {
                    (owner, link) = (waiter.slot(), waiter.link());
                } else {
                    self[owner].links[link] = self[waiter.slot()].links[waiter.link()];
                }
            }
        }
        (self.tail, self.fetched) = (first, first);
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

//! The instructions in flight, from fetch to commit, with the rename map and who waits for whom.

use cyclestack_spec::{Cycle, FlushKind};

use super::log::RecordId;
use super::pools::Entries;
use super::ring::Ring;
use super::stores::StoreId;
use crate::isa::{self, Inst, Reg};

/// An instruction's place in program order. A flush takes positions back, so that one on the right
/// path has the same position in each attempt.
pub(super) type Position = u64;

/// A position older than every instruction: the producer of whatever is ready from the start.
pub(super) const NOBODY: Position = 0;
/// The position of the first instruction.
pub(super) const FIRST: Position = 1;

/// One of the three operands of an instruction in the window: its slot times 4, plus 1 to 3.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Operand(u16);

impl Operand {
    const NONE: Operand = Operand(0);

    #[inline]
    fn slot(self) -> u64 {
        u64::from(self.0 / 4)
    }

    #[inline]
    fn index(self) -> usize {
        usize::from(self.0 % 4)
    }
}

/// An instruction in flight.
#[derive(Clone, Copy)]
pub(super) struct Uop {
    pub pc: u64,
    /// On the right path: the address that it accesses, or the one to which it transfers control.
    pub address: u64,
    pub record: RecordId,
    /// When it arrives at dispatch; from then on, when the operands known so far let it issue.
    pub ready: Cycle,
    /// When its result is ready: never, until it has issued.
    pub done: Cycle,
    /// The address of the instruction that last put `ready` off, or 0.
    pub feeder: u64,
    /// The earlier producer of its destination.
    displaced: Position,
    /// A store's own entry. For a load, that of the youngest older store to any of its bytes.
    pub store: StoreId,
    pub entries: Entries,
    /// `links[0]` heads the list of the operands that wait for it. Each other link continues the list
    /// in which that operand of its own waits.
    links: [Operand; 4],
    pub inst: Inst,
    /// The flush that it is bound to cause.
    pub flush: Option<FlushKind>,
    pub on_path: bool,
    /// The operands whose producers have yet to issue.
    pub unknown_operands: u8,
    pub queue: u8,
    /// Where the scheduler's wheel last held it.
    pub spoke: u8,
}

impl Uop {
    /// An instruction that has just been fetched, and arrives at dispatch in cycle `ready`.
    #[inline]
    pub fn new(pc: u64, inst: Inst, record: RecordId, ready: Cycle) -> Uop {
        Uop {
            pc,
            address: 0,
            record,
            ready,
            done: Cycle::NEVER,
            feeder: 0,
            displaced: NOBODY,
            store: StoreId::NONE,
            entries: Entries::NONE,
            links: [Operand::NONE; 4],
            inst,
            flush: None,
            on_path: false,
            unknown_operands: 0,
            queue: 0,
            spoke: 0,
        }
    }

    #[inline]
    pub fn issued(&self) -> bool {
        self.done != Cycle::NEVER
    }

    /// Notes an operand that the instruction at `feeder` delivers in `cycle`.
    #[inline]
    fn feed(&mut self, feeder: u64, cycle: Cycle) {
        self.feeder = std::hint::select_unpredictable(cycle > self.ready, feeder, self.feeder);
        self.ready = self.ready.max(cycle);
    }
}

#[inline]
fn index(register: Option<Reg>) -> usize {
    register.map_or(0, Reg::index)
}

/// The reorder buffer is `head..tail`, and the front end holds `tail..fetched`.
pub(super) struct Window {
    pub uops: Ring<Uop>,
    pub head: Position,
    pub tail: Position,
    pub fetched: Position,
    /// The latest dispatched writer of each register. That of `x0` stays [`NOBODY`].
    producers: [Position; Reg::COUNT],
}

impl Window {
    pub fn new(capacity: u32) -> Window {
        let uops = Ring::new(capacity, Uop::new(0, isa::decode(0), RecordId::FIRST, Cycle(0)));
        Window { uops, head: FIRST, tail: FIRST, fetched: FIRST, producers: [NOBODY; Reg::COUNT] }
    }

    #[inline]
    pub fn producer(&self, register: Option<Reg>) -> Position {
        self.producers[index(register)]
    }

    /// Makes the instruction at `position` the producer of its destination.
    #[inline]
    pub fn rename(&mut self, position: Position) {
        let uop = &mut self.uops[position];
        uop.displaced = std::mem::replace(&mut self.producers[index(uop.inst.dest())], position);
        self.producers[index(None)] = NOBODY;
    }

    /// Undoes the latest [`Window::rename`].
    #[inline]
    pub fn unrename(&mut self, position: Position) {
        let uop = &self.uops[position];
        self.producers[index(uop.inst.dest())] = uop.displaced;
    }

    /// When the result of the instruction at `position` is ready; long ago, if it has committed.
    #[inline]
    pub fn done(&self, position: Position) -> Cycle {
        std::hint::select_unpredictable(position < self.head, Cycle(0), self.uops[position].done)
    }

    /// Makes operand 0, 1 or 2 of `consumer` wait for the result of `producer`.
    #[inline]
    pub fn depend(&mut self, consumer: Position, operand: usize, producer: Position) {
        match self.done(producer) {
            Cycle::NEVER => self.enlist(consumer, operand, producer),
            done => {
                let feeder = self.uops[producer].pc;
                self.uops[consumer].feed(feeder, done);
            }
        }
    }

    /// Makes an operand of `consumer` wait until [`Window::wake`] is next called for `producer`.
    #[inline]
    pub fn enlist(&mut self, consumer: Position, operand: usize, producer: Position) {
        let waiter = Operand((self.uops.slot(consumer) * 4 + operand + 1) as u16);
        let rest = std::mem::replace(&mut self.uops[producer].links[0], waiter);
        let consumer = &mut self.uops[consumer];
        consumer.links[operand + 1] = rest;
        consumer.unknown_operands += 1;
    }

    /// Tells those that wait for `producer` that it delivers in `cycle`. Each that now knows when
    /// all its operands come is passed to `schedule`, with its slot.
    #[inline]
    pub fn wake(
        &mut self,
        producer: Position,
        cycle: Cycle,
        mut schedule: impl FnMut(u64, &mut Uop),
    ) {
        let producer = &mut self.uops[producer];
        let feeder = producer.pc;
        let mut waiter = std::mem::replace(&mut producer.links[0], Operand::NONE);
        while waiter != Operand::NONE {
            let consumer = &mut self.uops[waiter.slot()];
            consumer.feed(feeder, cycle);
            consumer.unknown_operands -= 1;
            if consumer.unknown_operands == 0 {
                schedule(waiter.slot(), consumer);
            }
            waiter = consumer.links[waiter.index()];
        }
    }

    /// Removes the instructions from `first` on, and takes them off the survivors' lists.
    pub fn truncate(&mut self, first: Position) {
        let survivors = (first - self.head) as usize;
        for producer in (self.head..first).take_while(|_| first < self.tail) {
            let (mut owner, mut link) = (producer, 0);
            loop {
                let waiter = self.uops[owner].links[link];
                if waiter == Operand::NONE {
                    break;
                }
                if self.uops.slot(waiter.slot().wrapping_sub(self.head)) < survivors {
                    (owner, link) = (waiter.slot(), waiter.index());
                } else {
                    self.uops[owner].links[link] = self.uops[waiter.slot()].links[waiter.index()];
                }
            }
        }
        (self.tail, self.fetched) = (first, first);
    }
}

//! The view that hardware has: what the wires carry in one cycle. Nothing here tells the right
//! path from the wrong one, and nothing comes from a later cycle.

use crate::{Causes, Cycle, FlushKind, Kind, Machine, Pc};

/// A place in the window: a wrapping counter that a dispatch advances and a flush rolls back.
// The counter sits in the top bits, so that it wraps by itself whatever the machine's size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Position(u32);

impl Position {
    /// The low bits that the counter leaves unused.
    #[inline]
    fn shift(machine: &Machine) -> u32 {
        u32::BITS - machine.position_bits()
    }

    /// The position of the instruction that has `count` older ones.
    #[doc(hidden)]
    #[inline]
    pub fn new(count: u64, machine: &Machine) -> Position {
        Position((count << Position::shift(machine)) as u32)
    }

    /// From the second position, [`Position::new`] of `count` by one multiplication.
    #[doc(hidden)]
    #[inline]
    pub fn times(self, count: u64) -> Position {
        Position(self.0.wrapping_mul(count as u32))
    }

    /// The counter's value, below 2 to the power of [`Machine::position_bits`].
    #[inline]
    pub fn index(self, machine: &Machine) -> usize {
        (u64::from(self.0) >> Position::shift(machine)) as usize
    }
}

/// Names an instruction in the front end: a wrapping count of fetches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct FetchTag(pub(crate) u32);

impl FetchTag {
    /// Enough for any record in flight to be told from the others, and older from younger.
    #[doc(hidden)]
    pub const BITS: u32 = 23;

    /// The tag of the record that has `count` older ones.
    #[doc(hidden)]
    #[inline]
    pub fn new(count: u64) -> FetchTag {
        FetchTag((count << (u32::BITS - FetchTag::BITS)) as u32)
    }

    /// The counter's value.
    #[doc(hidden)]
    pub fn index(self) -> u32 {
        self.0 >> (u32::BITS - FetchTag::BITS)
    }

    /// Whether this instruction was fetched before that one.
    #[inline]
    pub fn precedes(self, other: FetchTag) -> bool {
        other.0.wrapping_sub(self.0).cast_signed() > 0
    }
}

/// An instruction that is fetched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fetched {
    /// Its address.
    pub pc: Pc,
    /// Its name until it dispatches.
    pub tag: FetchTag,
}

/// An instruction that enters the window.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dispatched {
    /// Its address.
    pub pc: Pc,
    /// Its name so far.
    pub tag: FetchTag,
    /// Its name from now on.
    pub position: Position,
    /// Its sort, where the source knows it.
    pub kind: Kind,
}

/// The instruction that the front end offers, and that cannot take a free slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Held {
    /// Its address.
    pub pc: Pc,
    /// The resources that refuse it, where the source knows them.
    pub by: Causes,
}

/// An instruction that commits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Committed {
    /// Its address.
    pub pc: Pc,
    /// Where it stood.
    pub position: Position,
    /// Its events, with those of the attempts at it that were replayed.
    pub events: Causes,
}

/// A flush, as it is announced.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Announced {
    /// Why.
    pub kind: FlushKind,
    /// The first position that it removes.
    pub first_removed: Position,
    /// Where its cause stands, or for a replay will stand again; none if it has committed.
    pub cause: Option<Position>,
    /// Its cause's address.
    pub pc: Pc,
    /// Its cause's events: all of them once it has committed, until then only this flush's own.
    pub events: Causes,
    /// Whether the front end made it. The wrong path is then gone already, and an instruction
    /// that is held at dispatch stays.
    pub front_end: bool,
}

/// One cycle on the wires. Within it the order is dispatch, commit, flush.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Signals<'a> {
    /// The processor's fixed shape.
    pub machine: &'a Machine,
    /// The free-running cycle counter.
    pub now: Cycle,
    /// Who is fetched, oldest first.
    pub fetched: &'a [Fetched],
    /// Who dispatches, oldest first.
    pub dispatched: &'a [Dispatched],
    /// Who is held at dispatch, with a slot still free.
    pub held: Option<Held>,
    /// The position that the next dispatch will take, after this cycle's.
    pub tail: Position,
    /// Who commits, oldest first.
    pub committed: &'a [Committed],
    /// The position that will commit next, after this cycle's commits. It may be unoccupied.
    pub head: Position,
    /// The address of the instruction at `head`; none if the window is empty.
    pub oldest: Option<Pc>,
    /// The flush at the end of the cycle. Of two, the older wins.
    pub flush: Option<Announced>,
    /// [`Position::shift`], kept at hand.
    pub(crate) shift: u32,
}

/// The streaming wiring is in another crate, where these types cannot be written as literals.
macro_rules! constructors {
    ($($name:ident($($field:ident: $type:ty),*);)*) => {$(
        impl $name {
            #[doc(hidden)]
            #[inline]
            pub fn new($($field: $type),*) -> $name {
                $name { $($field),* }
            }
        }
    )*};
}

constructors! {
    Fetched(pc: Pc, tag: FetchTag);
    Dispatched(pc: Pc, tag: FetchTag, position: Position, kind: Kind);
    Held(pc: Pc, by: Causes);
    Committed(pc: Pc, position: Position, events: Causes);
    Announced(kind: FlushKind, first_removed: Position, cause: Option<Position>, pc: Pc, events: Causes, front_end: bool);
}

impl Signals<'_> {
    /// Cycle 0 of an empty machine, with nothing on the wires.
    #[doc(hidden)]
    #[inline]
    pub fn blank(machine: &Machine) -> Signals<'_> {
        Signals {
            machine,
            now: Cycle(0),
            fetched: &[],
            dispatched: &[],
            held: None,
            tail: Position(0),
            committed: &[],
            head: Position(0),
            oldest: None,
            flush: None,
            shift: Position::shift(machine),
        }
    }

    /// Whether nothing is fetched, dispatched, committed or flushed in this cycle.
    #[inline]
    pub fn is_idle(&self) -> bool {
        // One test for all three lists, as which of them is empty is not predictable.
        self.fetched.len() | self.dispatched.len() | self.committed.len() == 0
            && self.flush.is_none()
    }

    /// As [`Position::index`], and quicker.
    #[inline]
    fn index_of(&self, position: Position) -> usize {
        (position.0 >> self.shift) as usize
    }

    /// The same wires in another of several identical cycles.
    #[doc(hidden)]
    #[inline]
    pub fn at(&self, now: Cycle) -> Self {
        Signals { now, ..*self }
    }

    /// The instruction that commits from `position` in this cycle, if one does.
    #[inline]
    pub fn commit_of(&self, position: Position) -> Option<&Committed> {
        let group = (self.committed.len() as u32) << self.shift;
        self.committed.get(self.index_of(Position(self.age(position).wrapping_add(group))))
    }

    /// This cycle's flush, if it removes `position`, occupied or not. The answer holds for a
    /// position from `head` to `tail`: ask [`Signals::commit_of`] first.
    #[inline]
    pub fn flush_of(&self, position: Position) -> Option<&Announced> {
        self.flush.as_ref().filter(|flush| self.age(position) >= self.age(flush.first_removed))
    }

    /// What orders positions, from `head` on.
    #[inline]
    fn age(&self, position: Position) -> u32 {
        position.0.wrapping_sub(self.head.0)
    }

    /// How many instructions commit after this cycle and before `position`.
    #[doc(hidden)]
    #[inline]
    pub fn commits_before(&self, position: Position) -> usize {
        self.index_of(Position(self.age(position)))
    }

    /// The position of the youngest instruction in the window; none if it is empty.
    #[inline]
    pub fn youngest(&self) -> Option<Position> {
        self.oldest.map(|_| Position(self.tail.0.wrapping_sub(1 << self.shift)))
    }
}

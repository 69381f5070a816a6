//! How the units name an instruction in flight.

use cyclestack_spec::Cycle;

/// An instruction's place in program order. A flush takes positions back, so that one on the right
/// path has the same position in each attempt.
pub(crate) type Position = u64;

/// A position older than every instruction.
pub(crate) const NOBODY: Position = 0;
/// The position of the first instruction.
pub(crate) const FIRST: Position = 1;

/// Where the window keeps an instruction: its position, modulo the number of slots.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Slot(pub u16);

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
pub(crate) struct Stamp(u64);

impl Stamp {
    /// What has been ready all along.
    pub const READY: Stamp = Stamp(0);
    pub const UNKNOWN_CYCLE: Cycle = Cycle(u64::MAX >> u16::BITS);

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

//! The queues whose entries each hold a whole group of instructions: the rows of a reorder buffer,
//! and the fetch target queue.

use super::position::{NOBODY, Position};
use super::ring::Ring;

/// An entry is in use until the last instruction of its group has left.
pub(super) struct Groups {
    /// The position after each group.
    ends: Ring<Position>,
    /// The number of the next group.
    next: u64,
    capacity: u64,
}

impl Groups {
    /// No more than `capacity` groups are ever in flight, and [`Groups::end`] looks no further `back`.
    pub fn new(capacity: u32, back: u32) -> Groups {
        let kept = capacity.max(back);
        Groups {
            ends: Ring::new(kept + 1, NOBODY),
            next: u64::from(kept) + 2,
            capacity: capacity.into(),
        }
    }

    /// Whether no entry is free, when the oldest instruction in flight is at `head`.
    #[inline]
    pub fn is_full(&self, head: Position) -> bool {
        self.ends[self.next - self.capacity] > head
    }

    /// The position after the group that was added `back` groups ago, the last being 1.
    #[inline]
    pub fn end(&self, back: u32) -> Position {
        self.ends[self.next - u64::from(back)]
    }

    /// Adds the group that ends just before `end`.
    #[inline]
    pub fn push(&mut self, end: Position) {
        self.ends[self.next] = end;
        self.next += 1;
    }

    /// Removes the instructions from `first` on.
    pub fn truncate(&mut self, first: Position) {
        while self.ends[self.next - 2] >= first {
            self.next -= 1;
            // The entry again stands for the older group that it replaced, which had left.
            self.ends[self.next] = NOBODY;
        }
        self.ends[self.next - 1] = self.ends[self.next - 1].min(first);
    }
}

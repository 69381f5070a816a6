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
    /// No more than `capacity` groups are ever in flight.
    pub fn new(capacity: u32) -> Groups {
        let ends = Ring::new(capacity + 1, NOBODY);
        Groups { ends, next: u64::from(capacity) + 2, capacity: capacity.into() }
    }

    /// Whether no entry is free, when the oldest instruction in flight is at `head`.
    #[inline]
    pub fn is_full(&self, head: Position) -> bool {
        self.ends[self.next - self.capacity] > head
    }

    /// Whether none will be, once another group has been added.
    pub fn is_full_after_one(&self, head: Position) -> bool {
        self.capacity == 1 || self.ends[self.next + 1 - self.capacity] > head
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

//! The storage of every in-order queue in the core.

use std::ops::{Index, IndexMut};

/// A circular buffer, indexed by a counter that never wraps. Its user tracks which entries are live.
#[derive(Clone)]
pub(super) struct Ring<T>(Box<[T]>);

impl<T: Clone> Ring<T> {
    /// Room for at least `entries`: the next power of two.
    pub fn new(entries: u32, blank: T) -> Ring<T> {
        Ring(vec![blank; entries.next_power_of_two() as usize].into())
    }
}

impl<T> Ring<T> {
    /// The smallest number that names the same entry as `number`.
    #[inline]
    pub fn slot(&self, number: u64) -> usize {
        number as usize & (self.0.len() - 1)
    }

    pub fn fill(&mut self, blank: T)
    where
        T: Clone,
    {
        self.0.fill(blank);
    }
}

impl<T> Index<u64> for Ring<T> {
    type Output = T;

    #[inline]
    fn index(&self, number: u64) -> &T {
        &self.0[self.slot(number)]
    }
}

impl<T> IndexMut<u64> for Ring<T> {
    #[inline]
    fn index_mut(&mut self, number: u64) -> &mut T {
        &mut self.0[self.slot(number)]
    }
}

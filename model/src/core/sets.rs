//! The storage of the caches, the TLBs and the branch target buffer.

use super::ring::Ring;

const VACANT: u64 = u64::MAX;

#[derive(Clone, Copy)]
struct Entry<T> {
    key: u64,
    /// The value of [`Sets::uses`] when it was last used.
    used: u64,
    value: T,
}

/// A set-associative table that evicts the least recently used entry.
pub(super) struct Sets<T> {
    /// Set after set.
    entries: Box<[Entry<T>]>,
    ways: usize,
    set_mask: usize,
    uses: u64,
    /// Where a key with this hash was last found. It spares most hits the search of a set.
    hints: Ring<u32>,
}

impl<T: Copy + Default> Sets<T> {
    /// `entries` is a power of two times `ways`.
    pub fn new(entries: u32, ways: u32) -> Sets<T> {
        let vacant = Entry { key: VACANT, used: 0, value: T::default() };
        Sets {
            entries: vec![vacant; entries as usize].into(),
            ways: ways as usize,
            set_mask: (entries / ways) as usize - 1,
            uses: 0,
            hints: Ring::new(entries.max(2048), 0),
        }
    }

    fn set(&self, key: u64) -> std::ops::Range<usize> {
        let first = (key as usize & self.set_mask) * self.ways;
        first..first + self.ways
    }

    #[inline(always)]
    fn find(&mut self, key: u64) -> Option<usize> {
        let hint = self.hints[hash(key)] as usize;
        if self.entries[hint].key == key { Some(hint) } else { self.search(key) }
    }

    #[inline(never)]
    fn search(&mut self, key: u64) -> Option<usize> {
        let set = self.set(key);
        let index = set.start + self.entries[set].iter().position(|entry| entry.key == key)?;
        self.hints[hash(key)] = index as u32;
        Some(index)
    }

    /// Finds an entry, and makes it the most recently used.
    #[inline(always)]
    pub fn touch(&mut self, key: u64) -> Option<&mut T> {
        let index = self.find(key)?;
        self.uses += 1;
        let entry = &mut self.entries[index];
        entry.used = self.uses;
        Some(&mut entry.value)
    }

    /// Finds an entry without counting that as a use.
    pub fn peek(&mut self, key: u64) -> Option<&mut T> {
        self.find(key).map(|index| &mut self.entries[index].value)
    }

    /// Adds an entry that is absent, and returns the one that it evicts.
    pub fn insert(&mut self, key: u64, value: T) -> Option<(u64, T)> {
        let index = self.set(key).min_by_key(|&index| self.entries[index].used)?;
        self.uses += 1;
        self.hints[hash(key)] = index as u32;
        let old =
            std::mem::replace(&mut self.entries[index], Entry { key, used: self.uses, value });
        (old.key != VACANT).then_some((old.key, old.value))
    }
}

#[inline]
fn hash(key: u64) -> u64 {
    key ^ key >> 11
}

//! The storage of the caches, the TLBs and the branch target buffer.

const VACANT: u64 = u64::MAX;

/// A set-associative table that evicts the least recently used entry.
pub(super) struct Sets<T> {
    /// Set after set, each with its most recently used entry first.
    entries: Box<[(u64, T)]>,
    ways: usize,
    set_mask: usize,
}

impl<T: Copy + Default> Sets<T> {
    /// `entries` is a power of two times `ways`.
    pub fn new(entries: u32, ways: u32) -> Sets<T> {
        Sets {
            entries: vec![(VACANT, T::default()); entries as usize].into(),
            ways: ways as usize,
            set_mask: (entries / ways) as usize - 1,
        }
    }

    #[inline]
    fn set(&mut self, key: u64) -> &mut [(u64, T)] {
        let first = (key as usize & self.set_mask) * self.ways;
        &mut self.entries[first..first + self.ways]
    }

    /// Finds an entry, and makes it the most recently used.
    #[inline]
    pub fn touch(&mut self, key: u64) -> Option<&mut T> {
        let set = self.set(key);
        if set[0].0 != key {
            let way = set.iter().position(|entry| entry.0 == key)?;
            promote(set, way, set[way]);
        }
        Some(&mut set[0].1)
    }

    /// Finds an entry without counting that as a use.
    pub fn peek(&mut self, key: u64) -> Option<&mut T> {
        self.set(key).iter_mut().find(|entry| entry.0 == key).map(|entry| &mut entry.1)
    }

    /// Adds an entry that is absent, and returns the one that it evicts.
    pub fn insert(&mut self, key: u64, value: T) -> Option<(u64, T)> {
        let set = self.set(key);
        let last = set.len() - 1;
        let evicted = set[last];
        promote(set, last, (key, value));
        (evicted.0 != VACANT).then_some(evicted)
    }
}

/// Puts `entry` first, and moves the entries before `way` down over that one.
#[inline]
fn promote<T>(set: &mut [T], way: usize, mut entry: T) {
    for place in &mut set[..=way] {
        std::mem::swap(place, &mut entry);
    }
}

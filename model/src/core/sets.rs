//! The storage of the caches, the TLBs and the branch target buffer.

const VACANT: u64 = u64::MAX;
const HINTS: usize = 2048;

#[derive(Clone, Copy)]
struct Entry<T> {
    key: u64,
    /// The value of [`Sets::uses`] when it was last used.
    used: u64,
    value: T,
}

impl<T> Entry<T> {
    #[inline(always)]
    fn used(&mut self, uses: &mut u64) -> &mut T {
        *uses += 1;
        self.used = *uses;
        &mut self.value
    }
}

/// A set-associative table that evicts the least recently used entry.
pub(super) struct Sets<T> {
    /// Set after set.
    entries: Box<[Entry<T>]>,
    ways: usize,
    set_mask: usize,
    uses: u64,
    /// Where a key with this hash was last found. It spares most hits the search of a set.
    hints: [u32; HINTS],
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
            hints: [0; HINTS],
        }
    }

    fn set(&self, key: u64) -> std::ops::Range<usize> {
        let first = (key as usize & self.set_mask) * self.ways;
        first..first + self.ways
    }

    #[inline(never)]
    fn search(&mut self, key: u64) -> Option<usize> {
        let set = self.set(key);
        let index = set.start + self.entries[set].iter().position(|entry| entry.key == key)?;
        self.hints[hash(key)] = index as u32;
        Some(index)
    }

    #[inline(always)]
    fn find(&mut self, key: u64) -> Option<usize> {
        let index = self.hints[hash(key)] as usize;
        if self.entries[index].key != key {
            std::hint::cold_path();
            return self.search(key);
        }
        Some(index)
    }

    /// Finds an entry, and makes it the most recently used.
    #[inline(always)]
    pub fn touch(&mut self, key: u64) -> Option<&mut T> {
        self.find(key).map(|index| self.entries[index].used(&mut self.uses))
    }

    /// As [`Sets::touch`], but it misses the few entries that would take a search.
    #[inline(always)]
    pub fn touch_hinted(&mut self, key: u64) -> Option<&mut T> {
        let entry = self.entries.get_mut(self.hints[hash(key)] as usize)?;
        (entry.key == key).then(|| entry.used(&mut self.uses))
    }

    /// Finds an entry without counting that as a use.
    #[inline(always)]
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
fn hash(key: u64) -> usize {
    (key ^ key >> HINTS.ilog2()) as usize % HINTS
}

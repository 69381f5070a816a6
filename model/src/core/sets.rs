//! The storage of the caches, the TLBs and the branch target buffer.

use super::config::parameters;

const VACANT: u64 = u64::MAX;
const HINTS: usize = 2048;

#[derive(Clone, Copy)]
struct Entry<T> {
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

/// The place of an entry.
#[derive(Clone, Copy, Default)]
pub(super) struct Way(usize);

/// A set-associative table.
#[derive(Clone)]
pub(super) struct Sets<T> {
    /// Set after set. The keys lie apart, so that a search reads little of the host's memory.
    keys: Box<[u64]>,
    entries: Box<[Entry<T>]>,
    ways: usize,
    set_mask: usize,
    uses: u64,
    /// The state of the generator that picks a victim. With none, that is the least recently used.
    random: Option<u32>,
    /// Where a key with this hash was last found. It spares most hits the search of a set.
    hints: [u32; HINTS],
}

impl<T: Copy + Default> Sets<T> {
    /// `entries` is a power of two times `ways`.
    pub fn new(entries: u32, ways: u32) -> Sets<T> {
        let vacant = Entry { used: 0, value: T::default() };
        Sets {
            keys: vec![VACANT; entries as usize].into(),
            entries: vec![vacant; entries as usize].into(),
            ways: ways as usize,
            set_mask: (entries / ways) as usize - 1,
            uses: 0,
            random: None,
            hints: [0; HINTS],
        }
    }

    pub fn of_cache(cache: &parameters::Cache) -> Sets<T> {
        Sets {
            random: cache.random_replacement.then_some(1),
            ..Sets::new(cache.lines(), cache.ways)
        }
    }

    fn set(&self, key: u64) -> std::ops::Range<usize> {
        let first = (key as usize & self.set_mask) * self.ways;
        first..first + self.ways
    }

    #[inline(never)]
    fn search(&mut self, key: u64) -> Option<usize> {
        let set = self.set(key);
        let index = set.start + self.keys[set].iter().position(|&it| it == key)?;
        self.hints[hash(key)] = index as u32;
        Some(index)
    }

    #[inline(always)]
    fn find(&mut self, key: u64) -> Option<usize> {
        let index = self.hints[hash(key)] as usize;
        if self.keys[index] != key {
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
        let index = self.hints[hash(key)] as usize;
        (self.keys[index] == key).then(|| self.entries[index].used(&mut self.uses))
    }

    /// Finds an entry without counting that as a use.
    #[inline(always)]
    pub fn peek(&mut self, key: u64) -> Option<&mut T> {
        self.find(key).map(|index| &mut self.entries[index].value)
    }

    pub fn way_of(&mut self, key: u64) -> Option<Way> {
        self.find(key).map(Way)
    }

    pub fn at(&self, Way(index): Way) -> Option<(u64, T)> {
        let key = self.keys[index];
        (key != VACANT).then(|| (key, self.entries[index].value))
    }

    /// The place that a new entry is to take.
    pub fn victim(&mut self, key: u64) -> Way {
        let set = self.set(key);
        Way(match &mut self.random {
            Some(state) => set.start + xorshift(state) as usize % self.ways,
            None => set.clone().min_by_key(|&index| self.entries[index].used).unwrap_or(set.start),
        })
    }

    pub fn replace(&mut self, Way(index): Way, key: u64, value: T) {
        self.uses += 1;
        self.hints[hash(key)] = index as u32;
        (self.keys[index], self.entries[index]) = (key, Entry { used: self.uses, value });
    }

    /// Adds an entry that is absent, and returns the one that it evicts.
    pub fn insert(&mut self, key: u64, value: T) -> Option<(u64, T)> {
        let way = self.victim(key);
        let evicted = self.at(way);
        self.replace(way, key, value);
        evicted
    }
}

/// The next of a sequence of numbers that look random, where hardware has a shift register.
pub(super) fn xorshift(state: &mut u32) -> u32 {
    *state ^= *state << 13;
    *state ^= *state >> 17;
    *state ^= *state << 5;
    *state
}

#[inline]
fn hash(key: u64) -> usize {
    (key ^ key >> HINTS.ilog2()) as usize % HINTS
}

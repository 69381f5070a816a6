//! The direction predictor: TAGE, with a bimodal base and eight tagged tables.

use std::array;

use crate::core::config::{MAX_HISTORY, parameters};
use crate::core::ring::Ring;

const TABLES: usize = 8;
const TAG_MASK: u16 = (1 << 12) - 1;
/// The branches between two halvings of every usefulness counter.
const AGEING_PERIOD: u32 = 1 << 18;

/// One value for each tagged table, which the compiler keeps in a vector register.
type Lanes = [u16; TABLES];

/// An array that any `u16` indexes, with no check of bounds.
type Table<T> = Box<[T; 1 << u16::BITS]>;

fn table<T: Clone>(blank: T) -> Table<T> {
    vec![blank; 1 << u16::BITS].try_into().unwrap_or_else(|_| unreachable!("the lengths agree"))
}

/// The speculative global history. A copy is a checkpoint.
#[derive(Clone, Copy, Default)]
pub(super) struct History {
    /// The next place in [`Tage::outcomes`]. It wraps.
    length: u16,
    index_folds: Lanes,
    tag_folds: Lanes,
}

/// How each table's stretch of history is folded into `bits` bits, an outcome at a time.
struct Folding {
    bits: u32,
    /// So many ones, in each lane.
    mask: Lanes,
    /// The bit at which the outcome that leaves each table's stretch lies.
    exits: Lanes,
}

impl Folding {
    fn new(bits: u32, lengths: Lanes) -> Folding {
        let exits = lengths.map(|length| 1 << (u32::from(length) % bits));
        Folding { bits, mask: [(1 << bits) - 1; TABLES], exits }
    }

    /// `leaving` is all ones for a taken outcome.
    #[inline]
    fn push(&self, folds: Lanes, entering: bool, leaving: Lanes) -> Lanes {
        array::from_fn(|t| {
            let fold = (folds[t] << 1 | u16::from(entering)) ^ (leaving[t] & self.exits[t]);
            (fold ^ fold >> self.bits) & self.mask[t]
        })
    }
}

#[derive(Clone, Copy)]
struct Entry {
    tag: u16,
    /// -4 to 3; taken from 0 up.
    counter: i8,
    /// 0 to 3.
    useful: u8,
}

/// A prediction, with what its training needs.
#[derive(Clone, Copy, Default)]
pub(super) struct Lookup {
    indices: Lanes,
    tags: Lanes,
    /// One bit for each table whose tag matched. The highest provides the prediction.
    hits: u8,
    provided: bool,
    alternative: bool,
    /// The provider had yet to prove itself.
    fresh: bool,
    pub taken: bool,
}

impl Lookup {
    #[inline]
    fn index(&self, table: usize) -> usize {
        self.indices[table].into()
    }
}

pub(super) struct Tage {
    /// -2 to 1; taken from 0 up.
    bimodal: Ring<i8>,
    /// Table after table, the shortest history first.
    entries: Table<Entry>,
    /// Where each table starts.
    starts: Lanes,
    lengths: Lanes,
    index: Folding,
    tag: Folding,
    /// 0 or all ones. It is far longer than any history and the branches in flight.
    outcomes: Table<u16>,
    /// From 0 up, the alternative prediction beats that of a fresh entry.
    distrust_fresh: i8,
    trained: u32,
}

impl Tage {
    pub fn new(predictor: &parameters::Predictor) -> Tage {
        let lengths = geometric(predictor.min_history, predictor.max_history);
        let index_bits = predictor.tage_entries.ilog2();
        // With coprime widths, outcomes that coincide in one fold lie apart in the other.
        let tag_bits = if index_bits == 13 { 15 } else { 13 };
        let vacant = Entry { tag: u16::MAX, counter: 0, useful: 0 };
        Tage {
            bimodal: Ring::new(predictor.bimodal_entries, -1),
            entries: table(vacant),
            starts: array::from_fn(|table| (table as u16) << index_bits),
            lengths,
            index: Folding::new(index_bits, lengths),
            tag: Folding::new(tag_bits, lengths),
            outcomes: table(0),
            distrust_fresh: 0,
            trained: 0,
        }
    }

    /// Appends an outcome to `history`.
    #[inline(always)]
    pub fn push(&mut self, history: &mut History, taken: bool) {
        let now = history.length;
        let leaving =
            self.lengths.map(|length| self.outcomes[usize::from(now.wrapping_sub(length))]);
        self.outcomes[usize::from(now)] = if taken { u16::MAX } else { 0 };
        *history = History {
            length: now.wrapping_add(1),
            index_folds: self.index.push(history.index_folds, taken, leaving),
            tag_folds: self.tag.push(history.tag_folds, taken, leaving),
        };
    }

    #[inline]
    pub fn predict(&self, pc: u64, history: &History) -> Lookup {
        let History { index_folds, tag_folds, .. } = history;
        let (address, mask) = (pc >> 1, self.index.mask);
        let scrambled = (address ^ address >> self.index.bits) as u16;
        let indices: Lanes =
            array::from_fn(|t| self.starts[t] | (scrambled ^ index_folds[t]) & mask[t]);
        let tags: Lanes =
            array::from_fn(|t| (address as u16 ^ tag_folds[t] ^ tag_folds[t] >> 3) & TAG_MASK);
        let entry = |table: usize| &self.entries[usize::from(indices[table])];
        let found: Lanes = array::from_fn(|t| entry(t).tag);
        let hits = (0..TABLES).fold(0, |hits, t| hits | u8::from(found[t] == tags[t]) << t);

        let base = self.bimodal[address] >= 0;
        let (provided, alternative, fresh) = match longest(hits) {
            Some((table, shorter)) => {
                let Entry { counter, useful, .. } = *entry(table);
                let alternative = longest(shorter).map_or(base, |(t, _)| entry(t).counter >= 0);
                (counter >= 0, alternative, (useful == 0) & matches!(counter, -1 | 0))
            }
            None => (base, base, false),
        };
        let taken = if fresh & (self.distrust_fresh >= 0) { alternative } else { provided };
        Lookup { indices, tags, hits, provided, alternative, fresh, taken }
    }

    /// Learns the outcome of a branch that commits.
    #[inline]
    pub fn train(&mut self, pc: u64, lookup: &Lookup, taken: bool) {
        let provider = longest(lookup.hits);
        if lookup.provided != taken && lookup.taken != taken {
            self.allocate(provider.map_or(0, |(table, _)| table + 1), lookup, taken);
        }
        if let Some((table, _)) = provider {
            let disagreed = lookup.provided != lookup.alternative;
            if lookup.fresh & disagreed {
                nudge(&mut self.distrust_fresh, lookup.alternative == taken, 8);
            }
            let entry = &mut self.entries[lookup.index(table)];
            // An older branch may have taken the entry over since the lookup.
            if entry.tag == lookup.tags[table] {
                nudge(&mut entry.counter, taken, 4);
                entry.useful = match (disagreed, lookup.provided == taken) {
                    (true, true) => (entry.useful + 1).min(3),
                    (true, false) => entry.useful.saturating_sub(1),
                    (false, _) => entry.useful,
                };
            }
        }
        if provider.is_none_or(|(_, shorter)| lookup.fresh && shorter == 0) {
            nudge(&mut self.bimodal[pc >> 1], taken, 2);
        }
        self.trained += 1;
        if self.trained == AGEING_PERIOD {
            self.trained = 0;
            self.entries[..TABLES << self.index.bits]
                .iter_mut()
                .for_each(|entry| entry.useful /= 2);
        }
    }

    /// Claims an entry that is of no use, in a table from `first` on; or else wears them all down.
    #[inline(never)]
    fn allocate(&mut self, first: usize, lookup: &Lookup, taken: bool) {
        // Skipping a table now and then keeps two branches from evicting each other for ever.
        let skip = usize::from(self.trained.is_multiple_of(3) && first + 1 < TABLES);
        let useless = |&table: &usize| self.entries[lookup.index(table)].useful == 0;
        if let Some(table) = (first + skip..TABLES).find(useless) {
            let entry = Entry { tag: lookup.tags[table], counter: i8::from(taken) - 1, useful: 0 };
            self.entries[lookup.index(table)] = entry;
            return;
        }
        for table in first..TABLES {
            let entry = &mut self.entries[lookup.index(table)];
            entry.useful = entry.useful.saturating_sub(1);
        }
    }
}

/// The table of the longest history among `hits`, and the other hits.
#[inline]
fn longest(hits: u8) -> Option<(usize, u8)> {
    hits.checked_ilog2().map(|table| (table as usize, hits ^ 1 << table))
}

/// Moves a counter that saturates at `-limit` and `limit - 1`.
#[inline]
fn nudge(counter: &mut i8, up: bool, limit: i8) {
    *counter = (*counter + 2 * i8::from(up) - 1).clamp(-limit, limit - 1);
}

/// History lengths in geometric progression, rounded down. Integers give the same on every host.
fn geometric(shortest: u32, longest: u32) -> Lanes {
    let steps = TABLES as u32 - 1;
    array::from_fn(|table| {
        let table = table as u32;
        let power = u128::from(shortest).pow(steps - table) * u128::from(longest).pow(table);
        (1..=MAX_HISTORY as u16).take_while(|&n| u128::from(n).pow(steps) <= power).count() as u16
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::CoreConfig;

    #[test]
    fn history_lengths_are_geometric() {
        assert_eq!(geometric(2, 256), [2, 4, 8, 16, 32, 64, 128, 256]);
    }

    #[test]
    fn an_incremental_fold_equals_the_fold_of_the_whole_history() {
        let mut tage = Tage::new(&CoreConfig::default().0.predictor);
        let mut history = History::default();
        let outcomes: Vec<bool> = (0..2000_u32).map(|n| (n * n).count_ones() % 2 == 1).collect();
        outcomes.iter().for_each(|&taken| tage.push(&mut history, taken));
        let whole = |bits: u32| {
            tage.lengths.map(|length| {
                let recent = outcomes.iter().rev().take(length.into()).zip(0..);
                recent.fold(0, |fold, (&taken, age)| fold ^ u16::from(taken) << (age % bits))
            })
        };
        assert_eq!(history.index_folds, whole(tage.index.bits));
        assert_eq!(history.tag_folds, whole(tage.tag.bits));
    }
}

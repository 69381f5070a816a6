//! The direction predictor: TAGE, with a bimodal base and up to eight tagged tables.

use std::array;

use wide::u16x8;

use crate::core::config::MAX_HISTORY;
use crate::core::config::parameters::{self, TAGE_TABLES as TABLES, TageVariant};
use crate::core::ring::Ring;
use crate::core::sets::xorshift;

/// The branches between two halvings of every usefulness counter.
const AGEING_PERIOD: u32 = 1 << 18;

/// One value for each tagged table, in a vector register.
type Lanes = u16x8;

fn lanes(of_table: impl FnMut(usize) -> u16) -> Lanes {
    Lanes::from_array(array::from_fn::<_, TABLES, _>(of_table))
}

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
    /// The next outcomes to leave each table's stretch, the first in the highest bit.
    leaving: Lanes,
}

/// How each table's stretch of history is folded into a few bits, an outcome at a time.
#[derive(Clone)]
struct Folding {
    /// The largest fold whose top bit is clear.
    halves: Lanes,
    /// The bit above a fold, and the lowest, to which that goes round.
    carries: Lanes,
    /// The bit at which the outcome that leaves each table's stretch lies.
    exits: Lanes,
}

impl Folding {
    fn new(bits: [u16; TABLES], lengths: [u16; TABLES]) -> Folding {
        Folding {
            halves: lanes(|t| (1 << (bits[t] - 1)) - 1),
            carries: lanes(|t| 1 << bits[t] | 1),
            exits: lanes(|t| 1 << (lengths[t] % bits[t])),
        }
    }

    /// For a taken outcome, `entering` is 1 and `leaving` all ones.
    #[inline(always)]
    fn push(&self, folds: Lanes, entering: Lanes, leaving: Lanes) -> Lanes {
        let carried = folds.cast_signed().simd_gt(self.halves.cast_signed()).cast_unsigned();
        (folds << 1) ^ (carried & self.carries) ^ (leaving & self.exits) ^ entering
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

impl Entry {
    fn new(tag: u16, taken: bool) -> Entry {
        Entry { tag, counter: i8::from(taken) - 1, useful: 0 }
    }

    /// Notes that it was of use, or was not.
    #[inline]
    fn credit(&mut self, of_use: bool) {
        self.useful = if of_use { (self.useful + 1).min(3) } else { self.useful.saturating_sub(1) };
    }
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
    pub bimodal: bool,
    pub taken: bool,
}

impl Lookup {
    #[inline]
    fn tag(&self, table: usize) -> u16 {
        self.tags.as_array()[table]
    }

    #[inline]
    fn index(&self, table: usize) -> usize {
        self.indices.as_array()[table].into()
    }
}

#[derive(Clone)]
pub(super) struct Tage {
    /// -2 to 1; taken from 0 up.
    bimodal: Ring<i8>,
    /// Table after table, the shortest history first.
    entries: Table<Entry>,
    /// Where each table starts.
    starts: Lanes,
    /// The tables in use. The other lanes idle.
    tables: usize,
    /// The bits of an index into the largest table.
    index_bits: u32,
    index_masks: Lanes,
    tag_masks: Lanes,
    lengths: [u16; TABLES],
    /// Where a new outcome enters [`History::leaving`], for the histories that fit in it.
    entrances: Lanes,
    index: Folding,
    tag: Folding,
    /// After each outcome, the last sixteen, with the oldest in the highest bit. It is far longer than
    /// any history and the branches in flight.
    outcomes: Table<u16>,
    /// From 0 up, the alternative prediction beats that of a fresh entry.
    distrust_fresh: i8,
    trained: u32,
    /// The bits of an address that pick a column.
    column_bits: u32,
    /// For each table, 2¹⁶ over its size.
    tag_shifts: Lanes,
    variant: TageVariant,
    random: u32,
}

impl Tage {
    pub fn new(predictor: &parameters::Predictor) -> Tage {
        let tables = predictor.tage_divisors.len();
        let lengths = geometric(predictor.min_history, predictor.max_history, tables);
        let padded = |values: &[u32]| array::from_fn(|t| values.get(t).copied().unwrap_or(1));
        let index_bits = predictor.tage_entries.ilog2();
        let table_bits =
            padded(&predictor.tage_divisors).map(|by| index_bits.saturating_sub(by.ilog2()) as u16);
        let column_bits = predictor.tage_columns.ilog2() as u16;
        let row_bits = table_bits.map(|bits| bits.saturating_sub(column_bits).max(1));
        let tag_bits = padded(&predictor.tage_tag_bits).map(|bits| bits as u16);
        // With unlike widths, outcomes that coincide in one fold lie apart in the other.
        let tag_fold_bits = match predictor.tage_variant {
            TageVariant::Standard => {
                array::from_fn(|t| tag_bits[t] + if tag_bits[t] + 1 == row_bits[t] { 3 } else { 1 })
            }
            TageVariant::Boom => tag_bits,
        };
        let taken_at_first = predictor.tage_variant == TageVariant::Boom;
        let vacant = Entry { tag: u16::MAX, counter: 0, useful: 0 };
        Tage {
            bimodal: Ring::new(predictor.bimodal_entries, i8::from(taken_at_first) - 1),
            entries: table(vacant),
            starts: lanes(|table| (table as u16) << index_bits),
            lengths,
            entrances: lanes(|t| 0x8000_u16.unbounded_shr(u32::from(lengths[t]) - 1)),
            tables,
            index_bits,
            // An idle lane keeps to one entry, and so out of the host's cache.
            index_masks: ones(array::from_fn(|t| if t < tables { table_bits[t] } else { 0 })),
            tag_masks: ones(tag_bits),
            index: Folding::new(row_bits, lengths),
            tag: Folding::new(tag_fold_bits, lengths),
            outcomes: table(0),
            distrust_fresh: 0,
            trained: 0,
            column_bits: column_bits.into(),
            tag_shifts: lanes(|t| 1 << (16 - table_bits[t].max(1))),
            variant: predictor.tage_variant,
            random: 1,
        }
    }

    /// Appends an outcome to `history`.
    #[inline(always)]
    pub fn push(&mut self, history: &mut History, taken: bool) {
        let History { length, index_folds, tag_folds, leaving } = *history;
        let (entering, leaves) =
            (Lanes::splat(taken.into()), (leaving.cast_signed() >> 15_u32).cast_unsigned());
        self.outcomes[usize::from(length)] =
            self.outcomes[usize::from(length.wrapping_sub(1))] << 1 | u16::from(taken);
        *history = History {
            length: length.wrapping_add(1),
            index_folds: self.index.push(index_folds, entering, leaves),
            tag_folds: self.tag.push(tag_folds, entering, leaves),
            leaving: (leaving << 1) | (entering * self.entrances),
        };
        if history.length.is_multiple_of(16) {
            self.refill(history);
        }
    }

    /// Makes `history` one of branches that were not taken.
    pub fn clear(&mut self, history: &mut History) {
        // Those in flight have all gone, so nothing needs the outcomes so far.
        *history = History::default();
        let longest = usize::from(self.lengths[self.tables - 1]);
        self.outcomes[usize::from(u16::MAX) - longest..].fill(0);
    }

    /// Looks up the next sixteen outcomes to leave each of the longer histories.
    #[cold]
    #[inline(never)]
    fn refill(&self, history: &mut History) {
        for (leaving, length) in history.leaving.as_mut_array().iter_mut().zip(self.lengths) {
            if length > 16 {
                *leaving = self.outcomes[usize::from(history.length.wrapping_sub(length - 15))];
            }
        }
    }

    #[inline(always)]
    pub fn predict(&self, address: u64, history: &History, lookup: &mut Lookup) {
        let History { index_folds, tag_folds, .. } = *history;
        let (indices, tags) = match self.variant {
            TageVariant::Standard => (
                Lanes::splat((address ^ address >> self.index_bits) as u16) ^ index_folds,
                Lanes::splat(address as u16) ^ tag_folds ^ tag_folds >> 3,
            ),
            TageVariant::Boom => (
                Lanes::splat(address as u16) ^ index_folds << self.column_bits,
                self.above_index(address) ^ tag_folds,
            ),
        };
        (lookup.indices, lookup.tags) =
            (self.starts | indices & self.index_masks, tags & self.tag_masks);
        let entry = |table: usize| &self.entries[lookup.index(table)];
        let hits = lanes(|t| entry(t).tag).simd_eq(lookup.tags).to_bitmask() as u8;

        let base = self.bimodal[address] >= 0;
        let (provided, alternative, fresh) = match longest(hits) {
            Some((table, shorter)) => {
                let Entry { counter, useful, .. } = *entry(table);
                let alternative = longest(shorter).map_or(base, |(t, _)| entry(t).counter >= 0);
                let unproven = useful == 0 || self.variant == TageVariant::Boom;
                (counter >= 0, alternative, unproven & matches!(counter, -1 | 0))
            }
            None => (base, base, false),
        };
        let taken = if fresh & (self.distrust_fresh >= 0) { alternative } else { provided };
        *lookup = Lookup { hits, provided, alternative, fresh, bimodal: base, taken, ..*lookup };
    }

    /// The bits of an address above those that index each table. The multiplications are shifts.
    #[inline(always)]
    fn above_index(&self, address: u64) -> Lanes {
        let [low, high] = [address, address >> u16::BITS].map(|half| Lanes::splat(half as u16));
        low.mul_keep_high(self.tag_shifts) | (high * self.tag_shifts)
    }

    /// Learns the outcome of a branch that commits.
    #[inline(always)]
    pub fn train(&mut self, address: u64, lookup: &Lookup, taken: bool, mispredicted: bool) {
        match self.variant {
            TageVariant::Standard => self.train_standard(address, lookup, taken),
            TageVariant::Boom => self.train_boom(address, lookup, taken, mispredicted),
        }
        self.trained += 1;
        if self.trained == AGEING_PERIOD {
            self.trained = 0;
            self.entries[..self.tables << self.index_bits]
                .iter_mut()
                .for_each(|entry| entry.useful /= 2);
        }
    }

    /// The bimodal table always learns, and every misprediction claims an entry.
    #[inline(always)]
    fn train_boom(&mut self, address: u64, lookup: &Lookup, taken: bool, mispredicted: bool) {
        nudge(&mut self.bimodal[address], taken, 2);
        let provider = longest(lookup.hits).map(|(table, _)| table);
        if let Some(table) = provider {
            let entry = &mut self.entries[lookup.index(table)];
            entry.tag = lookup.tag(table);
            nudge(&mut entry.counter, taken, 4);
            if lookup.taken != lookup.alternative {
                entry.credit(!mispredicted);
            }
        }
        if mispredicted {
            self.allocate_at_random(provider, lookup, taken);
        }
    }

    /// Claims an entry that is of no use and sees more than the `provider`; or else frees them all.
    #[inline(never)]
    fn allocate_at_random(&mut self, provider: Option<usize>, lookup: &Lookup, taken: bool) {
        let longer = provider.map_or(0, |table| table + 1)..self.tables;
        let (coins, last) = (xorshift(&mut self.random), self.tables - 1);
        let mut useless =
            longer.clone().filter(|&table| self.entries[lookup.index(table)].useful == 0);
        let tossed = useless.clone().find(|&table| coins >> table & 1 == 1 || table == last);
        match tossed.or(useless.next()) {
            Some(table) => self.entries[lookup.index(table)] = Entry::new(lookup.tag(table), taken),
            None if provider.is_some() => {
                longer.for_each(|table| self.entries[lookup.index(table)].useful = 0);
            }
            None => {}
        }
    }

    #[inline]
    fn train_standard(&mut self, address: u64, lookup: &Lookup, taken: bool) {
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
            if entry.tag == lookup.tag(table) {
                nudge(&mut entry.counter, taken, 4);
                if disagreed {
                    entry.credit(lookup.provided == taken);
                }
            }
        }
        if provider.is_none_or(|(_, shorter)| lookup.fresh && shorter == 0) {
            nudge(&mut self.bimodal[address], taken, 2);
        }
    }

    /// Claims an entry that is of no use, in a table from `first` on; or else wears them all down.
    #[inline(never)]
    fn allocate(&mut self, first: usize, lookup: &Lookup, taken: bool) {
        // Skipping a table now and then keeps two branches from evicting each other for ever.
        let skip = usize::from(self.trained.is_multiple_of(3) && first + 1 < self.tables);
        let useless = |&table: &usize| self.entries[lookup.index(table)].useful == 0;
        if let Some(table) = (first + skip..self.tables).find(useless) {
            self.entries[lookup.index(table)] = Entry::new(lookup.tag(table), taken);
            return;
        }
        for table in first..self.tables {
            self.entries[lookup.index(table)].credit(false);
        }
    }
}

fn ones(bits: [u16; TABLES]) -> Lanes {
    lanes(|t| (1 << bits[t]) - 1)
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
fn geometric(shortest: u32, longest: u32, tables: usize) -> [u16; TABLES] {
    let steps = (tables as u32 - 1).max(1);
    array::from_fn(|table| {
        // A lone table sees the longest history.
        let table = if tables == 1 { steps } else { steps.min(table as u32) };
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
        assert_eq!(geometric(2, 256, 8), [2, 4, 8, 16, 32, 64, 128, 256]);
        assert_eq!(geometric(2, 64, 6)[..6], [2, 4, 8, 16, 32, 64]);
    }

    #[test]
    fn an_incremental_fold_equals_the_fold_of_the_whole_history() {
        let mut tage = Tage::new(&CoreConfig::default().0.predictor);
        let mut history = History::default();
        let outcomes: Vec<bool> = (0..2000_u32).map(|n| (n * n).count_ones() % 2 == 1).collect();
        outcomes.iter().for_each(|&taken| tage.push(&mut history, taken));
        let whole = |folding: &Folding| -> Lanes {
            lanes(|t| {
                let bits = folding.carries.as_array()[t].ilog2();
                let recent = outcomes.iter().rev().take(tage.lengths[t].into()).zip(0..);
                recent.fold(0, |fold, (&taken, age)| fold ^ u16::from(taken) << (age % bits))
            })
        };
        assert_eq!(history.index_folds, whole(&tage.index));
        assert_eq!(history.tag_folds, whole(&tage.tag));
    }
}

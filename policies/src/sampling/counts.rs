//! Counts distinct samples while a run goes on. Samples repeat, so its size follows the static
//! code and not the length of the run.

use std::hash::Hasher;

use cyclestack_spec::{Charges, Weight};
use hashbrown::HashTable;
use prefetch_index::prefetch_index;
use rustc_hash::FxHasher;
use serde::{Deserialize, Serialize};

use super::encoded::{SampleCharges, encode, first_of};
use crate::SamplingError;

/// The samples that are counted at a time. Large code has millions of rows, and the misses in the
/// host's caches overlap only if each step is a loop of its own.
const BATCH: usize = 128;

/// The rows take at most 4 GB.
const MOST_WORDS: usize = 1 << 29;

/// The fixed point of [`Totals::partly`].
const WHOLE_SAMPLE: u128 = 1 << 20;

/// How many triggers there were, and what was lost of their samples.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(super) struct Totals {
    pub triggers: u64,
    /// Those that charged nothing.
    pub empty: u64,
    /// The sum of the shares that the others lost.
    partly: u128,
}

impl Totals {
    /// Counts a sample so many times.
    #[inline(always)]
    pub fn count(&mut self, sample: &Charges, times: u64) {
        self.triggers = self.triggers.saturating_add(times);
        if sample.as_slice().is_empty() {
            self.empty = self.empty.saturating_add(times);
        } else if sample.lost() > 0 {
            let charged: u128 = sample.as_slice().iter().map(|&(_, it)| u128::from(it)).sum();
            let lost = u128::from(sample.lost());
            self.partly += u128::from(times) * (WHOLE_SAMPLE * lost / (lost + charged));
        }
    }

    #[inline(always)]
    pub fn add(&mut self, more: Totals, times: u64) {
        self.triggers = self.triggers.saturating_add(more.triggers.saturating_mul(times));
        self.empty = self.empty.saturating_add(more.empty.saturating_mul(times));
        if more.partly > 0 {
            self.partly = self.partly.saturating_add(more.partly.saturating_mul(times.into()));
        }
    }

    /// How many samples the lost parts come to.
    pub fn parts_lost(&self) -> f64 {
        self.partly as f64 / WHOLE_SAMPLE as f64
    }
}

/// Each distinct [encoded](super::encoded) sample, with a count.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct SampleCounts {
    /// What one trigger adds to the counts: its choices, in a weighted sum times [`Weight::UNIT`].
    pub(super) unit: u64,
    /// Whether it holds whole samples. If not, each charge is one of weight 1, so many times.
    pub(super) whole: bool,
    pub(super) totals: Totals,
    /// For each in turn, a row: its count and its words.
    rows: Vec<u64>,
    /// Where each row starts.
    #[serde(skip)]
    index: HashTable<u32>,
    /// The samples that are yet to be counted, end to end; and for each, where it ends, its hash and its count.
    #[serde(skip)]
    batch: (Vec<u64>, Vec<(usize, u64, u64)>),
}

#[inline(always)]
fn hash_of(sample: &[u64]) -> u64 {
    let mut hasher = FxHasher::default();
    sample.iter().for_each(|&word| hasher.write_u64(word));
    hasher.finish()
}

impl SampleCounts {
    pub fn new(choices: u32, whole: bool) -> SampleCounts {
        SampleCounts { unit: choices.into(), whole, ..SampleCounts::default() }
    }

    /// The count is in the rows once they are [flushed](SampleCounts::flush).
    #[inline(always)]
    pub fn add(&mut self, sample: &SampleCharges, count: u64) -> Result<(), SamplingError> {
        let mut hasher = FxHasher::default();
        encode(
            sample,
            #[inline(always)]
            |word| {
                hasher.write_u64(word);
                self.batch.0.push(word);
            },
        );
        self.end_sample(hasher.finish(), count)
    }

    #[inline(always)]
    fn end_sample(&mut self, hash: u64, count: u64) -> Result<(), SamplingError> {
        let (words, ends) = &mut self.batch;
        ends.push((words.len(), hash, count));
        if ends.len() < BATCH { Ok(()) } else { self.flush() }
    }

    #[inline(never)]
    pub fn flush(&mut self) -> Result<(), SamplingError> {
        let SampleCounts { rows, index, batch: (words, ends), .. } = self;
        // The first row with a like hash is nearly always the right one.
        let mut likely = [&u32::MAX; BATCH];
        for (&(_, hash, _), row) in ends.iter().zip(&mut likely) {
            *row = index.find(hash, |_| true).unwrap_or(row);
            prefetch_index(std::slice::from_ref(*row), 0);
        }
        let (likely, mut start) = (likely.map(|&row| row), 0);
        likely.iter().for_each(|&row| prefetch_index(&*rows, row as usize + 1));
        for ((end, hash, count), likely) in ends.drain(..).zip(likely) {
            let sample = &words[std::mem::replace(&mut start, end)..end];
            let holds = |&row: &u32| {
                let stored = rows.get(row as usize + 1..).and_then(|it| it.get(..sample.len()));
                stored.is_some_and(|it| it.iter().zip(sample).all(|(a, b)| a == b))
            };
            let found = if holds(&likely) { Some(&likely) } else { index.find(hash, holds) };
            if let Some(&row) = found {
                let sum = &mut rows[row as usize];
                *sum = sum.checked_add(count).ok_or(SamplingError::TooLong)?;
            } else if rows.len() >= MOST_WORDS {
                return Err(SamplingError::TooVaried);
            } else {
                let row = rows.len() as u32;
                rows.push(count);
                rows.extend(sample);
                index.insert_unique(hash, row, |&it| hash_of(first_of(&rows[it as usize + 1..])));
            }
        }
        words.clear();
        Ok(())
    }

    /// Frees the index. Nothing may be added after that, nor to one that was stored.
    pub fn close(&mut self) {
        self.index = HashTable::new();
        self.rows.shrink_to_fit();
    }

    /// Adds each count of `other`, which has been flushed, times its weight if it has one.
    pub fn merge(
        &mut self,
        other: SampleCounts,
        weight: Option<Weight>,
    ) -> Result<(), SamplingError> {
        let (factor, unit) = weight.map_or((1, 1), |weight| (weight.fixed(), Weight::UNIT));
        (self.unit, self.whole) = (other.unit.saturating_mul(unit), other.whole);
        self.totals.add(other.totals, factor);
        if self.totals.triggers == u64::MAX {
            return Err(SamplingError::TooLong);
        }
        other.rows().try_for_each(|row| {
            let count = other.count(row).checked_mul(factor).ok_or(SamplingError::TooLong)?;
            self.batch.0.extend(other.sample(row));
            self.end_sample(hash_of(other.sample(row)), count)
        })?;
        self.flush()
    }

    /// Where each row starts.
    pub fn rows(&self) -> impl Iterator<Item = u32> {
        let next = |&row: &u32| row.checked_add(1 + self.sample(row).len() as u32);
        std::iter::successors(Some(0), next).take_while(|&row| (row as usize) < self.rows.len())
    }

    #[inline(always)]
    pub fn count(&self, row: u32) -> u64 {
        self.rows[row as usize]
    }

    #[inline(always)]
    pub fn sample(&self, row: u32) -> &[u64] {
        first_of(self.rows.get(row as usize + 1..).unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use cyclestack_spec::{Component, Pc};

    use super::super::encoded::decode;
    use super::*;

    #[test]
    fn samples_that_differ_in_one_field_are_counted_apart_and_exactly() {
        let charges = (0..31).map(|it| 8 * it).chain([u64::MAX]).flat_map(|pc| {
            let charge = move |tag| {
                [0, 1, 2, (1 << 21) - 1, 1 << 21, 1 << 63]
                    .map(|w| (Component::tagged(Pc(pc), tag), w))
            };
            (0..4).flat_map(charge)
        });
        let charges: Vec<_> = charges.collect();
        let pairs = charges.iter().flat_map(|&a| charges.iter().map(move |&b| vec![a, b]));
        let samples = pairs.chain(charges.iter().map(|&a| vec![a])).chain([vec![]]);
        let expected: BTreeMap<_, u64> = samples.zip(1..).collect();
        let mut counts = SampleCounts::default();
        for (sample, &count) in [&expected; 3].into_iter().flatten() {
            counts.add(sample, count).unwrap();
        }
        counts.flush().unwrap();
        counts.close();
        let counted = counts
            .rows()
            .map(|row| (Vec::from_iter(decode(counts.sample(row))), counts.count(row)));
        assert!(counted.eq(expected.into_iter().map(|(sample, n)| (sample, 3 * n))));
    }
}

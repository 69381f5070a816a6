//! Counts distinct samples while a run goes on. Samples repeat, so its size follows the static
//! code and not the length of the run.

use std::hash::BuildHasher;

use cyclestack_spec::{Charges, Weight};
use hashbrown::HashTable;
use prefetch_index::prefetch_index;
use rustc_hash::FxBuildHasher;
use serde::{Deserialize, Serialize};

use super::encoded::{SampleCharges, encode, put, take};
use crate::SamplingError;

/// The bytes of a row's count.
const COUNT: usize = size_of::<u64>();

/// The samples that are counted at a time. Large code has millions of rows, and the misses in the
/// host's caches overlap only if each step is a loop of its own.
const BATCH: usize = 128;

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
    /// For each in turn, a row: its count, its length and its bytes.
    #[serde(with = "serde_bytes")]
    rows: Vec<u8>,
    /// Where each row starts.
    #[serde(skip)]
    index: HashTable<u32>,
    /// The samples that are yet to be counted, end to end; and for each, where it ends and its count.
    #[serde(skip)]
    batch: (Vec<u8>, Vec<(usize, u64)>),
}

#[inline(always)]
fn sample_at(rows: &[u8], row: u32) -> &[u8] {
    let mut rest = &rows[row as usize + COUNT..];
    let length = take(&mut rest) as usize;
    &rest[..length]
}

impl SampleCounts {
    pub fn new(choices: u32, whole: bool) -> SampleCounts {
        SampleCounts { unit: choices.into(), whole, ..SampleCounts::default() }
    }

    /// The count is in the rows once they are [flushed](SampleCounts::flush).
    #[inline(always)]
    pub fn add(&mut self, sample: &SampleCharges, count: u64) -> Result<(), SamplingError> {
        encode(sample, &mut self.batch.0);
        self.end_sample(count)
    }

    #[inline(always)]
    fn end_sample(&mut self, count: u64) -> Result<(), SamplingError> {
        self.batch.1.push((self.batch.0.len(), count));
        if self.batch.1.len() < BATCH { Ok(()) } else { self.flush() }
    }

    #[inline(never)]
    pub fn flush(&mut self) -> Result<(), SamplingError> {
        let (mut bytes, mut ends) = std::mem::take(&mut self.batch);
        let (mut samples, mut start) = ([(&[][..], 0, 0); BATCH], 0);
        let samples = &mut samples[..ends.len()];
        for ((sample, hash, _), &(end, _)) in samples.iter_mut().zip(&ends) {
            *sample = &bytes[std::mem::replace(&mut start, end)..end];
            *hash = FxBuildHasher.hash_one(*sample);
        }
        for (_, hash, likely) in samples.iter_mut() {
            *likely = self.index.find(*hash, |_| true).map_or(u32::MAX, |&row| row);
        }
        samples.iter().for_each(|&(.., likely)| prefetch_index(&self.rows, likely as usize));
        for (&(sample, hash, likely), &(_, count)) in samples.iter().zip(&ends) {
            self.count_one(sample, (hash, likely), count)?;
        }
        bytes.clear();
        ends.clear();
        self.batch = (bytes, ends);
        Ok(())
    }

    #[inline(always)]
    fn count_one(
        &mut self,
        sample: &[u8],
        (hash, likely): (u64, u32),
        count: u64,
    ) -> Result<(), SamplingError> {
        let holds = |row: &u32| *row != u32::MAX && self.sample(*row) == sample;
        let row =
            match Some(&likely).filter(|it| holds(it)).or_else(|| self.index.find(hash, holds)) {
                Some(&row) => row,
                None => self.push_row(sample, hash)?,
            };
        let sum = self.count(row).checked_add(count).ok_or(SamplingError::TooLong)?;
        self.rows[row as usize..][..COUNT].copy_from_slice(&sum.to_le_bytes());
        Ok(())
    }

    #[cold]
    fn push_row(&mut self, sample: &[u8], hash: u64) -> Result<u32, SamplingError> {
        let SampleCounts { rows, index, .. } = self;
        let row = u32::try_from(rows.len()).map_err(|_| SamplingError::TooVaried)?;
        rows.extend([0; COUNT]);
        put(rows, sample.len() as u64);
        rows.extend(sample);
        index.insert_unique(hash, row, |&row| FxBuildHasher.hash_one(sample_at(rows, row)));
        Ok(row)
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
            self.end_sample(count)
        })?;
        self.flush()
    }

    /// Where each row starts.
    pub fn rows(&self) -> impl Iterator<Item = u32> {
        let mut rest = &self.rows[..];
        std::iter::from_fn(move || {
            let row = u32::try_from(self.rows.len() - rest.len()).ok()?;
            rest.split_off(..COUNT)?;
            let length = take(&mut rest) as usize;
            rest.split_off(..length).map(|_| row)
        })
    }

    #[inline(always)]
    pub fn count(&self, row: u32) -> u64 {
        self.rows[row as usize..].first_chunk().copied().map_or(0, u64::from_le_bytes)
    }

    #[inline(always)]
    pub fn sample(&self, row: u32) -> &[u8] {
        sample_at(&self.rows, row)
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
        let charges = (0..32).flat_map(|pc| {
            let charge =
                move |tag| [1, 2, 1 << 63].map(|w| (Component::tagged(Pc(2 * pc), tag), w));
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
        let counted = counts.rows().map(|row| {
            let mut sample = Vec::new();
            decode(counts.sample(row), &mut sample);
            (sample, counts.count(row))
        });
        assert!(counted.eq(expected.into_iter().map(|(sample, n)| (sample, 3 * n))));
    }
}

//! Counts distinct samples while a run goes on. Samples repeat, so its size follows the static
//! code and not the length of the run.

use std::hash::Hasher;
use std::hint::black_box;

use rustc_hash::FxHasher;
use serde::{Deserialize, Serialize};

use super::encoded::{put, take};
use crate::SamplingError;

/// The bytes of a row's count.
const COUNT: usize = size_of::<u64>();

/// Each distinct [encoded](super::encoded) sample, with a count.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct SampleCounts {
    /// For each in turn, a row: its count, its length and its bytes.
    #[serde(with = "serde_bytes")]
    rows: Vec<u8>,
    /// A hash table of the rows, with linear probing. Its length is a power of two.
    #[serde(skip)]
    slots: Vec<Slot>,
    #[serde(skip)]
    distinct: usize,
}

#[derive(Clone, Copy, Debug, Default)]
struct Slot {
    /// 0 if the slot is free.
    hash: u32,
    row: u32,
}

/// Never 0.
#[inline(always)]
pub(super) fn hash(sample: &[u8]) -> u32 {
    let mut hasher = FxHasher::default();
    hasher.write(sample);
    hasher.finish() as u32 | 1 << 31
}

impl SampleCounts {
    /// Adds to the count of each sample, which comes with its [`hash`].
    #[inline]
    pub fn add<'a>(
        &mut self,
        samples: impl ExactSizeIterator<Item = (&'a [u8], u32, u64)> + Clone,
    ) -> Result<(), SamplingError> {
        self.reserve(samples.len());
        let mask = self.slots.len() - 1;
        // The tables outgrow the host's caches. These loads bring in what is needed, and in loops
        // without a branch their misses overlap.
        let homes = samples.clone().map(|(_, hash, _)| self.slots[hash as usize & mask].row);
        black_box(homes.clone().fold(0, |all, row| all ^ row));
        black_box(
            homes.fold(0, |all, row| all ^ self.rows.get(row as usize + COUNT).unwrap_or(&0)),
        );
        for (sample, hash, count) in samples {
            let mut at = hash as usize & mask;
            let row = loop {
                let slot = self.slots[at];
                if slot.hash == hash && self.sample(slot.row) == sample {
                    break slot.row;
                } else if slot.hash == 0 {
                    break self.insert(at, sample, hash)?;
                }
                at = (at + 1) & mask;
            };
            let sum = self.count(row).checked_add(count).ok_or(SamplingError::TooLong)?;
            self.rows[row as usize..][..COUNT].copy_from_slice(&sum.to_le_bytes());
        }
        Ok(())
    }

    #[cold]
    fn insert(&mut self, at: usize, sample: &[u8], hash: u32) -> Result<u32, SamplingError> {
        let row = u32::try_from(self.rows.len()).map_err(|_| SamplingError::TooVaried)?;
        self.rows.extend([0; COUNT]);
        put(&mut self.rows, sample.len() as u64);
        self.rows.extend(sample);
        self.slots[at] = Slot { hash, row };
        self.distinct += 1;
        Ok(row)
    }

    /// Keeps the table at most two thirds full, with so many more rows.
    fn reserve(&mut self, more: usize) {
        let length = ((self.distinct + more) * 3 / 2 + 1).next_power_of_two();
        if length > self.slots.len() {
            let old = std::mem::replace(&mut self.slots, vec![Slot::default(); length]);
            for slot in old.into_iter().filter(|slot| slot.hash != 0) {
                let mut at = slot.hash as usize & (length - 1);
                while self.slots[at].hash != 0 {
                    at = (at + 1) & (length - 1);
                }
                self.slots[at] = slot;
            }
        }
    }

    /// Frees the hash table. Nothing may be added after that, nor to one that was stored.
    pub fn close(&mut self) {
        self.slots = Vec::new();
        self.rows.shrink_to_fit();
    }

    /// Adds each count of `other`, times `factor`.
    pub fn merge(&mut self, other: &SampleCounts, factor: u64) -> Result<(), SamplingError> {
        other.rows().collect::<Vec<_>>().chunks(1024).try_for_each(|rows| {
            let weighted = rows.iter().map(|&row| {
                let count = other.count(row).checked_mul(factor).ok_or(SamplingError::TooLong)?;
                Ok((other.sample(row), hash(other.sample(row)), count))
            });
            self.add(weighted.collect::<Result<Vec<_>, _>>()?.into_iter())
        })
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
        let mut rest = &self.rows[row as usize + COUNT..];
        let length = take(&mut rest) as usize;
        &rest[..length]
    }
}

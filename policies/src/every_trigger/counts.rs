//! Counts distinct samples while a run goes on. Samples repeat, so its size follows the static
//! code and not the length of the run.

use serde::{Deserialize, Serialize};

use super::encoded::{SampleCharges, decode, put_sample, take};
use super::index::{Fingerprint, Index, Slot};
use crate::SamplingError;

/// The bytes of a row's count.
const COUNT: usize = size_of::<u64>();

/// Each distinct [encoded](super::encoded) sample, with a count.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct SampleCounts {
    /// For each in turn, a row: its count, its length and its bytes.
    #[serde(with = "serde_bytes")]
    rows: Vec<u8>,
    #[serde(skip)]
    index: Index,
}

impl SampleCounts {
    /// Adds to the count of each sample. `charges` gives those of the sample at a place in the list.
    #[inline(always)]
    pub fn add<'a>(
        &mut self,
        samples: impl ExactSizeIterator<Item = (Fingerprint, u64)> + Clone,
        charges: impl Fn(usize) -> &'a SampleCharges,
    ) -> Result<(), SamplingError> {
        let SampleCounts { rows, index } = self;
        index.reserve(samples.len());
        // A prefetch waits for the host's TLB. In a loop of their own, those waits overlap.
        samples.clone().for_each(|(fingerprint, _)| index.prefetch(fingerprint));
        let mut others = Vec::new();
        for (place, (fingerprint, count)) in samples.enumerate() {
            match index.at_home(fingerprint) {
                Some(slot) => add_to_slot(rows, slot, count)?,
                None => others.push((place, fingerprint, count)),
            }
        }
        for (place, fingerprint, count) in others {
            let (slot, new) = index.search(fingerprint);
            if new {
                slot.row = push_row(rows, charges(place))?;
            }
            add_to_slot(rows, slot, count)?;
        }
        Ok(())
    }

    /// Completes the counts, and frees the index. Nothing may be added after that, nor to one that
    /// was stored.
    pub fn close(&mut self) {
        for (_, slot) in std::mem::take(&mut self.index).into_slots() {
            set_count(&mut self.rows, slot.row, |count| count + u64::from(slot.recent));
        }
        self.rows.shrink_to_fit();
    }

    /// Adds each count of `other`, which is closed, times `factor`.
    pub fn merge(&mut self, other: &SampleCounts, factor: u64) -> Result<(), SamplingError> {
        let mut sample = Vec::new();
        other.rows().try_for_each(|row| {
            let count = other.count(row).checked_mul(factor).ok_or(SamplingError::TooLong)?;
            decode(other.sample(row), &mut sample);
            self.add(std::iter::once((Fingerprint::of(&sample), count)), |_| &sample)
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

#[inline(always)]
fn add_to_slot(rows: &mut [u8], slot: &mut Slot, count: u64) -> Result<(), SamplingError> {
    let sum = count.saturating_add(slot.recent.into());
    slot.recent = u16::try_from(sum).or_else(|_| add_to_row(rows, slot.row, sum).map(|()| 0))?;
    Ok(())
}

#[cold]
fn push_row(rows: &mut Vec<u8>, sample: &SampleCharges) -> Result<u32, SamplingError> {
    let row = u32::try_from(rows.len()).map_err(|_| SamplingError::TooVaried)?;
    rows.extend([0; COUNT]);
    put_sample(rows, sample);
    Ok(row)
}

/// It leaves room for what a slot can hold.
#[cold]
fn add_to_row(rows: &mut [u8], row: u32, more: u64) -> Result<(), SamplingError> {
    let sum = set_count(rows, row, |count| count.saturating_add(more));
    sum.checked_add(u16::MAX.into()).map(drop).ok_or(SamplingError::TooLong)
}

#[inline]
fn set_count(rows: &mut [u8], row: u32, new: impl FnOnce(u64) -> u64) -> u64 {
    let Some(bytes) = rows[row as usize..].first_chunk_mut() else { return 0 };
    let count = new(u64::from_le_bytes(*bytes));
    *bytes = count.to_le_bytes();
    count
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use cyclestack_spec::{Component, Pc};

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
        let samples: Vec<_> = expected.keys().collect();
        for _ in 0..3 {
            let hashed = expected.iter().map(|(sample, &n)| (Fingerprint::of(sample), n));
            counts.add(hashed, |place| samples[place]).unwrap();
        }
        counts.close();
        let counted = counts.rows().map(|row| {
            let mut sample = Vec::new();
            decode(counts.sample(row), &mut sample);
            (sample, counts.count(row))
        });
        assert!(counted.eq(expected.into_iter().map(|(sample, n)| (sample, 3 * n))));
    }
}

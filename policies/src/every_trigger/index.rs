//! Finds a sample's row among the [counts](super::counts), by a hash that stands for the sample.
//! The table outgrows the host's caches, so all that counting a known sample touches is one line.

use prefetch_index::prefetch_index;

use super::encoded::SampleCharges;

/// The slots in one line of the host's cache.
const SLOTS: usize = 4;

/// An 80-bit hash of a sample. Among 30 million distinct samples, the chance that any two share
/// one is under one in a billion.
#[derive(Clone, Copy, Debug)]
pub(super) struct Fingerprint {
    /// Never 0.
    high: u64,
    low: u16,
}

impl Fingerprint {
    #[inline(always)]
    pub fn of(sample: &SampleCharges) -> Fingerprint {
        // Digits of the fraction of pi, each made odd.
        const KEYS: [u64; 3] =
            [0x243f_6a88_85a3_08d3, 0x1319_8a2e_0370_7344 | 1, 0x4528_21e6_38d0_1377];
        // Each charge is mixed into the two halves of the last product, which are then multiplied.
        // Without the key in each round, low zeros would pile up in the product until it was 0.
        let ([mut left, key, spread], mut right) = (KEYS, 0);
        for &(component, weight) in sample {
            let rest = weight ^ u64::from(component.tag()).wrapping_mul(spread);
            let product = u128::from(left ^ component.pc.0) * u128::from(right ^ key ^ rest);
            (left, right) = (product as u64 ^ (product >> 64) as u64, product as u64);
        }
        Fingerprint { high: left.max(1), low: (right >> 48) as u16 }
    }
}

/// What is known of one distinct sample.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Slot {
    low: u16,
    /// What has yet to be added to the row's count.
    pub recent: u16,
    pub row: u32,
}

/// It fills from its first slot on. A free slot has 0 in `highs`.
#[derive(Clone, Copy, Debug, Default)]
#[repr(align(64))]
struct Bucket {
    highs: [u64; SLOTS],
    slots: [Slot; SLOTS],
}

/// A hash table in which a full bucket spills into the next.
#[derive(Clone, Debug, Default)]
pub(super) struct Index {
    /// Their number is a power of two.
    buckets: Vec<Bucket>,
    used: usize,
}

impl Index {
    #[inline(always)]
    fn home(&self, fingerprint: Fingerprint) -> usize {
        fingerprint.high as usize & self.buckets.len().wrapping_sub(1)
    }

    /// Starts to bring a sample's bucket into the host's cache.
    #[inline(always)]
    pub fn prefetch(&self, fingerprint: Fingerprint) {
        prefetch_index(&self.buckets, self.home(fingerprint));
    }

    /// A sample's slot, if that is in its own bucket, as most are. If not, it starts to bring in the next.
    #[inline(always)]
    pub fn at_home(&mut self, fingerprint: Fingerprint) -> Option<&mut Slot> {
        let home = self.home(fingerprint);
        // Which slot matches is not predictable, so it is found without a branch.
        let Bucket { highs, slots } = &self.buckets[home];
        let at = (1..SLOTS).map(|at| at * usize::from(highs[at] == fingerprint.high));
        let at = at.sum::<usize>() % SLOTS;
        if highs[at] == fingerprint.high && slots[at].low == fingerprint.low {
            return Some(&mut self.buckets[home].slots[at]);
        }
        prefetch_index(&self.buckets, home + 1);
        None
    }

    /// A sample's slot, and whether it is new. There must be room for one more.
    #[inline]
    pub fn search(&mut self, fingerprint: Fingerprint) -> (&mut Slot, bool) {
        let (Fingerprint { high, low }, mut bucket) = (fingerprint, self.home(fingerprint));
        let at = loop {
            let Bucket { highs, slots } = &self.buckets[bucket];
            let fits = |&at: &usize| highs[at] == 0 || (highs[at], slots[at].low) == (high, low);
            match (0..SLOTS).find(fits) {
                Some(at) => break at,
                None => bucket = (bucket + 1) & (self.buckets.len() - 1),
            }
        };
        let Bucket { highs, slots } = &mut self.buckets[bucket];
        let new = std::mem::replace(&mut highs[at], high) == 0;
        slots[at].low = low;
        self.used += usize::from(new);
        (&mut slots[at], new)
    }

    /// Keeps the table at most three quarters full, with so many more samples.
    pub fn reserve(&mut self, more: usize) {
        let length = ((self.used + more) / 3 + 1).next_power_of_two();
        if length > self.buckets.len() {
            let grown = Index { buckets: vec![Bucket::default(); length], used: 0 };
            for (fingerprint, slot) in std::mem::replace(self, grown).into_slots() {
                *self.search(fingerprint).0 = slot;
            }
        }
    }

    pub fn into_slots(self) -> impl Iterator<Item = (Fingerprint, Slot)> {
        let all = self.buckets.into_iter().flat_map(|it| it.highs.into_iter().zip(it.slots));
        let used = all.filter(|&(high, _)| high != 0);
        used.map(|(high, slot)| (Fingerprint { high, low: slot.low }, slot))
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use cyclestack_spec::{Component, Pc};

    use super::*;

    #[test]
    fn many_charges_of_no_weight_do_not_hide_an_earlier_one() {
        let charge = |pc, weight| (Component::tagged(Pc(pc), 0), weight);
        let hash = |pc| {
            let rest = (0..500).map(|later| charge(4 * later, 0));
            Fingerprint::of(&[charge(pc, 1)].into_iter().chain(rest).collect::<Vec<_>>()).high
        };
        assert_eq!((0..1000).map(hash).collect::<BTreeSet<_>>().len(), 1000);
    }
}

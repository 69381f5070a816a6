//! What every trigger would give: each distinct sample, and how many triggers give it.

use std::ops::Range;

use cyclestack_spec::{Component, Machine, Profile, Stage};
use rustc_hash::FxHashMap;

use super::gathered::{Gathered, NOWHERE, SampleCharges, SampleKind};

/// The fewest entries of [`SampleTally::recent`], and how many it has for each kind of sample.
const RECENT: usize = 1 << 8;
const RECENT_PER_KIND: usize = 4;

/// The samples of a policy when every possible trigger fires once.
///
/// Samples repeat, so its size follows the static code and not the length of the run.
#[derive(Clone, Debug)]
pub struct SampleTally {
    machine: Machine,
    stage: Stage,
    kind_of: FxHashMap<Box<SampleCharges>, SampleKind>,
    /// A direct-mapped cache of `kind_of`. Its length is a power of two.
    recent: Vec<SampleKind>,
    /// For each kind of sample: how many triggers give it, and where its charges are.
    kinds: Vec<(u64, Range<u32>)>,
    /// The charges of each kind in turn.
    charges: Vec<Charge>,
    index_of: FxHashMap<Component, u32>,
    components: Vec<Component>,
}

/// A part of a sample.
#[derive(Clone, Copy, Debug)]
pub(super) struct Charge {
    /// As the policy made it.
    made: Component,
    pub weight: u64,
    /// The index of its component as the source records it.
    pub index: u32,
}

#[inline]
fn indices(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

impl SampleTally {
    pub(super) fn new(machine: &Machine, stage: Stage) -> SampleTally {
        SampleTally {
            machine: *machine,
            stage,
            kind_of: FxHashMap::default(),
            recent: vec![SampleKind(0); RECENT],
            kinds: Vec::new(),
            charges: Vec::new(),
            index_of: FxHashMap::default(),
            components: Vec::new(),
        }
    }

    /// Counts a range of the samples that are `gathered`, and notes the kind of each.
    pub(super) fn count(&mut self, gathered: &mut Gathered, range: Range<usize>) {
        let (samples, spans) = (&mut gathered.samples[range.clone()], &gathered.spans[range]);
        let entries = (self.kinds.len() * RECENT_PER_KIND).next_power_of_two();
        if entries > self.recent.len() {
            self.recent.resize(entries, SampleKind(0));
        }
        let (charges, mask) = (gathered.charges.of_all_samples(), self.recent.len() - 1);
        // The tables outgrow the host's caches. In loops without a branch, the misses overlap.
        for sample in samples.iter_mut() {
            sample.kind = self.recent[sample.hash as usize & mask];
        }
        for sample in samples.iter_mut() {
            sample.known =
                self.kinds.get(sample.kind.0 as usize).map_or(NOWHERE, |(_, at)| at.clone());
        }
        for sample in samples.iter() {
            // This load only brings the charges into the cache.
            let first = self.charges.get(sample.known.start as usize);
            std::hint::black_box(first.map(|first| first.index));
        }
        for (sample, span) in samples.iter_mut().zip(spans) {
            let charges = &charges[indices(&sample.charges)];
            let same = |known: &[Charge]| {
                known.len() == charges.len()
                    && known.iter().zip(charges).all(|(a, &b)| (a.made, a.weight) == b)
            };
            if !self.charges.get(indices(&sample.known)).is_some_and(same) {
                sample.kind = self.look_up(charges);
                sample.known = self.kinds[sample.kind.0 as usize].1.clone();
                self.recent[sample.hash as usize & mask] = sample.kind;
            }
            self.kinds[sample.kind.0 as usize].0 += span.triggers;
        }
    }

    #[inline(never)]
    fn look_up(&mut self, charges: &SampleCharges) -> SampleKind {
        self.kind_of.get(charges).copied().unwrap_or_else(|| self.learn(charges))
    }

    #[cold]
    fn learn(&mut self, charges: &SampleCharges) -> SampleKind {
        let (kind, first) = (SampleKind(self.kinds.len() as u32), self.charges.len() as u32);
        for &(made, weight) in charges {
            let component = made.as_recorded(self.stage, &self.machine);
            let index = *self.index_of.entry(component).or_insert_with(|| {
                self.components.push(component);
                self.components.len() as u32 - 1
            });
            self.charges.push(Charge { made, weight, index });
        }
        self.kinds.push((0, first..self.charges.len() as u32));
        self.kind_of.insert(charges.into(), kind);
        kind
    }

    /// The charges of the sample of this index, once it is counted.
    #[inline]
    pub(super) fn charges(&self, gathered: &Gathered, sample: usize) -> &[Charge] {
        &self.charges[indices(&gathered.samples[sample].known)]
    }

    pub(super) fn components(&self) -> &[Component] {
        &self.components
    }

    pub(super) fn profile_of(&self, charges: impl Iterator<Item = (Component, u128)>) -> Profile {
        Profile::new(self.stage, &self.machine, charges)
    }

    /// Each distinct sample: how many triggers give it, and what it charges.
    pub fn samples(
        &self,
    ) -> impl Iterator<Item = (u64, impl Iterator<Item = (Component, u64)> + Clone)> {
        self.kinds.iter().map(|(triggers, at)| {
            let charges = self.charges[indices(at)].iter();
            (
                *triggers,
                charges.map(|charge| (self.components[charge.index as usize], charge.weight)),
            )
        })
    }

    /// The every-trigger profile: what infinitely many samples would converge on.
    pub fn profile(&self) -> Profile {
        self.profile_of(self.samples().flat_map(|(triggers, charges)| {
            charges.map(move |(component, weight)| {
                (component, u128::from(triggers) * u128::from(weight))
            })
        }))
    }

    /// How many triggers could fire: the cycles or ops of the stage's time.
    pub fn triggers(&self) -> u64 {
        self.kinds.iter().map(|(triggers, _)| triggers).sum()
    }
}

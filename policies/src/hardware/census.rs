//! What every trigger would give: each distinct sample, and how many triggers give it.

use std::hash::BuildHasher;
use std::ops::Range;

use cyclestack_spec::{Component, Machine, Profile, Stage};
use rustc_hash::{FxBuildHasher, FxHashMap};

/// The entries of [`Census::recent`].
const RECENT: usize = 1 << 13;

/// The samples of a policy when every possible trigger fires once.
///
/// Samples repeat, so its size follows the static code and not the length of the run.
#[derive(Clone, Debug)]
pub struct Census {
    machine: Machine,
    stage: Stage,
    kind_of: FxHashMap<Box<[(Component, u64)]>, Kind>,
    /// A direct-mapped cache of `kind_of`, small enough to stay in the host's caches.
    recent: Box<[Kind; RECENT]>,
    /// For each kind of sample: how many triggers give it, and where its charges are.
    kinds: Vec<(u64, Range<u32>)>,
    /// The charges of each kind in turn, as the policy made them.
    made: Vec<(Component, u64)>,
    /// The same, by the index of their component as the source records it.
    charges: Vec<(u32, u64)>,
    index_of: FxHashMap<Component, u32>,
    components: Vec<Component>,
}

/// One distinct sample.
#[derive(Clone, Copy, Debug)]
pub(super) struct Kind(u32);

impl Census {
    pub(super) fn new(machine: &Machine, stage: Stage) -> Census {
        Census {
            machine: *machine,
            stage,
            kind_of: FxHashMap::default(),
            recent: Box::new([Kind(0); RECENT]),
            kinds: Vec::new(),
            made: Vec::new(),
            charges: Vec::new(),
            index_of: FxHashMap::default(),
            components: Vec::new(),
        }
    }

    /// Counts so many triggers that give a sample with these charges.
    #[inline]
    pub(super) fn count(&mut self, charges: &[(Component, u64)], triggers: u64) -> Kind {
        // A hash of the two ends needs no loop, and tells nearly all samples apart.
        let ends = charges.first().zip(charges.last()).map(|((first, _), (last, weight))| {
            (first.pc.0.rotate_left(24) ^ last.pc.0, *weight, last.state, last.causes)
        });
        let entry = ends.map_or(0, |ends| FxBuildHasher.hash_one(ends) as usize % RECENT);
        let guess = self.kinds.get(self.recent[entry].0 as usize);
        if guess.is_none_or(|(_, at)| self.made[at.start as usize..at.end as usize] != *charges) {
            self.recent[entry] = self.look_up(charges);
        }
        let kind = self.recent[entry];
        self.kinds[kind.0 as usize].0 += triggers;
        kind
    }

    #[inline(never)]
    fn look_up(&mut self, charges: &[(Component, u64)]) -> Kind {
        self.kind_of.get(charges).copied().unwrap_or_else(|| self.learn(charges))
    }

    #[cold]
    fn learn(&mut self, charges: &[(Component, u64)]) -> Kind {
        let (kind, first) = (Kind(self.kinds.len() as u32), self.charges.len() as u32);
        self.made.extend(charges);
        for &(component, weight) in charges {
            let component = component.as_recorded(self.stage, &self.machine);
            let index = *self.index_of.entry(component).or_insert_with(|| {
                self.components.push(component);
                self.components.len() as u32 - 1
            });
            self.charges.push((index, weight));
        }
        self.kinds.push((0, first..self.charges.len() as u32));
        self.kind_of.insert(charges.into(), kind);
        kind
    }

    /// A kind's charges, by the index of their component.
    #[inline]
    pub(super) fn charges(&self, kind: Kind) -> &[(u32, u64)] {
        let Range { start, end } = self.kinds[kind.0 as usize].1;
        &self.charges[start as usize..end as usize]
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
        self.kinds.iter().zip(0..).map(|(&(triggers, _), kind)| {
            let charges = self.charges(Kind(kind)).iter();
            (triggers, charges.map(|&(index, weight)| (self.components[index as usize], weight)))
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

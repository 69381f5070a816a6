//! What every trigger would give: each distinct sample, and how many triggers give it.

use std::ops::Range;

use cyclestack_spec::{Component, Machine, Profile, Stage};
use rustc_hash::FxHashMap;

/// The samples of a policy when every possible trigger fires once.
///
/// Samples repeat, so its size follows the static code and not the length of the run.
#[derive(Clone, Debug)]
pub struct Census {
    machine: Machine,
    stage: Stage,
    kind_of: FxHashMap<Box<[(Component, u64)]>, Kind>,
    /// For each kind of sample: how many triggers give it, and where its charges are.
    kinds: Vec<(u64, Range<u32>)>,
    /// The index of a component, and a weight.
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
            kinds: Vec::new(),
            charges: Vec::new(),
            index_of: FxHashMap::default(),
            components: Vec::new(),
        }
    }

    /// Counts so many triggers that give a sample with these charges.
    #[inline]
    pub(super) fn count(&mut self, charges: &[(Component, u64)], triggers: u64) -> Kind {
        let kind = self.kind_of.get(charges).copied().unwrap_or_else(|| self.learn(charges));
        self.kinds[kind.0 as usize].0 += triggers;
        kind
    }

    #[cold]
    fn learn(&mut self, charges: &[(Component, u64)]) -> Kind {
        let (kind, first) = (Kind(self.kinds.len() as u32), self.charges.len() as u32);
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

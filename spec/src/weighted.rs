//! Adds up the stacks of the regions of one run, each with a weight. The sums are exact integers,
//! so their order does not matter.

use serde::{Deserialize, Serialize};

use crate::code_map::Flow;
use crate::profile::summed;
use crate::{Component, Cycle, Machine, Pc, Profile, Stacks, Stage};

/// How many times a region counts, in fixed point.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Weight(u64);

impl Weight {
    /// The fixed-point value of [`Weight::ONE`].
    pub const UNIT: u64 = 1 << 16;
    /// The weight that changes nothing.
    pub const ONE: Weight = Weight(Weight::UNIT);

    /// The nearest weight to `ratio`, if that is from 1/65,536 to 2^32.
    pub fn new(ratio: f64) -> Option<Weight> {
        let fixed = (ratio * Weight::UNIT as f64).round();
        (1.0..=(Weight::UNIT << 32) as f64).contains(&fixed).then_some(Weight(fixed as u64))
    }

    /// So many times `count`, rounded.
    pub fn times(self, count: u64) -> u64 {
        Weight::sum([(self, count)])
    }

    /// The weighted sum of some counts, rounded.
    pub fn sum(counts: impl IntoIterator<Item = (Weight, u64)>) -> u64 {
        let products = counts.into_iter().map(|(it, count)| u128::from(count) * u128::from(it.0));
        let sum = products.fold(u128::from(Weight::UNIT / 2), u128::saturating_add);
        (sum / u128::from(Weight::UNIT)).try_into().unwrap_or(u64::MAX)
    }

    /// How many times.
    pub fn ratio(self) -> f64 {
        self.0 as f64 / Weight::UNIT as f64
    }

    /// The ratio times [`Weight::UNIT`].
    pub fn fixed(self) -> u64 {
        self.0
    }
}

/// The stacks of one region, or the weighted sum of several. Recordings hold these fields.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct WeightedStacks {
    /// None while nothing has been added.
    machine: Option<Machine>,
    /// For each stage: address and [`Component::tag`], and ticks.
    profiles: [Vec<((u64, u32), u128)>; 2],
    /// For each stage: the earliest first cycle, and the number of cycles.
    times: [(u64, u128); 2],
    instructions: u128,
    flow: Flow,
    /// Each bit that is set in any weight, and 0 for a single region. The sums' common factor of
    /// two follows from it.
    weight_bits: u64,
}

impl From<Stacks> for WeightedStacks {
    fn from(stacks: Stacks) -> WeightedStacks {
        let stored = |(key, ticks): (Component, u128)| ((key.pc.0, key.tag()), ticks);
        WeightedStacks {
            machine: Some(stacks.machine),
            profiles: stacks.profiles.map(|profile| profile.ticks().map(stored).collect()),
            times: stacks
                .times
                .map(|time| (time.start().0, (*time.end() - *time.start() + 1).into())),
            instructions: stacks.instructions.into(),
            flow: stacks.flow,
            weight_bits: 0,
        }
    }
}

impl WeightedStacks {
    /// Adds a single region, or with no weight the whole run. It gives false, and adds nothing, if
    /// another machine ran that.
    #[must_use]
    pub fn add(&mut self, region: WeightedStacks, weight: Option<Weight>) -> bool {
        let Some(weight) = weight else {
            return std::mem::replace(self, region).machine.is_none();
        };
        if self.machine.is_none() {
            (self.machine, self.times) = (region.machine, [(u64::MAX, 0); 2]);
        }
        if self.machine != region.machine {
            return false;
        }
        let weighted = |amount: u128| amount.saturating_mul(weight.0.into());
        for (sums, more) in self.profiles.iter_mut().zip(region.profiles) {
            let more = more.into_iter().map(|(key, ticks)| (key, weighted(ticks)));
            *sums = summed(std::mem::take(sums).into_iter().chain(more));
        }
        for (sum, (first, cycles)) in self.times.iter_mut().zip(region.times) {
            *sum = (sum.0.min(first), sum.1.saturating_add(weighted(cycles)));
        }
        self.instructions = self.instructions.saturating_add(weighted(region.instructions));
        self.flow.merge(region.flow);
        self.weight_bits |= weight.0;
        true
    }

    /// What ran the regions.
    pub fn machine(&self) -> Option<&Machine> {
        self.machine.as_ref()
    }

    /// The stacks of the whole run; none if nothing was added.
    pub fn finish(self) -> Option<Stacks> {
        let machine = self.machine?;
        let unit = if self.weight_bits == 0 { 1 } else { Weight::UNIT };
        let shift = (self.weight_bits | unit).trailing_zeros();
        let whole = |sum: u128| {
            let rounded = sum.saturating_add((unit / 2).into()) / u128::from(unit);
            rounded.min(Cycle::LAST.0.into()) as u64
        };
        let profiles = Stage::BOTH.map(|stage| {
            let sums = self.profiles[stage as usize].iter();
            let charges =
                sums.map(|&((pc, tag), ticks)| (Component::tagged(Pc(pc), tag), ticks >> shift));
            Profile::new(stage, &machine, charges).with_finer_ticks(unit >> shift)
        });
        let times = (self.times)
            .map(|(first, cycles)| Cycle(first)..=Cycle(first) + whole(cycles).saturating_sub(1));
        Some(Stacks::new(machine, profiles, times, self.flow, whole(self.instructions)))
    }
}

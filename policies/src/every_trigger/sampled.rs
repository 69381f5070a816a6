//! What a policy saw of an execution: as it is stored and added up, and as it is drawn from.

use cyclestack_spec::{Machine, Profile, Stage, Weight};
use serde::{Deserialize, Serialize};

use super::counts::SampleCounts;
use super::streams::Streams;
use crate::{Period, SampleTally, SamplingError};

/// What a [`Sampler`](crate::Sampler) gives for one stage, or the weighted sum of several of those.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Counted {
    pub(super) counts: SampleCounts,
    /// Whether it is a sum, whose counts are in the fixed point of [`Weight`].
    weighted: bool,
    /// The triggers that had to fire during the run. They are neither stored nor added up.
    #[serde(skip)]
    pub(super) streams: Option<Streams>,
}

impl Counted {
    /// Adds what a sampler gave to a sum that began as [`Counted::default`].
    pub fn add(&mut self, region: Counted, weight: Weight) -> Result<(), SamplingError> {
        self.weighted = true;
        self.counts.merge(&region.counts, weight.fixed())
    }

    /// Makes it ready to be drawn from with each of `seeds`. `periods` is told how many triggers
    /// could fire. If triggers fired during the run, both must be those of the `Sampling`.
    pub fn finish(
        mut self,
        machine: &Machine,
        stage: Stage,
        periods: impl FnOnce(u64) -> Vec<Period>,
        seeds: Vec<u64>,
    ) -> Sampled {
        self.counts.close();
        let unit = if self.weighted { Weight::UNIT } else { 1 };
        let tally = SampleTally::new(machine, stage, self.counts, unit);
        let periods = periods(tally.triggers());
        Sampled { machine: *machine, stage, tally, periods, seeds, streams: self.streams }
    }
}

/// What a policy saw of an execution at one stage.
#[derive(Clone, Debug)]
pub struct Sampled {
    machine: Machine,
    stage: Stage,
    tally: SampleTally,
    periods: Vec<Period>,
    seeds: Vec<u64>,
    streams: Option<Streams>,
}

/// The profile of one period and seed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Draw {
    /// What the software step made of the samples.
    pub profile: Profile,
    /// The triggers that fired.
    pub triggers: u64,
    /// Those that gave no sample, collisions included.
    pub lost: u64,
    /// Those that found the capture registers busy.
    pub collisions: u64,
}

impl Sampled {
    /// What every trigger would give.
    pub fn tally(&self) -> &SampleTally {
        &self.tally
    }

    /// One draw for each seed, at the period of this index. Each is made when it is asked for.
    pub fn draws(&self, period: usize) -> impl Iterator<Item = Draw> {
        self.seeds.iter().enumerate().map_while(move |(index, &seed)| {
            let length = *self.periods.get(period)?;
            match &self.streams {
                Some(all) => all.draw(period * self.seeds.len() + index, &self.machine, self.stage),
                None => Some(self.tally.draw(length, seed)),
            }
        })
    }
}

//! What a policy saw of an execution: as it is stored and added up, and as it is drawn from.

use std::sync::Arc;

use cyclestack_spec::{Component, Cycle, Machine, Profile, Stage, StaticCode, Weight};
use serde::{Deserialize, Serialize};

use super::counts::SampleCounts;
use super::fired::Fired;
use crate::{AnyPolicy, Period, SampleTally, SamplingError};

/// What a [`Sampler`](crate::Sampler) gives for one stage, or the sum of several of those.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Counted {
    pub(super) counts: Option<SampleCounts>,
    /// It is not stored.
    #[serde(skip)]
    pub(super) fired: Option<Fired>,
}

impl Counted {
    /// Adds what a sampler gave to a sum that began as [`Counted::default`]. The regions of a run
    /// have weights. Triggers that fired in one must have come so many times as often.
    pub fn add(&mut self, more: Counted, weight: Option<Weight>) -> Result<(), SamplingError> {
        match (&mut self.counts, more.counts) {
            (sum @ None, more) if weight.is_none() => *sum = more,
            (sum, Some(more)) => sum.get_or_insert_default().merge(more, weight)?,
            _ => {}
        }
        match (&mut self.fired, more.fired) {
            (Some(sum), Some(more)) => sum.merge(more)?,
            (sum, more) => *sum = more,
        }
        Ok(())
    }

    /// When each shot finished, if the [`Schedule`](crate::Schedule) asked for that.
    pub fn finishes(&self) -> &[Cycle] {
        self.fired.as_ref().map_or(&[], Fired::finishes)
    }

    /// Makes it ready to be drawn from. `counts` are the cycles or ops of the stage's time, which
    /// must be given where there is no tally.
    pub fn finish(
        self,
        policy: &AnyPolicy,
        machine: &Machine,
        stage: Stage,
        counts: u64,
    ) -> Sampled {
        let tally = self.counts.map(|counts| SampleTally::new(machine, stage, counts));
        Sampled {
            policy: policy.clone(),
            machine: *machine,
            stage,
            counts: tally.as_ref().map_or(counts, SampleTally::triggers),
            sample_bytes: policy.storage(machine).sample_bytes(),
            tally,
            fired: self.fired.map(|fired| (fired.components(), fired)),
            code: None,
        }
    }
}

/// What a policy saw of an execution at one stage.
#[derive(Clone, Debug)]
pub struct Sampled {
    policy: AnyPolicy,
    machine: Machine,
    stage: Stage,
    counts: u64,
    sample_bytes: u64,
    tally: Option<SampleTally>,
    fired: Option<(Vec<(Component, usize)>, Fired)>,
    code: Option<Arc<StaticCode>>,
}

/// The profile of one period and seed.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Draw {
    /// What the software step made of the samples.
    pub profile: Profile,
    /// The triggers that fired.
    pub triggers: u64,
    /// Those that gave no sample, collisions included, and the parts of samples that were lost.
    pub lost: f64,
    /// Those that found the capture registers busy.
    pub collisions: u64,
}

impl Sampled {
    /// Puts every profile through the policy's software step that reads this code.
    pub fn redistributed(self, code: Arc<StaticCode>) -> Sampled {
        Sampled { code: Some(code), ..self }
    }

    fn redistribute(&self, sampled: Profile) -> Profile {
        let Some(code) = &self.code else { return sampled };
        Profile::new(self.stage, &self.machine, self.policy.redistribute(&sampled, code))
    }

    /// How many triggers could fire: the cycles or ops of the stage's time.
    pub fn counts(&self) -> u64 {
        self.counts
    }

    /// The bytes of one record.
    pub fn sample_bytes(&self) -> u64 {
        self.sample_bytes
    }

    /// The every-trigger profile, on which infinitely many samples would converge; none without a tally.
    pub fn every_trigger(&self) -> Option<Profile> {
        Some(self.redistribute(self.tally.as_ref()?.profile()))
    }

    /// The share of triggers that write a record, if the tally tells. A comb always writes one.
    pub fn kept(&self) -> Option<f64> {
        let combs = self.policy.about().shots > 1;
        self.tally.as_ref().map(|tally| if combs { 1.0 } else { tally.kept() })
    }

    /// The tally, if a profile is the plain sum of some of its samples, so that those tell its noise.
    pub fn noise_tally(&self) -> Option<&SampleTally> {
        let plain = crate::Sampling::can_be_drawn(self.policy.about()) && self.code.is_none();
        self.tally.as_ref().filter(|_| plain)
    }

    /// The draw of one period and seed. If triggers fired during the run, `stream` counts the seeds
    /// of their [`Schedule`](crate::Schedule), period by period.
    pub fn draw(&self, stream: usize, period: Period, seed: u64) -> Option<Draw> {
        let draw = match &self.fired {
            Some((components, fired)) => {
                fired.draw(stream, components, (&self.machine, self.stage))
            }
            None => self.tally.as_ref()?.draw(period, seed),
        };
        Some(Draw { profile: self.redistribute(draw.profile), ..draw })
    }
}

//! Plays one execution, and keeps its exact stacks and what each policy sampled.

use std::num::NonZeroUsize;

use cyclestack_policies::{AnyPolicy, Period, Sampled, Sampling};
use cyclestack_spec::{Counter, Machine, Source, Stacks};

use super::pass::{self, Passed, pass};
use super::{Experiment, Rate};
use crate::error::{Error, Result};

/// What the policies of an experiment saw of one execution, and the truth.
pub(crate) struct Observation {
    pub stacks: Stacks,
    /// For each of [`Experiment::lanes`], its samples, unless the source lacks what it needs.
    pub sampled: Vec<Option<Sampled>>,
}

impl Experiment {
    /// The period of a rate, for a trigger that has `counts` cycles or ops to fire in.
    pub(crate) fn period(&self, rate: Rate, counts: u64) -> Period {
        self.trigger.nearest(match rate {
            Rate::Samples(samples) => Period::giving(samples, counts),
            Rate::Period(period) => Period::new(period).unwrap_or(Period::giving(1, counts)),
        })
    }

    /// How to sample a stage in which a policy has `counts` cycles or ops.
    fn sampling(&self, counts: u64) -> Sampling {
        let mut sampling = Sampling::default();
        sampling.periods = self.rates.iter().map(|&rate| self.period(rate, counts)).collect();
        sampling.seeds = self.seeds.clone().collect();
        (sampling.trigger, sampling.collisions) = (self.trigger, self.collisions);
        sampling
    }

    /// What each policy sampled, as one entry for each of [`Experiment::lanes`].
    fn by_lane(&self, by_policy: Vec<Option<Vec<Sampled>>>) -> Vec<Option<Sampled>> {
        let lanes = self.policies.iter().zip(by_policy).flat_map(|(policy, sampled)| {
            let mut sampled = sampled.into_iter().flatten();
            self.stages_of(policy).map(move |_| sampled.next())
        });
        lanes.collect()
    }

    /// Plays `source`: once, or if a period follows from a number of samples, first to count.
    pub(crate) fn observe(
        &self,
        source: &mut dyn Source,
        threads: NonZeroUsize,
    ) -> Result<Observation> {
        let samplers = |machine: &Machine, counts: &[u64]| {
            let mut counts = counts.iter();
            let sampler = |policy: &AnyPolicy| {
                let lanes = self.stages_of(policy).zip(counts.by_ref());
                let samplings: Vec<_> =
                    lanes.map(|(stage, &counts)| (stage, self.sampling(counts))).collect();
                let runs = !samplings.is_empty() && policy.lacks(machine).is_none();
                runs.then(|| policy.sampler(machine, &samplings))
            };
            self.policies.iter().map(sampler).collect()
        };
        if self.rates.iter().all(|rate| matches!(rate, Rate::Period(_))) {
            let uncounted = vec![0; self.lanes().count()];
            let Passed { stacks, results } =
                pass(source, threads, |machine| samplers(machine, &uncounted))?;
            return Ok(Observation { stacks, sampled: self.by_lane(results) });
        }
        if !source.restartable() {
            return Err(Error::new(
                "a pipe can be read only once, and a number of samples needs a counting pass; give --period",
            ));
        }
        let Passed { stacks, results: ops } = pass(source, threads, |machine| {
            let counts_ops = |policy: &AnyPolicy| {
                policy.about().counter != Counter::Cycles && policy.lacks(machine).is_none()
            };
            self.lanes()
                .map(|(policy, stage)| counts_ops(policy).then(|| policy.op_counter(stage)))
                .collect()
        })?;
        let cycles = |stage| *stacks.time(stage).end() - *stacks.time(stage).start() + 1;
        let counts: Vec<u64> =
            self.lanes().zip(ops).map(|((_, stage), ops)| ops.unwrap_or(cycles(stage))).collect();
        let sampled =
            self.by_lane(pass::again(source, threads, |machine| samplers(machine, &counts))?);
        if sampled.iter().zip(counts).any(|(sampled, counts)| {
            sampled.as_ref().is_some_and(|s| s.tally().triggers() != counts)
        }) {
            return Err(Error::new(
                "the input changed between the counting pass and the sampling pass; run again when it is complete",
            ));
        }
        Ok(Observation { stacks, sampled })
    }
}

//! Plays one execution, and keeps its exact stacks and what each policy sampled.

use std::num::NonZeroUsize;
use std::sync::Arc;

use cyclestack_policies::{AnyPolicy, Counted, Period, Sampled, Sampler, Sampling, Trigger};
use cyclestack_spec::{Counter, Machine, Source, Stacks, StaticCode, Weight, WeightedStacks};
use serde::{Deserialize, Serialize};

use super::pass::{self, Beside, Passed, pass_beside};
use super::{Experiment, Rate};
use crate::error::{Error, Result};

/// The most samples, over all rates and seeds, that are kept whole for a policy whose samples seldom
/// repeat. Each takes about 60 bytes.
const MAX_KEPT: u64 = 1 << 23;

/// What the policies of an experiment saw of one execution, and the truth.
pub(crate) struct Observation {
    pub stacks: Stacks,
    /// For each of [`Experiment::lanes`], its samples, unless the source lacks what it needs.
    pub sampled: Vec<Option<Sampled>>,
}

/// The exact stacks of one region, and what every trigger gives in each lane. Nothing is drawn yet.
#[derive(Serialize, Deserialize)]
pub(crate) struct ObservedRegion {
    pub stacks: WeightedStacks,
    pub lanes: Vec<Option<Counted>>,
}

/// The weighted sum of the regions of one run. The order in which they are added does not matter.
#[derive(Default)]
pub(crate) struct RegionSum {
    stacks: WeightedStacks,
    lanes: Vec<Option<Counted>>,
}

impl RegionSum {
    /// Adds a region that stands for `weight` times its own length. All must come from the same
    /// experiment and core.
    pub fn add(&mut self, region: ObservedRegion, weight: Weight) -> Result<()> {
        if self.lanes.is_empty() {
            self.lanes = region.lanes.iter().map(|_| Some(Counted::default())).collect();
        }
        if self.lanes.len() != region.lanes.len() || !self.stacks.add(region.stacks, weight) {
            return Err(Error::new("the regions are not of one core and one set of policies"));
        }
        for (sum, lane) in self.lanes.iter_mut().zip(region.lanes) {
            match (sum.as_mut(), lane) {
                (Some(sum), Some(lane)) => sum.add(lane, weight)?,
                _ => *sum = None,
            }
        }
        Ok(())
    }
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
        let samples = self.rates.iter().map(|rate| match *rate {
            Rate::Samples(samples) => Some(samples),
            Rate::Period(_) => None,
        });
        let seeds = sampling.seeds.len() as u64;
        let fit =
            |samples: &Vec<u64>| samples.iter().sum::<u64>().saturating_mul(seeds) <= MAX_KEPT;
        sampling.samples = samples.collect::<Option<_>>().filter(fit).unwrap_or_default();
        sampling
    }

    /// The first policy whose triggers fire during the run, at periods that must be known before.
    pub(crate) fn fires_during_run(&self) -> Option<&AnyPolicy> {
        let sampling = self.sampling(0);
        self.lanes().map(|(policy, _)| policy).find(|it| sampling.fires_during_run(it.about()))
    }

    /// What each policy sampled, as one entry for each of [`Experiment::lanes`].
    pub(crate) fn by_lane(&self, by_policy: Vec<Option<Vec<Counted>>>) -> Vec<Option<Counted>> {
        let lanes = self.policies.iter().zip(by_policy).flat_map(|(policy, sampled)| {
            let mut sampled = sampled.into_iter().flatten();
            self.stages_of(policy).map(move |_| sampled.next())
        });
        lanes.collect()
    }

    /// A sampler for each policy that can run. `counts` are the cycles or ops of each lane, if known.
    pub(crate) fn samplers(
        &self,
        machine: &Machine,
        counts: &[u64],
        region: u64,
    ) -> Vec<Option<Sampler>> {
        let mut counts = counts.iter().copied().chain(std::iter::repeat(0));
        let sampler = |policy: &AnyPolicy| {
            let lanes = self.stages_of(policy).zip(counts.by_ref());
            let samplings: Vec<_> = lanes
                .map(|(stage, counts)| {
                    let mut sampling = self.sampling(counts);
                    sampling.region = region;
                    (stage, sampling)
                })
                .collect();
            let runs = !samplings.is_empty() && policy.lacks(machine).is_none();
            runs.then(|| policy.sampler(machine, &samplings))
        };
        self.policies.iter().map(sampler).collect()
    }

    /// Makes each lane ready to be drawn from. `code` is called only if a policy reads it.
    pub(crate) fn observation(
        &self,
        stacks: Stacks,
        lanes: Vec<Option<Counted>>,
        code: impl FnOnce() -> Option<StaticCode>,
    ) -> Observation {
        let wanted = self.lanes().any(|(policy, _)| policy.about().reads_code);
        let code = wanted.then(code).flatten().map(Arc::new);
        let sampled = self.lanes().zip(lanes).map(|((policy, stage), counted)| {
            let (periods, seeds) = (|counts| self.sampling(counts).periods, self.seeds.clone());
            let sampled = counted?.finish(stacks.machine(), stage, periods, seeds.collect());
            match policy.about().reads_code {
                true => Some(sampled.redistributed(policy, code.clone()?)),
                false => Some(sampled),
            }
        });
        Observation { sampled: sampled.collect(), stacks }
    }

    /// Refuses triggers whose samples cannot be added up over regions.
    pub(crate) fn validate_for_regions(&self) -> Result<()> {
        if let Some(policy) = self.fires_during_run() {
            return Err(Error::new(
                match self.trigger == Trigger::Independent && !self.collisions {
                    true => format!(
                        "over regions, {policy} needs --samples, and samples times seeds of at most {MAX_KEPT}"
                    ),
                    false => {
                        "regions need independent triggers; leave out --trigger and --collisions"
                            .into()
                    }
                },
            ));
        }
        Ok(())
    }

    /// Plays one region of a run. Each needs an `index` of its own, or their triggers would be alike.
    pub(crate) fn observe_region(
        &self,
        source: &mut dyn Source,
        beside: Option<&mut dyn Beside>,
        index: u64,
        threads: NonZeroUsize,
    ) -> Result<ObservedRegion> {
        self.validate_for_regions()?;
        let Passed { stacks, results } =
            pass_beside(source, beside, threads, |machine| self.samplers(machine, &[], index))?;
        Ok(ObservedRegion { stacks: stacks.into(), lanes: self.by_lane(results) })
    }

    /// The observation of a whole run. Its cycles, instructions and periods are the weighted ones.
    /// `code` is called only if a policy reads the program's code.
    pub(crate) fn observe_sum(
        &self,
        sum: RegionSum,
        code: impl FnOnce() -> Option<StaticCode>,
    ) -> Result<Observation> {
        let stacks = sum.stacks.finish().ok_or_else(|| Error::new("no region was measured"))?;
        Ok(self.observation(stacks, sum.lanes, code))
    }

    /// Plays `source` once. Only triggers that fire during the run, at a period that follows from a
    /// number of samples, need a pass before that to count.
    pub(crate) fn observe(
        &self,
        source: &mut dyn Source,
        beside: Option<&mut dyn Beside>,
        threads: NonZeroUsize,
    ) -> Result<Observation> {
        let periods_known = self.rates.iter().all(|rate| matches!(rate, Rate::Period(_)));
        if periods_known || self.fires_during_run().is_none() {
            let Passed { stacks, results } =
                pass_beside(source, beside, threads, |machine| self.samplers(machine, &[], 0))?;
            return Ok(self.observation(stacks, self.by_lane(results), || source.static_code()));
        }
        if !source.restartable() {
            return Err(Error::new(
                "a pipe can be read only once, and with these triggers a number of samples needs a counting pass; give --period",
            ));
        }
        let Passed { stacks, results: ops } = pass_beside(source, beside, threads, |machine| {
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
        let results = pass::again(source, threads, |machine| self.samplers(machine, &counts, 0))?;
        let observation = self.observation(stacks, self.by_lane(results), || source.static_code());
        if observation.sampled.iter().zip(counts).any(|(sampled, counts)| {
            sampled.as_ref().is_some_and(|s| s.tally().triggers() != counts)
        }) {
            return Err(Error::new(
                "the input changed between the counting pass and the sampling pass; run again when it is complete",
            ));
        }
        Ok(observation)
    }
}

#[cfg(test)]
mod tests {
    use cyclestack_policies::Policies;
    use cyclestack_spec::{Cycle, Execution, Lifetime, Pc, Stage};

    use super::*;

    /// A part of a loop of ten instructions, in which the one at address `slow` takes longer.
    fn region(instructions: std::ops::Range<u64>, slow: u64) -> Execution {
        let mut now = Cycle(0);
        let lifetimes = instructions.map(|i| 4 * (i % 10)).map(|pc| {
            now = now + if pc == slow { 7 } else { 1 };
            Lifetime::committing(Pc(pc), now, now, now + 2)
        });
        Execution { machine: Machine::of_width(2), lifetimes: lifetimes.collect() }
    }

    fn experiment() -> Experiment {
        let policies = ["dip", "tip", "dip-1", "ibs-op", "dip-burst"];
        let experiment = Experiment::new(Policies::builtin().select(&policies).unwrap());
        Experiment { rates: vec![Rate::Samples(1000)], ..experiment }
    }

    fn sum(regions: &[(Execution, f64)]) -> Observation {
        let mut sum = RegionSum::default();
        for (region, weight) in regions {
            let observed = experiment().observe_region(
                &mut region.clone(),
                None,
                region.lifetimes[0].pc.0,
                NonZeroUsize::MIN,
            );
            let stored = serde_json::to_string(&observed.unwrap()).unwrap();
            sum.add(serde_json::from_str(&stored).unwrap(), Weight::new(*weight).unwrap()).unwrap();
        }
        experiment().observe_sum(sum, || None).unwrap()
    }

    fn scores(observation: &Observation) -> Vec<crate::Score> {
        let played =
            crate::run::Played { code: observation.stacks.code().clone(), ..Default::default() };
        experiment().scores("", None, observation, &played)
    }

    #[test]
    fn one_region_of_weight_one_is_the_run_itself() {
        let whole = experiment().observe(&mut region(0..100, 8), None, NonZeroUsize::MIN).unwrap();
        let summed = sum(&[(region(0..100, 8), 1.0)]);
        assert_eq!((&summed.stacks, scores(&summed)), (&whole.stacks, scores(&whole)));
    }

    #[test]
    fn weighted_regions_add_up_in_any_order_and_leave_no_bias() {
        let mut regions =
            [(region(0..4, 8), 25.7), (region(3..12, 20), 0.5), (region(6..9, 0), 3.0)];
        let summed = sum(&regions);
        regions.reverse();
        let reversed = sum(&regions);
        assert_eq!((&summed.stacks, scores(&summed)), (&reversed.stacks, scores(&reversed)));
        assert!(scores(&summed)[..3].iter().all(|score| score.bias_pct == Some(0.0)));
        // The regions have 4, 9 and 3 instructions, which commit in 10, 15 and 3 cycles.
        assert_eq!(summed.stacks.instructions(), 116);
        assert!((summed.stacks.at(Stage::Commit).total_cycles() - 273.5).abs() < 1e-3);
        assert_eq!(summed.sampled[1].as_ref().unwrap().tally().triggers(), 273);
        let bursts = summed.sampled.last().unwrap().as_ref().unwrap();
        assert!(bursts.draws(0).all(|draw| (880..1120).contains(&draw.triggers)));
        // No block starts where a region does.
        assert_eq!(summed.stacks.code().block(Pc(36)), Pc(0));
    }
}

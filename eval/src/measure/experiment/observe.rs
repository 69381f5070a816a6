//! Plays one execution, and keeps its exact stacks and what each policy sampled.
//!
//! Triggers that fire during the run need their periods before it, and those follow from its length.
//! So for them the signals are first recorded, in a temporary file, and then [replayed](super::replay).

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Arc;

use cyclestack_policies::{
    AnyPolicy, Counted, Draw, Period, Sampled, Sampler, Sampling, Schedule, Trigger,
};
use cyclestack_spec::{Machine, Source, Stacks, Stage, StaticCode, Weight, WeightedStacks};
use serde::{Deserialize, Serialize};

use super::pass::{Beside, Gather, Nothing, Passed, pass, pass_all, record};
use super::replay::Replay;
use super::{Experiment, Rate};
use crate::error::{Error, Result};
use crate::run::recording::Spool;
use crate::run::shown::SHOWN_CODE;
use crate::run::{Playable, Played, Progress, Run};

/// What the policies of an experiment saw of one execution, and the truth.
pub(crate) struct Observation {
    pub stacks: Stacks,
    /// For each of [`Experiment::lanes`], its samples, unless the source lacks what it needs.
    pub sampled: Vec<Option<Sampled>>,
    /// The threads that draws from it may use.
    pub threads: NonZeroUsize,
}

/// What was sampled in each of the [lanes](lanes_of) of some experiments. Nothing is drawn yet.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Lanes {
    pub(super) counted: Vec<Option<Counted>>,
    /// The cycles or ops of each, if triggers fired during the run.
    pub(super) counts: Vec<u64>,
}

impl Lanes {
    /// From what [`samplers`] gave.
    pub(super) fn of(experiments: &[&Experiment], by_policy: Vec<Option<Vec<Counted>>>) -> Lanes {
        let lanes = policies_of(experiments).zip(by_policy).flat_map(|((it, policy), sampled)| {
            let mut sampled = sampled.into_iter().flatten();
            it.stages_of(policy).map(move |_| sampled.next())
        });
        Lanes { counted: lanes.collect(), counts: Vec::new() }
    }

    pub(super) fn add(&mut self, more: Lanes, weight: Option<Weight>) -> Result<()> {
        self.counted.resize_with(more.counted.len(), || Some(Counted::default()));
        for (sum, lane) in self.counted.iter_mut().zip(more.counted) {
            match (sum.as_mut(), lane) {
                (Some(sum), Some(lane)) => sum.add(lane, weight)?,
                _ => *sum = None,
            }
        }
        Ok(())
    }
}

/// The exact stacks and the tallies of one region, or the weighted sum of those of several. The order
/// in which they are added does not matter.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Tallied {
    pub(super) stacks: WeightedStacks,
    pub(super) lanes: Lanes,
}

impl Tallied {
    /// Adds a region that stands for `weight` times its own length. All must come from the same
    /// experiment and core.
    pub fn add(&mut self, region: Tallied, weight: Weight) -> Result<()> {
        match self.stacks.add(region.stacks, Some(weight)) {
            true => self.lanes.add(region.lanes, Some(weight)),
            false => Err(Error::new("the regions are not of one core")),
        }
    }
}

fn policies_of<'a>(
    all: &[&'a Experiment],
) -> impl Iterator<Item = (&'a Experiment, &'a AnyPolicy)> {
    all.iter().flat_map(|&it| it.policies.iter().map(move |policy| (it, policy)))
}

/// Each policy of each experiment, with each stage at which it is rated.
pub(super) fn lanes_of<'a>(
    all: &[&'a Experiment],
) -> impl Iterator<Item = (&'a Experiment, &'a AnyPolicy, Stage)> {
    all.iter().flat_map(|&it| it.lanes().map(move |(policy, stage)| (it, policy, stage)))
}

/// A sampler for each policy that can run. `schedule` is asked for those of [`lanes_of`] whose
/// triggers fire during the run.
pub(super) fn samplers(
    experiments: &[&Experiment],
    machine: &Machine,
    schedule: impl Fn(usize) -> Schedule,
) -> Vec<Option<Sampler>> {
    let mut lanes = 0..;
    let sampler = |(experiment, policy): (&Experiment, &AnyPolicy)| {
        let stages = experiment.stages_of(policy).zip(lanes.by_ref());
        let stages =
            stages.map(|(stage, at)| (stage, experiment.fires(policy).then(|| schedule(at))));
        let sampling = Sampling { tallies: experiment.bias, stages: stages.collect() };
        let runs = !sampling.stages.is_empty() && policy.lacks(machine).is_none();
        runs.then(|| policy.sampler(machine, &sampling))
    };
    policies_of(experiments).map(sampler).collect()
}

/// Plays an execution once for all these experiments. Each sees what it would see alone.
pub(super) fn sample<B: Beside + Default + Send>(
    experiments: &[&Experiment],
    playable: Playable,
    (threads, name, progress): (NonZeroUsize, &str, &Progress),
    beside: Gather<B>,
) -> Result<(Stacks, Lanes)> {
    let replay = |signals| Replay { experiments, signals, threads, name, progress }.sample();
    let real = |it: &&Experiment| it.trigger != Trigger::Independent || it.collisions;
    if playable.has_regions() && experiments.iter().any(real) {
        let cause = "regions need independent triggers; leave out --trigger and --collisions";
        return Err(Error::new(cause));
    }
    match playable {
        Playable::Recording(recording) => {
            let sampled = || match lanes_of(experiments).next() {
                Some(_) => replay(&recording.signals),
                None => Ok(Lanes::default()),
            };
            recording
                .stacks()
                .and_then(|stacks| Ok((stacks, sampled()?)))
                .map_err(|it| it.about(name))
        }
        live if experiments.iter().any(|it| it.fires_during_run()) => {
            let (stacks, signals) = record(live, threads, &Spool::temporary(), beside)?;
            Ok((finished(stacks)?, replay(&signals)?))
        }
        live => {
            let mut sum = Lanes::default();
            let build = |machine: &_| samplers(experiments, machine, |_| Schedule::default());
            let add = |_: &_, results, weight| sum.add(Lanes::of(experiments, results), weight);
            Ok((finished(pass_all(live, threads, beside, build, add)?)?, sum))
        }
    }
}

pub(crate) fn finished(stacks: WeightedStacks) -> Result<Stacks> {
    stacks.finish().ok_or_else(|| Error::new("no region was measured"))
}

/// Makes each lane ready to be drawn from. `code` is called only if a policy reads it.
pub(super) fn observations(
    experiments: &[&Experiment],
    (stacks, lanes): (Stacks, Lanes),
    threads: NonZeroUsize,
    code: impl FnOnce() -> Result<Option<StaticCode>>,
) -> Result<Vec<Observation>> {
    let wanted = lanes_of(experiments).any(|(_, policy, _)| policy.about().reads_code);
    let (code, machine) =
        (wanted.then(code).transpose()?.flatten().map(Arc::new), *stacks.machine());
    let counts = lanes.counts.into_iter().chain(std::iter::repeat(0));
    let all = lanes_of(experiments).zip(lanes.counted).zip(counts);
    let mut sampled = all.map(|(((_, policy, stage), counted), counts)| {
        let sampled = counted?.finish(policy, &machine, stage, counts);
        match policy.about().reads_code {
            true => Some(sampled.redistributed(code.clone()?)),
            false => Some(sampled),
        }
    });
    let each = experiments.iter().zip(std::iter::repeat_n(stacks, experiments.len()));
    let observation = |(experiment, stacks): (&&Experiment, _)| {
        let sampled = sampled.by_ref().take(experiment.lanes().count()).collect();
        Observation { stacks, sampled, threads }
    };
    Ok(each.map(observation).collect())
}

/// Observes a run once for all these experiments, and checks how it went.
pub(crate) fn play_together<B: Beside + Default + Send>(
    experiments: &[&Experiment],
    run: &mut Run,
    threads: NonZeroUsize,
    beside: Gather<B>,
) -> Result<(Vec<Observation>, Played)> {
    let input = run.input;
    let place = (threads, &*input.subject(), &input.setup.progress);
    let reads_code = lanes_of(experiments).any(|(_, policy, _)| policy.about().reads_code);
    if reads_code {
        run.keep_code();
    }
    let sampled = sample(experiments, run.playable(), place, beside)?;
    let mut played = run.finish(&sampled.0)?;
    played.remarks.extend((reads_code && run.code_is_shown()).then(|| SHOWN_CODE.into()));
    Ok((observations(experiments, sampled, threads, || run.code())?, played))
}

impl Experiment {
    /// Observes a run, and checks how it went.
    pub(crate) fn play(
        &self,
        run: &mut Run,
        threads: NonZeroUsize,
    ) -> Result<(Observation, Played)> {
        let (mut observations, played) = play_together::<Nothing>(&[self], run, threads, None)?;
        Ok((observations.remove(0), played))
    }

    /// The period of a rate, for a trigger that has `counts` cycles or ops to fire in, and whose
    /// record has so many bytes.
    pub(crate) fn period(&self, rate: Rate, counts: u64, sample_bytes: u64) -> Period {
        self.trigger.nearest(match rate {
            Rate::Samples(samples) => Period::giving(samples, counts),
            Rate::Bytes(bytes) => Period::giving(bytes / sample_bytes.max(1), counts),
            Rate::Period(period) => Period::nearest(period),
        })
    }

    /// Whether a policy's triggers fire during the run. If not, they are drawn from its tally.
    pub(super) fn fires(&self, policy: &AnyPolicy) -> bool {
        let drawn = self.bias && self.trigger == Trigger::Independent && !self.collisions;
        !drawn || !Sampling::can_be_drawn(policy.about())
    }

    pub(crate) fn fires_during_run(&self) -> bool {
        self.lanes().any(|(policy, _)| self.fires(policy))
    }

    /// The draw of one seed, at the rate of this index.
    pub(super) fn draw(&self, sampled: &Sampled, rate: usize, seed: u64) -> Option<Draw> {
        let period = self.period(self.rates[rate], sampled.counts(), sampled.sample_bytes());
        let Range { start, end } = self.seeds;
        sampled.draw(rate * (end - start) as usize + (seed - start) as usize, period, seed)
    }

    /// Those of all seeds. Each is made when it is asked for.
    pub(crate) fn draws(&self, sampled: &Sampled, rate: usize) -> impl Iterator<Item = Draw> {
        self.seeds.clone().filter_map(move |seed| self.draw(sampled, rate, seed))
    }

    /// Plays one region of a run. No trigger may [fire during it](Experiment::fires_during_run).
    pub(crate) fn tally(&self, source: &mut dyn Source, threads: NonZeroUsize) -> Result<Tallied> {
        let build = |machine: &_| samplers(&[self], machine, |_| Schedule::default());
        let Passed { stacks, results } = pass(source, None, threads, build)?;
        Ok(Tallied { stacks: stacks.into(), lanes: Lanes::of(&[self], results) })
    }

    /// The observation of a whole run. Its cycles, instructions and periods are the weighted ones.
    pub(crate) fn observe_sum(&self, sum: Tallied, run: &Run) -> Result<Observation> {
        let sampled = (finished(sum.stacks)?, sum.lanes);
        Ok(observations(&[self], sampled, NonZeroUsize::MIN, || run.code())?.remove(0))
    }
}

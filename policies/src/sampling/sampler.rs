//! Samples an execution with one policy, at every stage, period and seed in one pass.

use cyclestack_spec::{About, Charges, Machine, Policy, Stage, choices_of};

use super::armed::Armed;
use super::captures::{Captures, Collector, Shared};
use super::counts::SampleCounts;
use super::shots::{Schedule, Shots};
use super::steps::{Steps, Study};
use crate::Counted;
use crate::evaluator::{Evaluator, SamplingError};

/// How to sample.
#[derive(Clone, Debug, Default)]
pub struct Sampling {
    /// Whether every trigger that could fire is tallied.
    pub tallies: bool,
    /// The stages, each with the triggers that fire during the run, if any do.
    pub stages: Vec<(Stage, Option<Schedule>)>,
}

impl Sampling {
    /// Whether a policy's independent triggers can be drawn from its tally, after the run.
    pub fn can_be_drawn(about: &About) -> bool {
        !about.seldom_repeats && about.shots == 1
    }
}

/// Gives what a policy saw of an execution, at each stage that it was asked for.
pub type Sampler = Evaluator<Vec<Counted>>;

impl Sampler {
    pub(crate) fn sampling<P: Policy>(policy: P, machine: &Machine, how: &Sampling) -> Sampler {
        let stages: Vec<Stage> = how.stages.iter().map(|&(stage, _)| stage).collect();
        let counts =
            SampleCounts::new(choices_of(&policy, machine), !policy.about().seldom_repeats);
        let tallies = Tallies {
            machine: *machine,
            by_time: [0; 3].map(|_| counts.clone()),
            charges: Charges::default(),
        };
        let every = how.tallies.then(|| Captures::new(&policy, machine, &stages, tallies));
        let lane = |(stage, schedule): &(Stage, Option<Schedule>)| {
            (*stage, schedule.as_ref().map(|it| Shots::new(&policy, machine, *stage, it)))
        };
        SamplerOf { every, lanes: how.stages.iter().map(lane).collect() }.of(policy)
    }
}

struct SamplerOf<P: Policy> {
    every: Option<Captures<P, Tallies>>,
    lanes: Vec<(Stage, Option<Shots<P>>)>,
}

struct Tallies {
    machine: Machine,
    /// The samples in the time of dispatch alone, of commit alone, and of both.
    by_time: [SampleCounts; 3],
    charges: Charges,
}

impl Collector for Tallies {
    #[inline]
    fn take<P: Policy>(
        &mut self,
        policy: &P,
        armed: &Armed<P::Capture>,
        Shared { choices, within: [dispatch, commit], .. }: Shared,
    ) -> Result<(), SamplingError> {
        let times =
            armed.span.triggers.checked_mul(choices.into()).ok_or(SamplingError::TooLong)?;
        self.charges.clear(if dispatch { Stage::Dispatch } else { Stage::Commit });
        policy.attribute(&armed.capture, &self.machine, &mut self.charges);
        if dispatch && commit && self.charges.is_of_one_stage() {
            self.count(Stage::Dispatch as usize, times)?;
            self.charges.clear(Stage::Commit);
            policy.attribute(&armed.capture, &self.machine, &mut self.charges);
            return self.count(Stage::Commit as usize, times);
        }
        self.count(usize::from(commit) + usize::from(commit & dispatch), times)
    }
}

impl Tallies {
    /// Counts the present charges so many times, in the time of this index.
    #[inline(always)]
    fn count(&mut self, time: usize, times: u64) -> Result<(), SamplingError> {
        let (counts, charges) = (&mut self.by_time[time], &self.charges);
        counts.totals.count(charges, times);
        if counts.whole {
            return counts.add(charges.as_slice(), times);
        }
        let mut singles = charges.as_slice().iter();
        singles.try_for_each(|&(key, weight)| counts.add(&[(key, 1)], times.saturating_mul(weight)))
    }
}

impl<P: Policy> Study<P> for SamplerOf<P> {
    type Result = Vec<Counted>;

    fn accept(&mut self, policy: &P, steps: &Steps<P::AlwaysOn>) -> Result<(), SamplingError> {
        self.every.iter_mut().try_for_each(|every| every.accept(policy, steps))?;
        let mut fired = self.lanes.iter_mut().filter_map(|(_, shots)| shots.as_mut());
        fired.try_for_each(|shots| shots.accept(policy, steps))
    }

    fn is_waiting(&self) -> bool {
        let mut fired = self.lanes.iter().filter_map(|(_, shots)| shots.as_ref());
        self.every.iter().any(Captures::is_waiting) || fired.any(Shots::is_waiting)
    }

    fn finish(self, policy: &P) -> Result<Vec<Counted>, SamplingError> {
        let tallies = self.every.map(|every| every.finish(policy)).transpose()?;
        let mut by_time = tallies.map(|it| it.by_time);
        by_time.iter_mut().flatten().try_for_each(SampleCounts::flush)?;
        let common = by_time.as_mut().map(|[.., both]| std::mem::take(both));
        let lanes = std::iter::repeat_n(common, self.lanes.len()).zip(self.lanes);
        let counted =
            |(mut counts, (stage, shots)): (Option<SampleCounts>, (_, Option<Shots<P>>))| {
                if let Some((counts, by_time)) = counts.as_mut().zip(by_time.as_mut()) {
                    counts.merge(std::mem::take(&mut by_time[stage as usize]), None)?;
                }
                Ok(Counted { counts, fired: shots.map(|it| it.finish(policy)).transpose()? })
            };
        lanes.map(counted).collect()
    }
}

/// Gives the number of ops that a policy counts within a stage's time, so that a period can be
/// chosen to give a number of samples.
pub type OpCounter = Evaluator<u64>;

impl OpCounter {
    pub(crate) fn counting<P: Policy>(policy: P, stage: Stage) -> OpCounter {
        Ops(stage, 0).of(policy)
    }
}

struct Ops(Stage, u64);

impl<P: Policy> Study<P> for Ops {
    type Result = u64;

    fn accept(&mut self, policy: &P, steps: &Steps<P::AlwaysOn>) -> Result<(), SamplingError> {
        for step in steps.iter().filter(|_| steps.within(self.0)) {
            self.1 += policy.count(step.always_on, step.signals(&mut None)) as u64;
        }
        Ok(())
    }

    fn is_waiting(&self) -> bool {
        false
    }

    fn finish(self, _: &P) -> Result<u64, SamplingError> {
        Ok(self.1)
    }
}

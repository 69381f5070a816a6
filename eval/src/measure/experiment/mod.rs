//! The main job: runs policies over executions, and rates them against the exact stacks.

pub(crate) mod caveats;
mod fan_out;
mod observe;
mod pass;
mod replay;
mod score;
#[cfg(test)]
mod tests;

use std::num::NonZeroUsize;
use std::ops::Range;

use cyclestack_policies::{AnyPolicy, Trigger};
use cyclestack_spec::{Granularity, Source, Stage};
use serde::{Deserialize, Serialize};

pub(crate) use observe::{Observation, Tallied, finished, play_together};
pub(crate) use pass::{Beside, Nothing, Passed, pass, record};
pub(crate) use score::NO_SYMBOLS;
pub use score::Score;

use crate::error::{Error, Result};
use crate::run::{
    Description, Input, MAX_DRAWS, Playable, Played, Progress, in_parallel, threads_each,
};

/// How often triggers fire.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Rate {
    /// So many are expected in each run, whatever its length and whatever the policy counts.
    Samples(u64),
    /// One is expected in so many cycles or ops.
    Period(f64),
    /// So many are expected that the policy's records fill this number of bytes.
    Bytes(u64),
}

impl std::fmt::Display for Rate {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Rate::Samples(samples) => write!(f, "{samples} samples"),
            Rate::Period(period) => write!(f, "period {period}"),
            Rate::Bytes(bytes) => write!(f, "{bytes} bytes of records"),
        }
    }
}

/// What to evaluate, and how. The results depend on nothing else, and not on `jobs`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Experiment {
    /// The policies. Each is rated at those of `stages` that it samples.
    pub policies: Vec<AnyPolicy>,
    /// By default both.
    pub stages: Vec<Stage>,
    /// By default instruction.
    pub granularities: Vec<Granularity>,
    /// By default [`Experiment::SAMPLES`] samples.
    pub rates: Vec<Rate>,
    /// The seeds of the triggers; by default ten, from 1.
    pub seeds: Range<u64>,
    /// By default independent.
    pub trigger: Trigger,
    /// Whether a trigger is dropped while the one set of capture registers is busy.
    pub collisions: bool,
    /// Whether every possible trigger fires too, which gives bias and noise; by default it does.
    pub bias: bool,
    /// The error for which [`Score::samples_needed`] is worked out; by default 5.
    pub target_pct: f64,
    /// The threads to use; by default one for each core.
    pub jobs: NonZeroUsize,
    /// If given, a policy is rated at a stage only if its label is listed with that stage.
    pub(crate) only: Option<Vec<(String, Stage)>>,
}

impl Experiment {
    /// The samples of a 150-billion-cycle run at 3.2 GHz and 4 kHz, as in the DIP paper.
    pub const SAMPLES: u64 = 187_500;
    pub(crate) const MAX_SAMPLES: u64 = 1_000_000_000;

    /// An experiment on these policies, with every default.
    pub fn new(policies: Vec<AnyPolicy>) -> Experiment {
        Experiment::described(&Description::default(), policies)
    }

    /// The experiment that `description` asks for, on the policies that it names.
    pub(crate) fn described(description: &Description, policies: Vec<AnyPolicy>) -> Experiment {
        let sampling = &description.sampling;
        let samples = sampling.samples.iter().copied().map(Rate::Samples);
        let others = sampling.period.iter().copied().map(Rate::Period);
        let others = others.chain(sampling.bytes.iter().copied().map(Rate::Bytes));
        let rates: Vec<_> = samples.chain(others).collect();
        Experiment {
            policies,
            stages: description.stage.stages(),
            granularities: description.granularity.granularities(),
            rates: if rates.is_empty() { vec![Rate::Samples(Experiment::SAMPLES)] } else { rates },
            seeds: sampling.seeds.into(),
            trigger: sampling.trigger,
            collisions: sampling.collisions,
            bias: !description.no_bias,
            target_pct: description.target_pct(),
            jobs: std::thread::available_parallelism().unwrap_or(NonZeroUsize::MIN),
            only: None,
        }
    }

    /// One score for each input, policy, stage, rate and granularity, in that order. What
    /// the programs have written then reaches the disk.
    pub fn run(&self, inputs: &[Input]) -> Result<Vec<Score>> {
        let scores = self.scores_on(inputs);
        inputs.iter().try_for_each(|input| input.setup.environment.save_files())?;
        scores
    }

    /// As [`Experiment::run`], and saves nothing.
    pub(crate) fn scores_on(&self, inputs: &[Input]) -> Result<Vec<Score>> {
        let scores = |input: &_, observation, played| self.scores_of(input, &observation, &played);
        Ok(self.for_each(inputs, scores)?.concat())
    }

    /// The scores on an execution from a source of your own, under the workload name `name`.
    pub fn run_source(&self, name: &str, source: &mut dyn Source) -> Result<Vec<Score>> {
        self.validate()?;
        let (playable, place) = (Playable::Whole(source), (self.jobs, name, &Progress::default()));
        let sampled = observe::sample::<Nothing>(&[self], playable, place, None)?;
        let code = || Ok(source.static_code());
        let observation = observe::observations(&[self], sampled, self.jobs, code)?.remove(0);
        let played = Played { code: observation.stacks.code().clone(), ..Played::default() };
        self.scores(name, None, &observation, &played)
    }

    /// Observes the inputs, several at a time, and gives what `digest` makes of each, in order.
    pub(crate) fn for_each<T: Send>(
        &self,
        inputs: &[Input],
        digest: impl Fn(&Input, Observation, Played) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        self.validate()?;
        let threads = threads_each(self.jobs, inputs.len());
        let progress = inputs.first().map(|input| input.setup.progress.clone());
        in_parallel((inputs, "inputs"), self.jobs, &progress.unwrap_or_default(), |input| {
            let mut run = input.open(threads)?;
            let (observation, played) = self.play(&mut run, threads)?;
            digest(input, observation, played).inspect(|_| run.tell())
        })
    }

    /// The scores on one input.
    pub(crate) fn scores_of(
        &self,
        input: &Input,
        observation: &Observation,
        played: &Played,
    ) -> Result<Vec<Score>> {
        if self.granularities == [Granularity::Function] && !played.code.has_functions() {
            return Err(Error::new(NO_SYMBOLS).about(input.name()));
        }
        self.scores(input.name(), input.core_name(), observation, played)
    }

    fn scores(
        &self,
        workload: &str,
        core: Option<&str>,
        observation: &Observation,
        played: &Played,
    ) -> Result<Vec<Score>> {
        let (Observation { stacks, sampled, threads }, code) = (observation, &played.code);
        let judge =
            score::Judge { experiment: self, workload, core, stacks, code, threads: *threads };
        let mut all = Vec::new();
        for ((policy, stage), sampled) in self.lanes().zip(sampled) {
            let own = [caveats::unsound(policy), caveats::short_run(stacks)];
            let scores = judge.scores(policy, stage, sampled.as_ref())?.into_iter();
            all.extend(scores.map(|score| score.on(played, own.into_iter().flatten())));
        }
        Ok(all)
    }

    /// Each policy with each stage at which it is rated.
    pub(crate) fn lanes(&self) -> impl Iterator<Item = (&AnyPolicy, Stage)> {
        let lanes = |policy| self.stages_of(policy).map(move |stage| (policy, stage));
        self.policies.iter().flat_map(lanes)
    }

    /// The stages at which a policy is rated.
    pub(crate) fn stages_of(&self, policy: &AnyPolicy) -> impl Iterator<Item = Stage> {
        policy.about().stages.iter().copied().filter(|stage| {
            let listed = |(label, at): &(String, Stage)| label == policy.label() && at == stage;
            self.stages.contains(stage)
                && self.only.as_ref().is_none_or(|only| only.iter().any(listed))
        })
    }

    /// How many scores an input gives.
    pub(crate) fn scores_per_input(&self) -> usize {
        self.lanes().count() * self.rates.len() * self.granularities.len()
    }

    /// Refuses what is empty or past a limit.
    pub(crate) fn validate(&self) -> Result<()> {
        let refuse = |message: String| Err(Error::new(message));
        let seeds = self.seeds.end.saturating_sub(self.seeds.start);
        if self.lanes().next().is_none() {
            return refuse("none of these policies samples at that stage; `cyclestack list policies` shows their stages".into());
        }
        if seeds == 0 || seeds.saturating_mul(self.rates.len() as u64) > MAX_DRAWS {
            return refuse(format!("seeds times periods must be 1 to {MAX_DRAWS}"));
        }
        if !(self.target_pct > 0.0 && self.target_pct < 100.0) {
            return refuse(format!(
                "the target must be a percentage between 0 and 100, not {}",
                self.target_pct
            ));
        }
        self.rates.iter().enumerate().try_for_each(|(index, rate)| match *rate {
            _ if self.rates[..index].contains(rate) => {
                refuse(format!("{rate} is given twice; give it once"))
            }
            Rate::Samples(samples) if !(1..=Experiment::MAX_SAMPLES).contains(&samples) => refuse(
                format!("the samples must be 1 to {}, not {samples}", Experiment::MAX_SAMPLES),
            ),
            Rate::Bytes(bytes) if !(1_000..=Experiment::MAX_SAMPLES).contains(&bytes) => refuse(
                format!("the bytes must be 1000 to {}, not {bytes}", Experiment::MAX_SAMPLES),
            ),
            Rate::Period(period) if !(1e-3..=1e18).contains(&period) => {
                refuse(format!("a period must be from 0.001 to 10^18, not {period}"))
            }
            Rate::Period(period)
                if self.trigger != Trigger::Independent && period.fract() != 0.0 =>
            {
                refuse(format!(
                    "a {} trigger's period is a whole number, not {period}",
                    self.trigger.name()
                ))
            }
            _ => Ok(()),
        })
    }
}

//! What a policy costs: its storage, its data rate, and how much its interrupts slow and disturb a
//! program. `docs/overhead.md` gives the method.

mod delay;
mod direct;
mod interrupted;
mod scaled;
mod undisturbed;

use std::ops::RangeInclusive;

use cyclestack_policies::AnyPolicy;
use cyclestack_spec::{Caveat, Granularity, Storage};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::measure::{Estimate, Experiment, Rate, Score, mean};
use crate::run::{Input, Progress, in_order, in_parallel, refuse_pipes};
use undisturbed::Triggers;
pub(crate) use undisturbed::Undisturbed;

/// Triggers in a second of the program's own time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Hertz(pub u64);

impl std::fmt::Display for Hertz {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.0 {
            hertz if hertz.is_multiple_of(1000) => write!(f, "{} kHz", hertz / 1000),
            hertz => write!(f, "{hertz} Hz"),
        }
    }
}

/// How the slowdown is measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Method {
    /// The cycles of one interrupt, as timed after each, times the policy's interrupt rate.
    Scaled,
    /// Runs with the very interrupts that the policy raises, against the undisturbed run.
    Direct,
}

/// Which costs to measure, and how.
#[derive(Clone, Debug)]
pub(crate) struct Study {
    /// Its policies, seeds and threads.
    pub experiment: Experiment,
    pub rates: Vec<Hertz>,
    /// The length of the real run whose samples a rate stands for.
    pub seconds: f64,
    /// What the operating system is assumed to add to each interrupt.
    pub os_cycles: u64,
    pub method: Method,
}

/// All that was simulated of one input.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Interruptions {
    undisturbed: Undisturbed,
    /// For each seed, the outcome of each case.
    seeds: Vec<Vec<Outcome>>,
}

/// What one policy costs on one input at one rate.
#[derive(Clone, Debug)]
pub(crate) struct Cost {
    pub workload: String,
    pub core: Option<String>,
    pub policy: String,
    pub rate: Hertz,
    pub storage: Storage,
    /// The samples in one interrupt.
    pub buffer: u32,
    /// The samples written in a second. A lost one is not.
    pub samples_hz: Option<f64>,
    /// The slowdown that the operating system's cycles would add.
    pub assumed_os_pct: Option<f64>,
    /// One effect for each seed, or why there is none.
    pub effects: Result<Vec<Effect>, String>,
    /// The instructions that were interrupted, if those are only a stretch of the run.
    pub stretch: Option<u64>,
    pub caveats: Vec<Caveat>,
}

/// What the interrupts did under one seed, at the policy's own rate.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(crate) struct Effect {
    pub slowdown_pct: f64,
    pub cycles_per_interrupt: f64,
    /// How many interrupts that was measured on.
    pub interrupts: u64,
    /// The error between the program's exact stacks with and without them, at dispatch and at commit.
    /// The first seed has it, and others may.
    pub disturbance_pct: Option<[f64; 2]>,
}

/// A policy at a rate, on an input that can be interrupted.
struct Case<'a> {
    policy: &'a AnyPolicy,
    triggers: Triggers,
    /// The cycles from one trigger to the next.
    period: f64,
    /// What one interrupt copies.
    bytes: u32,
}

/// What one seed gives for a [`Case`]; none if the run took no interrupt.
type Outcome = Option<Effect>;

/// What the runs so far gave, so that cases with the same interrupts share one.
struct Known<K, V>(Vec<(K, V)>);

impl<K, V> Default for Known<K, V> {
    fn default() -> Self {
        Known(Vec::new())
    }
}

impl<K: PartialEq, V: Copy> Known<K, V> {
    fn of(&mut self, interrupts: K, run: impl FnOnce(&K) -> Result<V>) -> Result<V> {
        if let Some(&(_, given)) = self.0.iter().find(|(known, _)| *known == interrupts) {
            return Ok(given);
        }
        run(&interrupts).inspect(|&given| self.0.push((interrupts, given)))
    }
}

impl Study {
    pub const RATE: Hertz = Hertz(4000);
    /// 150 billion cycles at 3.2 GHz, so that 4 kHz gives [`Experiment::SAMPLES`].
    pub const SECONDS: f64 = 46.875;
    /// Most of the 8,600 cycles that a sample costs in all in the DIP paper.
    pub const OS_CYCLES: u64 = 8000;
    /// The instructions of a long run that are interrupted.
    pub const STRETCH: u64 = 5_000_000;
    /// Past this, triggers would often find the capture registers busy.
    const RATES: RangeInclusive<u64> = 1..=1_000_000;

    /// The number of samples that `rate` stands for.
    pub fn sample_count(&self, rate: Hertz) -> u64 {
        (rate.0 as f64 * self.seconds).round() as u64
    }

    /// The same, as an experiment's rate.
    pub fn samples(&self, rate: Hertz) -> Rate {
        Rate::Samples(self.sample_count(rate))
    }

    /// The cost of each input, policy and rate, in that order, and the scores at those rates.
    pub fn run(&self, inputs: &[Input]) -> Result<(Vec<Cost>, Vec<Score>)> {
        self.validate()?;
        refuse_pipes(inputs)?;
        let experiment = Experiment {
            rates: self.rates.iter().map(|&rate| self.samples(rate)).collect(),
            ..self.experiment.clone()
        };
        let observed = experiment.for_each(inputs, |input, observation, played| {
            let scores = experiment.scores_of(input, &observation, &played)?;
            if !input.is_played_in_regions() {
                return Ok((
                    (input.clone(), Undisturbed::of(&experiment, input, &observation)),
                    scores,
                ));
            }
            let stretch = input.stretch(Study::STRETCH)?;
            let undisturbed = Undisturbed::play(&experiment, &stretch)?;
            Ok(((stretch, undisturbed), scores))
        })?;
        let (runs, scores): (Vec<_>, Vec<_>) = observed.into_iter().unzip();
        let progress = inputs.first().map(|input| input.setup.progress.clone()).unwrap_or_default();
        let costs = (inputs.iter().zip(self.interrupt(&runs, &progress)?).zip(&scores))
            .flat_map(|((input, interruptions), scores)| self.costs(input, &interruptions, scores));
        Ok((costs.collect(), scores.concat()))
    }

    fn validate(&self) -> Result<()> {
        self.rates.iter().try_for_each(|rate| {
            let samples = rate.0 as f64 * self.seconds;
            if !Study::RATES.contains(&rate.0) {
                Err(Error::new(format!("a rate must be from 1 Hz to 1 MHz, not {} Hz", rate.0)))
            } else if !(1.0..=Experiment::MAX_SAMPLES as f64).contains(&samples) {
                Err(Error::new(format!(
                    "{rate} for {} seconds is {samples} samples, and that must be 1 to {}; change --rate or --seconds",
                    self.seconds,
                    Experiment::MAX_SAMPLES
                )))
            } else {
                Ok(())
            }
        })
    }

    /// Runs each input with the interrupts of every policy, rate and seed.
    pub fn interrupt(
        &self,
        inputs: &[(Input, Undisturbed)],
        progress: &Progress,
    ) -> Result<Vec<Interruptions>> {
        let Experiment { seeds, jobs, .. } = self.experiment.clone();
        let baseline = |(input, undisturbed): &(Input, Undisturbed)| {
            let needed =
                self.method == Method::Scaled && !self.cases(input, undisturbed).is_empty();
            needed.then(|| scaled::Baseline::of(input)).transpose()
        };
        let baselines = in_parallel((inputs, "undisturbed runs"), jobs, progress, baseline)?;
        let runs: Vec<_> =
            (0..inputs.len()).flat_map(|at| seeds.clone().map(move |seed| (at, seed))).collect();
        let measure = |&(at, seed): &(usize, u64)| {
            let (input, undisturbed) = &inputs[at];
            let cases = self.cases(input, undisturbed);
            match &baselines[at] {
                _ if cases.is_empty() => Ok(Vec::new()),
                Some(baseline) => baseline.measure(input, &cases, seed, seed == seeds.start),
                None => direct::measure(input, undisturbed.cycles, &cases, seed),
            }
        };
        let outcomes = in_parallel((&runs, "interrupted runs"), jobs, progress, measure)?;
        let by_input = outcomes.chunks(self.experiment.seeds.clone().count().max(1));
        let together = |((_, undisturbed), seeds): (&(_, Undisturbed), &[_])| Interruptions {
            undisturbed: undisturbed.clone(),
            seeds: seeds.to_vec(),
        };
        Ok(inputs.iter().zip(by_input).map(together).collect())
    }

    /// Each policy at each rate.
    fn settings(
        &self,
        undisturbed: &Undisturbed,
    ) -> impl Iterator<Item = (&AnyPolicy, Option<Triggers>, Hertz)> {
        self.experiment.policies.iter().zip(undisturbed.triggers.clone()).flat_map(
            |(policy, triggers)| self.rates.iter().map(move |&rate| (policy, triggers, rate)),
        )
    }

    /// One for each of [`Study::settings`] that is available; none for a trace.
    fn cases(&self, input: &Input, undisturbed: &Undisturbed) -> Vec<Case<'_>> {
        let case = |(policy, triggers, rate): (_, Option<Triggers>, Hertz)| {
            let record = AnyPolicy::storage(policy, &undisturbed.machine).sample_bytes();
            let bytes = record.saturating_mul(policy.about().buffer.max(1).into());
            Some(Case {
                policy,
                triggers: triggers?,
                period: clock_hz(input)? / rate.0 as f64,
                bytes: bytes.try_into().unwrap_or(u32::MAX),
            })
        };
        self.settings(undisturbed).filter_map(case).collect()
    }

    /// The cost of each policy and rate. It shares the caveats of that policy's `scores`.
    pub fn costs(
        &self,
        input: &Input,
        interruptions: &Interruptions,
        scores: &[Score],
    ) -> Vec<Cost> {
        let Interruptions { undisturbed, seeds } = interruptions;
        let none_taken = match self.method {
            Method::Scaled => scaled::TOO_SHORT,
            Method::Direct => direct::NONE_TAKEN,
        };
        let mut seeds: Vec<_> = seeds.iter().map(|outcomes| outcomes.iter().copied()).collect();
        let cost = |(policy, triggers, rate): (&AnyPolicy, Option<Triggers>, Hertz)| {
            let buffer = policy.about().buffer.max(1);
            let samples_hz = triggers.map(|triggers| triggers.kept * rate.0 as f64);
            let os_cycles_hz = samples_hz.map(|hz| hz / f64::from(buffer) * self.os_cycles as f64);
            let effects: Result<Vec<Effect>, _> =
                match (policy.lacks(&undisturbed.machine), input.core()) {
                    (Some(why), _) => Err(format!("unavailable: {why}")),
                    (None, None) => {
                        Err("a trace or a recording cannot be interrupted; give the program".into())
                    }
                    (None, Some(_)) => {
                        let outcomes: Vec<_> =
                            seeds.iter_mut().filter_map(Iterator::next).collect();
                        outcomes.into_iter().collect::<Option<_>>().ok_or(none_taken.into())
                    }
                };
            let few =
                effects.iter().flatten().any(|it: &Effect| it.interrupts < Cost::FEW_INTERRUPTS);
            let caveats = (scores.iter())
                .filter(|it| {
                    it.policy == policy.label() && it.granularity == Granularity::Instruction
                })
                .flat_map(|score| score.caveats.iter().copied());
            Cost {
                caveats: in_order(caveats.chain(few.then_some(Caveat::FewInterrupts))),
                workload: input.name().into(),
                core: input.core_name().map(String::from),
                policy: policy.label().into(),
                rate,
                storage: policy.storage(&undisturbed.machine),
                buffer,
                samples_hz,
                assumed_os_pct: os_cycles_hz.zip(clock_hz(input)).map(|(os, all)| 100.0 * os / all),
                effects,
                stretch: undisturbed.stretch,
            }
        };
        self.settings(undisturbed).map(cost).collect()
    }
}

fn clock_hz(input: &Input) -> Option<f64> {
    Some(input.core()?.clock_ghz() * 1e9)
}

impl Cost {
    /// The slowdown of fewer interrupts than this in a run has a caveat.
    const FEW_INTERRUPTS: u64 = 10;

    /// What is written to memory.
    pub fn bytes_per_second(&self) -> Option<f64> {
        Some(self.samples_hz? * self.storage.sample_bytes() as f64)
    }

    pub fn interrupts_hz(&self) -> Option<f64> {
        Some(self.samples_hz? / f64::from(self.buffer))
    }
}

/// The mean of a figure over these costs, which weigh the same; none if one of them lacks it.
pub(crate) fn mean_of(costs: &[&Cost], figure: impl Fn(&Cost) -> Option<f64>) -> Option<f64> {
    mean(&costs.iter().map(|cost| figure(cost)).collect::<Option<Vec<_>>>()?)
}

/// The same for a measured figure, with its interval over seeds.
pub(crate) fn measured<T: Into<Option<f64>>>(
    costs: &[&Cost],
    figure: impl Fn(&Effect) -> T,
) -> Option<Estimate> {
    let under = |seed| mean_of(costs, |cost| figure(cost.effects.as_ref().ok()?.get(seed)?).into());
    Estimate::of(&(0..).map_while(under).collect::<Vec<_>>())
}

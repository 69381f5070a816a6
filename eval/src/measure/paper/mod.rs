//! The experiments behind the paper.

mod breakdown;
mod provenance;

use cyclestack_policies::{AnyPolicy, Trigger};
use cyclestack_spec::{Granularity, Stage};

use crate::error::Result;
use crate::measure::overhead::{Cost, Hertz, Method, Study, Undisturbed};
use crate::measure::{Experiment, Rate, Results, Score, SuiteScore, summarise};
use crate::run::{Description, Input, Progress};
pub(crate) use breakdown::Breakdown;
pub(crate) use provenance::Provenance;

/// The rates of the curves. Each stands for a number of samples, and 4 kHz for the usual one.
const RATES: [Hertz; 5] = [Hertz(16), Hertz(64), Hertz(256), Hertz(1000), Study::RATE];
/// At two sizes: a period with many divisors, a prime, and a power of two.
pub(crate) const PERIODS: [f64; 6] = [120.0, 127.0, 128.0, 960.0, 1021.0, 1024.0];
const WIDTHS: [u32; 3] = [2, 4, 8];
/// Each seed of the slowdown costs a simulation for every size of interrupt.
const SLOWDOWN_SEEDS: u64 = 3;

/// What to run.
pub(crate) struct Paper {
    pub description: Description,
    /// Every policy, with the seeds and the threads.
    pub experiment: Experiment,
    /// Those of the policies that are also followed across sample counts, triggers and widths.
    pub featured: Vec<AnyPolicy>,
    pub os_cycles: u64,
    pub progress: Progress,
}

/// All that was measured.
pub(crate) struct Evidence<'a> {
    pub paper: &'a Paper,
    pub inputs: &'a [Input],
    /// Every policy at every granularity, at the usual number of samples.
    pub results: Results,
    /// For each input.
    pub breakdowns: Vec<Breakdown>,
    /// The featured policies at the samples of every rate.
    pub by_samples: Vec<Score>,
    /// The policies of [`least_biased`] at each of [`PERIODS`].
    pub by_trigger: Vec<(Trigger, Vec<Score>)>,
    /// The featured policies on the programs, at each width that the core can have.
    pub by_width: Vec<(u32, Vec<Score>)>,
    pub study: Study,
    /// Every policy at every rate.
    pub costs: Vec<Cost>,
}

impl Paper {
    fn experiment(&self, policies: &[AnyPolicy]) -> Experiment {
        Experiment { policies: policies.to_vec(), ..self.experiment.clone() }
    }

    fn study(&self) -> Study {
        let seeds = &self.experiment.seeds;
        let seeds = seeds.start..seeds.end.min(seeds.start + SLOWDOWN_SEEDS);
        Study {
            experiment: Experiment { seeds, ..self.experiment.clone() },
            rates: RATES.into(),
            seconds: Study::SECONDS,
            os_cycles: self.os_cycles,
            method: Method::Scaled,
        }
    }

    fn curves(&self) -> Experiment {
        let study = self.study();
        let rates = RATES.map(|rate| study.samples(rate)).into();
        Experiment { rates, ..self.experiment(&self.featured) }
    }

    /// Refuses at once what a later experiment would.
    pub(crate) fn validate(&self) -> Result<()> {
        self.curves().validate()
    }

    pub(crate) fn gather<'a>(&'a self, inputs: &'a [Input]) -> Result<Evidence<'a>> {
        let step = |number: u32, what: &str| self.progress.note(format!("[{number}/5] {what}"));
        step(1, "every policy at every granularity");
        let main = Experiment { granularities: Granularity::ALL.into(), ..self.experiment.clone() };
        let observed = main.for_each(inputs, |input, observation, played| {
            let scores = main.scores_of(input, &observation, &played)?;
            let undisturbed = Undisturbed::of(&main, &observation, &scores);
            Ok((scores, Breakdown::of(&observation.stacks), undisturbed))
        })?;
        let (scores, breakdowns, undisturbed): (Vec<_>, Vec<_>, Vec<_>) =
            observed.into_iter().collect();

        let scores: Vec<Score> = scores.concat();

        step(2, "sample counts");
        let again: Vec<Input> = inputs.iter().map(Input::silenced).collect();
        let by_samples = self.curves().run(&again)?;

        step(3, "triggers");
        let shown = least_biased(&by_samples);
        let mut unbiased = self.featured.clone();
        unbiased.retain(|policy| shown.iter().any(|summary| summary.policy == policy.label()));
        let by_trigger = Trigger::ALL.iter().map(|&trigger| {
            let rates = PERIODS.map(Rate::Period).into();
            let experiment = Experiment { trigger, rates, ..self.experiment(&unbiased) };
            Ok((trigger, experiment.run(&again)?))
        });
        let by_trigger = by_trigger.collect::<Result<_>>()?;

        step(4, "core widths");
        let mut by_width = Vec::new();
        for width in WIDTHS {
            let widened: Vec<Input> =
                again.iter().filter_map(|input| at_width(input, width)).collect();
            let Some(first) = widened.first() else { continue };
            let scores = if first.core() == inputs.iter().find_map(Input::core) {
                scores.iter().filter(|score| score.core.is_some()).cloned().collect()
            } else {
                self.experiment(&self.featured).run(&widened)?
            };
            by_width.push((width, scores));
        }

        step(5, "interrupts");
        let study = self.study();
        Ok(Evidence {
            paper: self,
            inputs,
            results: Results::new(&self.description, inputs, scores),
            breakdowns,
            by_samples,
            by_trigger,
            by_width,
            costs: study.costs(inputs, &undisturbed)?,
            study,
        })
    }
}

/// For each stage, the policy with the least bias, which would hide what a trigger does.
pub(crate) fn least_biased(scores: &[Score]) -> Vec<SuiteScore<'_>> {
    let bias = |summary: &SuiteScore| summary.mean(|score| score.bias_pct).unwrap_or(f64::INFINITY);
    let least = |stage: Stage| {
        let peers = summarise(scores.iter().filter(|score| score.stage == stage));
        peers.into_iter().min_by(|a, b| bias(a).total_cmp(&bias(b)))
    };
    Stage::BOTH.into_iter().filter_map(least).collect()
}

/// The program on its core with dispatch and commit so wide; none for a trace, or if the rest of
/// the core cannot have that width.
fn at_width(input: &Input, width: u32) -> Option<Input> {
    let core = input.core()?.with("width", width.into()).ok()?;
    let mut input = input.clone();
    input.setup.core = core.with("commit_width", width.into()).ok()?;
    Some(input)
}

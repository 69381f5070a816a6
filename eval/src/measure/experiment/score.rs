//! One row of the accuracy table, and how it is worked out from samples.

use std::num::NonZeroUsize;

use cyclestack_policies::{AnyPolicy, Draw, Sampled, Trigger};
use cyclestack_spec::{Causes, Caveat, CodeMap, Granularity, Profile, Shares, Stacks, Stage};
use serde::{Deserialize, Serialize};

use super::{Experiment, Rate};
use crate::error::Result;
use crate::measure::{Estimate, NoiseModel, mean};
use crate::run::{Digests, Played, Progress, in_order, in_parallel};

pub(crate) const NO_SYMBOLS: &str =
    "no functions are known; give a trace its executable with --elf, and do not strip that";

/// Why `dip`'s zero bias on a trace proves less than it seems to.
const HINDSIGHT: &str = "Where a trace does not state its flushes, they are inferred with hindsight, so a bias of 0 at dispatch holds by construction.";

/// How far one policy is from the truth on one execution. The fields are `eval`'s columns.
///
/// Percentages are of all time. The figures are missing where `note` says why.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Score {
    /// The input's name.
    pub workload: String,
    /// The policy, with its settings.
    pub policy: String,
    /// The stage whose exact stacks it is held against.
    #[serde(with = "crate::run::names")]
    pub stage: Stage,
    /// What counts as the same place.
    #[serde(with = "crate::run::names")]
    pub granularity: Granularity,
    /// The mean cycles or ops between triggers.
    pub period: Option<f64>,
    /// The expected number of triggers.
    pub samples: Option<u64>,
    /// The bytes of one sample's record.
    #[serde(default)]
    pub sample_bytes: Option<u64>,
    /// The mean error over seeds.
    pub error_pct: Option<f64>,
    /// The lower end of that mean's 95% t interval; missing with one seed.
    pub ci_low_pct: Option<f64>,
    /// Its upper end.
    pub ci_high_pct: Option<f64>,
    /// The error when every possible trigger fires once. It is exact, and missing if it was not asked for.
    pub bias_pct: Option<f64>,
    /// The mean distance from a sampled profile to that every-trigger profile.
    pub noise_pct: Option<f64>,
    /// The share of triggers that gave no sample, with the parts that other samples lost.
    pub lost_pct: Option<f64>,
    /// The share of triggers that found the capture registers busy. They count as lost too.
    pub collisions_pct: Option<f64>,
    /// The noise that independent triggers are expected to give.
    pub predicted_noise_pct: Option<f64>,
    /// The error that they are expected to give: the mean over all possible seeds.
    #[serde(default)]
    pub expected_error_pct: Option<f64>,
    /// The independent triggers that bring the expected error down to the experiment's target;
    /// missing if no number does, and under other triggers.
    pub samples_needed: Option<u64>,
    /// The core that ran the workload; none for a trace.
    pub core: Option<String>,
    /// Why the figures are missing, if they are.
    pub note: Option<String>,
    /// The rate that was asked for.
    pub rate: Rate,
    /// The error under each seed.
    pub errors_pct: Vec<f64>,
    /// What makes the figures doubtful.
    #[serde(default, with = "crate::run::names::list")]
    pub caveats: Vec<Caveat>,
    /// The share of the run's distinct instructions that were measured, where that is known.
    #[serde(default)]
    pub coverage_pct: Option<f64>,
    /// What a reader should know of how the execution was made, a sentence each.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub remarks: Vec<String>,
    /// What it was measured on, where it is to be stored.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) digests: Option<Digests>,
}

impl Score {
    /// A row without figures.
    pub(crate) fn blank(
        workload: &str,
        policy: &str,
        stage: Stage,
        granularity: Granularity,
        rate: Rate,
    ) -> Score {
        Score {
            workload: workload.into(),
            policy: policy.into(),
            stage,
            granularity,
            period: None,
            samples: None,
            sample_bytes: None,
            error_pct: None,
            ci_low_pct: None,
            ci_high_pct: None,
            bias_pct: None,
            noise_pct: None,
            lost_pct: None,
            collisions_pct: None,
            predicted_noise_pct: None,
            expected_error_pct: None,
            samples_needed: None,
            core: None,
            note: None,
            rate,
            errors_pct: Vec::new(),
            caveats: Vec::new(),
            coverage_pct: None,
            remarks: Vec::new(),
            digests: None,
        }
    }

    /// This row as one on that execution, with these caveats too.
    pub(crate) fn on(self, played: &Played, more: impl IntoIterator<Item = Caveat>) -> Score {
        let by_function = self.granularity == Granularity::Function;
        let inherited = played.caveats.iter().filter(|&&it| it != Caveat::Symbols || by_function);
        let caveats = in_order(inherited.chain(&self.caveats).copied().chain(more));
        let unbiased = self.stage == Stage::Dispatch && self.bias_pct.is_some_and(|it| it < 1e-9);
        let mut remarks = played.remarks.clone();
        remarks.extend((played.flushes_inferred && unbiased).then(|| HINDSIGHT.into()));
        Score {
            caveats,
            coverage_pct: played.coverage_pct,
            remarks,
            digests: played.digests,
            ..self
        }
    }

    /// This row with the errors of its seeds, their mean, and its interval.
    pub(crate) fn with_errors(self, errors_pct: Vec<f64>) -> Score {
        let estimate = Estimate::of(&errors_pct);
        let (ci_low_pct, ci_high_pct) = estimate.and_then(Estimate::percent_limits).unzip();
        Score {
            error_pct: estimate.map(|estimate| estimate.mean),
            ci_low_pct,
            ci_high_pct,
            errors_pct,
            ..self
        }
    }
}

/// Holds samples against the exact stacks of one execution.
pub(super) struct Judge<'a> {
    pub experiment: &'a Experiment,
    pub workload: &'a str,
    pub core: Option<&'a str>,
    pub stacks: &'a Stacks,
    pub code: &'a CodeMap,
    pub threads: NonZeroUsize,
}

/// What does not depend on rate or seed, at one granularity.
struct Yardstick {
    exact: Shares,
    every_trigger: Option<Shares>,
    model: Option<NoiseModel>,
    samples_needed: Option<u64>,
}

impl Judge<'_> {
    /// One score for each rate and granularity.
    pub fn scores(
        &self,
        policy: &AnyPolicy,
        stage: Stage,
        sampled: Option<&Sampled>,
    ) -> Result<Vec<Score>> {
        let Experiment { rates, granularities, trigger, collisions, .. } = self.experiment;
        let every_trigger = sampled.and_then(Sampled::every_trigger);
        let yardstick = |&by| self.yardstick(policy, stage, by, sampled, every_trigger.as_ref());
        let yardsticks: Vec<_> = granularities.iter().map(yardstick).collect();
        // Its error and noise at each granularity, then its triggers, those lost, and those that collided.
        let digest = |draw: Draw| {
            let distances = yardsticks.iter().zip(granularities).map(|(yardstick, &by)| {
                let Yardstick { exact, every_trigger, .. } = yardstick.as_ref().ok()?;
                let seen = Shares::new(&draw.profile, by, self.code);
                let distance = |from: &Shares| 100.0 * seen.error(from);
                Some((distance(exact), every_trigger.as_ref().map(distance)))
            });
            (
                distances.collect::<Vec<_>>(),
                [draw.triggers as f64, draw.lost, draw.collisions as f64],
            )
        };
        let as_predicted = *trigger == Trigger::Independent && !collisions;
        let (mut scores, seeds) = (Vec::new(), Vec::from_iter(self.experiment.seeds.clone()));
        for (index, &rate) in rates.iter().enumerate() {
            let draw = |&seed: &u64| {
                Ok(sampled.and_then(|it| self.experiment.draw(it, index, seed)).map(digest))
            };
            let draws = in_parallel((&seeds, "seeds"), self.threads, &Progress::default(), draw)?;
            let draws: Vec<_> = draws.into_iter().flatten().collect();
            let [triggers, lost, collided] =
                [0, 1, 2].map(|at| draws.iter().map(|it| it.1[at]).sum());
            let (counts, bytes) = sampled.map_or((0, 0), |it| (it.counts(), it.sample_bytes()));
            let period = self.experiment.period(rate, counts, bytes).get();
            for (at, yardstick) in yardsticks.iter().enumerate() {
                let blank =
                    Score::blank(self.workload, policy.label(), stage, granularities[at], rate);
                let blank = Score { core: self.core.map(str::to_owned), ..blank };
                let (errors, noises): (_, Vec<_>) = draws.iter().filter_map(|it| it.0[at]).unzip();
                scores.push(match yardstick {
                    Err(why) => Score { note: Some(why.clone()), ..blank },
                    Ok(Yardstick { exact, every_trigger, model, samples_needed }) => {
                        let (model, samples) = (model.as_ref(), counts as f64 / period);
                        let noise = model.map(|it| 100.0 * it.noise(samples));
                        let expected = model.filter(|_| as_predicted).map(|it| it.error(samples));
                        let percent = |part: f64| Some(100.0 * part / f64::max(triggers, 1.0));
                        let score = Score {
                            period: Some(period),
                            samples: Some(samples.round() as u64),
                            sample_bytes: Some(bytes),
                            bias_pct: every_trigger.as_ref().map(|it| 100.0 * it.error(exact)),
                            noise_pct: mean(&Vec::from_iter(noises.into_iter().flatten())),
                            lost_pct: percent(lost),
                            collisions_pct: percent(collided),
                            predicted_noise_pct: noise.filter(|_| as_predicted),
                            expected_error_pct: expected.map(|error| 100.0 * error),
                            samples_needed: samples_needed.filter(|_| as_predicted),
                            ..blank.with_errors(errors)
                        };
                        Score { caveats: self.experiment.of_triggers(&score, noise), ..score }
                    }
                });
            }
        }
        Ok(scores)
    }

    /// The yardstick, or why there can be no figures.
    fn yardstick(
        &self,
        policy: &AnyPolicy,
        stage: Stage,
        granularity: Granularity,
        sampled: Option<&Sampled>,
        every_trigger: Option<&Profile>,
    ) -> Result<Yardstick, String> {
        let Some(sampled) = sampled else {
            return Err(format!("unavailable: {}", policy.why_unavailable(self.stacks.machine())));
        };
        if let Some(what) = policy.about().unrecorded(stage, granularity) {
            return Err(format!("it records no {what} at {stage}"));
        }
        // Short of the rule itself, a policy at commit infers its states from events.
        let eventless = (self.stacks.machine().records & Causes::EVENTS).is_empty();
        let by_state = granularity == Granularity::State;
        let inferred = by_state && !policy.about().states_at.contains(&stage);
        if (granularity == Granularity::Component || inferred)
            && stage == Stage::Commit
            && eventless
            && policy.about().exact != Some(Granularity::Component)
        {
            return Err(format!(
                "its {granularity}s come from events, which the source does not record"
            ));
        }
        if granularity == Granularity::Function && !self.code.has_functions() {
            return Err(NO_SYMBOLS.into());
        }
        let exact = Shares::new(self.stacks.at(stage), granularity, self.code);
        let model =
            sampled.noise_tally().map(|it| NoiseModel::new(it, granularity, self.code, &exact));
        Ok(Yardstick {
            every_trigger: every_trigger.map(|it| Shares::new(it, granularity, self.code)),
            samples_needed: model
                .as_ref()
                .and_then(|it| it.samples_for(self.experiment.target_pct / 100.0)),
            exact,
            model,
        })
    }
}

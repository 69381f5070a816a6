//! One row of the accuracy table, and how it is worked out from samples.

use cyclestack_policies::{AnyPolicy, Sampled, Trigger};
use cyclestack_spec::{Causes, Caveat, CodeMap, Granularity, Shares, Stacks, Stage};
use serde::{Deserialize, Serialize};

use super::{Experiment, Rate};
use crate::measure::{Estimate, NoiseModel, mean};
use crate::run::{Digests, Played, in_order};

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
    /// The mean error over seeds.
    pub error_pct: Option<f64>,
    /// The lower end of that mean's 95% t interval; missing with one seed.
    pub ci_low_pct: Option<f64>,
    /// Its upper end.
    pub ci_high_pct: Option<f64>,
    /// The error when every possible trigger fires once. It is exact.
    pub bias_pct: Option<f64>,
    /// The mean distance from a sampled profile to that every-trigger profile.
    pub noise_pct: Option<f64>,
    /// The share of triggers that gave no sample.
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
}

/// What does not depend on rate or seed, at one granularity.
struct Yardstick {
    exact: Shares,
    every_trigger: Shares,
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
    ) -> Vec<Score> {
        let Experiment { rates, granularities, .. } = self.experiment;
        let yardsticks: Vec<_> =
            granularities.iter().map(|&g| self.yardstick(policy, stage, g, sampled)).collect();
        let mut scores = Vec::new();
        for (index, &rate) in rates.iter().enumerate() {
            let (mut errors, mut noises) =
                (vec![Vec::new(); yardsticks.len()], vec![Vec::new(); yardsticks.len()]);
            let (mut triggers, mut lost, mut collisions) = (0.0, 0.0, 0.0);
            for draw in sampled.iter().flat_map(|sampled| sampled.draws(index)) {
                for (at, yardstick) in yardsticks.iter().enumerate() {
                    let Ok(yardstick) = yardstick else { continue };
                    let seen = Shares::new(&draw.profile, granularities[at], self.code);
                    errors[at].push(100.0 * seen.error(&yardstick.exact));
                    noises[at].push(100.0 * seen.error(&yardstick.every_trigger));
                }
                triggers += draw.triggers as f64;
                lost += draw.lost as f64;
                collisions += draw.collisions as f64;
            }
            let counts = sampled.map_or(0, |sampled| sampled.tally().triggers());
            let period = self.experiment.period(rate, counts).get();
            let as_predicted =
                self.experiment.trigger == Trigger::Independent && !self.experiment.collisions;
            for (at, errors) in errors.into_iter().enumerate() {
                let blank =
                    Score::blank(self.workload, policy.label(), stage, granularities[at], rate);
                let blank = Score { core: self.core.map(str::to_owned), ..blank };
                scores.push(match &yardsticks[at] {
                    Err(why) => Score { note: Some(why.clone()), ..blank },
                    Ok(yardstick) => {
                        let (model, samples) = (yardstick.model.as_ref(), counts as f64 / period);
                        let noise = model.map(|it| 100.0 * it.noise(samples));
                        let expected = model.filter(|_| as_predicted).map(|it| it.error(samples));
                        let score = Score {
                            period: Some(period),
                            samples: Some(samples.round() as u64),
                            bias_pct: Some(100.0 * yardstick.every_trigger.error(&yardstick.exact)),
                            noise_pct: mean(&noises[at]),
                            lost_pct: Some(100.0 * lost / f64::max(triggers, 1.0)),
                            collisions_pct: Some(100.0 * collisions / f64::max(triggers, 1.0)),
                            predicted_noise_pct: noise.filter(|_| as_predicted),
                            expected_error_pct: expected.map(|error| 100.0 * error),
                            samples_needed: yardstick.samples_needed.filter(|_| as_predicted),
                            ..blank.with_errors(errors)
                        };
                        Score { caveats: self.experiment.of_triggers(&score, noise), ..score }
                    }
                });
            }
        }
        scores
    }

    /// The yardstick, or why there can be no figures.
    fn yardstick(
        &self,
        policy: &AnyPolicy,
        stage: Stage,
        granularity: Granularity,
        sampled: Option<&Sampled>,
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
        let model = NoiseModel::new(sampled.tally(), granularity, self.code, &exact);
        Ok(Yardstick {
            every_trigger: Shares::new(&sampled.tally().profile(), granularity, self.code),
            samples_needed: model
                .as_ref()
                .and_then(|it| it.samples_for(self.experiment.target_pct / 100.0)),
            exact,
            model,
        })
    }
}

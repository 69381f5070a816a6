//! A policy over a suite: every workload weighs the same.

use cyclestack_spec::{Granularity, Stage};

use super::{Estimate, mean};
use crate::measure::{Rate, Score};
use crate::run::grouped;

/// The scores of one policy at one stage, granularity and rate, over all workloads.
#[derive(Clone, Debug)]
pub(crate) struct SuiteScore<'a> {
    pub policy: &'a str,
    pub stage: Stage,
    pub granularity: Granularity,
    pub rate: Rate,
    pub scores: Vec<&'a Score>,
}

/// One summary for each policy, stage, granularity and rate, in the order of their first scores.
pub(crate) fn summarise<'a>(scores: impl IntoIterator<Item = &'a Score>) -> Vec<SuiteScore<'a>> {
    let key = |&score: &&'a Score| (&score.policy, score.stage, score.granularity, score.rate);
    let summary = |scores: Vec<&'a Score>| {
        let &Score { ref policy, stage, granularity, rate, .. } = scores[0];
        SuiteScore { policy, stage, granularity, rate, scores }
    };
    grouped(scores.into_iter(), key).into_iter().map(summary).collect()
}

impl<'a> SuiteScore<'a> {
    /// What must be the same for two policies to be compared.
    pub fn setting(&self) -> (Stage, Granularity, Rate) {
        (self.stage, self.granularity, self.rate)
    }

    /// The mean of a figure. If a workload lacks it there is none, as it would not be comparable.
    pub fn mean(&self, figure: impl Fn(&Score) -> Option<f64>) -> Option<f64> {
        mean(&self.scores.iter().map(|score| figure(score)).collect::<Option<Vec<_>>>()?)
    }

    /// The suite's mean error under each seed.
    pub fn errors_pct(&self) -> Vec<f64> {
        (0..).map_while(|seed| self.mean(|score| score.errors_pct.get(seed).copied())).collect()
    }

    /// The suite's mean error, with its interval over seeds.
    pub fn error(&self) -> Option<Estimate> {
        Estimate::of(&self.errors_pct())
    }

    /// The workload with the greatest mean error.
    pub fn worst(&self) -> Option<&'a Score> {
        self.error()?;
        let error = |score: &Score| score.error_pct.unwrap_or_default();
        self.scores.iter().copied().max_by(|a, b| error(a).total_cmp(&error(b)))
    }
}

//! Policies against each other, by paired differences, with Holm's correction.

use super::{Estimate, SuiteScore};
use crate::run::grouped;

/// What the pairs are, and so what a comparison generalises over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pairing {
    /// The two suite means under each seed: would other triggers, on these workloads, agree?
    Seeds,
    /// The two mean errors on each workload: would other workloads like these agree?
    Workloads,
}

impl Pairing {
    pub fn name(self) -> &'static str {
        match self {
            Pairing::Seeds => "seeds",
            Pairing::Workloads => "workloads",
        }
    }

    /// The differences in error of `first` less `second`, which must be on the same workloads.
    pub fn differences(self, first: &SuiteScore, second: &SuiteScore) -> Option<Estimate> {
        let values = |summary: &SuiteScore| match self {
            Pairing::Seeds => Some(summary.errors_pct()),
            Pairing::Workloads => summary.scores.iter().map(|score| score.error_pct).collect(),
        };
        Estimate::of(
            &values(first)?.iter().zip(values(second)?).map(|(a, b)| a - b).collect::<Vec<_>>(),
        )
    }
}

/// One policy's error less another's, in percentage points.
#[derive(Clone, Debug)]
pub(crate) struct Comparison<'a> {
    pub first: &'a SuiteScore<'a>,
    pub second: &'a SuiteScore<'a>,
    pub pairing: Pairing,
    pub difference: Estimate,
    pub p: f64,
    /// Corrected for all the pairs at this stage, granularity, rate and pairing.
    pub holm_p: f64,
}

impl Comparison<'_> {
    /// The policy with the lower error, if the difference is significant at 5%.
    pub fn better(&self) -> Option<&str> {
        let better = if self.difference.mean < 0.0 { self.first } else { self.second };
        (self.holm_p < 0.05).then_some(better.policy)
    }
}

/// Every pair of policies that share a setting and have at least two pairs of values.
pub(crate) fn compare<'a>(summaries: &'a [SuiteScore<'a>]) -> Vec<Comparison<'a>> {
    let mut comparisons = Vec::new();
    for peers in grouped(summaries.iter(), |summary| summary.setting()) {
        for pairing in [Pairing::Seeds, Pairing::Workloads] {
            let pairs = peers
                .iter()
                .enumerate()
                .flat_map(|(i, &first)| peers[i + 1..].iter().map(move |&second| (first, second)));
            let family = pairs.filter_map(|(first, second)| {
                let difference = pairing.differences(first, second)?;
                let p = difference.p_value()?;
                Some(Comparison { first, second, pairing, difference, p, holm_p: 1.0 })
            });
            let family: Vec<_> = family.collect();
            let corrected = holm(&family.iter().map(|comparison| comparison.p).collect::<Vec<_>>());
            comparisons.extend(
                family.into_iter().zip(corrected).map(|(one, holm_p)| Comparison { holm_p, ..one }),
            );
        }
    }
    comparisons
}

/// Holm's step-down correction of a family of p-values, in their own order.
pub(crate) fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order: Vec<usize> = (0..p_values.len()).collect();
    order.sort_by(|&a, &b| p_values[a].total_cmp(&p_values[b]));
    let (mut corrected, mut so_far) = (vec![1.0; p_values.len()], 0.0f64);
    for (rank, index) in order.into_iter().enumerate() {
        so_far = so_far.max(p_values[index] * (p_values.len() - rank) as f64).min(1.0);
        corrected[index] = so_far;
    }
    corrected
}

#[cfg(test)]
mod tests {
    use cyclestack_spec::{Granularity, Stage};

    use super::*;
    use crate::measure::experiment::{Rate, Score};
    use crate::measure::statistics::summarise;

    #[test]
    fn holm_steps_down_and_never_falls() {
        assert_eq!(holm(&[0.0625, 0.25, 0.03125, 0.2]), [0.1875, 0.4, 0.125, 0.4]);
    }

    #[test]
    fn pairing_finds_a_steady_difference_under_a_large_common_spread() {
        let score = |workload, policy, errors: [f64; 3]| {
            let (by, rate) = (Granularity::Instruction, Rate::Samples(1));
            Score::blank(workload, policy, Stage::Commit, by, rate).with_errors(errors.into())
        };
        let scores = [
            score("w", "a", [10.0, 20.0, 30.0]),
            score("w", "b", [12.0, 22.1, 31.9]),
            score("x", "a", [50.0, 60.0, 70.0]),
            score("x", "b", [50.0, 60.0, 70.0]),
        ];
        let summaries = summarise(&scores);
        assert_eq!(
            (summaries[0].error().unwrap().mean, summaries[0].worst().unwrap().workload.as_str()),
            (40.0, "x")
        );
        let [seeds, workloads] = &compare(&summaries)[..] else {
            panic!("two pairings were expected")
        };
        assert!((seeds.difference.mean + 1.0).abs() < 1e-9);
        assert_eq!((seeds.better(), workloads.better()), (Some("a"), None));
    }
}

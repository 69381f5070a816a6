//! Whether a bound holds. Noise never passes for success: it is an upper limit that is judged.

use std::fmt;

use cyclestack_policies::AnyPolicy;
use cyclestack_spec::Caveat;

use super::blame::Blame;
use super::bounds::Bound;
use super::measure::{Finding, Measured};
use crate::measure::Estimate;
use crate::run::Percent;

/// What floating point can add to an exact figure, in percentage points.
pub(super) const ROUNDING: f64 = 1e-9;

/// What is limited.
#[derive(Clone, Copy)]
pub(crate) enum Figure<'a> {
    MeanError,
    Error,
    Bias,
    Storage,
    /// The mean error less this rival's.
    BetterThan(&'a AnyPolicy),
    /// The error less the baseline's, and the corrected p-value of that exceeding the tolerance.
    /// There is none where the two errors are the expected ones, which have no noise.
    ErrorGrowth(Option<f64>),
    /// The bias less the baseline's.
    BiasGrowth,
}

impl fmt::Display for Figure<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Figure::MeanError => write!(f, "max_mean_error_pct"),
            Figure::Error => write!(f, "max_error_pct"),
            Figure::Bias => write!(f, "max_bias_pct"),
            Figure::Storage => write!(f, "max_storage_bytes"),
            Figure::BetterThan(rival) => write!(f, "better_than {rival}"),
            Figure::ErrorGrowth(_) => write!(f, "error over baseline"),
            Figure::BiasGrowth => write!(f, "bias over baseline"),
        }
    }
}

/// One limit, judged.
#[derive(Clone, Copy)]
pub(crate) struct Verdict<'a> {
    pub bound: &'a Bound,
    pub measured: &'a Measured<'a>,
    pub figure: Figure<'a>,
    /// The input that it speaks of; of a mean, the one that does most harm.
    pub finding: &'a Finding,
    /// How many inputs the figure is the mean of.
    pub inputs: usize,
    pub value: f64,
    /// The upper end of the value's 95% interval, where it is that which is judged.
    pub upper: Option<f64>,
    pub limit: f64,
    /// Whether the figure is within its limit. [`Verdict::outcome`] says if it can be trusted.
    pub holds: bool,
    pub undecided: Option<Undecided>,
}

/// Why a comparison with the baseline says nothing.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Undecided {
    /// They are too few to tell a regression from noise.
    FewSeeds,
    NotInBaseline,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Outcome {
    Pass,
    Fail,
    /// It cannot be judged.
    Doubt,
}

impl<'a> Verdict<'a> {
    /// On a figure that has no noise.
    pub(super) fn exact(
        (measured, figure): (&'a Measured<'a>, Figure<'a>),
        finding: &'a Finding,
        value: f64,
        limit: f64,
    ) -> Verdict<'a> {
        let holds = value <= limit + ROUNDING;
        let (bound, upper, undecided) = (measured.bound, None, None);
        Verdict {
            bound,
            measured,
            figure,
            finding,
            inputs: 1,
            value,
            upper,
            limit,
            holds,
            undecided,
        }
    }

    /// On the mean over inputs of a figure that each has under every seed.
    fn noisy(
        (measured, figure): (&'a Measured<'a>, Figure<'a>),
        by_input: &[(&'a Finding, Vec<f64>)],
        limit: f64,
    ) -> Option<Verdict<'a>> {
        let (finding, estimate) = over_inputs(by_input)?;
        // No interval, no pass. A bounds file that would come to this is refused when it is read.
        let upper = estimate.limits().map_or(f64::INFINITY, |(_, upper)| upper);
        let holds = match figure {
            Figure::BetterThan(_) => upper < limit - ROUNDING,
            _ => upper.min(100.0) <= limit + ROUNDING,
        };
        let (inputs, value, upper) = (by_input.len(), estimate.mean, Some(upper.min(100.0)));
        Some(Verdict {
            inputs,
            upper,
            holds,
            ..Verdict::exact((measured, figure), finding, value, limit)
        })
    }

    /// The caveats on it that its bound does not allow.
    pub fn refused(&self) -> Vec<Caveat> {
        self.measured
            .caveats()
            .into_iter()
            .filter(|it| !self.bound.limits.allow.contains(it))
            .collect()
    }

    pub fn outcome(&self) -> Outcome {
        match self.holds {
            _ if self.undecided.is_some() || !self.refused().is_empty() => Outcome::Doubt,
            true => Outcome::Pass,
            false => Outcome::Fail,
        }
    }

    /// The figure that is held against the limit.
    pub fn judged(&self) -> f64 {
        self.upper.unwrap_or(self.value)
    }

    pub fn blame(&self) -> Option<&'a Blame> {
        match self.figure {
            Figure::Storage => None,
            Figure::Bias | Figure::BiasGrowth => Some(&self.finding.bias_blame),
            _ => Some(&self.finding.error_blame),
        }
    }
}

/// The input whose values are greatest, and the estimate over seeds of the mean over inputs.
pub(super) fn over_inputs<'a>(
    by_input: &[(&'a Finding, Vec<f64>)],
) -> Option<(&'a Finding, Estimate)> {
    let total = |values: &[f64]| values.iter().sum::<f64>();
    let (worst, values) = by_input.iter().max_by(|a, b| total(&a.1).total_cmp(&total(&b.1)))?;
    let under = |seed: usize| by_input.iter().filter_map(|(_, v)| v.get(seed)).sum::<f64>();
    let means: Vec<_> = (0..values.len()).map(|seed| under(seed) / by_input.len() as f64).collect();
    Some((worst, Estimate::of(&means)?))
}

/// Under each seed, the error of `finding` less the other one.
pub(super) fn less<'a>(finding: &'a Finding, errors_pct: &[f64]) -> (&'a Finding, Vec<f64>) {
    (finding, finding.score.errors_pct.iter().zip(errors_pct).map(|(a, b)| a - b).collect())
}

/// Of verdicts on one limit, those that fail, the worst first; if none does, the nearest to it.
pub(super) fn telling<'a>(verdicts: impl IntoIterator<Item = Verdict<'a>>) -> Vec<Verdict<'a>> {
    let mut verdicts: Vec<_> = verdicts.into_iter().collect();
    let rank = |verdict: &Verdict| (verdict.holds, verdict.undecided.is_none());
    verdicts.sort_by(|a, b| rank(a).cmp(&rank(b)).then(b.judged().total_cmp(&a.judged())));
    verdicts.truncate(verdicts.iter().filter(|verdict| !verdict.holds).count().max(1));
    verdicts
}

/// At least one verdict for each limit of the bound.
pub(crate) fn judge<'a>(measured: &'a Measured<'a>) -> Vec<Verdict<'a>> {
    let &Measured { bound, ref own, ref rivals } = measured;
    let limits = &*bound.limits;
    let errors: Vec<_> = own.iter().map(|&f| (f, f.score.errors_pct.clone())).collect();
    let each_exact = |figure, value: fn(&Finding) -> f64, limit| {
        telling(own.iter().map(|&f| Verdict::exact((measured, figure), f, value(f), limit)))
    };
    let mut verdicts = Vec::new();
    if let Some(Percent(limit)) = limits.max_mean_error_pct {
        verdicts.extend(Verdict::noisy((measured, Figure::MeanError), &errors, limit));
    }
    if let Some(Percent(limit)) = limits.max_error_pct {
        let alone = |one| Verdict::noisy((measured, Figure::Error), one, limit);
        verdicts.extend(telling(errors.chunks(1).filter_map(alone)));
    }
    if let Some(Percent(limit)) = limits.max_bias_pct {
        verdicts.extend(each_exact(
            Figure::Bias,
            |it| it.score.bias_pct.unwrap_or(f64::NAN),
            limit,
        ));
    }
    if let Some(limit) = limits.max_storage_bytes {
        // Inputs on one machine would all say the same.
        let sizes = each_exact(Figure::Storage, |f| f.storage_bytes as f64, limit as f64);
        verdicts.extend(sizes.first());
    }
    // Every rival must be beaten, so these tests need no correction for their number.
    for (rival, theirs) in limits.rivals.iter().zip(rivals) {
        let differences: Vec<_> = own
            .iter()
            .zip(theirs)
            .map(|(own, theirs)| less(own, &theirs.score.errors_pct))
            .collect();
        verdicts.extend(Verdict::noisy((measured, Figure::BetterThan(rival)), &differences, 0.0));
    }
    verdicts
}

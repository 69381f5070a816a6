//! How many samples bring each policy's error down to the target.

use indicatif::HumanCount;

use crate::measure::paper::Evidence;
use crate::measure::{Score, summarise};
use crate::report::paper::document::Exhibit;
use crate::report::{Cell, Table};

#[derive(Clone, Copy, Debug, PartialEq)]
enum Needed {
    /// By the model of noise.
    Predicted(u64),
    /// Between two measured counts.
    Interpolated(u64),
    /// Than any count that was measured.
    Fewer(u64),
    More(u64),
    /// The bias alone is above the target.
    Never,
}

impl Needed {
    /// `curve` has the samples and the error of each count that was measured, the fewest first.
    fn of(score: &Score, curve: &[(f64, f64)], target_pct: f64) -> Option<Needed> {
        if let Some(samples) = score.samples_needed {
            return Some(Needed::Predicted(samples));
        }
        if score.bias_pct? >= target_pct {
            return Some(Needed::Never);
        }
        Some(match curve.iter().position(|&(_, error)| error <= target_pct) {
            None => Needed::More(curve.last()?.0 as u64),
            Some(0) => Needed::Fewer(curve[0].0 as u64),
            Some(index) => {
                let ((few, above), (many, below)) = (curve[index - 1], curve[index]);
                // Error falls as a power of the count.
                let along = (above / target_pct).ln() / (above / below.max(f64::MIN_POSITIVE)).ln();
                let samples = (few * (many / few).powf(along)).round().max(1.0) as u64;
                let digits = 10u64.pow(samples.ilog10().saturating_sub(1));
                Needed::Interpolated(samples.next_multiple_of(digits))
            }
        })
    }

    /// The number, its method for scripts, and its mark for people.
    fn parts(self) -> (Option<u64>, &'static str, &'static str) {
        match self {
            Needed::Predicted(samples) => (Some(samples), "predicted", ""),
            Needed::Interpolated(samples) => (Some(samples), "interpolated", "about "),
            Needed::Fewer(samples) => (Some(samples), "at most", "at most "),
            Needed::More(samples) => (Some(samples), "more than", "over "),
            Needed::Never => (None, "never", "never"),
        }
    }
}

pub(super) fn table(evidence: &Evidence) -> Exhibit {
    let target = evidence.paper.experiment.target_pct;
    let needed = |score: &Score| {
        let same = |it: &&Score| {
            (&it.workload, &it.policy, it.stage) == (&score.workload, &score.policy, score.stage)
        };
        let curve = evidence.by_samples.iter().filter(same);
        let curve: Vec<_> =
            curve.filter_map(|it| Some((it.samples? as f64, it.error_pct?))).collect();
        Needed::of(score, &curve, target).map(Needed::parts)
    };
    let scores = evidence.main_scores();
    let rows = scores.iter().map(|score| {
        let (samples, method, _) = needed(score).unwrap_or_default();
        let names = [&score.workload, &score.policy, score.stage.name()].map(Cell::text);
        [&names[..], &[Cell::Number(target, 1), samples.into(), Cell::text(method)]].concat()
    });
    let header = ["workload", "policy", "stage", "target_pct", "samples_needed", "method"];
    let data = Table::new(header).with_rows(rows);

    let mut lanes = summarise(scores.iter().filter(|score| evidence.paper.features(&score.policy)));
    lanes.sort_by_key(|lane| lane.stage);
    let rows = evidence.inputs.iter().enumerate().map(|(index, input)| {
        let cells = lanes.iter().map(|lane| {
            Cell::figure(lane.scores.get(index).and_then(|it| needed(it)).map(
                |(samples, _, mark)| {
                    format!(
                        "{mark}{}",
                        samples.map(|it| HumanCount(it).to_string()).unwrap_or_default()
                    )
                },
            ))
        });
        std::iter::once(Cell::text(input.name())).chain(cells).collect()
    });
    let names = lanes.iter().map(|lane| format!("{} at {}", lane.policy, lane.stage));
    let shown = Table::new(std::iter::once("workload".into()).chain(names))
        .titled(format!("The samples needed for an error of {target}%, by instruction"))
        .with_rows(rows)
        .noted([
            "A plain number is predicted from the every-trigger profile. Never means that the bias alone is above the target.",
            "Bursts and pooled samples have no such prediction. Their number is read from the errors at the measured counts: it lies between two of them (about), or beyond them all (at most, over).",
        ]);
    Exhibit::with_data("samples-needed", shown, data)
}

#[cfg(test)]
mod tests {
    use cyclestack_spec::{Granularity, Stage};

    use super::*;
    use crate::measure::Rate;

    #[test]
    fn without_a_prediction_the_count_is_read_from_the_curve_and_never_beyond_it() {
        let blank =
            Score::blank("", "", Stage::Dispatch, Granularity::Instruction, Rate::Samples(1));
        let score = Score { bias_pct: Some(1.0), ..blank };
        let needed = |target| Needed::of(&score, &[(1000.0, 10.0), (16_000.0, 2.5)], target);
        assert_eq!(needed(5.0), Some(Needed::Interpolated(4000)));
        assert_eq!(needed(20.0), Some(Needed::Fewer(1000)));
        assert_eq!(needed(2.0), Some(Needed::More(16_000)));
        assert_eq!(needed(0.5), Some(Needed::Never));
    }
}

//! The results in brief, for the top of the page.

use cyclestack_spec::{Stage, Storage};
use indicatif::HumanCount;

use super::cells;
use super::document::Basis;
use crate::measure::overhead::{Study, mean_of, measured};
use crate::measure::paper::Evidence;
use crate::measure::{Comparison, Pairing, SuiteScore, compare};
use crate::report::overhead::Report;
use crate::report::{Cell, Table, caveats};

/// How many policies are listed after those with the least error.
const RUNNERS_UP: usize = 3;

const COSTS: &str = "Bytes on chip are a policy's registers and what the pipeline carries for it. \
                     The operating system's share of the slowdown is assumed, and the rest is measured.";

/// Each paragraph, and the table under it.
pub(super) type Answer = Vec<(String, Option<Table>)>;

/// A paragraph on what was measured, one for each stage, and one on what limits their figures.
pub(super) fn of(evidence: &Evidence) -> Answer {
    let subject = format!(
        "A profile's error is the share of time that it puts on the wrong instruction. Here it is \
         measured on {}, at equal triggers only: {} in a run. That flatters a policy with large \
         samples; eval's flag --bytes compares at equal bytes written.",
        evidence.subject(),
        HumanCount(evidence.paper.samples)
    );
    let stages = Stage::BOTH.into_iter().filter_map(|stage| at_stage(evidence, stage));
    let limits = [
        vec![COSTS.into(), evidence.intervals()],
        Report { study: &evidence.study, costs: &evidence.costs, scores: &[] }.blanks(),
        evidence.cuts(Basis::Interrupts),
        caveats::words(evidence.caveats(Basis::Interrupts)),
        caveats::remarks(evidence.results.scores.iter()),
    ];
    [(subject, None)].into_iter().chain(stages).chain([(limits.concat().join(" "), None)]).collect()
}

fn at_stage(evidence: &Evidence, stage: Stage) -> Option<(String, Option<Table>)> {
    let mut ranked = evidence.ranked(stage);
    ranked.retain(|summary| summary.error().is_some());
    let (text, leaders) = verdict(&ranked)?;
    // The leaders, those just behind them, and the last.
    let listed = ranked.iter().enumerate().filter(|&(index, summary)| {
        leaders.contains(&summary.policy) || index <= RUNNERS_UP || index + 1 == ranked.len()
    });
    let slowdown = format!("slowdown % at {}", Study::RATE);
    let errors = ["policy", "mean error %", "worst %", "bias %"];
    let costs = ["bytes on chip", "bytes in memory", "bytes per sample", &slowdown, "OS %"];
    let rows = listed.map(|(_, summary)| row(evidence, summary));
    let table = Table::new(errors.into_iter().chain(costs)).with_rows(rows);
    Some((format!("At {stage}, {text}"), Some(table)))
}

/// Who has the least error, in words and by name. A lead that the paired test cannot find is a tie.
fn verdict<'a>(ranked: &'a [SuiteScore]) -> Option<(String, Vec<&'a str>)> {
    let (best, count, comparisons) = (ranked.first()?.policy, ranked.len(), compare(ranked));
    let tied = |pairing| -> Vec<&str> {
        let unclear = |it: &&Comparison| {
            (it.first.policy, it.pairing) == (best, pairing) && it.better() != Some(best)
        };
        comparisons.iter().filter(unclear).map(|it| it.second.policy).collect()
    };
    // That is over seeds, if there are several.
    let Some(pairing) = comparisons.first().map(|it| it.pairing) else {
        let text = match count {
            1 => format!("only {best} is measured."),
            _ => "one seed on one workload allows no test, so the order may be chance.".into(),
        };
        return Some((text, Vec::new()));
    };
    let (ties, over) = (tied(pairing), pairing.name());
    let mut text = match ties.join(", ") {
        names if names.is_empty() => {
            format!("{best} has the least mean error of {count} policies at equal triggers.")
        }
        names => format!(
            "{best} ties with {names} for the least mean error of {count} policies at equal \
             triggers: the paired test over {over}, corrected for all pairs, cannot separate them."
        ),
    };
    let mut narrow = tied(Pairing::Workloads);
    narrow.retain(|policy| !ties.contains(policy));
    if !narrow.is_empty() {
        let names = narrow.join(", ");
        text += &format!(
            " Its lead over {names} may not hold on other programs: the test over workloads does not find it."
        );
    }
    Some((text, ties))
}

fn row(evidence: &Evidence, summary: &SuiteScore) -> Vec<Cell> {
    let costs = evidence.costs.iter();
    let costs: Vec<_> =
        costs.filter(|it| it.policy == summary.policy && it.rate == Study::RATE).collect();
    let bytes = |of: fn(&Storage) -> u64| Cell::from(costs.iter().map(|it| of(&it.storage)).max());
    vec![
        Cell::text(summary.policy),
        cells::estimate(summary.error()),
        cells::percent(summary.worst().and_then(|score| score.error_pct)),
        cells::percent(summary.mean(|score| score.bias_pct)),
        bytes(|storage| storage.bytes() + storage.pipeline_bytes()),
        bytes(Storage::memory_bytes),
        bytes(Storage::sample_bytes),
        cells::small_estimate(measured(&costs, |effect| effect.slowdown_pct)),
        cells::small(mean_of(&costs, |cost| cost.assumed_os_pct)),
    ]
}

#[cfg(test)]
mod tests {
    use cyclestack_spec::Granularity;

    use super::*;
    use crate::measure::{Rate, Score, summarise};

    /// The verdict on these policies' errors on a workload, under each seed.
    fn said(errors: &[(&str, &str, &[f64])]) -> String {
        let score = |&(policy, workload, errors): &(&str, &str, &[f64])| {
            Score::blank(
                workload,
                policy,
                Stage::Commit,
                Granularity::Instruction,
                Rate::Samples(1),
            )
            .with_errors(errors.into())
        };
        let scores: Vec<_> = errors.iter().map(score).collect();
        verdict(&summarise(&scores)).unwrap().0
    }

    #[test]
    fn a_lead_is_a_win_only_as_far_as_the_paired_tests_find_it() {
        let (a, c) = (("a", "w", &[1.0, 2.0, 3.0][..]), ("c", "w", &[9.0, 10.1, 11.0][..]));
        assert!(said(&[a, ("b", "w", &[2.0, 1.9, 3.1]), c]).starts_with("a ties with b for"));
        assert!(said(&[a, c]).ends_with("least mean error of 2 policies at equal triggers."));
        let uneven = said(&[a, c, ("a", "x", a.2), ("c", "x", a.2)]);
        assert!(uneven.starts_with("a has the least") && uneven.contains("over c may not hold"));
        assert!(said(&[("a", "w", &[1.0]), ("c", "w", &[9.0])]).contains("may be chance"));
    }
}

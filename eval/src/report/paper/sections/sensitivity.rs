//! Where the error comes from, and how it changes with granularity, samples, triggers and width.

use cyclestack_spec::{Granularity, Stage};

use super::{ERROR, at, by_stage, ranked, samples_needed};
use crate::measure::paper::{Evidence, PERIODS};
use crate::measure::{Estimate, Rate, Score, SuiteScore};
use crate::report::accuracy::every_score;
use crate::report::chart::{Axis, Look, Panel, Series};
use crate::report::paper::cells;
use crate::report::paper::document::{Basis, Exhibit, Section};
use crate::report::paper::published;
use crate::report::{Cell, Table};

pub(super) fn section(evidence: &Evidence) -> Section {
    let exhibits: [Vec<Exhibit>; 7] = [
        bias_and_noise(evidence).into(),
        granularities(evidence).map(|it| it.of(Basis::Granularities)).into(),
        vec![every_policy(evidence)],
        samples(evidence).into(),
        vec![samples_needed::table(evidence)],
        triggers(evidence).map(|it| it.of(Basis::Triggers)).into(),
        widths(evidence).map(|it| it.of(Basis::Shortened)).into(),
    ];
    Section {
        title: "Where the error comes from",
        paragraphs: vec![
            "Bias is the error when every possible trigger fires once: what infinitely many samples \
             would leave. It is exact. Noise is the distance from a sampled profile to that \
             every-trigger profile. Error is at most their sum."
                .into(),
        ],
        exhibits: exhibits.into_iter().flatten().collect(),
    }
}

/// The summary of one policy by instruction, at the rate if one is given.
fn find<'a>(
    scores: &'a [Score],
    policy: &str,
    stage: Stage,
    rate: Option<Rate>,
) -> Option<SuiteScore<'a>> {
    at(scores, stage, Granularity::Instruction)
        .into_iter()
        .find(|summary| summary.policy == policy && rate.is_none_or(|rate| rate == summary.rate))
}

fn lane(summary: &SuiteScore) -> Vec<Cell> {
    vec![Cell::text(summary.policy), Cell::text(summary.stage)]
}

fn bias_and_noise(evidence: &Evidence) -> [Exhibit; 2] {
    let figures: [fn(&Score) -> Option<f64>; 4] =
        [|s| s.bias_pct, |s| s.noise_pct, |s| s.predicted_noise_pct, |s| s.lost_pct];
    let panels = by_stage(&Axis::Log("mean distance (% of time)", 10.0), |stage| {
        let rows = evidence.ranked(stage);
        let means = |figure| rows.iter().map(move |summary| summary.mean(figure));
        let series = vec![
            Series::by_row("error", Look::Marks(0), rows.iter().map(SuiteScore::error)),
            Series::by_row(
                "bias",
                Look::Marks(1),
                means(figures[0]).map(|bias| bias.filter(|&bias| bias >= 0.01)),
            ),
            Series::by_row("noise", Look::Marks(2), means(figures[1])),
        ];
        (Axis::rows(rows.iter().map(|summary| summary.policy)), series)
    });
    let rows =
        Stage::BOTH.map(|stage| evidence.ranked(stage)).concat().into_iter().map(|summary| {
            let mut row = lane(&summary);
            row.push(cells::estimate(summary.error()));
            row.extend(figures.map(|figure| cells::percent(summary.mean(figure))));
            row
        });
    let header = ["policy", "stage", "error %", "bias %", "noise %", "predicted noise %", "lost %"];
    let table = Table::new(header).titled("Bias against noise, by instruction").with_rows(rows).noted([
        "Noise is predicted from the every-trigger profile and the number of samples. A lost trigger gives no sample.",
    ]);
    [
        Exhibit::figure(
            "bias-noise",
            ("Bias against noise, by instruction", "A bias under 0.01% has no mark."),
            panels,
            every_score(&evidence.main_scores()),
        ),
        Exhibit::table("bias-noise", table),
    ]
}

const BLANKS: &str = "A policy that records no causes has no error by component, and one that records no states has none by state. An input without symbols has none by function.";

/// The error of the same policy at the same stage, at this granularity.
fn error_by(scores: &[Score], lane: &SuiteScore, granularity: Granularity) -> Option<Estimate> {
    at(scores, lane.stage, granularity)
        .iter()
        .find(|summary| summary.policy == lane.policy)?
        .error()
}

fn by_granularity(scores: &[Score]) -> Table {
    use Granularity::{Block, Component, Instruction};
    let with_published = |granularity| [Component, Instruction, Block].contains(&granularity);
    let mut header = vec!["policy".to_owned(), "stage".to_owned()];
    for &granularity in Granularity::ALL {
        header.push(format!("{granularity} %"));
        header.extend(with_published(granularity).then(|| format!("published {granularity} %")));
    }
    let rows = Stage::BOTH.map(|stage| ranked(scores, stage)).concat().into_iter().map(|summary| {
        let mut row = lane(&summary);
        for &granularity in Granularity::ALL {
            let figure = published::mean_error_pct(summary.stage, granularity).of(summary.policy);
            row.push(cells::estimate(error_by(scores, &summary, granularity)));
            row.extend(with_published(granularity).then_some(cells::published(figure)));
        }
        row
    });
    Table::new(header).with_rows(rows).noted([BLANKS, published::SOURCES, published::CAVEAT])
}

fn granularities(evidence: &Evidence) -> [Exhibit; 2] {
    let (scores, title) = (&evidence.results.scores, "Mean error by granularity");
    let panels = by_stage(&Axis::Log(ERROR, 10.0), |stage| {
        let rows = evidence.ranked(stage);
        let series = Granularity::ALL.iter().enumerate().map(|(mark, &granularity)| {
            let errors = rows.iter().map(|lane| error_by(scores, lane, granularity));
            Series::by_row(granularity, Look::Marks(mark), errors)
        });
        let series = series.collect();
        (Axis::rows(rows.iter().map(|summary| summary.policy)), series)
    });
    [
        Exhibit::figure("granularity", (title, BLANKS), panels, every_score(scores)),
        Exhibit::table("granularity", by_granularity(scores).titled(title)),
    ]
}

/// The table by granularity again, with the policies that the main experiment has left out.
fn every_policy(evidence: &Evidence) -> Exhibit {
    let table = match evidence.leaves_policies_out() {
        true => by_granularity(&evidence.every_policy)
            .noted(["Compare these figures with each other, and not with those of whole runs."]),
        false => Table { notes: Vec::new(), ..by_granularity(&[]) }
            .noted(["This table is not needed: the one by granularity has every policy."]),
    };
    let shown = table.titled("Every policy, on regions of the long runs");
    Exhibit::with_data("every-policy", shown, every_score(&evidence.every_policy))
        .of(Basis::Shortened)
}

/// One setting of a curve: its place on the x axis, its column's name, and where its scores are.
struct Step<'a> {
    x: f64,
    column: String,
    scores: &'a [Score],
    rate: Option<Rate>,
}

/// The featured policies' errors along `steps`, as a figure and a table.
fn curves(
    evidence: &Evidence,
    (name, title, note): (&'static str, &str, &str),
    (x, y): (Axis, Axis),
    (steps, data): (&[Step], Table),
) -> [Exhibit; 2] {
    let error = |step: &Step, policy, stage| find(step.scores, policy, stage, step.rate)?.error();
    let panels = by_stage(&x, |stage| {
        let series = evidence.featured().map(|(mark, policy)| {
            let points =
                steps.iter().filter_map(|step| Some((step.x, error(step, policy, stage)?)));
            Series::new(policy, Look::Line(mark), points)
        });
        (y.clone(), series.collect())
    });
    let lanes = Stage::BOTH.into_iter().flat_map(|stage| {
        evidence.featured().filter_map(move |(_, policy)| {
            Some((policy, find(steps.first()?.scores, policy, stage, None)?))
        })
    });
    let rows = lanes.map(|(policy, summary)| {
        let mut row = lane(&summary);
        row.extend(steps.iter().map(|step| cells::estimate(error(step, policy, summary.stage))));
        row
    });
    let header =
        ["policy", "stage"].into_iter().chain(steps.iter().map(|step| step.column.as_str()));
    [
        Exhibit::figure(name, (title, note), panels, data),
        Exhibit::table(
            name,
            Table::new(header).titled(format!("{title}, %")).with_rows(rows).noted([note]),
        ),
    ]
}

fn samples(evidence: &Evidence) -> [Exhibit; 2] {
    let steps = evidence.study.rates.iter().map(|&hertz| {
        let count = evidence.study.sample_count(hertz);
        let rate = Rate::Samples(count);
        Step {
            x: count as f64,
            column: rate.to_string(),
            scores: &evidence.by_samples,
            rate: Some(rate),
        }
    });
    let note = "Noise falls as one over the root of the count, and bias stays.";
    let words = ("samples", "Mean error by instruction against the number of samples", note);
    let axes = (Axis::Log("samples in a run", 10.0), Axis::Log(ERROR, 10.0));
    let data = every_score(&evidence.of_featured(&evidence.by_samples));
    curves(evidence, words, axes, (&steps.collect::<Vec<_>>(), data))
}

/// The scores under each setting, with a column that names it.
fn by_setting<T>(column: &str, all: &[(T, Vec<Score>)], cell: fn(&T) -> Cell) -> Table {
    let rows = all
        .iter()
        .flat_map(|(setting, scores)| every_score(scores).with_column(column, cell(setting)).rows);
    every_score(&[]).with_column(column, Cell::Blank).with_rows(rows)
}

fn widths(evidence: &Evidence) -> [Exhibit; 2] {
    let steps = evidence.by_width.iter().map(|(width, scores)| Step {
        x: f64::from(*width),
        column: format!("width {width}"),
        scores,
        rate: None,
    });
    let note =
        "Dispatch and commit change width, and the rest of the core stays. Traces are left out.";
    let words = ("width", "Mean error by instruction against the core's width", note);
    let axes = (Axis::Log("dispatch and commit width", 2.0), Axis::Log(ERROR, 10.0));
    let data = by_setting("width", &evidence.by_width, |&width| Cell::Integer(width.into()));
    curves(evidence, words, axes, (&steps.collect::<Vec<_>>(), data))
}

/// The greatest error of any workload under any seed: aliasing strikes few of them, and hard.
fn worst_run(summary: &SuiteScore) -> Option<f64> {
    summary.scores.iter().flat_map(|score| &score.errors_pct).copied().reduce(f64::max)
}

fn triggers(evidence: &Evidence) -> [Exhibit; 2] {
    let shown = evidence.paper.least_biased(&evidence.results.scores);
    let lanes = || shown.iter();
    let at_period = |scores, lane: &SuiteScore, period| {
        find(scores, lane.policy, lane.stage, Some(Rate::Period(period)))
    };
    let panels = lanes().map(|lane| {
        let series = evidence.by_trigger.iter().enumerate().map(|(mark, (trigger, scores))| {
            let errors = PERIODS
                .map(|period| -> Option<Estimate> { at_period(scores, lane, period)?.error() });
            Series::by_row(trigger.name(), Look::Marks(mark), errors)
        });
        Panel {
            title: format!("{} at {}", lane.policy, lane.stage),
            x: Axis::Linear(ERROR),
            y: Axis::rows(PERIODS.map(Rate::Period)),
            series: series.collect(),
        }
    });
    let rows = lanes().flat_map(|summary| PERIODS.map(|period| (summary, period))).map(
        |(summary, period)| {
            let mut row = lane(summary);
            row.push(Cell::from(Some(period as u64)));
            for (_, scores) in &evidence.by_trigger {
                let found = at_period(scores, summary, period);
                row.push(cells::estimate(found.as_ref().and_then(SuiteScore::error)));
                row.push(cells::percent(found.as_ref().and_then(worst_run)));
            }
            row
        },
    );
    let columns = (evidence.by_trigger.iter()).flat_map(|(trigger, _)| {
        ["mean", "worst"].map(|what| format!("{} {what} %", trigger.name()))
    });
    let header = ["policy", "stage", "period"].map(String::from).into_iter().chain(columns);
    let title = "Fixed against random triggers, by instruction";
    let note = "A fixed period can fall into step with a loop; jitter takes one random point in each period. \
                Evenly spread triggers also sample a short run more evenly than they would a long one.";
    let table = Table::new(header)
        .titled(title)
        .with_rows(rows)
        .noted([note, "The worst is that of any workload under any seed."]);
    [
        Exhibit::figure(
            "triggers",
            (title, note),
            panels.collect(),
            by_setting("trigger", &evidence.by_trigger, |it| Cell::text(it.name())),
        ),
        Exhibit::table("triggers", table),
    ]
}

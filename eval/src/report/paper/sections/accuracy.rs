//! How wrong each policy is, beside the published figures.

use cyclestack_policies::Policies;
use cyclestack_spec::Granularity::Instruction;
use cyclestack_spec::Stage;

use super::{at, by_stage};
use crate::measure::paper::Evidence;
use crate::measure::{Estimate, SuiteScore};
use crate::report::accuracy::{blanks, by_workload, comparisons, every_score};
use crate::report::chart::{Axis, Look, Series, Value};
use crate::report::paper::cells;
use crate::report::paper::document::{Exhibit, Section};
use crate::report::paper::published::{self, Published};
use crate::report::{Cell, Colour, Format, Table};

const NOISE: &str = "The error of a policy without bias is all noise, which grows with the number of hot instructions: small programs flatter it.";

const LEFT_OUT: &str = "The runs are long, so only these policies are measured on them here. The table of every policy has the others too, on regions of the runs.";

pub(super) fn section(evidence: &Evidence) -> Section {
    let method = format!(
        "Error is the share of time that a sampled profile puts on the wrong instruction, against the \
         exact cycle stacks of the same execution. Every policy gets {} triggers in each run, and every \
         workload weighs the same. {}",
        evidence.paper.samples,
        evidence.intervals()
    );
    let mut paragraphs = vec![method, format!("{} {NOISE}", published::CAVEAT)];
    paragraphs.extend(evidence.leaves_policies_out().then(|| LEFT_OUT.into()));
    Section {
        title: "Accuracy",
        paragraphs,
        exhibits: vec![
            headline_figure(evidence),
            Exhibit::table("headline", headline(evidence)),
            Exhibit::table("summary", summary(evidence)),
            workloads_figure(evidence),
            workloads("workloads-dispatch", evidence, Stage::Dispatch),
            workloads("workloads-commit", evidence, Stage::Commit),
            paired(evidence),
        ],
    }
}

fn published_mean(summary: &SuiteScore) -> Option<Published> {
    published::mean_error_pct(summary.stage, Instruction).of(summary.policy)
}

fn worst(summary: &SuiteScore) -> Cell {
    cells::percent(summary.worst().and_then(|score| score.error_pct))
}

fn title(evidence: &Evidence) -> String {
    format!("Error by instruction: {}, {} samples", evidence.subject(), evidence.paper.samples)
}

/// The policies that a paper has measured, the featured ones, and any that the user has added or changed.
fn headline(evidence: &Evidence) -> Table {
    let builtin = Policies::builtin();
    let mut summaries = Stage::BOTH.map(|stage| evidence.ranked(stage)).concat();
    let notable = |summary: &SuiteScore| {
        published_mean(summary).is_some()
            || evidence.paper.features(summary.policy)
            || builtin.all().iter().all(|policy| policy.label() != summary.policy)
    };
    if summaries.iter().any(notable) {
        summaries.retain(notable);
    }
    let rows = summaries.iter().map(|summary| {
        let costs = evidence.costs.iter().filter(|cost| cost.policy == summary.policy);
        vec![
            Cell::text(summary.policy),
            Cell::text(summary.stage),
            cells::estimate(summary.error()),
            worst(summary),
            cells::percent(summary.mean(|score| score.bias_pct)),
            Cell::from(costs.clone().map(|cost| cost.storage.bytes()).max()),
            Cell::from(costs.map(|cost| cost.storage.pipeline_bytes()).max()),
            cells::published(published_mean(summary)),
        ]
    });
    let header = [
        "policy",
        "stage",
        "mean error %",
        "worst %",
        "bias %",
        "storage bytes",
        "pipeline bytes",
        "published mean %",
    ];
    let bias =
        format!("{} Bias is the error that no number of samples removes.", evidence.intervals());
    Table::new(header).titled(title(evidence)).with_rows(rows).noted([
        bias,
        published::SOURCES.into(),
        format!("{} {NOISE}", published::CAVEAT),
    ])
}

fn summary(evidence: &Evidence) -> Table {
    let summaries = Stage::BOTH.map(|stage| evidence.ranked(stage)).concat();
    let rows = summaries.iter().map(|summary| {
        vec![
            Cell::text(summary.policy),
            Cell::text(summary.stage),
            cells::estimate(summary.error()),
            cells::published(published_mean(summary)),
            worst(summary),
            Cell::text(summary.worst().map_or("", |score| &score.workload)),
            cells::published(published::worst_error_pct(summary.stage).of(summary.policy)),
        ]
    });
    let header = [
        "policy",
        "stage",
        "mean error %",
        "published mean %",
        "worst %",
        "on",
        "published worst %",
    ];
    let blanks = blanks(summaries.iter().flat_map(|summary| &summary.scores).copied());
    Table::new(header)
        .titled(format!("{}; mean and worst", title(evidence)))
        .with_rows(rows)
        .noted(evidence.leaves_policies_out().then_some(LEFT_OUT))
        .noted([published::SOURCES, published::CAVEAT])
        .noted(blanks.iter().map(|blank| format!("{blank}.")))
}

fn headline_figure(evidence: &Evidence) -> Exhibit {
    let panels =
        by_stage(&Axis::Linear("mean error (% of time on the wrong instruction)"), |stage| {
            let mut rows = evidence.ranked(stage);
            rows.retain(|summary| summary.error().is_some());
            let errors = || rows.iter().map(SuiteScore::error);
            let biases = || rows.iter().map(|summary| summary.mean(|score| score.bias_pct));
            let sampling =
                biases().zip(errors()).map(|(bias, error)| Some(Value::span(bias?, error?.mean)));
            let bias = biases().map(|bias| Some(Value::span(0.0, bias?)));
            let published = rows.iter().map(|summary| Some(published_mean(summary)?.value));
            let series = vec![
                Series::by_row(
                    "bias (samples cannot cure it)",
                    Look::Bars(Colour::SERIES[0]),
                    bias,
                ),
                Series::by_row("added by noise", Look::Bars(Colour::SERIES[1]), sampling),
                Series::by_row("95% interval", Look::Whiskers, errors()),
                Series::by_row("published, on SPEC CPU2017", Look::Rings, published),
                Series::by_row("", Look::Numbers(1), errors()),
            ];
            (Axis::rows(rows.iter().map(|summary| summary.policy)), series)
        });
    let caption =
        "The numbers are our means. The published means are of other workloads on another core.";
    Exhibit::figure(
        "headline",
        (&title(evidence), caption),
        panels,
        every_score(&evidence.main_scores()),
    )
}

fn workloads_figure(evidence: &Evidence) -> Exhibit {
    let panels = by_stage(&Axis::Log("error (% of time)", 10.0), |stage| {
        let summaries = at(&evidence.results.scores, stage, Instruction);
        let series = evidence.featured().filter_map(|(mark, policy)| {
            let summary = summaries.iter().find(|summary| summary.policy == policy)?;
            let errors = summary.scores.iter().map(|score| Estimate::of(&score.errors_pct));
            Some(Series::by_row(policy, Look::Marks(mark), errors))
        });
        (Axis::rows(evidence.inputs.iter().map(|input| input.name())), series.collect())
    });
    let words = (
        "Error by instruction on each workload",
        "An interval that is not seen lies under its mark.",
    );
    let data = every_score(&evidence.of_featured(&evidence.main_scores()));
    Exhibit::figure("workloads", words, panels, data)
}

fn workloads(name: &'static str, evidence: &Evidence, stage: Stage) -> Exhibit {
    let summaries = at(&evidence.results.scores, stage, Instruction);
    let mut shown = by_workload(&summaries.iter().collect::<Vec<_>>());
    shown.title.get_or_insert_with(|| format!("None of these policies samples at {stage}"));
    let scores: Vec<_> =
        summaries.iter().flat_map(|summary| &summary.scores).copied().cloned().collect();
    Exhibit::with_data(name, shown, every_score(&scores))
}

fn paired(evidence: &Evidence) -> Exhibit {
    let mut scores = evidence.of_featured(&evidence.main_scores());
    scores.sort_by_key(|score| score.stage);
    let [mut shown, data] = [Format::Table, Format::Csv].map(|format| comparisons(&scores, format));
    // The first column must name the row. Granularity and rate are the same in all.
    shown.header.splice(..5, ["policies".into()]);
    for row in &mut shown.rows {
        if let [Cell::Text(stage), _, _, Cell::Text(first), Cell::Text(second), ..] = &row[..] {
            row.splice(..5, [Cell::Text(format!("{first} less {second}, at {stage}"))]);
        }
    }
    Exhibit::with_data("paired", shown, data)
}

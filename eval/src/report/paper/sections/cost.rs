//! What each policy costs, and what accuracy that buys.

use super::{ERROR, by_stage};
use crate::measure::Estimate;
use crate::measure::overhead::{Cost, Study, mean_of, measured};
use crate::measure::paper::Evidence;
use crate::report::chart::{Axis, Look, Panel, Series, Value};
use crate::report::overhead::{Report, registers};
use crate::report::paper::cells;
use crate::report::paper::document::{Exhibit, Section};
use crate::report::paper::published;
use crate::report::{Cell, Colour, Table};

const SLOWDOWN: &str = "measured slowdown (%)";

pub(super) fn section(evidence: &Evidence) -> Section {
    let featured = |cost: &Cost| evidence.featured().any(|(_, policy)| policy == cost.policy);
    let those = |keep: &dyn Fn(&Cost) -> bool| -> Vec<Cost> {
        evidence.costs.iter().filter(|cost| keep(cost)).cloned().collect()
    };
    let (usual, curves) = (those(&|cost| cost.rate == Study::RATE), those(&featured));
    let usual = Report { study: &evidence.study, costs: &usual, scores: &evidence.results.scores };
    let curves = Report { costs: &curves, scores: &evidence.by_samples, ..usual };
    Section {
        title: "Cost",
        paragraphs: vec![
            "Storage is the sum of a policy's declared registers. Slowdown is measured: the core is \
             interrupted and flushed, and runs a handler that saves the registers and copies the samples \
             out through the caches. What an operating system would add is assumed, and shown apart."
                .into(),
        ],
        exhibits: vec![
            figure(&usual),
            Exhibit::table("cost", table(&usual)),
            Exhibit::with_data("registers", usual.hardware(), registers(&usual.storages())),
            tradeoff(evidence, &curves),
            Exhibit::with_data("overhead", curves.slowdown(), curves.every_cost()),
        ],
    }
}

fn slowdown(costs: &[&Cost]) -> Option<Estimate> {
    measured(costs, |effect| effect.slowdown_pct)
}

/// The most on any of the inputs' machines.
fn bytes(costs: &[&Cost], of: fn(&Cost) -> u64) -> Option<u64> {
    costs.iter().map(|cost| of(cost)).max()
}

fn table(report: &Report) -> Table {
    let rows = report.by_setting().into_iter().map(|costs| {
        let policy = &costs[0].policy;
        vec![
            Cell::text(policy),
            Cell::from(bytes(&costs, |cost| cost.storage.bytes())),
            cells::published(published::STORAGE_BYTES.of(policy)),
            Cell::from(bytes(&costs, |cost| cost.storage.sample_bytes())),
            cells::published(published::SAMPLE_BYTES.of(policy)),
            Cell::from(Some(costs[0].buffer.into())),
            cells::small_estimate(slowdown(&costs)),
            cells::small(mean_of(&costs, |cost| cost.assumed_os_pct)),
            cells::published(published::SLOWDOWN_PCT.of(policy)),
        ]
    });
    let header = [
        "policy",
        "storage bytes",
        "published storage",
        "sample bytes",
        "published sample",
        "samples per interrupt",
        "slowdown %",
        "OS % (assumed)",
        "published total %",
    ];
    Table::new(header)
        .titled(format!("Storage, and mean slowdown at {}", Study::RATE))
        .with_rows(rows)
        .noted(report.method())
        .noted([published::SOURCES])
        .noted(report.blanks())
}

fn figure(report: &Report) -> Exhibit {
    let rows = report.by_setting();
    let names = Axis::rows(rows.iter().map(|costs| &costs[0].policy));
    let storage =
        || rows.iter().map(|costs| Some(bytes(costs, |cost| cost.storage.bytes())? as f64));
    let bars = storage().map(|bytes| Some(Value::span(0.0, bytes?)));
    let assumed = rows
        .iter()
        .map(|costs| Some(slowdown(costs)?.mean + mean_of(costs, |cost| cost.assumed_os_pct)?));
    let panels = vec![
        Panel {
            title: "Storage".into(),
            x: Axis::Linear("bytes of registers"),
            y: names.clone(),
            series: vec![
                Series::by_row("", Look::Bars(Colour::SERIES[0]), bars),
                Series::by_row("", Look::Numbers(0), storage()),
            ],
        },
        Panel {
            title: format!("Slowdown at {}", Study::RATE),
            x: Axis::Log("slowdown (%)", 10.0),
            y: names,
            series: vec![
                Series::by_row(
                    "measured",
                    Look::Marks(0),
                    rows.iter().map(|costs| slowdown(costs)),
                ),
                Series::by_row("with an assumed OS", Look::Marks(1), assumed),
            ],
        },
    ];
    let caption =
        "Storage and mean slowdown. A policy that buffers its samples interrupts less often.";
    Exhibit::figure("cost", caption, panels)
}

fn tradeoff(evidence: &Evidence, report: &Report) -> Exhibit {
    let settings = report.by_setting();
    let panels = by_stage(&Axis::Log(SLOWDOWN, 10.0), |stage| {
        let series = evidence.featured().map(|(mark, policy)| {
            let rates = settings.iter().filter(|costs| costs[0].policy == policy);
            let points = rates.filter_map(|costs| slowdown(costs).zip(report.error(costs, stage)));
            Series::new(policy, Look::Line(mark), points)
        });
        (Axis::Log(ERROR, 10.0), series.collect())
    });
    let rates: Vec<_> = evidence.study.rates.iter().map(ToString::to_string).collect();
    let caption = format!(
        "Error against overhead, at {} for {} seconds. The operating system's share is left out.",
        rates.join(", "),
        evidence.study.seconds
    );
    Exhibit::figure("overhead", caption, panels)
}

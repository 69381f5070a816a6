//! What each policy costs, and what accuracy that buys.

use cyclestack_policies::AnyPolicy;

use super::{ERROR, by_stage};
use crate::measure::Estimate;
use crate::measure::overhead::{Cost, Study, mean_of, measured};
use crate::measure::paper::{Evidence, WIDTHS, at_width};
use crate::report::chart::{Axis, Look, Panel, Series, Value};
use crate::report::overhead::{Report, registers};
use crate::report::paper::cells;
use crate::report::paper::document::{Basis, Exhibit, Section};
use crate::report::paper::published;
use crate::report::{Cell, Colour, Table};

const BYTES: &str = "bytes of registers and in the pipeline";
const SLOWDOWN: &str = "measured slowdown (%)";

pub(super) fn section(evidence: &Evidence) -> Section {
    let featured = |cost: &Cost| evidence.paper.features(&cost.policy);
    let those = |keep: &dyn Fn(&Cost) -> bool| -> Vec<Cost> {
        evidence.costs.iter().filter(|cost| keep(cost)).cloned().collect()
    };
    let (usual, curves) = (those(&|cost| cost.rate == Study::RATE), those(&featured));
    let usual = Report { study: &evidence.study, costs: &usual, scores: &evidence.results.scores };
    let curves = Report { costs: &curves, scores: &evidence.by_samples, ..usual };
    // The first column must name the row.
    let mut hardware = usual.hardware();
    hardware.header.swap(0, 1);
    hardware.rows.iter_mut().for_each(|row| row.swap(0, 1));
    let [storage_figure, storage_table] = storage_by_width(evidence);
    Section {
        title: "Cost",
        paragraphs: vec![
            "Storage is the sum of a policy's declared registers. Slowdown is measured: the core is \
             interrupted and flushed, and runs a handler that saves the registers and copies the samples \
             out through the caches. What an operating system would add is assumed, and shown apart."
                .into(),
        ],
        exhibits: vec![
            figure(&usual).of(Basis::Interrupts),
            front(&usual, "error-by-bytes", BYTES, |costs| {
                Some(bytes(costs, |cost| cost.storage.bytes() + cost.storage.pipeline_bytes())? as f64)
            }),
            front(&usual, "error-by-slowdown", SLOWDOWN, |costs| Some(slowdown(costs)?.mean)).of(Basis::Interrupts),
            Exhibit::table("cost", table(&usual)).of(Basis::Interrupts),
            Exhibit::with_data("registers", hardware, registers(&usual.storages())).of(Basis::Parameters),
            storage_figure,
            storage_table,
            tradeoff(evidence, &curves).of(Basis::Interrupts),
            Exhibit::with_data("overhead", curves.slowdown(), curves.every_cost()).of(Basis::Interrupts),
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
            Cell::from(bytes(&costs, |cost| cost.storage.pipeline_bytes())),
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
        "pipeline bytes",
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
    let words =
        ("Storage and mean slowdown", "A policy that buffers its samples interrupts less often.");
    Exhibit::figure("cost", words, panels, report.every_cost())
}

/// The registers of each policy, if the first program's core had each width.
fn storage_by_width(evidence: &Evidence) -> [Exhibit; 2] {
    let core =
        |width| evidence.inputs.iter().find_map(|it| it.on(&at_width(it, width)?).simulation());
    let machines: Vec<_> =
        WIDTHS.into_iter().filter_map(|width| Some(core(width)?.machine())).collect();
    let bytes = |policy: &AnyPolicy| -> Vec<_> {
        machines.iter().map(|machine| (machine.width, policy.storage(machine).bytes())).collect()
    };
    let series = evidence.paper.featured.iter().enumerate().map(|(mark, policy)| {
        let points =
            bytes(policy).into_iter().map(|(width, bytes)| (f64::from(width), bytes as f64));
        Series::new(policy.label(), Look::Line(mark), points)
    });
    let (x, y) =
        (Axis::Log("dispatch and commit width", 2.0), Axis::Log("bytes of registers", 10.0));
    let panel = Panel { title: "Storage".into(), x, y, series: series.collect() };
    let policies = evidence.paper.experiment.policies.iter().filter(|_| !machines.is_empty());
    let rows = policies.map(|policy| {
        let cells = bytes(policy).into_iter().map(|(_, bytes)| Cell::Integer(bytes));
        std::iter::once(Cell::text(policy.label())).chain(cells).collect()
    });
    let columns = machines.iter().map(|machine| format!("bytes at width {}", machine.width));
    let (title, note) = (
        "Storage against the core's width",
        "Dispatch and commit change width, and the rest of the core stays. A trace has no core to change.",
    );
    let table = Table::new(std::iter::once("policy".into()).chain(columns))
        .titled(title)
        .with_rows(rows)
        .noted([note]);
    let figure =
        Exhibit::figure("storage-by-width", (title, note), vec![panel], table.for_scripts());
    [figure, Exhibit::table("storage-by-width", table)].map(|exhibit| exhibit.of(Basis::Parameters))
}

/// The points that no other beats in both cost and error, as the steps that join them.
fn staircase(mut points: Vec<(f64, f64)>) -> Vec<(f64, f64)> {
    points.sort_by(|a, b| a.0.total_cmp(&b.0).then(a.1.total_cmp(&b.1)));
    let mut steps: Vec<(f64, f64)> = Vec::new();
    for (cost, error) in points {
        match steps.last() {
            Some(&(_, least)) if error >= least => {}
            Some(&(_, least)) => steps.extend([(cost, least), (cost, error)]),
            None => steps.push((cost, error)),
        }
    }
    steps
}

/// Every policy's error against one of its costs, with the Pareto front.
fn front(
    report: &Report,
    name: &'static str,
    axis: &'static str,
    cost: fn(&[&Cost]) -> Option<f64>,
) -> Exhibit {
    let policies = report.by_setting();
    let panels = by_stage(&Axis::Log(axis, 10.0), |stage| {
        let point =
            |costs: &[&Cost]| cost(costs).filter(|&it| it > 0.0).zip(report.error(costs, stage));
        let means = policies.iter().filter_map(|costs| point(costs)).map(|(x, y)| (x, y.mean));
        let front = Series::new("Pareto front", Look::Front, staircase(means.collect()));
        let marks = policies
            .iter()
            .enumerate()
            .map(|(mark, costs)| Series::new(&costs[0].policy, Look::Named(mark), point(costs)));
        (Axis::Log(ERROR, 10.0), [front].into_iter().chain(marks).collect())
    });
    let title = format!("Error by instruction against {axis}, at {}", Study::RATE);
    let caption =
        "No policy beats one on the front in both. A line leads from each mark to its name.";
    Exhibit::figure(name, (&title, caption), panels, report.every_cost())
}

fn tradeoff(evidence: &Evidence, report: &Report) -> Exhibit {
    let settings = report.by_setting();
    let panels = by_stage(&Axis::Log(SLOWDOWN, 10.0), |stage| {
        let series = evidence.featured().map(|(mark, policy)| {
            let rates = settings.iter().filter(|costs| costs[0].policy == policy);
            let points = rates.filter_map(|costs| slowdown(costs).zip(report.error(costs, stage)));
            Series::new(policy, Look::Curve(mark), points)
        });
        (Axis::Log(ERROR, 10.0), series.collect())
    });
    let rates: Vec<_> = evidence.study.rates.iter().map(ToString::to_string).collect();
    let caption = format!(
        "Each line joins the rates {}, each kept up for {} seconds. One point of each line is marked. The operating system's share is left out.",
        rates.join(", "),
        evidence.study.seconds
    );
    Exhibit::figure("overhead", ("Error against overhead", &caption), panels, report.every_cost())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_front_passes_over_a_point_that_is_beaten_in_both() {
        let steps = super::staircase(vec![(4.0, 1.0), (2.0, 6.0), (1.0, 5.0), (4.0, 3.0)]);
        assert_eq!(steps, [(1.0, 5.0), (4.0, 5.0), (4.0, 1.0)]);
    }
}

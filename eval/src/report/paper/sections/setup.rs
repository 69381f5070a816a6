//! What was simulated: the programs, and the core that ran them.

use cyclestack_model::CoreConfig;
use serde_json::{Value, json};

use crate::measure::paper::Evidence;
use crate::report::paper::cells;
use crate::report::paper::document::{Basis, Exhibit};
use crate::report::{Cell, Table};
use crate::run::{Input, grouped};

/// The rows of the core's table. `{a/b}` is the field `b` of the core file's table `a`.
const PARAMETERS: [(&str, &str); 16] = [
    ("Clock", "{clock_ghz} GHz"),
    ("Width", "fetch {fetch/width}, dispatch {width}, issue {issue_width}, commit {commit_width}"),
    (
        "Front end",
        "{fetch/bytes} bytes a cycle, {fetch/depth} cycles to dispatch, a buffer of {fetch/buffer} instructions",
    ),
    (
        "Branch predictor",
        "TAGE with up to {predictor/tage_entries} entries in a table and {predictor/max_history} branches of history",
    ),
    (
        "Branch targets",
        "{predictor/btb_entries} BTB entries in {predictor/btb_ways} ways, a return stack of {predictor/return_stack}",
    ),
    ("Reorder buffer", "{rob} entries"),
    ("Issue queues", "{queues}"),
    ("Load and store queues", "{load_queue} and {store_queue} entries"),
    ("Physical registers", "{integer_registers} integer, {float_registers} floating-point"),
    (
        "Latencies in cycles",
        "multiply {latency/multiply}, divide {latency/divide}, floating-point add {latency/float_add}, floating-point divide {latency/float_divide}",
    ),
    ("L1 instruction cache", "{l1i}"),
    ("L1 data cache", "{l1d}"),
    ("L2 cache", "{l2}"),
    ("Last-level cache", "{llc}"),
    (
        "TLB entries",
        "{tlb/instruction_entries} for instructions, {tlb/data_entries} for data, {tlb/l2_entries} at the second level",
    ),
    ("Memory", "{dram/latency_ns} ns, {dram/gb_per_s} GB/s"),
];

/// The template with its fields taken from `fields`.
fn filled(template: &str, fields: &Value) -> String {
    let field = |path: &str| match fields.pointer(&format!("/{path}")).unwrap_or(&Value::Null) {
        Value::Array(queues) => {
            queues.iter().map(|it| filled("{entries} {name}", it)).collect::<Vec<_>>().join(", ")
        }
        cache @ Value::Object(_) if cache["kib"] == 0 => "none".into(),
        cache @ Value::Object(_) => {
            filled("{kib} KiB, {ways} ways, {mshrs} MSHRs, latency {latency}", cache)
        }
        Value::String(text) => text.clone(),
        other => other.as_f64().map_or("?".into(), |number| number.to_string()),
    };
    let parts = template.split(['{', '}']).enumerate();
    parts.map(|(index, part)| if index % 2 == 0 { part.into() } else { field(part) }).collect()
}

/// A column for each core that ran a program.
pub(super) fn core(evidence: &Evidence) -> Exhibit {
    let cores = grouped(evidence.inputs.iter().filter_map(Input::core), |&core| core);
    let cores: Vec<&CoreConfig> = cores.into_iter().map(|same| same[0]).collect();
    let rows = PARAMETERS.iter().filter(|_| !cores.is_empty()).map(|(name, template)| {
        let values = cores.iter().map(|core| Cell::Text(filled(template, &json!(core))));
        std::iter::once(Cell::text(name)).chain(values).collect()
    });
    let note = match cores[..] {
        [] => "A trace has run on a core of its own, whose parameters it does not give.",
        _ => {
            "A cache's latency is the cycles that it adds to an access that reaches it. The record has every parameter."
        }
    };
    let header = std::iter::once("parameter").chain(cores.iter().map(|core| core.name()));
    let table = Table::new(header).titled("The simulated core").with_rows(rows).noted([note]);
    Exhibit::with_data("core", table.clone(), table).of(Basis::Parameters)
}

pub(super) fn programs(evidence: &Evidence) -> Exhibit {
    let rows = evidence.inputs.iter().zip(&evidence.breakdowns).map(|(input, run)| {
        let score = evidence.results.scores.iter().find(|score| score.workload == input.name());
        vec![
            Cell::text(input.name()),
            cells::count(run.instructions),
            cells::count(run.cycles.round() as u64),
            cells::count(run.distinct_instructions),
            cells::percent(Some(run.instructions as f64 / run.cycles)),
            cells::percent(score.and_then(|score| score.coverage_pct)),
        ]
    });
    let header =
        ["workload", "instructions", "cycles", "distinct instructions", "IPC", "coverage %"];
    let notes = [
        "Distinct instructions are the addresses that committed while the run was measured.",
        "Coverage is their share of all that the run has. It is unknown for a trace, and for an unbroken part of a run.",
    ];
    let regions = evidence.inputs.iter().any(Input::has_regions);
    let weighted = regions.then_some(
        "Over regions, instructions and cycles are weighted to stand for the whole run.",
    );
    let table =
        Table::new(header).titled("The programs").with_rows(rows).noted(notes).noted(weighted);
    Exhibit::table("programs", table)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_finds_its_fields_in_every_preset() {
        for (name, _) in CoreConfig::presets() {
            let core = json!(CoreConfig::preset(name).unwrap());
            assert!(PARAMETERS.iter().all(|(_, row)| !filled(row, &core).contains('?')), "{name}");
        }
        let boom = json!(CoreConfig::default());
        assert_eq!(filled("{l2}; {queues}", &boom), "none; 48 memory, 80 integer, 48 float");
    }
}

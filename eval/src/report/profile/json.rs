//! The whole profile, for scripts.

use std::io::{self, Write};

use cyclestack_spec::{Cause, Causes, Pc, Stage};
use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Map, Value, json};

use super::tables;
use crate::measure::profile::activity::Hold;
use crate::measure::profile::columns::Column;
use crate::measure::profile::findings::Finding;
use crate::measure::profile::locations::SourceAge;
use crate::measure::profile::places::{Place, rank};
use crate::measure::profile::stack::Stack;
use crate::measure::profile::{By, Profiled};

const FORMAT_VERSION: u32 = 1;

/// The lists that grow with the program are written item by item.
pub(super) fn write(profiled: &Profiled, by: By, out: &mut dyn Write) -> io::Result<()> {
    let findings: Value = profiled.findings().iter().map(|f| finding(profiled, f)).collect();
    let places = profiled.ranked(by);
    let details = json!({
        "by": by.name(),
        "stages": stages(profiled, |column| stack(column, &column.total)),
        "policies": profiled.views().iter().filter_map(|c| policy(profiled, c, &places)).collect::<Value>(),
        "findings": (!profiled.recorded).then_some(findings),
    });
    let mut serializer = serde_json::Serializer::pretty(&mut *out);
    let mut object = serializer.serialize_map(None)?;
    for (key, value) in [stamp(), summary(profiled), details].into_iter().flat_map(fields) {
        object.serialize_entry(&key, &value)?;
    }
    object.serialize_entry("holders", &Streamed(|| holders(profiled)))?;
    object.serialize_entry("places", &Streamed(|| places.iter().map(|p| place(profiled, p))))?;
    object.end()?;
    writeln!(out)
}

/// An array whose items are made as they are written.
struct Streamed<F>(F);

impl<F: Fn() -> I, I: Iterator<Item = Value>> Serialize for Streamed<F> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.0())
    }
}

/// The versions of the format and of the release that wrote it.
pub(super) fn stamp() -> Value {
    json!({ "format_version": FORMAT_VERSION, "cyclestack": env!("CARGO_PKG_VERSION") })
}

/// What ran, and its totals.
pub(super) fn summary(profiled: &Profiled) -> Value {
    let shares = profiled.top_down();
    let shares = shares.map(|(name, _, percent)| (name.replace(' ', "_") + "_pct", percent));
    let newer = Some(profiled.sources(SourceAge::Newer)).filter(|paths| !paths.is_empty());
    let totals = json!({
        "input": profiled.name,
        "core": profiled.core.as_ref().map(|(name, _)| name),
        "instructions": profiled.stacks.instructions(),
        "cycles": profiled.cycles(),
        "ipc": profiled.ipc(),
        "top_down": Value::from_iter(shares),
        "counters": profiled.core.as_ref().map(|(_, counters)| counters),
        "remarks": profiled.remarks,
        "caveats": profiled.caveats.iter().map(|caveat| caveat.name()).collect::<Value>(),
        "coverage_pct": profiled.coverage_pct,
        "flushes_inferred": profiled.flushes_inferred,
    });
    merged([totals].into_iter().chain(newer.map(|paths| json!({ "newer_sources": paths }))))
}

/// One object with the fields of all.
pub(super) fn merged(objects: impl IntoIterator<Item = Value>) -> Value {
    objects.into_iter().flat_map(fields).collect()
}

fn fields(object: Value) -> Map<String, Value> {
    if let Value::Object(fields) = object { fields } else { Map::new() }
}

fn stages(profiled: &Profiled, of: impl Fn(&Column) -> Value) -> Value {
    profiled.stages.iter().map(|&stage| (stage.name(), of(profiled.exact(stage)))).collect()
}

fn names(causes: Causes) -> Value {
    causes.iter().map(|cause| cause.name()).collect()
}

fn stack(column: &Column, stack: &Stack) -> Value {
    let parts = stack.parts().map(|(part, cycles)| {
        let state = part.state.map(|state| state.name());
        json!({ "state": state, "causes": names(part.causes), "cycles": cycles })
    });
    let cycles = stack.cycles();
    json!({ "cycles": cycles, "pct": column.percent(cycles), "stack": parts.collect::<Value>() })
}

fn policy(profiled: &Profiled, column: &Column, places: &[Place]) -> Option<Value> {
    let view = column.view.as_ref()?;
    Some(json!({
        "policy": view.policy,
        "stage": column.stage.name(),
        "samples": view.samples,
        "lost": view.lost,
        "error_pct": tables::misplaced(profiled, column, places),
    }))
}

/// An instruction, by all its names.
fn instruction(profiled: &Profiled, pc: Pc) -> Value {
    let location = profiled.location(pc);
    let (file, line) = location.line().unzip();
    json!({
        "pc": pc.to_string(),
        "disassembly": location.disassembly,
        "function": location.function.as_deref(),
        "file": file,
        "line": line,
    })
}

fn hold(hold: &Hold) -> Value {
    json!({
        "waiter": hold.waiter.to_string(),
        "holder": hold.holder.to_string(),
        "resources": names(hold.resources),
        "cycles": hold.cycles,
    })
}

/// Every holder, with the dispatch time for which others wait for it; longest first.
fn holders(profiled: &Profiled) -> impl Iterator<Item = Value> {
    let total = |holds: &[Hold]| holds.iter().map(|hold| hold.cycles).sum();
    let mut holders: Vec<_> = profiled.holds_by_holder().into_iter().collect();
    rank(&mut holders, |(_, holds)| total(holds));
    let holder = move |(pc, holds): (Pc, Vec<Hold>)| {
        let cost = json!({
            "cycles": total(&holds),
            "pct": profiled.exact(Stage::Dispatch).percent(total(&holds)),
            "origin": profiled.origin(pc).map(|pc| instruction(profiled, pc)),
            "holds": holds.iter().map(hold).collect::<Value>(),
        });
        merged([instruction(profiled, pc), cost])
    };
    holders.into_iter().map(holder)
}

fn finding(profiled: &Profiled, finding: &Finding) -> Value {
    let what = json!({
        "kind": finding.problem,
        "headline": profiled.headline(finding),
        "explanation": profiled.explanation(finding),
    });
    let evidence = json!({
        "spread_over": finding.spread_over,
        "stage": finding.problem.stage().name(),
        "cycles": finding.cycles,
        "pct": finding.percent,
        "causes": names(finding.causes),
        "meets_dcpi_rule": finding.suspect,
        "samples": finding.samples,
        "significant": finding.significant(),
        "origin": profiled.origin(finding.pc).map(|pc| instruction(profiled, pc)),
        "activity": activity(profiled, finding.pc),
        "holds": finding.holds.iter().map(hold).collect::<Value>(),
        "policies": finding.sightings,
    });
    let member = |&(pc, cycles): &(Pc, f64)| {
        let pct = profiled.exact(Stage::Commit).percent(cycles);
        merged([instruction(profiled, pc), json!({ "cycles": cycles, "pct": pct })])
    };
    let chain = (!finding.chain.is_empty())
        .then(|| json!({ "chain": finding.chain.iter().map(member).collect::<Value>() }));
    merged([what, instruction(profiled, finding.pc), evidence].into_iter().chain(chain))
}

fn activity(profiled: &Profiled, pc: Pc) -> Value {
    if profiled.recorded {
        return Value::Null;
    }
    let activity = profiled.activity(pc);
    let records = profiled.stacks.machine().records;
    let recorded = |cause, times: u64| records.contains(cause).then_some(times);
    // Where a trace has issue and completion times at all, they mean something else.
    let timed =
        |total| (!profiled.flushes_inferred && activity.latency > 0).then(|| activity.mean(total));
    json!({
        "executions": activity.executions,
        "mispredictions": activity.mispredictions,
        "redirects": activity.redirects,
        "replays": activity.replays,
        "dcache_misses": recorded(Cause::DcacheMiss, activity.dcache_misses),
        "llc_misses": recorded(Cause::LlcMiss, activity.llc_misses),
        "dtlb_misses": recorded(Cause::DtlbMiss, activity.dtlb_misses),
        "mean_retire_delay": activity.mean(activity.retire_delay),
        "mean_issue_wait": timed(activity.queued),
        "mean_latency": timed(activity.latency),
        "feeder": activity.feeder.map(|pc| pc.to_string()),
    })
}

fn place(profiled: &Profiled, place: &Place) -> Value {
    let location = profiled.location(place.pc);
    let (file, line) = location.line().unzip();
    let name = json!({ "name": profiled.label(place), "pc": place.pc.to_string(), "function": location.function.as_deref(), "object": location.object.as_deref() });
    let source = matches!(place.by, By::Instruction | By::Line).then(|| {
        let inlined: Vec<_> = location.callers().into_iter().skip(1).collect();
        json!({ "inlined": inlined, "file": file, "line": line, "source": location.source() })
    });
    let own = (place.by == By::Instruction).then(
        || json!({ "disassembly": location.disassembly, "activity": activity(profiled, place.pc) }),
    );
    let views = profiled.views().iter().filter_map(|column| {
        let whose = json!({ "policy": column.view.as_ref()?.policy, "stage": column.stage.name() });
        Some(merged([whose, stack(column, place.stack(column))]))
    });
    let others = json!({
        "holds": profiled.holders(place).iter().map(hold).collect::<Value>(),
        "policies": views.collect::<Value>(),
    });
    let exact = stages(profiled, |column| stack(column, place.stack(column)));
    merged([name].into_iter().chain(source).chain(own).chain([exact, others]))
}

//! The conclusions of `docs/cases.md`.

use cyclestack::model::{CoreConfig, Environment, Program, Simulation, Span};
use cyclestack::spec::{Execution, Pc};
use serde_json::Value;

use crate::profile::json;
use crate::support::{cyclestack, root};

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

#[track_caller]
fn float(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

fn mnemonic(instruction: &Value) -> &str {
    text(&instruction["disassembly"]).split(' ').next().unwrap()
}

/// The cycles of a stack whose state, or one of whose causes, has this name.
fn cycles(stack: &Value, name: &str) -> f64 {
    let parts = list(&stack["stack"]).iter();
    let named =
        parts.filter(|part| part["state"] == name || list(&part["causes"]).contains(&name.into()));
    named.map(|part| float(&part["cycles"])).sum()
}

/// The same, as a share of a whole stage.
fn share(profile: &Value, stage: &str, name: &str) -> f64 {
    let stack = &profile["stages"][stage];
    cycles(stack, name) / float(&stack["cycles"])
}

/// A place's stack as a policy sees it.
fn seen<'a>(place: &'a Value, policy: &str, stage: &str) -> &'a Value {
    let mut views = list(&place["policies"]).iter();
    views.find(|view| view["policy"] == policy && view["stage"] == stage).unwrap()
}

/// The profile on a core file with this text.
fn on_core(core: &str, arguments: &[&str]) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("core.toml");
    std::fs::write(&path, core).unwrap();
    json(&[arguments, &["--core", path.to_str().unwrap()]].concat())
}

/// The loop of `bit_scan` alone, on `k10` with one change.
fn bit_scan(change: &str) -> Value {
    let arguments = ["bit_scan", "--warmup", "10k", "--instructions", "180k"];
    on_core(&format!("preset = 'k10'\n{change}"), &arguments)
}

#[test]
fn fetch_stalls_beside_a_full_scheduler_cost_nothing() {
    let (plain, eager) = (bit_scan(""), bit_scan("fetch.taken_penalty = 0"));
    let stalls =
        |run: &Value| float(&run["counters"]["fetch_stall_cycles"]) / float(&run["cycles"]);
    assert!(stalls(&plain) > stalls(&eager) + 0.05);
    assert!(share(&plain, "dispatch", "starved") < 0.001);
    assert_eq!(plain["cycles"], eager["cycles"]);
}

#[test]
fn what_waits_for_the_bit_scan_fills_the_scheduler_though_the_reorder_buffer_has_room() {
    let plain = bit_scan("");
    assert!((0.20..0.30).contains(&share(&plain, "dispatch", "issue-queue")));
    assert_eq!(share(&plain, "dispatch", "rob"), 0.0);
    let holder = &plain["findings"][0];
    assert_eq!((text(&holder["kind"]), mnemonic(holder)), ("holder", "bgeu"));
    let scan = list(&plain["places"]).iter().find(|place| mnemonic(place) == "ctz").unwrap();
    assert_eq!(holder["activity"]["feeder"], scan["pc"]);
    assert!((2.39..2.41).contains(&float(&bit_scan("latency.bit_count = 1")["ipc"])));
}

/// In cycles an iteration of `bit_scan`: all of it, how long the chain through the scan waits for
/// dispatch and for a port, and how long the scan itself waits for a port.
fn chain_waits(queues: &str) -> [f64; 4] {
    let core = CoreConfig::from_toml(&format!("preset = 'k10'\n{queues}")).unwrap();
    let program = Program::load(root("eval/workloads/bin/bit_scan.elf")).unwrap();
    let span = Span::new(0, 10_000, Some(180_000));
    let mut run = Simulation::new(program, Environment::default(), core, span);
    let mut chain = Execution::record(&mut run).unwrap().lifetimes;
    let [scan, addi, ror] = [0x1116a, 0x11172, 0x11174].map(Pc);
    chain.retain(|life| life.committed() && [scan, addi, ror].contains(&life.pc));
    let mut sums = [0; 4];
    for (producer, link) in chain.iter().zip(&chain[1..]) {
        let ready = producer.completed.max(link.dispatched + 1);
        sums[0] += link.issued - producer.issued;
        sums[1] += ready - producer.completed;
        sums[2] += link.issued - ready;
        sums[3] += if link.pc == scan { link.issued - ready } else { 0 };
    }
    sums.map(|sum| 3.0 * sum as f64 / chain.len() as f64)
}

#[test]
fn the_chain_through_the_scan_waits_for_ports_and_with_ten_entries_for_longer() {
    let three =
        |entries| [0, 1, 2].map(|n| format!("queues.integer{n}.entries = {entries}\n")).concat();
    let shared = |entries| {
        format!(
            "queues = [{{ name = 'shared', entries = {entries}, ports = [\
             {{ count = 2, units = ['alu', 'branch', 'multiply', 'divide'] }}, \
             {{ count = 1, units = ['alu', 'branch', 'bit-count'] }}, \
             {{ count = 1, units = ['load', 'store', 'float-add', 'float-multiply', 'float-divide'] }}] }}]"
        )
    };
    for (queues, shown) in [
        (three(8), [10.6, 0.2, 4.5, 2.8]),
        (three(10), [11.0, 0.0, 5.0, 4.3]),
        (three(16), [10.2, 0.0, 4.2, 1.9]),
        (shared(24), [10.0, 0.0, 4.0, 3.0]),
        (shared(30), [8.0, 0.0, 2.0, 0.0]),
    ] {
        let waits = chain_waits(&queues);
        assert!(waits.iter().zip(shown).all(|(a, b)| (a - b).abs() < 0.06), "{queues}: {waits:?}");
    }
}

#[test]
fn the_instruction_pointer_sits_after_each_missing_load() {
    let profile = json(&["two_loads", "--policy", "dip,tip,nci,lci,software,dt"]);
    let mut body: Vec<_> = list(&profile["places"]).iter().collect();
    body.retain(|place| place["activity"]["executions"] == 8191);
    body.sort_by_key(|place| text(&place["pc"]));
    let mnemonics: Vec<_> = body.iter().map(|place| mnemonic(place)).collect();
    assert_eq!(mnemonics, ["ld", "ld", "xor", "add", "add", "addi", "addi", "bne"]);

    // The position in the loop that gets over half of the time.
    let blamed = |policy: Option<&str>, stage: &str| {
        let stack = |at: usize| policy.map_or(&body[at][stage], |name| seen(body[at], name, stage));
        (0..body.len()).find(|&at| float(&stack(at)["pct"]) > 50.0).unwrap()
    };
    let policies = [None, Some("tip"), Some("nci"), Some("software"), Some("lci"), Some("dt")];
    assert_eq!(policies.map(|policy| blamed(policy, "commit")), [0, 0, 0, 1, 7, 6]);
    assert_eq!([None, Some("dip"), Some("dt")].map(|policy| blamed(policy, "dispatch")), [6; 3]);
    let hold = &body[6]["holds"][0];
    assert_eq!((&hold["holder"], text(&hold["resources"][0])), (&body[0]["pc"], "registers"));
}

/// The costliest finding in a function.
fn finding<'a>(profile: &'a Value, function: &str) -> &'a Value {
    list(&profile["findings"]).iter().find(|finding| finding["function"] == function).unwrap()
}

#[test]
fn the_findings_name_the_three_culprits() {
    let profile = json(&["three_culprits"]);
    for (function, kind, instruction, cause) in [
        ("count_heads", "mispredictions", "beqz", "mispredict"),
        ("read_mailbox", "replays", "ld", "replay"),
        ("sum_column", "retire-delay", "ld", "dcache-miss"),
    ] {
        let found = finding(&profile, function);
        assert_eq!((text(&found["kind"]), mnemonic(found)), (kind, instruction));
        assert!(list(&found["causes"]).contains(&cause.into()) && found["significant"] == true);
        // The misses overlap, which keeps the load's retire delay under DCPI's threshold.
        assert_eq!(found["meets_dcpi_rule"], function != "sum_column");
    }
}

#[test]
fn a_multiply_is_not_taken_for_a_miss_even_when_it_is_as_slow() {
    for (core, leader) in [("preset = 'boom'", "addi"), ("latency.multiply = 24", "mul")] {
        let profile = on_core(core, &["three_culprits"]);
        let found = finding(&profile, "step_generator");
        assert_eq!(
            (mnemonic(found), &found["meets_dcpi_rule"]),
            (leader, &(leader == "mul").into())
        );
        assert!(text(&found["explanation"]).contains("`mul a0, a0, a1`"));
        for found in list(&profile["findings"]) {
            let is_a_miss = list(&found["causes"]).contains(&"dcache-miss".into());
            assert!(!is_a_miss || found["function"] != "step_generator", "{found}");
        }
    }
}

#[test]
fn skid_moves_a_virtual_calls_mispredictions_to_a_closing_brace() {
    let policies = "dip,events,events:counters=9,events:skid=0";
    let profile = json(&["virtual_call", "--by", "line", "--policy", policies]);
    let line = |function: &str, source: &str| {
        let mut lines = list(&profile["places"]).iter();
        lines.find(|line| line["function"] == function && text(&line["source"]).trim() == source)
    };
    let call = line("draw_shapes", "shape->class->draw();").unwrap();
    let brace = line("draw_circle", "}").unwrap();
    let mispredicted = |stack: &Value| cycles(stack, "mispredict") / float(&profile["cycles"]);

    assert!(mispredicted(&call["dispatch"]) > 0.7 && mispredicted(&brace["dispatch"]) < 0.001);
    assert!(
        (mispredicted(seen(call, "dip", "dispatch")) - mispredicted(&call["dispatch"])).abs()
            < 0.01
    );
    for policy in ["events", "events:counters=9"] {
        assert_eq!(mispredicted(seen(call, policy, "commit")), 0.0);
        assert!(mispredicted(seen(brace, policy, "commit")) > 0.15);
    }
    assert!(mispredicted(seen(call, "events:skid=0", "commit")) > 0.6);
}

#[test]
fn a_replayed_reload_stands_out_at_dispatch_while_a_miss_leads_at_commit() {
    let profile = json(&["fdtd_reload"]);
    let places = list(&profile["places"]);
    let most = |key: &dyn Fn(&Value) -> f64| places.iter().max_by(|a, b| key(a).total_cmp(&key(b)));
    let reload = most(&|place| float(&place["activity"]["replays"])).unwrap();
    let miss = most(&|place| float(&place["commit"]["pct"])).unwrap();
    assert_eq!(most(&|place| float(&place["dispatch"]["pct"])), Some(reload));
    assert!(float(&reload["dispatch"]["pct"]) > 15.0 && float(&reload["commit"]["pct"]) < 2.0);
    assert!(
        miss != reload && cycles(&miss["commit"], "llc-miss") > 0.15 * float(&profile["cycles"])
    );
}

#[test]
fn without_the_reload_most_of_its_time_goes_to_a_full_issue_queue() {
    let diff = cyclestack(["diff", "fdtd_reload", "fdtd_no_reload", "--format", "json"]).fine();
    let speed_up = float(&serde_json::from_str::<Value>(&diff).unwrap()["speed_up"]);
    assert!((1.05..1.10).contains(&speed_up), "{speed_up}");
    let (before, after) = (json(&["fdtd_reload"]), json(&["fdtd_no_reload"]));
    assert_eq!(share(&after, "dispatch", "replay"), 0.0);
    assert!(
        share(&after, "dispatch", "issue-queue") > share(&before, "dispatch", "issue-queue") + 0.15
    );
}

//! The `megaboom` preset against BOOM's RTL.

use cyclestack::model::{CoreConfig, Environment, Program, Simulation, Span};
use cyclestack::spec::{Execution, Kind};
use serde_json::Value;

use crate::support::{Folder, Ran, Row, number, root, rows, run, shared};

/// Each policy whose bias is compared, with its stage and its column among the RTL's figures.
const BIASES: [(&str, &str, &str); 4] = [
    ("nci", "commit", "nci_bias_pct"),
    ("tip-ilp", "commit", "tip_ilp_bias_pct"),
    ("dt", "dispatch", "dt_dispatch_bias_pct"),
    ("dt-m", "dispatch", "dt_m_dispatch_bias_pct"),
];

fn table(path: impl AsRef<std::path::Path>) -> Vec<Row> {
    rows(&std::fs::read_to_string(path).unwrap())
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let values: Vec<f64> = values.collect();
    assert!(!values.is_empty());
    values.iter().sum::<f64>() / values.len() as f64
}

/// Runs a command on the core and the span of a window.
fn on_window(window: &Row, command: &str, paths: &[&str]) -> Ran {
    // The first beat of a line comes after the latency, and a line has 8.
    let memory = number(window, "memory_latency") + 8.0;
    let folder = Folder::new();
    folder.write("rtl.toml", format!("preset = 'megaboom'\ndram.latency_ns = {memory}"));
    let span = ["skip", "warmup", "instructions"].map(|key| format!("--{key} {}", window[key]));
    let line = format!("{command} --jobs 1 --core rtl.toml {}", span.join(" "));
    Ran::of(folder.command(&line).args(paths))
}

/// Holds the cycles and the biases on these windows, each of which `program` names the input of.
fn assert_close(windows: &[Row], program: impl Fn(&Row) -> String) {
    let eval = "eval --policy nci,tip-ilp,dt,dt-m,dip,tip --samples 1 --seeds 1 --format csv";
    let scores: Vec<_> =
        windows.iter().map(|it| on_window(it, eval, &[&program(it)]).rows()).collect();
    let figure = |scores: &[Row], policy: &str, stage: &str, column| {
        let mut scores = scores.iter();
        number(scores.find(|it| it["policy"] == policy && it["stage"] == stage).unwrap(), column)
    };
    for latency in ["20", "100"] {
        let runs = || windows.iter().zip(&scores).filter(|(it, _)| it["memory_latency"] == latency);
        // The period that gives one sample is the length of the run.
        let misses = runs().map(|(rtl, ours)| {
            let miss =
                (figure(ours, "tip", "commit", "period") / number(rtl, "cycles") - 1.0).abs();
            assert!(miss < 0.15, "{miss}: {rtl:?}");
            assert_eq!(figure(ours, "dip", "dispatch", "bias_pct"), 0.0);
            assert_eq!(figure(ours, "tip", "commit", "bias_pct"), 0.0);
            miss
        });
        assert!(mean(misses) < 0.05);
        for (policy, stage, column) in BIASES {
            let above = |(rtl, ours): (&Row, &Vec<Row>)| {
                figure(ours, policy, stage, "bias_pct") - number(rtl, column)
            };
            let above = mean(runs().map(above));
            assert!(above.abs() < 1.5, "{policy} with memory at {latency}: {above}");
        }
    }
}

fn assert_near(distances: &[[f64; 2]]) {
    let [dispatch, commit] = [0, 1].map(|stage| mean(distances.iter().map(|it| it[stage])));
    assert!(dispatch <= 10.0 && commit <= 8.0, "{distances:?}");
}

#[test]
fn all_but_two_microbenchmarks_are_within_a_tenth_of_the_rtl() {
    let benchmarks = table(root("golden/boom/micro.csv"));
    let misses = benchmarks.iter().filter(|rtl| {
        let program = Program::load(root(&format!("golden/boom/micro/{}.elf", rtl["benchmark"])));
        let core = CoreConfig::preset("megaboom").unwrap();
        let mut run =
            Simulation::new(program.unwrap(), Environment::default(), core, Span::default());
        let mut branches = Execution::record(&mut run).unwrap().lifetimes;
        branches.retain(|life| life.committed() && life.kind == Kind::Branch);
        let closing = branches.last().unwrap().pc;
        branches.retain(|life| life.pc == closing);
        let half = &branches[branches.len() / 2..];
        let cycles = (half[half.len() - 1].left - half[0].left) as f64 / (half.len() - 1) as f64;
        (cycles / number(rtl, "cycles_per_iteration") - 1.0).abs() > 0.1
    });
    let misses: Vec<_> = misses.map(|rtl| rtl["benchmark"].as_str()).collect();
    assert_eq!((benchmarks.len(), misses), (43, vec!["branch_tage", "call_return"]));
}

#[test]
fn windows_of_the_built_in_workloads_have_the_cycles_and_the_biases_of_the_rtl() {
    assert_close(&table(root("golden/boom/windows.csv")), |window| window["workload"].clone());
}

#[test]
fn the_stacks_of_some_windows_are_near_those_of_the_rtl() {
    let windows = table(root("golden/boom/windows.csv"));
    let distances = windows[..4].iter().map(|window| {
        let stacks = root(&format!("golden/boom/stacks/{}.csv", window["workload"]));
        let paths = [&window["workload"], stacks.to_str().unwrap()];
        let scores = on_window(window, "score --format csv", &paths).rows();
        [0, 1].map(|stage| number(&scores[stage], "error_pct"))
    });
    assert_near(&distances.collect::<Vec<_>>());
}

#[test]
#[ignore = "needs shared/boom and shared/programs"]
fn every_window_of_the_rtl_is_matched() {
    let windows = table(shared("boom/windows.csv"));
    let path = |window: &Row, column: &str| shared(&format!("boom/{}", window[column]));
    assert_close(&windows, |window| path(window, "elf"));
    let distances = windows.iter().filter(|window| !window["log"].is_empty()).map(|window| {
        let sides = [path(window, "log"), path(window, "elf")];
        let diff = on_window(window, "diff --format json", &[&sides[0], &sides[1]]).fine();
        let diff: Value = serde_json::from_str(&diff).unwrap();
        assert_eq!(diff["before"]["cycles"].as_f64(), Some(number(window, "cycles")));
        assert!(!diff["after"]["caveats"].to_string().contains("unlike-spans"));
        ["dispatch", "commit"].map(|stage| diff["distance_pct"][stage].as_f64().unwrap())
    });
    assert_near(&distances.collect::<Vec<_>>());
}

#[test]
fn a_log_of_a_window_is_compared_whole_and_a_log_of_the_run_is_cut_like_the_program() {
    let folder = Folder::new();
    let span = "--skip 1000 --warmup 500";
    folder.run(&format!("export late_store {span} --instructions 2000 -o window.kanata")).fine();
    folder.run("export late_store -o whole.kanata").fine();
    for (sides, instructions) in [
        ("window.kanata late_store", 2000),
        ("late_store window.kanata --instructions 2000", 2000),
        ("window.kanata late_store --instructions 700", 700),
        ("whole.kanata late_store --instructions 700", 700),
    ] {
        let diff = folder.run(&format!("diff {sides} {span} --format json")).fine();
        let diff: Value = serde_json::from_str(&diff).unwrap();
        for side in ["before", "after"] {
            assert_eq!(diff[side]["instructions"], instructions, "{sides}");
            assert_eq!(diff[side]["caveats"], Value::Array(Vec::new()), "{sides}");
        }
        assert!(instructions == 700 || diff["distance_pct"]["commit"] == 0.0, "{sides}");
    }
}

#[test]
fn a_window_is_found_near_where_it_is_said_to_lie() {
    let folder = Folder::new();
    folder.run("export sudoku --skip 80k --warmup 500 --instructions 9k -o window.kanata").fine();
    for (skip, found) in [("76k", true), ("83k", true), ("200k", false)] {
        let ran = folder.run(&format!("diff window.kanata sudoku --skip {skip} --warmup 500"));
        assert_eq!(ran.stderr.contains("lies at --skip 80000,"), found, "{}", ran.stderr);
        let report = ran.fine();
        assert_eq!(report.contains("0.0% at dispatch, 0.0% at commit"), found, "{report}");
        assert_eq!(report.contains("unlike-spans"), !found, "{report}");
    }
}

#[test]
fn a_log_that_states_its_flushes_is_never_said_to_have_inferred_ones() {
    let folder = Folder::new();
    let log = run("export late_store", &[]).fine();
    let (start, records) = log.split_once("records=").unwrap();
    let rest = records.split_once("\\n").unwrap().1;
    folder.write("few.kanata", format!("{start}records=mispredict+replay\\n{rest}"));
    for command in ["profile", "eval", "eval --format json"] {
        let said = |input: &str| {
            let ran = folder.run(&format!("{command} {input}"));
            ran.stdout.contains("are inferred") || ran.stderr.contains("are inferred")
        };
        assert!(said("run.zst") && !said("few.kanata"), "{command}");
    }
}

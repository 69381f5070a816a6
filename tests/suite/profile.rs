//! `profile`: its numbers, and what it tells people. `profile_formats` has the other formats.

use std::collections::BTreeMap;
use std::process::Stdio;

use serde_json::Value;

use crate::support::{Ran, Row, command, cyclestack, golden, number, root, rows, shared, trace};

fn csv(arguments: &[&str]) -> Vec<Row> {
    cyclestack([&["profile", "--format", "csv"], arguments].concat()).rows()
}

pub fn json(arguments: &[&str]) -> Value {
    serde_json::from_str(&cyclestack([&["profile", "--format", "json"], arguments].concat()).fine())
        .unwrap()
}

/// What a terminal of this width is shown.
fn screen(arguments: &[&str], width: usize) -> String {
    let mut command = command([&["profile"], arguments].concat());
    Ran::of(command.env("COLUMNS", width.to_string()).env_remove("CLICOLOR_FORCE")).fine()
}

/// A column summed by the values of some others.
pub fn sums(rows: &[Row], keys: &[&str], column: &str) -> BTreeMap<Vec<String>, f64> {
    let mut sums = BTreeMap::new();
    for row in rows {
        let key = keys.iter().map(|&key| row[key].clone()).collect();
        *sums.entry(key).or_default() += number(row, column);
    }
    sums
}

#[track_caller]
pub fn assert_close(ours: BTreeMap<Vec<String>, f64>, theirs: BTreeMap<Vec<String>, f64>) {
    assert!(!ours.is_empty());
    for key in ours.keys().chain(theirs.keys()) {
        let [a, b] = [&ours, &theirs].map(|sums| sums.get(key).copied().unwrap_or(0.0));
        assert!((a - b).abs() < 0.001, "{key:?}: {a} against {b}");
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[test]
fn the_first_screen_names_the_bottleneck_of_each_loop() {
    let text = screen(&["four_phases"], 100);
    let first: Vec<_> = text.lines().take(40).collect();
    for finding in [
        "Data cache misses in chase_pointers",
        "a pointer chase",
        "Mispredicted branch in flip_coins",
        "Mispredicted indirect jump or call in call_handlers",
        "Dependence chain through this divide in divide_chain",
    ] {
        assert!(first.iter().any(|line| line.contains(finding)), "{finding}:\n{text}");
    }
    golden("profile_four_phases", &first.join("\n"));
}

#[test]
fn a_trace_has_inferred_flushes_and_no_guessed_cause() {
    let path = trace("late_store");
    golden("profile_trace", &screen(&[&path, "--top", "4"], 100));
    let causes = sums(&csv(&[&path]), &["causes"], "cycles");
    assert_eq!(causes.into_keys().flatten().collect::<Vec<_>>(), ["", "unknown"]);
    let profile = json(&[&path]);
    assert!(list(&profile["holders"]).is_empty() && profile["counters"].is_null());
    assert!(profile["places"][0]["activity"]["dcache_misses"].is_null());
}

#[test]
fn every_kind_of_place_holds_the_same_time() {
    let by = |place| csv(&["four_phases", "--granularity", place]);
    let stacks = |rows: &[Row]| sums(rows, &["stage", "function", "state", "causes"], "cycles");
    let instructions = csv(&["four_phases"]);
    assert_eq!(instructions, by("component"));
    for place in ["line", "block", "function"] {
        let rows = by(place);
        assert!(rows.len() < instructions.len(), "{place}");
        assert_close(stacks(&rows), stacks(&instructions));
    }
    assert!(csv(&["late_store", "--stage", "commit"]).iter().all(|row| row["stage"] == "commit"));
}

#[test]
fn csv_leads_with_its_five_columns_and_is_never_cut() {
    let whole = cyclestack(["profile", "late_store", "--format", "csv"]).fine();
    assert!(whole.starts_with("stage,pc,state,causes,cycles,"));
    assert_eq!(
        cyclestack(["profile", "late_store", "--format", "csv", "--top", "1"]).fine(),
        whole
    );
}

#[test]
fn a_policys_view_is_scaled_to_cycles_and_is_as_wrong_as_eval_says() {
    let exact = csv(&["late_store"]);
    for policy in ["dip", "dt", "nci", "tip"] {
        let flags = ["late_store", "--policy", policy, "--samples", "5000", "--seed", "7"];
        let view = csv(&flags);
        let scores =
            cyclestack([&["eval", "--format", "csv", "--seeds", "1"], &flags[..]].concat());
        for score in scores.rows() {
            let at_stage = |rows: &[Row]| -> Vec<Row> {
                rows.iter().filter(|row| row["stage"] == score["stage"]).cloned().collect()
            };
            let (view, exact) = (at_stage(&view), at_stage(&exact));
            assert_close(sums(&view, &[], "cycles"), sums(&exact, &[], "cycles"));
            let [seen, truth] = ["cycles", "exact_cycles"].map(|c| sums(&view, &["pc"], c));
            let moved: f64 = seen.iter().map(|(pc, cycles)| (cycles - truth[pc]).abs()).sum();
            let error = 50.0 * moved / truth.values().sum::<f64>();
            assert!((error - number(&score, "error_pct")).abs() < 0.01, "{policy}: {error}");
            assert_close(truth, sums(&exact, &["pc"], "cycles"));
        }
        let given = ["state", "causes"].map(|it| view.iter().any(|row| !row[it].is_empty()));
        assert_eq!(given, [policy.ends_with("ip"), policy == "dip"], "{policy}");
    }
    golden(
        "profile_policy",
        &screen(&["four_phases", "--policy", "nci", "--by", "line", "--top", "3"], 100),
    );
}

#[test]
fn the_blame_lists_the_largest_errors_first() {
    let flags = ["four_phases", "--policy", "dt", "--stage", "commit"];
    let [seen, truth] = ["cycles", "exact_cycles"].map(|it| sums(&csv(&flags), &["pc"], it));
    let mut pcs: Vec<_> = seen.keys().collect();
    pcs.sort_by_key(|&pc| -(1e3 * (seen[pc] - truth[pc]).abs()) as i64);
    let text = screen(&flags, 100);
    let rows = text.split_once("Where the blame goes").unwrap().1.lines().skip(4);
    for (row, pc) in rows.zip(pcs).take(10) {
        assert!(row.starts_with(&pc[0]), "{pc:?}:\n{text}");
    }
}

#[test]
fn csv_gives_each_instruction_its_block_and_its_executions() {
    let rows = csv(&["late_store"]);
    for place in list(&json(&["late_store"])["places"]) {
        let row = rows.iter().find(|row| place["pc"] == row["pc"]).unwrap();
        assert_eq!(row["executions"], place["activity"]["executions"].to_string());
    }
    let blocks = csv(&["late_store", "--by", "block"]);
    assert_close(sums(&rows, &["block"], "cycles"), sums(&blocks, &["pc"], "cycles"));
    assert!(blocks.iter().all(|row| row["executions"].is_empty()));
}

#[test]
fn holders_account_for_the_dispatch_stalls_and_counts_agree_with_the_cores() {
    for input in ["four_phases", "late_store"] {
        let profile = json(&[input]);
        let held: f64 = list(&profile["holders"]).iter().map(|h| h["pct"].as_f64().unwrap()).sum();
        assert!((held - profile["top_down"]["back_end_pct"].as_f64().unwrap()).abs() < 1e-6);
        for (ours, cores) in [
            ("executions", "instructions"),
            ("mispredictions", "mispredictions"),
            ("replays", "replays"),
            ("llc_misses", "llc_misses"),
        ] {
            let counts = list(&profile["places"]).iter().map(|place| &place["activity"][ours]);
            let total: u64 = counts.map(|count| count.as_u64().unwrap()).sum();
            assert_eq!(profile["counters"][cores], total, "{input}: {ours}");
        }
    }
}

#[test]
fn what_rests_on_under_100_samples_is_not_significant() {
    // Each of its loads runs 40 times.
    let replay = &json(&["late_store"])["findings"][0];
    assert!(replay["kind"] == "replays" && replay["meets_dcpi_rule"] == true, "{replay}");
    assert!(replay["samples"] == 40 && replay["significant"] == false, "{replay}");
    assert!(replay["explanation"].as_str().unwrap().contains("Not significant"));
    for (samples, significant) in [("100", false), ("10000", true)] {
        let miss = &json(&["four_phases", "--policy", "tip", "--samples", samples])["findings"][0];
        assert!(miss["significant"] == true && miss["policies"][0]["significant"] == significant);
    }
}

#[test]
fn a_place_that_a_policy_never_sees_is_judged_by_the_samples_that_it_should_have_had() {
    for (samples, significant) in [("500", false), ("100000", true)] {
        let profile = json(&["four_phases", "--policy", "dt", "--samples", samples]);
        let jump =
            list(&profile["findings"]).iter().find(|f| f["disassembly"] == "jalr a2").unwrap();
        let [seen, expected] =
            ["samples", "expected_samples"].map(|key| jump["policies"][0][key].as_u64().unwrap());
        assert!(seen * 10 <= expected && (expected >= 100) == significant, "{jump}");
        assert_eq!(jump["policies"][0]["significant"], significant);
        assert_eq!(jump["explanation"].as_str().unwrap().contains("not significant"), !significant);
    }
}

#[test]
fn a_loop_carried_chain_is_one_finding_with_its_members_and_their_total() {
    let flags = ["pi_digits", "--instructions", "100k"];
    let (profile, stacks) = (json(&flags), sums(&csv(&flags), &PLACES, "cycles"));
    let findings = list(&profile["findings"]);
    let chains: Vec<_> = findings.iter().filter(|finding| finding["chain"].is_array()).collect();
    let [chain] = chains[..] else { panic!("{chains:?}") };
    let (mut total, text) = (0.0, chain["explanation"].as_str().unwrap());
    for member in list(&chain["chain"]) {
        let key = ["commit", member["pc"].as_str().unwrap(), "stall"].map(String::from);
        total += stacks.get(&key[..]).unwrap_or(&0.0);
        assert!(findings.iter().all(|other| other == chain || other["pc"] != member["pc"]));
    }
    assert!((chain["cycles"].as_f64().unwrap() - total).abs() < 1e-3, "{total}: {chain}");
    assert!(
        text.contains("chain of 3") && text.contains("`divu") && text.contains("`mul"),
        "{text}"
    );
}

#[test]
fn a_loss_that_no_one_instruction_shows_is_still_found() {
    let profile =
        json(&["ir_optimize", "--skip", "1M", "--instructions", "30k", "--by", "function"]);
    let mut spread =
        list(&profile["findings"]).iter().filter(|f| f["spread_over"].as_u64() > Some(50));
    let starved = spread.find(|finding| finding["kind"] == "front-end").unwrap();
    assert!(list(&starved["causes"]).contains(&"icache-miss".into()), "{starved}");
}

#[test]
fn text_fits_the_width_and_is_coloured_only_where_that_is_wanted() {
    for width in [60, 80, 132] {
        let text = screen(&["four_phases", "--policy", "nci"], width);
        let widest = text.lines().max_by_key(|line| line.chars().count()).unwrap();
        assert!(widest.chars().count() <= width && !text.contains('\u{1b}'), "{widest}");
    }
    for (no_color, coloured) in [("", true), ("1", false)] {
        let mut forced = command(["profile", "late_store"]);
        let text = Ran::of(forced.env("CLICOLOR_FORCE", "1").env("NO_COLOR", no_color)).fine();
        assert_eq!(text.contains('\u{1b}'), coloured);
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    for format in ["table", "csv", "json", "folded"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        // These outputs are larger than the buffer, so the pipe is found closed part of the way.
        let line = "profile ir_optimize --skip 1M --instructions 30k --format";
        let ran = Ran::of(command(line.split(' ').chain([format])).stdout(writer));
        assert!(ran.status == Some(0) && !ran.stderr.contains("error"), "{ran:?}");
    }
}

#[test]
fn a_pipe_gives_the_files_stacks() {
    let path = trace("late_store");
    let file = Stdio::from(std::fs::File::open(&path).unwrap());
    assert_eq!(
        Ran::of(command(["profile", "-", "--format", "csv"]).stdin(file)).rows(),
        csv(&[&path])
    );
}

#[test]
fn what_cannot_be_shown_is_refused_with_its_remedy() {
    let path = trace("late_store");
    let refused = |flags: &[&str], cause| cyclestack([&["profile"], flags].concat()).refused(cause);
    refused(&["late_store", "--samples", "100"], "add --policy");
    refused(&["late_store", "--policy", "dip", "--period", "5,7"], "one rate");
    refused(&["late_store", "--policy", "dip", "--period", "1e15"], "took no sample");
    refused(&["late_store", "--policy", "tip", "--stage", "dispatch"], "at that stage");
    refused(&[&path, "--policy", "tea"], "tea is unavailable");
    refused(&[&path, "--by", "function"], "with --elf");
    refused(&["random:1", "--instructions", "1k", "--by", "line"], "built with -g");
}

const PLACES: [&str; 3] = ["stage", "pc", "state"];

#[test]
#[ignore = "needs shared/"]
fn the_stacks_of_real_traces_are_those_of_an_independent_implementation() {
    for (path, name) in [
        ("gem5/four_phases.o3.zst", "four_phases"),
        ("gem5/late_store.o3.zst", "late_store"),
        ("gem5/lua.o3.zst", "lua"),
        ("gem5/zlib.o3.zst", "zlib"),
        ("public/rsd_dhrystone.kanata.gz", "rsd_dhrystone"),
        ("public/uscope.o3.txt", "uscope"),
    ] {
        let expected = std::fs::read_to_string(shared(&format!("expected/{name}.csv"))).unwrap();
        let ours = csv(&[&shared(&format!("traces/{path}"))]);
        assert_close(sums(&ours, &PLACES, "cycles"), sums(&rows(&expected), &PLACES, "cycles"));
    }
}

#[test]
#[ignore = "needs shared/"]
fn a_trace_as_users_bring_it_gives_the_same_stacks_or_is_refused() {
    let form =
        |name| cyclestack(["profile", "--format", "csv", &shared(&format!("traces/forms/{name}"))]);
    let clean = sums(&csv(&[&trace("late_store")]), &PLACES, "cycles");
    for name in ["flag_prefix.zst", "mixed_with_exec.out", "crlf.zst", "empty_ticks.zst"] {
        assert_eq!(sums(&form(name).rows(), &PLACES, "cycles"), clean, "{name}");
    }
    let cut = form("cut_mid_line.zst");
    assert!(cut.stderr.contains("cut short"), "{}", cut.stderr);
    let cycles: f64 = sums(&cut.rows(), &PLACES, "cycles").values().sum();
    assert!(0.0 < cycles && cycles < clean.values().sum());
    form("two_cores.zst").refused("cores");
    form("rendered_chart.out").refused("o3-pipeview.py");
}

#[test]
#[ignore = "needs shared/"]
fn an_executable_gives_a_trace_its_functions_and_source() {
    let (path, elf) = (trace("four_phases"), shared("programs/four_phases.elf"));
    let profile = json(&[&path, "--elf", &elf, "--by", "line"]);
    let divide = list(&profile["places"]).iter().find(|p| p["name"] == "four_phases.c:44").unwrap();
    assert_eq!(divide["source"], "x = x / i + 0x9e3779b97f4a7c15;");
    assert!(list(&profile["places"]).iter().any(|place| place["inlined"][0] == "next_random"));
}

#[test]
fn an_export_of_format_1_gives_the_stacks_of_its_run() {
    let stored = rows(&std::fs::read_to_string(root("golden/formats/export.v1.csv")).unwrap());
    let mut read = csv(&[root("golden/formats/export.v1.kanata").to_str().unwrap()]);
    read.iter_mut().for_each(|row| row.retain(|column, _| stored[0].contains_key(column)));
    assert_eq!(read, stored);
}

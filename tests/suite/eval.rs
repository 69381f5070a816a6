//! `eval` and `list`.

use std::fs::File;

use crate::support::{Folder, Ran, command, cyclestack, golden, number, rows, run, shared, trace};

#[test]
fn the_accuracy_table_of_a_trace() {
    let ran = cyclestack(["eval", &trace("late_store")]);
    golden("eval_trace", &format!("{}\n{}", ran.stderr.clone(), ran.fine()));
}

#[test]
fn the_accuracy_table_of_several_inputs() {
    let traces = [trace("late_store"), trace("four_phases")];
    golden("eval_suite", &cyclestack(["eval", &traces[0], &traces[1], "--samples", "10k"]).fine());
}

#[test]
fn only_the_built_in_suite_is_said_to_have_less_noise_than_real_programs() {
    for (input, said) in [("", 1), ("sudoku", 0)] {
        let text =
            run(&format!("eval {input} --instructions 1k --policy dip --seeds 1"), &[]).fine();
        assert_eq!(text.matches("several times their noise").count(), said, "{text}");
    }
}

#[test]
fn csv_has_the_promised_columns_and_no_summary() {
    let text =
        run("eval late_store random:1:instructions=10k --policy dip --format csv", &[]).fine();
    let promised = "workload,policy,stage,granularity,period,samples,error_pct,ci_low_pct,ci_high_pct,bias_pct,noise_pct,lost_pct";
    assert!(text.starts_with(promised), "{text}");
    assert_eq!(rows(&text).len(), 2);
}

#[test]
fn every_policy_gets_the_same_samples_and_errs_by_no_more_than_bias_plus_noise() {
    let rows =
        run("eval late_store --policy all --granularity all --samples 2000 --format csv", &[])
            .rows();
    assert_eq!(rows.len(), (24 + 6) * 5);
    for row in rows.iter().filter(|row| row["note"].is_empty()) {
        let [error, bias, noise] =
            ["error_pct", "bias_pct", "noise_pct"].map(|column| number(row, column));
        assert!(error <= bias + noise + 1e-5 && row["samples"] == "2000", "{row:?}");
        assert!(
            number(row, "ci_low_pct") <= error && error <= number(row, "ci_high_pct"),
            "{row:?}"
        );
    }
    let blank = rows.iter().filter(|row| row["error_pct"].is_empty());
    assert!(blank.clone().all(|row| matches!(&*row["granularity"], "component" | "state")));
    assert!(
        blank.clone().any(|row| row["policy"] == "tip")
            && blank.clone().all(|row| row["policy"] != "tea")
    );
}

/// `dip` and `tea` by component, and with them `tip` by instruction.
fn assert_unbiased(inputs: &str, core: &str) {
    let flags = "--policy dip,tip,tea --granularity component,instruction --period 1000";
    let rows = run(&format!("eval {inputs} --core {core} {flags} --format csv"), &[]).rows();
    for row in
        rows.iter().filter(|row| (&*row["policy"], &*row["granularity"]) != ("tip", "component"))
    {
        assert_eq!(row["bias_pct"], "0.000000", "{row:?}");
    }
}

const PRESETS: [&str; 6] = ["boom", "megaboom", "small", "wide", "k10", "gem5"];

#[test]
fn the_exact_policies_have_no_bias_on_any_preset() {
    for core in PRESETS {
        assert_unbiased(
            "four_phases late_store k_means random:1 random:2 --instructions 50k",
            core,
        );
    }
}

/// `golden/bounds.toml` holds the same of the whole runs on `boom`.
#[test]
#[ignore = "needs half a minute"]
fn the_exact_policies_have_no_bias_on_any_workload_of_the_suite_on_any_preset() {
    PRESETS.into_iter().for_each(|core| assert_unbiased("--skip 1M --instructions 400k", core));
}

#[test]
fn the_bytes_do_not_depend_on_the_threads() {
    for inputs in ["four_phases", "four_phases late_store random:3:instructions=20k"] {
        let line = format!("eval {inputs} --policy all --samples 1000 --format json --jobs");
        let run = |jobs| run(&line, &[jobs]).fine();
        assert!(run("1") == run("2") && run("1") == run("7"));
    }
}

#[test]
fn a_policy_that_lacks_a_signal_says_so_and_the_others_run() {
    let ran = cyclestack(["eval", &trace("late_store"), "--policy", "tea,tip", "--format", "csv"]);
    assert!(ran.stderr.contains("tea: unavailable: it needs events"), "{}", ran.stderr);
    let rows = ran.rows();
    assert_eq!((&*rows[0]["bias_pct"], &*rows[1]["bias_pct"]), ("", "0.000000"));
}

#[test]
fn standard_input_gives_the_files_figures() {
    let piped = |flags: &[&str]| {
        Ran::of(
            command([&["eval", "-"], flags].concat())
                .stdin(File::open(trace("late_store")).unwrap()),
        )
    };
    for triggers in ["--trigger=independent", "--collisions"] {
        let flags = ["--samples", "700", "--format", "csv", triggers];
        let from_file = cyclestack([&["eval", &trace("late_store")], &flags[..]].concat()).fine();
        assert_eq!(piped(&flags).fine(), from_file.replace("late_store.o3.zst", "stdin"));
    }
}

#[test]
fn bad_input_gets_one_line_and_exit_status_2() {
    let folder = Folder::new();
    folder.write("empty", "").write("notes.txt", "Dear diary,\n").write("fft", "");
    for (arguments, cause) in [
        ("missing.o3", "missing.o3: No such file"),
        ("empty", "empty"),
        ("notes.txt", "notes.txt"),
        (".", "."),
        ("fft", "both a file and a built-in workload"),
        ("run.zst --policy pebs", "unknown policy `pebs`"),
        ("run.zst --policy tip --stage dispatch", "none of these policies"),
        ("run.zst --granularity function", "--elf"),
        ("run.zst --core wide", "--core applies to programs"),
        ("run.zst run.zst", "named twice"),
        ("run.zst --skip 1M", "leave none to measure"),
        ("late_store --width 4", "do not apply to programs"),
        ("late_store --core bom", "boom"),
        ("late_store --period nan", "a period must be"),
        ("late_store --period 2.5 --trigger fixed", "whole number"),
        ("late_store --seeds 10000 --period 1,2", "seeds times periods"),
    ] {
        folder.run(&format!("eval {arguments}")).refused(cause);
    }
}

#[test]
fn real_counters_at_too_short_a_period_say_so() {
    let ran = run("eval --policy tip --trigger fixed", &[&trace("late_store")]);
    let text = ran.fine();
    assert!(text.contains("Caveat census") && text.contains("samples for the 187500 asked"));
    let caveats = |flags| run(flags, &["late_store", "--format=csv"]).rows()[0]["caveats"].clone();
    assert_eq!(caveats("eval --policy dip --collisions"), "collisions");
    assert_eq!(caveats("eval --trigger jitter --period 100"), "");
}

#[test]
fn a_state_is_not_inferred_from_events_that_were_never_recorded() {
    let line = "eval --policy ibs --stage commit --granularity component --format csv";
    let error = |input: &str| run(line, &[input]).rows()[0]["error_pct"].clone();
    assert!(error(&trace("late_store")).is_empty() && !error("late_store").is_empty());
}

#[test]
fn a_result_never_replaces_an_input_and_a_core_file_never_passes_for_a_preset() {
    let folder = Folder::new();
    let plan =
        "policy = 'dip'\ninputs = ['late_store', 'run.zst']\ncore = 'boom.toml'\nlabels = 'l'\n";
    folder.write("boom.toml", "rob = 32\n").write("l", "");
    folder.write("sweep.toml", plan);
    folder.write("bounds.toml", format!("[[bound]]\n{plan}max_bias_pct = 1"));
    let own = ["eval", "profile", "export"].map(|name| format!("{name} run.zst -o ./run.zst"));
    let named = ["boom.toml", "run.zst", "l"]
        .map(|file| ["check", "sweep"].map(|name| format!("{name} -o {file}")));
    for line in own.iter().chain(named.as_flattened()).map(String::as_str).chain([
        "diff late_store run.zst -o run.zst",
        "eval run.zst --labels l -o l",
        "check boom.toml --junit boom.toml",
        "sweep boom.toml -o boom.toml",
        "check --baseline run.zst -o run.zst",
    ]) {
        folder.run(line).refused("both read and written");
    }
    folder.run("check --save new --junit ./new").refused("named for two results");
    let rows = folder.run("eval late_store --core boom.toml --format csv").rows();
    assert_eq!(rows[0]["core"], "boom.toml");
}

#[test]
fn a_list_that_cannot_be_one_number_is_a_list() {
    for clear in ["--period 100 --period 200", "--period 10,1k", "--samples 1000,500"] {
        assert_eq!(
            run(&format!("eval late_store --policy dip --format csv {clear}"), &[]).rows().len(),
            2
        );
    }
}

#[test]
fn list_names_what_the_other_commands_take() {
    let rows = cyclestack(["list", "--format", "csv"]).rows();
    let count = |kind| rows.iter().filter(|row| row["kind"] == kind).count();
    assert!(count("policy") == 24 && count("workload") >= 22 && count("core") == PRESETS.len());
    golden("list_policies", &cyclestack(["list", "policies"]).fine());
}

#[test]
#[ignore = "needs ../shared"]
fn the_bias_on_real_traces_is_the_independent_implementations() {
    let expected = rows(&std::fs::read_to_string(shared("expected/bias.csv")).unwrap());
    for same in expected.chunk_by(|a, b| a["trace"] == b["trace"]) {
        let path = match same[0]["trace"].as_str() {
            "rsd_dhrystone" => "public/rsd_dhrystone.kanata.gz".into(),
            "uscope" => "public/uscope.o3.txt".into(),
            name => format!("gem5/{name}.o3.zst"),
        };
        // The expected figures give a system call's time to the instruction before it. The reader does
        // so too if it cannot tell what the call is.
        let (folder, mut path) = (Folder::new(), shared(&format!("traces/{path}")));
        if same[0]["trace"].starts_with("words") {
            let bytes = zstd::decode_all(File::open(&path).unwrap()).unwrap();
            let text = String::from_utf8(bytes).unwrap();
            folder.write("words.o3", text.replace("svc ", "call ").replace("syscall", "unknown"));
            path = folder.path.join("words.o3").to_str().unwrap().into();
        }
        let found = run("eval --policy dip,tip,dt,dt-m,nci --format csv", &[&path]).rows();
        assert_eq!([&found[0]["bias_pct"], &found[1]["bias_pct"]], ["0.000000"; 2], "{path}");
        for row in same {
            let ours = found
                .iter()
                .find(|ours| (&ours["policy"], &ours["stage"]) == (&row["policy"], &row["stage"]))
                .unwrap();
            assert!(
                (number(ours, "bias_pct") - number(row, "bias_pct")).abs() <= 0.1,
                "{ours:?} for {row:?}"
            );
        }
    }
}

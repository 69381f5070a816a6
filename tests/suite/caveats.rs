//! A doubtful figure says so in every format, and never passes the gate.

use std::process::Stdio;

use crate::profile_formats::patched;
use crate::support::{Folder, Ran, number, root, rows, run, trace};

const DT: &str = "[[bound]]\npolicy = 'dt'\nstage = 'dispatch'\nmax_mean_error_pct = 10\n";

/// A folder with the first 100,000 bytes of a trace as `cut.zst`.
fn with_a_cut_trace() -> Folder {
    let folder = Folder::new();
    folder.write("cut.zst", &std::fs::read(trace("four_phases")).unwrap()[..100_000]);
    folder
}

#[track_caller]
fn assert_doubted(ran: Ran, why: &str) {
    assert!(ran.status == Some(2) && ran.stdout.starts_with("Cannot be judged"), "{ran:?}");
    assert!(ran.stdout.contains(why), "{ran:?}");
}

#[test]
fn a_cut_trace_stops_the_gate_unless_that_is_allowed() {
    let (folder, bounds) = (with_a_cut_trace(), format!("{DT}inputs = 'cut.zst'\n"));
    let ran = folder.write("bounds.toml", &bounds).run("check --junit r.xml");
    assert_doubted(ran, r#"allow = ["truncated"]"#);
    let junit = folder.read("r.xml");
    assert!(junit.contains(r#"errors="1""#) && junit.contains("Caveat truncated"), "{junit}");

    folder.write("bounds.toml", bounds + "allow = ['truncated']");
    let row = &folder.run("check --junit r.xml --save base.json --format csv").rows()[0];
    assert_eq!([&row["result"], &row["caveats"]], ["pass", "truncated"]);
    assert!(folder.read("r.xml").contains("Caveat truncated"));

    folder
        .copy(trace("four_phases"), "cut.zst")
        .write("bounds.toml", format!("{DT}inputs = 'cut.zst'"));
    folder.run("check --baseline base.json").refused("stored with the caveat truncated");
    assert_eq!(folder.run("check").status, Some(1));
}

#[test]
fn a_caveat_reaches_every_command_and_format() {
    let folder = with_a_cut_trace();
    folder.write("sweep.toml", "inputs = 'cut.zst'\npolicy = 'dip'\nseeds = 2");
    folder.write("samples.csv", "pc\n0x1013e\n");
    for command in [
        "eval cut.zst --seeds 2",
        "eval cut.zst --seeds 2 --compare",
        "profile cut.zst",
        "diff cut.zst cut.zst",
        "explain cut.zst --cycles 2000..2001",
        "overhead cut.zst --policy dip --seconds 1",
        "score cut.zst samples.csv",
        "sweep",
    ] {
        for format in ["table", "markdown", "latex"] {
            let text = folder.run(&format!("{command} --format {format}")).fine();
            let printed = |line: &str| !line.starts_with('%') && line.contains("Caveat truncated");
            assert!(text.lines().any(printed), "{command}: {text}");
        }
        let rows = folder.run(&format!("{command} --format csv")).rows();
        assert!(rows.iter().all(|row| row["caveats"] == "truncated"), "{command}");
        assert!(folder.run(&format!("{command} --format json")).fine().contains("\"truncated\""));
    }
    for format in ["html", "svg", "folded"] {
        let text = folder.run(&format!("profile cut.zst --format {format}")).fine();
        assert!(text.contains("aveat truncated"), "{format}");
    }
    folder.run("paper --out d cut.zst --policy dip --seeds 2").fine();
    for name in ["tables/headline.tex", "tables/stacks.md", "index.html"] {
        assert!(folder.read(&format!("d/{name}")).contains("Caveat truncated"), "{name}");
    }
    assert_eq!(rows(&folder.read("d/tables/headline.csv"))[0]["caveats"], "truncated");
}

#[test]
fn a_census_stops_the_gate() {
    let bounds = "[[bound]]\npolicy = 'dip'\ninputs = 'four_phases'\ntrigger = 'fixed'\nmax_error_pct = 0.01";
    assert_doubted(Folder::new().write("bounds.toml", bounds).run("check"), "Caveat census");
}

#[test]
fn a_fixed_period_in_step_with_a_loop_is_a_caveat_and_promises_no_sample_count() {
    let path = root("golden/cases/period4_loop.o3.zst");
    let eval = |flags: &str| {
        run(&format!("eval --policy tip --format csv {flags}"), &[path.to_str().unwrap()])
            .rows()
            .remove(0)
    };
    let aliased = eval("--period 100 --trigger fixed");
    assert!((number(&aliased, "error_pct") - 75.0).abs() < 0.5, "{aliased:?}");
    assert_eq!([&aliased["caveats"], &aliased["samples_needed"]], ["aliasing", ""]);
    for flags in ["--period 101 --trigger fixed", "--period 100 --trigger jitter", "--period 100"] {
        assert_eq!(eval(flags)["caveats"], "", "{flags}");
    }
    let line = "eval list_sort --skip 1M --instructions 300k --policy dip --period 101 --trigger fixed --collisions";
    assert_eq!(run(line, &["--format=csv"]).rows()[0]["samples_needed"], "");
}

#[test]
fn three_instructions_are_a_short_run() {
    let rows = run("eval late_store --skip 4890 --format csv", &[]).rows();
    assert!(rows.iter().all(|row| row["caveats"] == "short-run"));
}

#[test]
fn the_executable_of_another_program_is_refused() {
    let folder = Folder::new();
    let bounds = "[[bound]]\npolicy = 'dt'\ninputs = 'run.zst'\nelf = 'a.elf'\ngranularity = 'function'\nmax_bias_pct = 99";
    folder.write("bounds.toml", bounds).copy(trace("four_phases"), "run.zst");
    folder.copy(root("golden/cases/late_store.elf"), "a.elf");
    for line in ["check", "eval run.zst --elf a.elf", "profile run.zst --elf a.elf"] {
        folder.run(line).refused("not what was traced");
    }
    let right =
        folder.copy(root("golden/cases/four_phases.elf"), "a.elf").run("check --format csv");
    assert!((number(&right.rows()[1], "value") - 8.54).abs() < 0.01);
}

#[test]
fn an_exit_status_is_a_caveat_until_it_is_stated() {
    let folder = Folder::new();
    patched(&folder.path.join("a.elf"), "chase_pointers", "exits_with_9");
    let keys = "inputs = 'a.elf'\npolicy = 'dip'\nseeds = 2\n";
    let check = |status: &str| {
        folder
            .write("bounds.toml", format!("[[bound]]\nmax_bias_pct = 0\n{keys}{status}"))
            .run("check")
    };
    assert!(check("allow = 'exit-status'").fine().contains("Caveat exit-status, on a.elf"));
    assert!(!check("exit_status = 9").fine().contains("Caveat"));
    check("exit_status = 0").refused("exited with status 9, and not 0");

    for (status, left) in [("", "a.elf on boom\n"), ("exit_status = 9", "")] {
        let printed = folder.write("sweep.toml", format!("{keys}{status}")).run("sweep").fine();
        assert_eq!(printed.contains("Caveat exit-status"), status.is_empty());
        assert_eq!(folder.run("sweep --dry-run").fine(), left);
    }
}

#[test]
fn two_seeds_cannot_clear_a_large_growth() {
    let folder = Folder::new();
    let bounds =
        "[[bound]]\npolicy = 'dip'\ninputs = 'run.zst'\nperiod = 4\nseeds = 2\nmax_bias_pct = 0";
    folder.write("bounds.toml", bounds).run("check --save base.json").fine();
    folder.run("check --baseline base.json").fine();
    let mut sets: serde_json::Value = serde_json::from_str(&folder.read("base.json")).unwrap();
    sets[0]["scores"][0]["errors_pct"] = serde_json::json!([0.5, 3.0]);
    for expected in ["expected_error_pct", "predicted_noise_pct"] {
        sets[0]["scores"][0][expected].take();
    }
    let ran = folder.write("base.json", sets.to_string()).run("check --baseline base.json");
    assert_doubted(ran, "too few seeds");
}

#[test]
fn a_check_that_cannot_run_leaves_no_earlier_pass() {
    let folder = Folder::new();
    folder.write("bounds.toml", "[[bound]]\npolicy = 'dip'\ninputs = 'run.zst'\nmax_bias_pct = 0");
    for broken in ["gone.toml", "--tolerance x", "--baseline gone.json"] {
        folder.run("check --junit r.xml").fine();
        assert!(folder.read("r.xml").contains(r#"errors="0""#));
        assert_eq!(folder.run(&format!("check --junit r.xml {broken}")).status, Some(2));
        assert!(
            folder.read("r.xml").contains(r#"tests="1" skipped="0" failures="0" errors="1""#),
            "{broken}"
        );
    }
    let before = std::fs::read(folder.path.join("run.zst")).unwrap();
    folder.run("check --junit run.zst").refused("both read and written");
    assert_eq!(std::fs::read(folder.path.join("run.zst")).unwrap(), before);
}

#[test]
fn a_killed_export_leaves_no_file() {
    let folder = Folder::new();
    let mut export = folder.command("export - -o out.kanata");
    let mut child = export.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    // A pipe holds less than this, so the export has begun by the time that it is written.
    let trace = std::fs::read(trace("four_phases")).unwrap();
    std::io::Write::write_all(child.stdin.as_mut().unwrap(), &trace[..700_000]).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(folder.path.read_dir().unwrap().count(), 1);
}

#[test]
fn a_paper_replaces_the_last_whole_or_not_at_all_and_keeps_other_files() {
    let folder = Folder::new();
    let paper = |seeds| folder.run(&format!("paper --out d run.zst --policy dip --seeds {seeds}"));
    paper(2).fine();
    let (old, last) = (folder.read("d/results.json"), folder.path.join("d/tables/overhead.tex"));
    folder.write("d/notes.txt", "mine");
    // A folder in the place of one of the last files stops the writing near its end.
    std::fs::remove_file(&last).and_then(|()| std::fs::create_dir(&last)).unwrap();
    assert_eq!((paper(3).status, folder.read("d/results.json")), (Some(2), old.clone()));
    std::fs::remove_dir(last).unwrap();
    paper(3).fine();
    assert!(folder.read("d/results.json") != old && folder.read("d/notes.txt") == "mine");
    assert_eq!(folder.path.read_dir().unwrap().count(), 2);
}

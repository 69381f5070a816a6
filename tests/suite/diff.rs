//! `diff`: two cores, two programs, and how their places are matched.

use serde_json::Value;

use crate::profile::{assert_close, json, sums};
use crate::profile_formats::{patched, written_after};
use crate::support::{Folder, Ran, Row, command, cyclestack, golden, number, root, trace};

fn csv(arguments: &[&str]) -> Vec<Row> {
    cyclestack([&["diff", "--format", "csv"], arguments].concat()).rows()
}

fn unchanged(rows: &[Row]) -> bool {
    !rows.is_empty() && rows.iter().all(|row| number(row, "change") == 0.0)
}

#[test]
fn each_side_of_two_cores_is_that_cores_profile() {
    let rows = csv(&["late_store", "--core", "boom,wide"]);
    assert_eq!(rows, csv(&["late_store", "late_store", "--core", "boom", "--core", "wide"]));
    let keys = ["stage", "function", "state", "causes"];
    for (core, column) in [("boom", "cycles_before"), ("wide", "cycles_after")] {
        let profile = cyclestack(["profile", "late_store", "--core", core, "--format", "csv"]);
        assert_close(sums(&rows, &keys, column), sums(&profile.rows(), &keys, "cycles"));
    }
}

#[test]
fn the_speed_up_is_the_ratio_of_the_cycles() {
    let diff = cyclestack(["diff", "late_store", "--core", "boom,wide", "--format", "json"]).fine();
    let cycles = |core| json(&["late_store", "--core", core])["cycles"].as_f64().unwrap();
    assert_eq!(
        serde_json::from_str::<Value>(&diff).unwrap()["speed_up"],
        cycles("boom") / cycles("wide")
    );
}

#[test]
fn people_get_the_totals_and_the_largest_changes() {
    let mut diff = command(["diff", "four_phases", "--core", "boom,wide", "--top", "3"]);
    golden("diff_cores", &Ran::of(diff.env("COLUMNS", "100")).fine());
}

#[test]
fn a_compilers_copy_of_a_function_is_that_function() {
    let folder = tempfile::tempdir().unwrap();
    let copy = patched(&folder.path().join("a.elf"), "flip_coins.constprop.0", "flip_coins.isra.7");
    assert!(unchanged(&csv(&["four_phases", &copy])));
    let other = patched(&folder.path().join("b.elf"), "flip_coins.constprop.0", "toss_coins");
    let rows = csv(&["four_phases", &other, "--by", "function"]);
    let new = rows.iter().find(|row| row["function"] == "toss_coins").unwrap();
    assert!(new["place_before"].is_empty() && number(new, "change") > 0.0);
}

#[test]
fn the_lines_of_a_copied_source_file_are_matched_by_their_text() {
    let folder = tempfile::tempdir().unwrap();
    let copy = patched(&folder.path().join("a.elf"), "four_phases.c", "more_phases.c");
    assert!(!unchanged(&csv(&["four_phases", &copy])));
    std::fs::copy(root("eval/workloads/four_phases.c"), folder.path().join("more_phases.c"))
        .unwrap();
    written_after(copy.as_ref(), &folder.path().join("more_phases.c"), 0.0);
    let rows = csv(&["four_phases", &copy]);
    assert!(unchanged(&rows) && rows.iter().any(|row| row["place_after"] == "more_phases.c:17"));
}

#[test]
fn an_edited_source_is_not_shown_against_the_old_programs_lines() {
    let folder = Folder::new();
    let [old, source, new] = ["old", "four_phases.c", "new"].map(|name| folder.path.join(name));
    let mut program = std::fs::read(root("eval/workloads/bin/four_phases.elf")).unwrap();
    folder.write("old", &program).copy(root("eval/workloads/four_phases.c"), "four_phases.c");
    // `divu a0, a0, a5` becomes `remu a0, a0, a5`.
    let divide = program.windows(4).position(|it| it == 0x02f5_5533u32.to_le_bytes()).unwrap();
    program[divide..][..4].copy_from_slice(&0x02f5_7533u32.to_le_bytes());
    folder.write("new", program);
    // Between two builds of different code, even a moment shows an edit.
    for (seconds, edited) in [(0.0, false), (0.1, true), (60.0, true)] {
        written_after(&source, &old, seconds);
        written_after(&new, &source, 0.1);
        for (format, notice) in [
            ("table", "old: source newer"),
            ("csv", "old: source newer"),
            ("json", "newer_sources"),
        ] {
            let ran = folder.run(&format!("diff old new --format {format}"));
            let all = ran.stderr.clone() + &ran.fine();
            assert_eq!(all.matches(notice).count(), usize::from(edited), "{all}");
            assert!(format == "table" || all.contains("x = x / i") != edited, "{all}");
        }
    }
}

#[test]
fn traces_without_symbols_are_matched_by_address_only_if_they_run_the_same_code() {
    let (path, other) = (trace("late_store"), trace("four_phases"));
    assert!(unchanged(&csv(&[&path, &path])));
    let ran = cyclestack(["diff", &path, &other]);
    assert!(ran.status == Some(2) && ran.stderr.contains("run different code"), "{ran:?}");
}

#[test]
fn what_cannot_be_compared_is_refused() {
    let refused = |flags: &[&str], cause| cyclestack([&["diff"], flags].concat()).refused(cause);
    refused(&["late_store"], "a second input, or two cores");
    refused(&["late_store", "--core", "boom,wide,small"], "two sides");
    refused(&["late_store", &trace("late_store"), "--core", "boom,wide"], "two programs");
    refused(&["late_store", "four_phases", "--by", "instruction"], "different code");
    refused(&["-", "-"], "only once");
}

//! `explain` and `export`.

use std::process::Stdio;

use crate::support::{command, cyclestack, golden, number, trace};

#[test]
fn the_diagram_of_a_trace() {
    golden(
        "explain_trace",
        &cyclestack([
            "explain",
            &trace("late_store"),
            "--cycles",
            "3000..3007",
            "--policy",
            "dt,nci",
        ])
        .fine(),
    );
}

#[test]
fn the_slots_of_a_whole_run_add_up_to_its_dispatch_stacks_and_dip_names_the_same_owners() {
    let run = ["late_store", "--instructions", "60", "--stage", "dispatch", "--format", "csv"];
    let slots =
        cyclestack([&["explain", "--cycles", "200..1199", "--policy", "dip"], &run[..]].concat())
            .rows();
    let view = |name: &'static str| slots.iter().filter(move |row| row["view"] == name);
    let key =
        |row: &crate::support::Row| [&row["pc"], &row["state"], &row["causes"]].map(String::clone);
    assert!(view("exact").map(key).eq(view("dip").map(key)));
    let stacks = cyclestack([&["profile"], &run[..]].concat()).rows();
    for row in &stacks {
        assert_eq!(
            view("exact").filter(|slot| key(slot) == key(row)).count() as f64 / 4.0,
            number(row, "cycles"),
            "{row:?}"
        );
    }
    assert!(stacks.len() > 50);
}

#[test]
fn cycles_in_which_nothing_runs_are_refused() {
    cyclestack(["explain", "late_store", "--cycles", "1000000..1000010"])
        .refused("its last commits in cycle");
    assert_eq!(cyclestack(["explain", "late_store", "--cycles", "0..5000"]).status, Some(2));
}

#[test]
fn an_export_reads_back_to_the_same_stacks_with_their_causes() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("run.kanata").to_str().unwrap().to_owned();
    let stacks = |input: &[&str]| {
        let rows = cyclestack([&["profile", "--format", "csv"], input].concat()).rows();
        rows.iter()
            .map(|row| {
                ["stage", "pc", "state", "causes", "cycles"].map(|column| row[column].clone())
            })
            .collect::<Vec<_>>()
    };
    for input in
        [&["four_phases"][..], &["k_means", "--instructions", "30k"], &[&trace("late_store")]]
    {
        cyclestack([&["export", "--output", &log], input].concat()).fine();
        assert_eq!(stacks(&[&log]), stacks(input), "{input:?}");
    }
}

#[test]
fn a_reader_that_closes_the_pipe_is_no_error() {
    let mut child = command(["export", "four_phases"])
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn a_policy_that_records_states_and_no_causes_shows_its_states() {
    let line = "explain late_store --cycles 1000..1100 --stage commit --policy tip --format csv";
    let rows = cyclestack(line.split(' ')).rows();
    let of = |view: &str, column: &str| -> Vec<String> {
        rows.iter().filter(|row| row["view"] == view).map(|row| row[column].clone()).collect()
    };
    assert_eq!(of("tip", "state"), of("exact", "state"));
    assert!(of("tip", "causes").iter().all(String::is_empty));
}

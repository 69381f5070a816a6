//! `verify`, from the command line and from a user's tests.

use crate::support::{cyclestack, golden, number, run};

#[test]
fn an_exact_policy_passes() {
    let text = cyclestack(["verify", "--policy", "tip", "--cases", "50"]).fine();
    assert!(text.contains("tip      instruction   hold"), "{text}");
}

#[test]
#[ignore = "needs ten seconds"]
fn the_reference_and_every_policy_pass() {
    assert_eq!(cyclestack(["verify"]).fine().matches(" hold\n").count(), 25);
}

#[test]
fn tagging_is_shown_wrong_in_a_few_instructions_and_the_saved_log_shows_it_again() {
    let folder = tempfile::tempdir().unwrap();
    let log = folder.path().join("why.kanata").to_str().unwrap().to_owned();
    let ran = cyclestack(["verify", "--policy", "dt", "--expect-exact", "--save", &log]);
    assert_eq!(ran.status, Some(1));
    golden("verify_dt", &ran.stdout);
    let rows =
        cyclestack(["eval", &log, "--policy", "dip,dt", "--stage", "dispatch", "--format", "csv"])
            .rows();
    assert!(number(&rows[0], "bias_pct") == 0.0 && number(&rows[1], "bias_pct") > 10.0, "{rows:?}");
}

#[test]
#[ignore = "needs ten seconds"]
fn every_policy_that_claims_no_exactness_has_a_counterexample_of_at_most_six_instructions() {
    let ran = cyclestack([
        "verify",
        "--policy",
        "dt-m,ibs,ibs-op,spe,ris,profileme,tip-ilp,nci,nci-ilp,lci,software,events",
        "--expect-exact",
    ]);
    let sizes = ran.stdout.split("The smallest counterexample has ").skip(1);
    let sizes: Vec<u32> =
        sizes.map(|rest| rest.split(' ').next().unwrap().parse().unwrap()).collect();
    assert!(sizes.len() == 12 && sizes.iter().all(|size| *size <= 6), "{sizes:?}");
}

#[test]
fn a_proof_states_its_scope() {
    let line =
        "verify --prove --policy dip,tea --cases 20 --width 1 --window 2 --causes replay,ROB";
    golden("verify_prove", &run(line, &[]).fine());
}

#[test]
#[ignore = "needs two minutes"]
fn the_exact_policies_are_proved_on_the_default_machine() {
    let rows = run("verify --prove --policy dip-1,dip,tea,tip --format csv", &[]).rows();
    assert_eq!(rows.len(), 4);
    for row in &rows {
        assert_eq!(row["proof"], "proved", "{row:?}");
        assert_eq!((number(row, "width"), number(row, "window")), (2.0, 3.0));
    }
}

#[test]
fn the_search_draws_a_shortest_execution_for_each_biased_policy() {
    let ran = run("verify --prove --expect-exact --policy dt,dt-m,nci,tip-ilp --cases 20", &[]);
    assert_eq!(ran.status, Some(1));
    let shortest = "2 instructions in 1 cycle on a 2-wide core.\nNone is shorter with width 2,";
    for text in ["REFUTED", shortest, "0x104  DC"] {
        assert_eq!(ran.stdout.matches(text).count(), 4, "{}", ran.stdout);
    }
}

#[test]
fn bias_on_a_larger_machine_overrules_a_proof() {
    let ran = run("verify --prove --expect-exact --policy tip-ilp --width 1 --cases 20", &[]);
    assert_eq!(ran.status, Some(1));
    assert!(ran.stdout.contains("REFUTED") && ran.stdout.contains("share 2"), "{}", ran.stdout);
}

#[test]
fn what_cannot_be_decided_is_neither_proved_nor_refuted() {
    for (flags, reason) in [
        ("--policy dt:weight=latency --expect-exact", "reads the cycle counter"),
        ("--policy dip-burst --expect-exact", "exact on average at best"),
        ("--policy tip --memory 1", "limit of memory"),
    ] {
        let ran = run(&format!("verify --prove --cases 20 {flags}"), &[]);
        assert_eq!(ran.status, Some(2));
        assert!(ran.stdout.contains("undecided") && ran.stdout.contains(reason), "{}", ran.stdout);
        assert!(!ran.stdout.contains("proved") && !ran.stdout.contains("REFUTED"));
    }
    run("verify --prove --policy dt", &[]).refused("add --expect-exact");
}

#[path = "../../examples/head/examples/slot.rs"]
#[allow(dead_code, reason = "its `main` is not called")]
mod slot;

#[test]
fn the_guides_time_proportional_example_obeys_the_laws() {
    cyclestack::verify(slot::Slot).unwrap();
}

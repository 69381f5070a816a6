//! `verify`, from the command line and from a user's tests.

use crate::support::{cyclestack, golden, number};

#[test]
fn an_exact_policy_passes() {
    let text = cyclestack(["verify", "--policy", "tip", "--cases", "50"]).fine();
    assert!(text.contains("tip      instruction   hold"), "{text}");
}

#[test]
#[ignore = "needs ten seconds"]
fn the_reference_and_every_policy_pass() {
    assert_eq!(cyclestack(["verify"]).fine().matches(" hold\n").count(), 21);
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

#[path = "../../examples/head/examples/slot.rs"]
#[allow(dead_code, reason = "its `main` is not called")]
mod slot;

#[test]
fn the_guides_time_proportional_example_obeys_the_laws() {
    cyclestack::verify(slot::Slot).unwrap();
}

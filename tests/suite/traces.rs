//! Findings on traces, which record neither causes nor whole instructions.

use serde_json::Value;

use crate::support::{root, run, shared, trace};

fn case(name: &str) -> String {
    root(&format!("golden/cases/{name}")).to_str().unwrap().to_owned()
}

/// The findings, costliest first. None has an empty sentence.
fn findings(path: &str) -> Vec<Value> {
    let json: Value = serde_json::from_str(&run("profile --format json", &[path]).fine()).unwrap();
    let findings = json["findings"].as_array().unwrap().clone();
    assert!(findings.iter().all(|finding| !says(finding, " .")), "{findings:?}");
    findings
}

fn says(finding: &Value, words: &str) -> bool {
    finding["explanation"].as_str().unwrap().contains(words)
}

#[test]
fn the_flush_after_a_barrier_is_a_finding_on_the_barrier() {
    let first = &findings(&case("barrier.o3"))[0];
    assert_eq!(first["headline"], "Serialising flushes (inferred)");
    assert!(says(first, "`isb` (0x1004) empties the pipeline in 1 of 1 run"), "{first}");
}

#[test]
fn an_inferred_replay_is_called_one() {
    let findings = findings(&case("hindsight_b.kanata"));
    let replay = findings.iter().find(|it| it["headline"] == "Replayed load (inferred)").unwrap();
    assert!(says(replay, "fetched again 1 time in 1 run"), "{replay}");
}

#[test]
fn an_instruction_is_classed_and_named_by_the_micro_op_that_waited() {
    let findings = findings(&case("x86_multiply.o3"));
    for (headline, name) in [
        ("Slow multiply", "`IMUL_R_R_I : mul1s ebx, t1d` (0x400)"),
        ("Slow divide", "`DIV_R : div1 t0, rdx, rcx` (0x406)"),
        ("Slow load", "`ADD_R_P : ld t1, DS:[t7 + 0x40]` (0x409)"),
    ] {
        assert!(findings.iter().any(|it| it["headline"] == headline && says(it, name)), "{name}");
    }
}

#[test]
fn a_store_that_holds_dispatch_is_charged_in_full() {
    let first = &findings(&case("store_bound.o3"))[0];
    assert_eq!(first["headline"], "Store held at dispatch");
    assert_eq!(first["cycles"], 54.0);
    assert!((first["pct"].as_f64().unwrap() - 87.1).abs() < 0.1);
    assert!(says(&findings(&trace("four_phases"))[0], "(0x1013e)"));
}

#[test]
fn the_summary_shows_the_time_whose_cause_is_unknown() {
    let screen = run("profile", &[&case("store_bound.o3")]).fine();
    assert!(
        screen.contains("Cause unknown: 87.1% of the time at dispatch, 87.1% at commit"),
        "{screen}"
    );
    assert!(!run("profile late_store", &[]).fine().contains("Cause unknown"));
}

#[test]
#[ignore = "needs shared/"]
fn findings_on_x86_and_arm_name_the_micro_op_at_fault() {
    let x86 = findings(&shared("traces/gem5/words_x86.o3.zst"));
    assert!(
        x86.iter().any(|it| says(it, "`JNLE_I : wrip t1, t2` (0x408f5f) is followed by a flush"))
    );
    assert!(x86.iter().any(|it| says(it, "`ADD_LOCKED_P_I.mfence` (0x401710)")));
    let arm = findings(&shared("traces/gem5/words_arm.o3.zst"));
    assert!(arm.iter().any(|it| says(it, "`str") && it["headline"] == "Store held at dispatch"));
}

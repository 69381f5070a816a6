//! What each policy charges on runs that a person can check by eye.

use cyclestack_spec::{
    Cause, Cycle, Execution, Fate, Flush, FlushKind, Lifetime, Pc, Sample, Stage, rule,
};

use super::{life, policy, run};

pub(super) fn samples(name: &str, execution: &Execution, stage: Stage) -> Vec<Sample> {
    policy(name).lister(&execution.machine, stage, Cycle(0)..=Cycle::LAST).run(execution).unwrap()
}

/// The cycles from 1 to `last` that go to the instructions at 1, 2 and 3, at commit.
fn cycles(execution: &Execution, name: &str, last: u64) -> [f64; 3] {
    let mut cycles = [0.0; 3];
    let mut charge = |charges: Vec<(Pc, u64)>| {
        let total: u64 = charges.iter().map(|(_, weight)| weight).sum();
        charges
            .iter()
            .for_each(|(pc, weight)| cycles[pc.0 as usize - 1] += *weight as f64 / total as f64);
    };
    if name == "exact" {
        let owners = |c| rule::owners(execution, Stage::Commit, Cycle(c)).into_iter();
        (1..=last).for_each(|c| {
            charge(owners(c).map(|owner| (owner.component.pc, owner.ticks)).collect())
        });
    } else {
        let samples = samples(name, execution, Stage::Commit);
        for sample in samples.iter().filter(|sample| sample.triggered <= Cycle(last)) {
            charge(
                sample.charges.as_slice().iter().map(|(key, weight)| (key.pc, *weight)).collect(),
            );
        }
    }
    cycles
}

/// One of the worked examples of the TIP paper: the exact cycles, NCI's and LCI's.
fn published(execution: &Execution, last: u64, [exact, nci, lci]: [[f64; 3]; 3]) {
    let found = ["exact", "tip", "tea", "nci", "lci"].map(|name| cycles(execution, name, last));
    assert_eq!(found, [exact, exact, exact, nci, lci]);
}

fn mispredicting(at: u64, mut life: Lifetime) -> Lifetime {
    life.flush = Some(Flush::new(FlushKind::Mispredict, Cycle(at)));
    life
}

#[test]
fn two_commit_together() {
    published(
        &run([life(1, 0, 1), life(2, 0, 1)]),
        1,
        [[0.5, 0.5, 0.0], [1.0, 0.0, 0.0], [1.0, 0.0, 0.0]],
    );
}

#[test]
fn a_load_stalls() {
    let execution = run([life(1, 0, 1), life(2, 0, 42), life(3, 1, 42)]);
    published(&execution, 42, [[1.0, 40.5, 0.5], [1.0, 41.0, 0.0], [41.0, 1.0, 0.0]]);
}

#[test]
fn a_branch_is_mispredicted() {
    let execution = run([life(1, 0, 1), mispredicting(0, life(2, 0, 1)), life(3, 6, 7)]);
    published(&execution, 6, [[0.5, 4.5, 1.0], [1.0, 0.0, 5.0], [1.0, 5.0, 0.0]]);
}

#[test]
fn the_window_drains() {
    let execution = run([life(1, 0, 1), life(2, 0, 1), life(3, 42, 43)]);
    published(&execution, 42, [[0.5, 0.5, 41.0], [1.0, 0.0, 41.0], [1.0, 41.0, 0.0]]);
}

/// The run of `docs/policies.md`. `B` mispredicts, `w` is on the wrong path, and `D` misses.
///
/// ```text
/// cycle  0 1 2 3 4 5 6 7 8 9
/// A      D . C
/// B      D . . C
/// w        D x
/// C              D C
/// D              D . . . . C
/// E                D . . . C
/// ```
fn example() -> Execution {
    let mut wrong = life(0xf, 1, 2);
    wrong.fate = Fate::Squashed;
    let mut load = life(0xd, 4, 9);
    load.events = Cause::DcacheMiss.into();
    run([
        life(0xa, 0, 2),
        mispredicting(2, life(0xb, 0, 3)),
        wrong,
        life(0xc, 4, 5),
        load,
        life(0xe, 5, 9),
    ])
}

/// Whom each trigger blames, in order: `-` for a lost sample, with weights where asked.
fn blamed(name: &str, stage: Stage, weights: bool) -> String {
    let samples = samples(name, &example(), stage);
    let words = samples.iter().map(|sample| {
        let charges = sample.charges.as_slice().iter();
        let word: String = charges
            .map(|(key, w)| {
                format!("{:X}{}", key.pc.0, if weights { w.to_string() } else { String::new() })
            })
            .collect();
        if word.is_empty() { "-".to_owned() } else { word }
    });
    words.collect::<Vec<_>>().join(" ")
}

#[test]
fn the_dispatch_policies_on_the_example() {
    // Cycles 0 to 5, or the six ops that are fetched and dispatched in them.
    for (name, weights, expected) in [
        ("dip", true, "A1B1 B1B1 B2 B2 C1D1 E1"),
        ("dt", false, "A - C C C E"),
        ("ibs", false, "A - C C C E"),
        ("dt-m", false, "A B C C C E"),
        ("ibs-op", false, "A B - C D E"),
        ("ris", false, "A B - C D E"),
        ("spe", false, "A B - C D E"),
        ("spe:weight=latency", true, "A3 B4 - C2 D6 E5"),
    ] {
        assert_eq!(blamed(name, Stage::Dispatch, weights), expected, "{name}");
    }
}

#[test]
fn the_commit_policies_on_the_example() {
    // Cycles 2 to 9, or what is counted in them.
    for (name, weights, expected) in [
        ("tip", false, "A B C C D D D DE"),
        ("tea", false, "A B C C D D D DE"),
        ("tip-ilp", false, "A B C C D D D D"),
        ("nci", false, "A B C C D D D D"),
        ("nci-ilp", false, "A B C C DE DE DE DE"),
        ("lci", false, "A B B C C C C D"),
        ("lci:group=previous", false, "- A B B C C C C"),
        ("software", false, "B C D D E E E E"),
        ("software:skid=2", false, "C D E E - - - -"),
        ("profileme", true, "C2 D4 E0"),
        ("events:counters=9", true, "B1 C1 C40 D1 E1 E40 -"),
    ] {
        assert_eq!(blamed(name, Stage::Commit, weights), expected, "{name}");
    }
}

#[test]
fn a_vendors_sampler_records_only_its_own_events() {
    let causes =
        |name: &str| samples(name, &example(), Stage::Dispatch)[4].charges.as_slice()[0].0.causes;
    assert_eq!(causes("ibs-op"), Cause::DcacheMiss.into());
    assert!(causes("ibs-op:events=mispredict").is_empty());
}

//! The generators give only well-formed executions, and reach the hard cases.

use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestError;

use crate::generators::{Size, every_execution, executions, runner};
use crate::{Cycle, Execution, FlushKind, Lifetime, Stage, State, rule};

fn replayed(life: &Lifetime) -> bool {
    life.flush_kind() == Some(FlushKind::Replay)
}

/// Each committed record with the squashed ones that follow it.
fn gaps(execution: &Execution) -> impl Iterator<Item = &[Lifetime]> {
    execution.lifetimes.chunk_by(|_, later| !later.committed())
}

fn any_record(execution: &Execution, case: fn(&Lifetime) -> bool) -> bool {
    execution.lifetimes.iter().any(case)
}

#[test]
fn random_executions_are_well_formed_and_reach_every_case() {
    type Case = (&'static str, fn(&Execution) -> bool);
    let cases: [Case; 12] = [
        ("one wide", |e| e.machine.width == 1),
        ("over 16 wide", |e| e.machine.width > 16),
        ("a commit group over 16", |e| {
            let committed: Vec<_> = e.lifetimes.iter().filter(|life| life.committed()).collect();
            committed.chunk_by(|a, b| a.left == b.left).any(|group| group.len() > 16)
        }),
        ("a stall for two resources", |e| {
            rule::all_owners(e, Stage::Dispatch)
                .any(|o| o.component.state == State::Stall && o.component.causes.len() > 1)
        }),
        ("a starved commit stage", |e| {
            rule::all_owners(e, Stage::Commit).any(|o| o.component.state == State::Starved)
        }),
        ("a nested flush", |e| {
            any_record(e, |life| !life.committed() && life.flush.is_some() && !replayed(life))
        }),
        ("a front-end redirect", |e| {
            any_record(e, |life| life.committed() && life.redirect.is_some())
        }),
        ("a flush after its cause's commit", |e| {
            any_record(e, |life| life.flush.is_some_and(|f| f.at > life.left))
        }),
        ("a wrong path held at dispatch", |e| {
            any_record(e, |l| l.arrived != Cycle::NEVER && l.dispatched == Cycle::NEVER)
        }),
        ("a replay", |e| any_record(e, replayed)),
        ("a redirect and a replay in one gap", |e| {
            gaps(e).any(|gap| gap[0].flush_kind().is_some() && gap.iter().any(replayed))
        }),
        ("two replays in one gap", |e| {
            gaps(e).any(|gap| gap.iter().filter(|life| replayed(life)).count() > 1)
        }),
    ];
    let mut runner = runner(3, 0);
    let sample: Vec<_> =
        (0..2000).map(|_| executions().new_tree(&mut runner).unwrap().current()).collect();
    for execution in &sample {
        assert_eq!(execution.check(), Ok(()), "{execution:#?}");
    }
    for (name, case) in cases {
        assert!(
            sample.iter().filter(|execution| case(execution)).take(5).count() == 5,
            "too rare: {name}"
        );
    }
}

#[test]
fn an_execution_with_a_replay_shrinks_to_a_few_records() {
    let outcome = runner(4, 500).run(&executions(), |execution| {
        prop_assert!(!any_record(&execution, replayed));
        Ok(())
    });
    let Err(TestError::Fail(_, smallest)) = outcome else { panic!("no replay was generated") };
    assert!(smallest.lifetimes.len() <= 4, "{smallest:#?}");
}

#[test]
fn two_records_in_two_cycles_can_be_counted_by_hand() {
    // One wide, so the second dispatches and commits in cycle 1. The first commits in cycle 0 or
    // 1, with or without a redirect. Either it flushes in cycle 0 and the second arrives in cycle
    // 1, or it does not and the second arrives in cycle 0 or 1.
    assert_eq!(every_execution(Size { records: 2, cycles: 2, width: 1 }).len(), 2 * 2 * 3);
}

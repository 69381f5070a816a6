//! The attribution rule, one cycle at a time. This is the definition: it is written to be checked
//! against the words of `README.md`, and [`Reference`](crate::Reference) is held equal to it.
//!
//! Everything here expects a well-formed execution.

use std::ops::RangeInclusive;

use crate::{
    Cause, Causes, Component, Cycle, Execution, FlushKind, Lifetime, Profile, Stage, State,
    TICKS_PER_COMMIT_CYCLE, commit_share,
};

/// Who owns one dispatch slot, or one share of a cycle at commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Owner {
    /// The index of the record that is charged.
    pub record: usize,
    /// What it is charged with.
    pub component: Component,
    /// How much: see [`Stage::ticks_per_cycle`].
    pub ticks: u64,
}

/// When an instruction arrives at a stage.
fn arrives(stage: Stage, life: &Lifetime) -> Cycle {
    match stage {
        Stage::Dispatch => life.arrived,
        Stage::Commit => life.dispatched,
    }
}

/// When a committed instruction passes a stage.
fn passes(stage: Stage, life: &Lifetime) -> Cycle {
    match stage {
        Stage::Dispatch => life.dispatched,
        Stage::Commit => life.left,
    }
}

/// The owners of cycle `c`: one for each slot at dispatch, one for each share at commit.
/// Outside the stage's time there are none.
pub fn owners(execution: &Execution, stage: Stage, c: Cycle) -> Vec<Owner> {
    let run = &execution.lifetimes[..];
    let committed = (0..run.len()).filter(|&i| run[i].committed());
    let passing: Vec<usize> = committed.clone().filter(|&i| passes(stage, &run[i]) == c).collect();
    let prev = committed.clone().rfind(|&i| passes(stage, &run[i]) <= c);
    let next = committed.clone().find(|&i| passes(stage, &run[i]) > c);

    let owner = |(record, state): (usize, State), ticks| {
        let causes = causes(run, stage, c, record, state, next);
        let component = Component { pc: run[record].pc, state, causes };
        Owner { record, component: component.as_recorded(stage, &execution.machine), ticks }
    };
    let base = passing.iter().map(|&i| (i, State::Base));
    let lost = prev.zip(next).map(|(prev, next)| lost_time(run, stage, c, prev, next));
    match stage {
        Stage::Dispatch => {
            let slots = base.chain(lost.into_iter().cycle()).take(execution.machine.width as usize);
            slots.map(|slot| owner(slot, 1)).collect()
        }
        Stage::Commit if passing.is_empty() => {
            lost.map(|cycle| owner(cycle, TICKS_PER_COMMIT_CYCLE)).into_iter().collect()
        }
        Stage::Commit => base
            .enumerate()
            .map(|(i, share)| owner(share, commit_share(i, passing.len())))
            .collect(),
    }
}

/// Who is charged with time lost in cycle `c`, and in which state. The first line that applies decides.
fn lost_time(run: &[Lifetime], stage: Stage, c: Cycle, prev: usize, next: usize) -> (usize, State) {
    let redirected = run[prev].flush_kind().is_some();
    let first_attempt = attempts(run, next).first().map(|life| arrives(stage, life));
    if arrives(stage, &run[next]) <= c {
        (next, State::Stall)
    } else if redirected && first_attempt.is_none_or(|arrival| c < arrival) {
        (prev, State::Flush)
    } else if first_attempt.is_some() {
        (next, State::Flush)
    } else {
        (next, State::Starved)
    }
}

/// The causes with which `record` is charged in `state` in cycle `c`.
fn causes(
    run: &[Lifetime],
    stage: Stage,
    c: Cycle,
    record: usize,
    state: State,
    next: Option<usize>,
) -> Causes {
    let life = &run[record];
    let events = events(run, record);
    match (stage, state) {
        (Stage::Commit, _) => events,
        (Stage::Dispatch, State::Base) => Causes::NONE,
        (Stage::Dispatch, State::Stall) => life.refused_in(c).0,
        (Stage::Dispatch, State::Starved) => (events & Causes::FETCH_MISSES).or(Cause::Bubble),
        (Stage::Dispatch, State::Flush) if Some(record) == next => Cause::Replay.into(),
        (Stage::Dispatch, State::Flush) => {
            life.flush_kind().map(FlushKind::cause).into_iter().collect()
        }
    }
}

/// The events of a committed instruction: the union over all its attempts.
pub(crate) fn events(run: &[Lifetime], record: usize) -> Causes {
    attempts(run, record).iter().fold(run[record].all_events(), |all, a| all | a.all_events())
}

/// The attempts at a committed instruction that were replayed. A replay since the previous
/// committed instruction is one, unless an older flush, made then or later, undid it.
fn attempts(run: &[Lifetime], record: usize) -> Vec<&Lifetime> {
    let prev = (0..record).rfind(|&i| run[i].committed()).unwrap_or(record);
    let flushed_at = |i: usize| run[i].flush.map(|flush| flush.at);
    (prev + 1..record)
        .filter(|&i| run[i].flush_kind() == Some(FlushKind::Replay))
        .filter(|&i| (prev..i).all(|older| flushed_at(older) < flushed_at(i)))
        .map(|i| &run[i])
        .collect()
}

/// The cycles of a stage's time: from the first committed instruction's passing to the last one's.
pub fn time(execution: &Execution, stage: Stage) -> RangeInclusive<Cycle> {
    let passed = |life: Option<&Lifetime>| life.map(|life| passes(stage, life));
    let run = &execution.lifetimes;
    passed(run.first()).unwrap_or(Cycle::NEVER)..=passed(run.last()).unwrap_or_default()
}

/// The owners of every cycle of a stage's time.
pub(crate) fn all_owners(execution: &Execution, stage: Stage) -> impl Iterator<Item = Owner> {
    let time = time(execution, stage);
    (time.start().0..=time.end().0).flat_map(move |c| owners(execution, stage, Cycle(c)))
}

/// The cycle stacks of a stage.
pub fn stacks(execution: &Execution, stage: Stage) -> Profile {
    let charges = all_owners(execution, stage).map(|owner| (owner.component, owner.ticks.into()));
    Profile::new(stage, &execution.machine, charges)
}

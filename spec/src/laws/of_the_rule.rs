//! The laws of the attribution rule and of the signals.

use super::variations::Future;
use super::{Verdict, variations, verdict};
use crate::{Component, Cycle, Execution, Pc, Profile, Stacks, Stage, State, rule, signals_at};

/// Every law that needs no policy.
#[doc(hidden)]
pub const OF_THE_RULE: &[fn(&Execution) -> Verdict] = &[
    time_is_conserved,
    every_slot_has_one_owner,
    wrong_path_is_never_charged,
    moving_a_run_in_time_changes_nothing,
    renaming_addresses_changes_nothing_else,
    streaming_equals_slot_by_slot,
    signals_ignore_later_cycles,
];

/// The streaming reference's stacks; none if it refuses the execution.
fn streamed(execution: &Execution, stage: Stage) -> Option<Profile> {
    Stacks::of(&mut execution.clone()).ok().map(|stacks| stacks.at(stage).clone())
}

fn same_stacks(
    law: &'static str,
    stage: Stage,
    found: Option<Profile>,
    expected: &Profile,
) -> Verdict {
    verdict(law, stage, found.as_ref() == Some(expected), || {
        format!("found {found:?}, not {expected:?}")
    })
}

/// A stage's stacks add up to its time: from the first instruction's `base` time to the last one's.
pub fn time_is_conserved(execution: &Execution) -> Verdict {
    Stage::BOTH.into_iter().try_for_each(|stage| {
        let time = rule::time(execution, stage);
        let per_cycle = u128::from(stage.ticks_per_cycle(&execution.machine));
        let last_cycle = match stage {
            Stage::Commit => per_cycle,
            Stage::Dispatch => execution
                .lifetimes
                .iter()
                .filter(|l| l.committed() && l.dispatched == *time.end())
                .count() as u128,
        };
        let expected = u128::from(*time.end() - *time.start()) * per_cycle + last_cycle;
        let found = streamed(execution, stage).map_or(0, |stacks| stacks.total_ticks());
        verdict("time_is_conserved", stage, found == expected, || {
            format!("{found} ticks of {expected} are charged")
        })
    })
}

/// Each cycle before a stage's last is handed out whole, and each committed instruction has
/// exactly one `base` share.
pub fn every_slot_has_one_owner(execution: &Execution) -> Verdict {
    const LAW: &str = "every_slot_has_one_owner";
    Stage::BOTH.into_iter().try_for_each(|stage| {
        let time = rule::time(execution, stage);
        for c in (time.start().0..time.end().0).map(Cycle) {
            let ticks: u64 =
                rule::owners(execution, stage, c).iter().map(|owner| owner.ticks).sum();
            let whole = ticks == stage.ticks_per_cycle(&execution.machine);
            verdict(LAW, stage, whole, || format!("cycle {c} hands out {ticks} ticks"))?;
        }
        let base =
            rule::all_owners(execution, stage).filter(|owner| owner.component.state == State::Base);
        let committed =
            (0..execution.lifetimes.len()).filter(|&i| execution.lifetimes[i].committed());
        let once_each = base.map(|owner| owner.record).eq(committed);
        verdict(LAW, stage, once_each, || "the base shares are not one for each commit".into())
    })
}

/// Give every squashed record an address of its own: none of those is charged.
pub fn wrong_path_is_never_charged(execution: &Execution) -> Verdict {
    let mut marked = execution.clone();
    marked.lifetimes.iter_mut().for_each(|life| life.pc = Pc(life.committed().into()));
    Stage::BOTH.into_iter().try_for_each(|stage| {
        let clean = streamed(&marked, stage)
            .is_some_and(|stacks| stacks.ticks().all(|(key, _)| key.pc == Pc(1)));
        verdict("wrong_path_is_never_charged", stage, clean, || {
            "a squashed record is charged".into()
        })
    })
}

/// The same run, 10^15 cycles later, has the same stacks.
pub fn moving_a_run_in_time_changes_nothing(execution: &Execution) -> Verdict {
    let moved = variations::later(execution, Cycle(0), 10u64.pow(15));
    Stage::BOTH.into_iter().try_for_each(|stage| {
        let expected = rule::stacks(execution, stage);
        same_stacks(
            "moving_a_run_in_time_changes_nothing",
            stage,
            streamed(&moved, stage),
            &expected,
        )
    })
}

/// Renaming addresses, here so as to reverse their order, renames the stacks and no more.
pub fn renaming_addresses_changes_nothing_else(execution: &Execution) -> Verdict {
    let rename = |pc: Pc| Pc(!pc.0 & u64::MAX >> (u64::BITS - execution.machine.address_bits));
    let mut renamed = execution.clone();
    renamed.lifetimes.iter_mut().for_each(|life| life.pc = rename(life.pc));
    Stage::BOTH.into_iter().try_for_each(|stage| {
        let stacks = rule::stacks(execution, stage);
        let charges =
            stacks.ticks().map(|(key, ticks)| (Component { pc: rename(key.pc), ..key }, ticks));
        let expected = Profile::new(stage, &execution.machine, charges);
        same_stacks(
            "renaming_addresses_changes_nothing_else",
            stage,
            streamed(&renamed, stage),
            &expected,
        )
    })
}

/// The streaming reference equals the slot-by-slot rule.
pub fn streaming_equals_slot_by_slot(execution: &Execution) -> Verdict {
    Stage::BOTH.into_iter().try_for_each(|stage| {
        let expected = rule::stacks(execution, stage);
        same_stacks("streaming_equals_slot_by_slot", stage, streamed(execution, stage), &expected)
    })
}

/// Two executions that agree up to a cycle have the same signals up to it, even if all that is
/// then in flight commits in one and is squashed in the other.
pub fn signals_ignore_later_cycles(execution: &Execution) -> Verdict {
    Future::EACH.iter().try_for_each(|&future| {
        let differing = hindsight(execution, future, |ours, theirs, c| {
            signals_at(ours, c).get() == signals_at(theirs, c).get()
        });
        verdict("signals_ignore_later_cycles", Stage::Dispatch, differing.is_none(), || {
            let (cycle, c) = differing.unwrap_or_default();
            format!("the signals of cycle {cycle} change with other {future:?} after cycle {c}")
        })
    })
}

/// A cycle that does not look `alike` under this kind of future, and the later cycle after which
/// that future begins.
pub(crate) fn hindsight(
    execution: &Execution,
    future: Future,
    alike: impl Fn(&Execution, &Execution, Cycle) -> bool,
) -> Option<(Cycle, Cycle)> {
    let first = execution.lifetimes.first()?.fetched;
    future.of(execution, 8).find_map(|(c, other)| {
        let differing = (first.0..=c.0).map(Cycle).find(|&cycle| !alike(execution, &other, cycle));
        differing.map(|cycle| (cycle, c))
    })
}

//! The law that signals ignore later cycles catches each deliberate leak from the future.

use std::cell::Cell;

use super::of_the_rule::hindsight;
use super::variations::Future;
use crate::generators::{executions, runner};
use crate::{Cycle, Execution, Lifetime};

/// In how many of 200 random executions `holds`.
fn executions_where(holds: impl Fn(&Execution) -> bool) -> u32 {
    let count = Cell::new(0);
    let outcome = runner(1, 200).run(&executions(), |execution| {
        count.set(count.get() + u32::from(holds(&execution)));
        Ok(())
    });
    outcome.map(|()| count.get()).unwrap()
}

/// A signal that tells `leak` of each instruction in flight is caught by this kind of future.
fn is_caught<T: PartialEq>(future: Future, leak: impl Fn(&Lifetime) -> T) {
    let signal = |execution: &Execution, c: Cycle| -> Vec<T> {
        let in_flight = |life: &&Lifetime| life.fetched <= c && c <= life.left;
        execution.lifetimes.iter().filter(in_flight).map(&leak).collect()
    };
    let alike = |ours: &_, theirs: &_, c| signal(ours, c) == signal(theirs, c);
    let caught = executions_where(|execution| hindsight(execution, future, alike).is_some());
    assert!(caught >= 50, "{future:?} catches it in {caught} executions");
}

#[test]
fn a_right_path_bit_is_caught() {
    is_caught(Future::Fates, Lifetime::committed);
}

#[test]
fn events_that_are_known_before_commit_are_caught() {
    is_caught(Future::Events, |life| life.events);
}

#[test]
fn the_length_of_a_refusal_is_caught() {
    is_caught(Future::Refusals, |life| life.refusals);
}

#[test]
fn the_kind_of_a_coming_flush_is_caught() {
    is_caught(Future::FlushKinds, Lifetime::flush_kind);
}

#[test]
fn the_time_of_a_coming_flush_or_commit_is_caught() {
    is_caught(Future::Times, |life| life.flush.map(|flush| flush.at));
    is_caught(Future::Times, |life| life.left);
}

#[test]
fn the_next_address_to_be_fetched_is_caught() {
    let next = |execution: &Execution, c| {
        execution.lifetimes.iter().find(|life| life.fetched > c).map(|life| life.pc)
    };
    let alike = |ours: &_, theirs: &_, c| next(ours, c) == next(theirs, c);
    assert!(executions_where(|it| hindsight(it, Future::Addresses, alike).is_some()) >= 50);
}

#[test]
fn nearly_all_other_futures_are_well_formed() {
    for future in Future::EACH.into_iter().chain([Future::Details]) {
        let (all, sound) = (Cell::new(0), Cell::new(0));
        executions_where(|execution| {
            for (_, other) in future.candidates(execution, 8) {
                all.set(all.get() + 1);
                sound.set(sound.get() + u32::from(other.check().is_ok()));
            }
            true
        });
        let least = if future == Future::Fates { all.get() * 9 / 10 } else { all.get() };
        assert!(all.get() > 500 && sound.get() >= least, "{future:?}: {sound:?} of {all:?}");
    }
}

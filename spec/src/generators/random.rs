//! Random executions: random scripts for a random machine.

use proptest::collection::vec;
use proptest::option::weighted;
use proptest::prelude::*;
use proptest::sample::select;

use super::scripted::{Instruction, Step, run};
use crate::{Cause, Causes, Execution, FlushKind, Machine, Pc};

/// Well-formed executions of up to some hundred records, 1 to 20 wide, with stalls, nested
/// flushes, front-end redirects and replays. They shrink toward few records on a narrow machine.
pub fn executions() -> impl Strategy<Value = Execution> {
    (machine(), vec(step(), 0..24)).prop_map(|(machine, script)| run(machine, &script))
}

/// As [`executions`], on one machine.
pub fn executions_on(machine: Machine) -> impl Strategy<Value = Execution> {
    vec(step(), 0..24).prop_map(move |script| run(machine, &script))
}

fn machine() -> impl Strategy<Value = Machine> {
    let width = || prop_oneof![6 => 1..=4u32, 1 => 5..=20u32];
    let records = prop_oneof![
        6 => Just(Causes::ALL),
        1 => Just(Causes::NONE),
        1 => Just(Causes::of(&[Cause::IcacheMiss, Cause::Mispredict, Cause::DcacheMiss])),
    ];
    (width(), prop_oneof![width(), Just(24)], 0..32u32, records).prop_map(
        |(width, commit_width, taken, records)| Machine {
            commit_width,
            window: 32 - taken,
            address_bits: 16,
            records,
            ..Machine::of_width(width)
        },
    )
}

/// Mostly 0, and otherwise up to `most`.
fn seldom(most: usize) -> impl Strategy<Value = usize> {
    prop_oneof![2 => Just(0), 1 => 1..=most]
}

fn step() -> impl Strategy<Value = Step> {
    use FlushKind::{Exception, Mispredict, Replay, Serialize, Unknown};
    let fetch = prop_oneof![12 => vec(instruction(), 0..4), 1 => vec(instruction(), 0..24)];
    let commit = prop_oneof![8 => 0..3usize, 1 => 0..=24usize];
    let flush = (
        0..6usize,
        select(vec![Mispredict, Mispredict, Replay, Replay, Exception, Serialize, Unknown]),
    );
    let flushes = prop_oneof![3 => Just(Vec::new()), 2 => vec(flush, 0..3)];
    (seldom(7), fetch, seldom(4), seldom(4), commit, flushes).prop_map(
        |(idle, fetch, withhold, refuse, commit, flushes)| Step {
            idle: idle as u64,
            fetch,
            withhold,
            refuse,
            commit,
            flushes,
        },
    )
}

fn instruction() -> impl Strategy<Value = Instruction> {
    let implied = Causes::of(&[Cause::Mispredict, Cause::Replay, Cause::Exception]);
    let events = vec(select((Causes::EVENTS - implied).iter().collect::<Vec<_>>()), 0..3);
    let refusals = vec((select(Causes::RESOURCES.iter().collect::<Vec<_>>()), 1..12u64), 0..3);
    let redirect =
        weighted(0.15, (select(vec![FlushKind::Mispredict, FlushKind::Unknown]), 0..3u64));
    (1..12u64, events, refusals, redirect).prop_map(|(index, events, refusals, redirect)| {
        Instruction {
            pc: Pc(0x100 + 4 * index),
            events: events.into_iter().collect(),
            refusals,
            redirect,
        }
    })
}

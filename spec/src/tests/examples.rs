//! Small executions whose stacks a person can work out.

use crate::{
    Cause, Causes, CodeMap, Component, Cycle, Execution, Fate, Flush, FlushKind, Granularity,
    Lifetime, Machine, Pc, Profile, Shares, Stacks, Stage, State, commit_share,
};

fn life(pc: u64, arrived: u64, dispatched: u64, left: u64) -> Lifetime {
    Lifetime::committing(Pc(pc), Cycle(arrived), Cycle(dispatched), Cycle(left))
}

fn flushing(kind: FlushKind, at: u64, life: Lifetime) -> Lifetime {
    Lifetime { flush: Some(Flush { kind, at: Cycle(at) }), ..life }
}

fn squashed(life: Lifetime) -> Lifetime {
    Lifetime { fate: Fate::Squashed, ..life }
}

/// One line for each component of a run on a 2-wide machine.
fn stacks(records: Causes, lifetimes: &[Lifetime], stage: Stage) -> Vec<String> {
    let machine = Machine { records, ..Machine::of_width(2) };
    let stacks = Stacks::of(&mut Execution { machine, lifetimes: lifetimes.to_vec() }).unwrap();
    let line = |(key, cycles): (Component, f64)| {
        format!("{:x} {} {cycles} {}", key.pc.0, key.state, key.causes)
    };
    stacks.at(stage).cycles().map(|entry| line(entry).trim().to_owned()).collect()
}

/// The diagram of `README.md`.
fn diagram() -> [Lifetime; 5] {
    let mut load = Lifetime { events: Cause::IcacheMiss.into(), ..life(0xe, 7, 9, 11) };
    load.refuse(Cause::LoadQueue, Cycle(9));
    let branch = flushing(FlushKind::Mispredict, 2, life(0xb, 0, 0, 3));
    [life(0xa, 0, 0, 2), branch, squashed(life(0xc, 1, 1, 2)), life(0xd, 5, 5, 6), load]
}

#[test]
fn the_worked_diagram_at_dispatch() {
    let expected = [
        "a base 0.5",
        "b base 0.5",
        "b flush 4 mispredict",
        "d base 0.5",
        "e base 0.5",
        "e stall 2 load-queue",
        "e starved 1.5 icache-miss",
    ];
    assert_eq!(stacks(Causes::ALL, &diagram(), Stage::Dispatch), expected);
}

#[test]
fn the_worked_diagram_at_commit() {
    let expected = [
        "a base 1",
        "b base 1 mispredict",
        "b flush 1 mispredict",
        "d base 1",
        "d stall 1",
        "e base 1 icache-miss",
        "e stall 2 icache-miss",
        "e starved 2 icache-miss",
    ];
    assert_eq!(stacks(Causes::ALL, &diagram(), Stage::Commit), expected);
}

#[test]
fn a_cause_that_the_source_does_not_record_is_unknown() {
    let lines = stacks(Causes::NONE, &diagram(), Stage::Dispatch);
    assert!(
        lines.iter().all(|line| line.contains("base") != line.ends_with("unknown")),
        "{lines:?}"
    );
}

#[test]
fn a_replay_after_a_redirect_takes_over_at_its_first_arrival() {
    let attempt = Lifetime { events: Cause::DcacheMiss.into(), ..squashed(life(2, 4, 5, 7)) };
    let run = [
        flushing(FlushKind::Mispredict, 1, life(1, 0, 0, 2)),
        flushing(FlushKind::Replay, 7, attempt),
        life(2, 10, 10, 11),
    ];
    let dispatch = ["1 base 0.5", "1 flush 3.5 mispredict", "2 base 0.5", "2 flush 6 replay"];
    assert_eq!(stacks(Causes::ALL, &run, Stage::Dispatch), dispatch);
    let commit = [
        "1 base 1 mispredict",
        "1 flush 2 mispredict",
        "2 base 1 replay+dcache-miss",
        "2 stall 1 replay+dcache-miss",
        "2 flush 5 replay+dcache-miss",
    ];
    assert_eq!(stacks(Causes::ALL, &run, Stage::Commit), commit);
}

#[test]
fn a_gap_of_a_quadrillion_cycles_is_exact() {
    let far = 10u64.pow(15);
    let lines = stacks(Causes::ALL, &[life(1, 0, 0, 0), life(2, 0, 0, far + 1)], Stage::Commit);
    assert_eq!(lines, ["1 base 1", "2 base 1", "2 stall 1000000000000000"]);
}

#[test]
fn the_oldest_of_a_large_commit_group_takes_the_remainder() {
    assert_eq!((commit_share(0, 16), commit_share(15, 16)), (45_045, 45_045));
    assert_eq!((commit_share(0, 17), commit_share(16, 17)), (42_400, 42_395));
}

#[test]
fn error_is_the_share_of_time_in_the_wrong_place() {
    let shares = |granularity, charges: &[(u64, State, u128)]| {
        let charges = charges
            .iter()
            .map(|&(pc, state, n)| (Component { pc: Pc(pc), state, causes: Causes::NONE }, n));
        let profile = Profile::new(Stage::Commit, &Machine::of_width(1), charges);
        Shares::new(&profile, granularity, &CodeMap::default())
    };
    let error = |granularity, seen| {
        shares(granularity, &[(1, State::Base, 1), (1, State::Stall, 2), (2, State::Base, 1)])
            .error(&shares(granularity, seen))
    };
    assert_eq!(error(Granularity::Instruction, &[(1, State::Base, 30), (2, State::Base, 10)]), 0.0);
    assert_eq!(error(Granularity::Component, &[(1, State::Base, 30), (2, State::Base, 10)]), 0.5);
    assert_eq!(error(Granularity::Instruction, &[(2, State::Base, 1), (3, State::Base, 1)]), 0.75);
    assert_eq!(error(Granularity::State, &[(7, State::Base, 30), (8, State::Base, 10)]), 0.5);
    assert_eq!(error(Granularity::Instruction, &[]), 1.0);
}

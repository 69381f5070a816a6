//! Each flaw is found.

use crate::{Cause, Cycle, Execution, Fate, Flaw, Flush, FlushKind, Lifetime, Machine, Pc, Stacks};

/// A branch that mispredicts in cycle 3, its wrong path, and the right one.
fn sound() -> Execution {
    let life = |pc, dispatched, left| {
        Lifetime::committing(Pc(pc), Cycle(dispatched), Cycle(dispatched), Cycle(left))
    };
    let branch = Lifetime {
        flush: Some(Flush { kind: FlushKind::Mispredict, at: Cycle(3) }),
        ..life(0, 1, 4)
    };
    let wrong = Lifetime { fate: Fate::Squashed, ..life(4, 2, 3) };
    Execution {
        machine: Machine::of_width(1),
        lifetimes: vec![branch, wrong, life(8, 5, 7), life(12, 6, 8)],
    }
}

#[test]
fn each_flaw_is_named() {
    type Damage = (Flaw, fn(&mut Execution));
    let damages: [Damage; 14] = [
        (Flaw::Machine, |e| e.machine.width = 0),
        (Flaw::NoCommit, |e| e.lifetimes.clear()),
        (Flaw::SquashedEnd, |e| e.lifetimes.truncate(2)),
        (Flaw::Address, |e| e.machine.address_bits = 3),
        (Flaw::Stages, |e| e.lifetimes[2].left = Cycle(4)),
        (Flaw::FetchOrder, |e| e.lifetimes[3].fetched = Cycle(4)),
        (Flaw::DispatchOrder, |e| e.lifetimes[2].dispatched = Cycle(7)),
        (Flaw::CommitOrder, |e| e.lifetimes[2].left = Cycle(9)),
        (Flaw::Width, |e| e.lifetimes[2].dispatched = Cycle(6)),
        (Flaw::Window, |e| e.machine.window = 1),
        (Flaw::Events, |e| e.lifetimes[0].events = Cause::Rob.into()),
        (Flaw::Flush, |e| {
            e.lifetimes[2].flush = Some(Flush { kind: FlushKind::Replay, at: Cycle(7) })
        }),
        (Flaw::Squash, |e| e.lifetimes[1].left = Cycle(2)),
        (Flaw::Survivor, |e| {
            (e.lifetimes[2].fetched, e.lifetimes[2].arrived) = (Cycle(3), Cycle(3))
        }),
    ];
    assert_eq!(sound().check(), Ok(()));
    for (flaw, damage) in damages {
        let mut execution = sound();
        damage(&mut execution);
        assert_eq!(execution.check().map_err(|error| error.flaw), Err(flaw));
        assert!(Stacks::of(&mut execution).is_err(), "the reference accepts {flaw:?}");
    }
}

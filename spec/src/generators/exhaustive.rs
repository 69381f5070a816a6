//! Every small execution: all lists of records within a size, less those that are ill formed.

use crate::{
    Cause, Causes, Checker, Cycle, Execution, Fate, Flush, FlushKind, Lifetime, Machine, Pc,
};

/// The bounds of an enumeration.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    /// Exactly so many records.
    pub records: usize,
    /// All within so many cycles.
    pub cycles: u64,
    /// On a machine of this width.
    pub width: u32,
}

/// Every well-formed execution of that size, with every timing of arrivals, dispatches, commits,
/// redirects, mispredictions and replays. All records are fetched in cycle 0, where the first
/// arrives; each has its own address and events.
pub fn every_execution(size: Size) -> Vec<Execution> {
    let capacity = size.records as u32;
    let machine = Machine {
        commit_width: capacity,
        window: capacity,
        address_bits: 16,
        records: Causes::ALL,
        ..Machine::of_width(size.width)
    };
    let mut found = Vec::new();
    if let Ok(checker) = Checker::new(&machine) {
        let mut so_far = Execution { machine, lifetimes: Vec::new() };
        extend(&mut so_far, &checker, size.records, &every_record(size.cycles), &mut found);
    }
    found
}

fn extend(
    so_far: &mut Execution,
    checker: &Checker,
    records: usize,
    choices: &[Lifetime],
    found: &mut Vec<Execution>,
) {
    let index = so_far.lifetimes.len();
    if index == records {
        found.extend(checker.finish().is_ok().then(|| so_far.clone()));
        return;
    }
    for mut life in choices.iter().copied() {
        // The first record's wait and the last one's flushes lie outside the stages' time.
        let idle_start = index == 0 && life.dispatched != Cycle(0);
        let idle_end = index + 1 == records && life.flush_kind().is_some();
        let mut checker = checker.clone();
        if idle_start || idle_end || checker.check(&life).is_err() {
            continue;
        }
        life.pc = Pc(0x100 + 4 * index as u64);
        life.events = [Cause::DcacheMiss, Cause::IcacheMiss, Cause::ItlbMiss][index % 3].into();
        life.refuse([Cause::Rob, Cause::IssueQueue][index % 2], life.dispatched.min(life.left + 1));
        so_far.lifetimes.push(life);
        extend(so_far, &checker, records, choices, found);
        so_far.lifetimes.pop();
    }
}

/// Every record that may be well formed, given the right neighbours.
fn every_record(cycles: u64) -> Vec<Lifetime> {
    let from = |first: Cycle| (first.0..cycles).map(Cycle);
    let dropped = Lifetime::new(Pc(0), Cycle(0));
    let mut all = vec![dropped];
    for (arrived, left) in
        from(Cycle(0)).flat_map(|arrived| from(arrived).map(move |left| (arrived, left)))
    {
        all.push(Lifetime { arrived, left, ..dropped });
        for dispatched in from(arrived).take_while(|&dispatched| dispatched <= left) {
            let mispredictions =
                from(dispatched).map(|at| Some(Flush { kind: FlushKind::Mispredict, at }));
            for flush in [None, Some(Flush { kind: FlushKind::Replay, at: left })]
                .into_iter()
                .chain(mispredictions)
            {
                for redirect in [None, Some(FlushKind::Mispredict)] {
                    let life = Lifetime { arrived, dispatched, left, redirect, flush, ..dropped };
                    all.extend(
                        [Fate::Committed, Fate::Squashed].map(|fate| Lifetime { fate, ..life }),
                    );
                }
            }
        }
    }
    all
}

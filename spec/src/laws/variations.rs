//! Executions made from another, for the laws that compare two.

use crate::{Cycle, Execution, Fate, Flush, Lifetime, Pc, Stage, rule};

/// The same execution, so many cycles later.
pub(super) fn later(execution: &Execution, cycles: u64) -> Execution {
    let mut moved = execution.clone();
    for life in &mut moved.lifetimes {
        let Lifetime { fetched, arrived, dispatched, issued, completed, left, flush, .. } = life;
        let times = [fetched, arrived, dispatched, issued, completed, left];
        for time in times.into_iter().chain(flush.as_mut().map(|flush| &mut flush.at)) {
            *time = *time + cycles;
        }
    }
    moved
}

/// For a few cycles of the execution, one that agrees with it up to that cycle and not after.
pub(super) fn other_futures(execution: &Execution) -> impl Iterator<Item = (Cycle, Execution)> {
    let time = rule::time(execution, Stage::Dispatch);
    let (first, end) = (time.start().0, time.end().0);
    let stride = end.saturating_sub(first).div_ceil(4).max(1) as usize;
    (first..end)
        .step_by(stride)
        .map(Cycle)
        .map(|c| (c, cut_short(execution, c)))
        .filter(|(_, other)| other.check().is_ok())
}

/// Right after cycle `c`, the oldest instruction in flight commits and flushes all the others.
fn cut_short(execution: &Execution, c: Cycle) -> Execution {
    let mut lifetimes: Vec<_> =
        execution.lifetimes.iter().copied().filter(|life| life.fetched <= c).collect();
    let (mut flushed, mut blocked) = (false, false);
    for life in &mut lifetimes {
        if life.left <= c {
            // It committed with its events, even if its flush was yet to be announced.
            life.events = life.all_events();
        }
        life.flush = life.flush.filter(|flush| flush.at <= c);
        if life.left <= c {
            continue;
        }
        // Nothing is offered to dispatch past a record that is still on its way.
        blocked |= life.arrived.known() > Some(c);
        let so_far = |time: Cycle| if time <= c && !blocked { time } else { Cycle::NEVER };
        (life.arrived, life.dispatched) = (so_far(life.arrived), so_far(life.dispatched));
        (life.fate, life.left) = (Fate::Squashed, c + 1);
        if !flushed && life.arrived <= c {
            flushed = true;
            (life.fate, life.dispatched) = (Fate::Committed, life.dispatched.min(c + 1));
            life.flush.get_or_insert(Flush { kind: life.redirect.unwrap_or_default(), at: c + 1 });
        }
    }
    lifetimes.push(Lifetime::committing(Pc(0), c + 2, c + 2, c + 2));
    Execution { machine: execution.machine, lifetimes }
}

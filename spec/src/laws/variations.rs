//! Executions made from another, for the laws that compare two.

use crate::{Causes, Cycle, Execution, Fate, Flush, FlushKind, Lifetime, Pc, Stage, rule};

/// The same execution, with all that happens from cycle `from` on so many cycles later.
pub(super) fn later(execution: &Execution, from: Cycle, cycles: u64) -> Execution {
    changed(execution, |life| {
        let Lifetime { fetched, arrived, dispatched, issued, completed, left, flush, .. } = life;
        let times = [fetched, arrived, dispatched, issued, completed, left];
        let times = times.into_iter().chain(flush.as_mut().map(|flush| &mut flush.at));
        times.filter(|time| **time >= from).for_each(|time| *time = *time + cycles);
    })
}

fn changed(execution: &Execution, change: impl FnMut(&mut Lifetime)) -> Execution {
    let mut other = execution.clone();
    other.lifetimes.iter_mut().for_each(change);
    other
}

/// What is different after some cycle, in an execution that agrees with another up to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Future {
    /// What would have committed is squashed.
    Fates,
    Events,
    Refusals,
    FlushKinds,
    Times,
    Addresses,
    /// All of those but the fates.
    Details,
}

impl Future {
    /// Each single kind.
    pub const EACH: [Future; 6] = {
        use self::Future::*;
        [Fates, Events, Refusals, FlushKinds, Times, Addresses]
    };

    /// `execution` with this future after cycle `c`.
    fn after(self, execution: &Execution, c: Cycle) -> Execution {
        match self {
            Future::Fates => cut_short(execution, c),
            Future::Events => changed(execution, |life| {
                life.events = if life.left > c { Causes::EVENTS - life.events } else { life.events }
            }),
            Future::Refusals => changed(execution, |life| other_refusals(life, c)),
            Future::FlushKinds => changed(execution, |life| other_flush_kind(life, c)),
            Future::Times => later(execution, c + 1, 1 + c.0 % 3),
            Future::Addresses => {
                changed(execution, |life| life.pc.0 ^= u64::from(life.fetched > c))
            }
            Future::Details => {
                Future::EACH[1..].iter().fold(execution.clone(), |other, one| one.after(&other, c))
            }
        }
    }

    /// For up to so many cycles of the execution, it with this future after that cycle. A few of
    /// those with other fates are ill-formed.
    pub fn candidates(
        self,
        execution: &Execution,
        cycles: u64,
    ) -> impl Iterator<Item = (Cycle, Execution)> {
        // Other fates move the end of the run, and so whether its last flush gives a signal.
        let stage = if self == Future::Fates { Stage::Dispatch } else { Stage::Commit };
        let first = *rule::time(execution, Stage::Dispatch).start();
        let end = *rule::time(execution, stage).end();
        let stride = (end - first).div_ceil(cycles).max(1) as usize;
        (first.0..end.0).step_by(stride).map(Cycle).map(move |c| (c, self.after(execution, c)))
    }

    /// The candidates that are well formed, and differ from `execution`.
    pub fn of(
        self,
        execution: &Execution,
        cycles: u64,
    ) -> impl Iterator<Item = (Cycle, Execution)> {
        let candidates = self.candidates(execution, cycles);
        candidates.filter(move |(_, other)| other != execution && other.check().is_ok())
    }
}

/// What refuses it in cycle `c` does so for another time. If it has yet to arrive, others refuse it.
fn other_refusals(life: &mut Lifetime, c: Cycle) {
    let before = *life;
    for resource in Causes::RESOURCES.iter().filter(|_| before.arrived != Cycle::NEVER) {
        let until =
            before.refused_until().find(|&(one, _)| one == resource).map(|(_, until)| until);
        match until {
            Some(until) if until > c + 1 => life.refuse(resource, c + 1),
            Some(until) if until > c => life.refuse(resource, until + 2),
            None if before.arrived > c => life.refuse(resource, before.arrived + 1),
            _ => {}
        }
    }
}

/// A flush of which nothing has been announced by cycle `c` has another reason.
fn other_flush_kind(life: &mut Lifetime, c: Cycle) {
    use FlushKind::{Exception, Mispredict, Replay, Serialize, Unknown};
    let other = |kind| match kind {
        Mispredict => Exception,
        Exception => Serialize,
        Serialize | Unknown => Mispredict,
        Replay => Replay,
    };
    // An instruction that has committed showed its flush among its events.
    let shown = life.left <= c
        || life.flush.is_some_and(|flush| flush.at <= c)
        || life.redirect.is_some() && life.dispatched <= c;
    if !shown {
        life.redirect = life.redirect.map(other);
        life.flush = life.flush.map(|flush| Flush { kind: other(flush.kind), ..flush });
    }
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

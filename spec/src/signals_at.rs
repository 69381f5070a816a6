//! What hardware sees of an execution, one cycle at a time. This is the definition: it is written
//! to be checked against the words of `README.md`, and the streaming `Wiring` of
//! `cyclestack-policies` is held equal to it.
//!
//! Everything here expects a well-formed execution.

use crate::{
    Announced, Causes, Committed, Cycle, Dispatched, Execution, FetchTag, Fetched, FlushKind, Held,
    Lifetime, Position, Signals, rule,
};

/// The signals of cycle `c`.
pub fn signals_at(execution: &Execution, c: Cycle) -> OwnedSignals<'_> {
    let (run, machine) = (&execution.lifetimes[..], &execution.machine);
    let position = |index: usize| Position::new(index as u64, machine);
    let tag = |record: usize| FetchTag::new(record as u64);

    // The records that have entered the window, less those that an earlier cycle squashed. An
    // index in this list is a position. Those before `head` have committed.
    let entered: Vec<usize> = (0..run.len())
        .filter(|&i| run[i].dispatched <= c && (run[i].committed() || c <= run[i].left))
        .collect();
    let head = entered.iter().take_while(|&&i| run[i].committed() && run[i].left <= c).count();

    let fetched = (0..run.len())
        .filter(|&i| run[i].fetched == c)
        .map(|i| Fetched { pc: run[i].pc, tag: tag(i) })
        .collect();
    let dispatched: Vec<_> = (entered.iter().enumerate())
        .filter(|&(_, &i)| run[i].dispatched == c)
        .map(|(index, &i)| Dispatched::new(run[i].pc, tag(i), position(index), run[i].kind))
        .collect();
    let committed = (entered[..head].iter().enumerate())
        .filter(|&(_, &i)| run[i].left == c)
        .map(|(index, &i)| Committed::new(run[i].pc, position(index), rule::events(run, i)))
        .collect();
    let rest = Signals {
        now: c,
        held: held(run, c).filter(|_| dispatched.len() < machine.width as usize),
        tail: position(entered.len()),
        head: position(head),
        oldest: entered.get(head).map(|&i| run[i].pc),
        flush: flush(execution, c, &entered, head),
        ..Signals::blank(machine)
    };
    OwnedSignals { fetched, dispatched, committed, rest }
}

/// The record that is first in line at dispatch after cycle `c`'s dispatches, if it has arrived.
fn held(run: &[Lifetime], c: Cycle) -> Option<Held> {
    let in_line =
        |life: &&Lifetime| life.arrived != Cycle::NEVER && c < life.dispatched && c <= life.left;
    let first = run.iter().find(in_line)?;
    (first.arrived <= c).then(|| Held { pc: first.pc, by: first.refused_in(c).0 })
}

/// The flush that is announced at the end of cycle `c`: that of the oldest record to make one.
fn flush(execution: &Execution, c: Cycle, entered: &[usize], head: usize) -> Option<Announced> {
    let run = &execution.lifetimes[..];
    let position = |index: usize| Position::new(index as u64, &execution.machine);
    // The last record's flush gives no signal.
    let mut causes = entered.iter().enumerate().filter(|&(_, &i)| i + 1 < run.len());
    causes.find_map(|(index, &i)| {
        let from_window = run[i].flush.filter(|flush| flush.at == c).map(|flush| flush.kind);
        // A redirect is announced as its cause dispatches, unless a younger record follows at once.
        let youngest = index + 1 == entered.len();
        let redirect = run[i].redirect.filter(|_| run[i].dispatched == c && youngest);
        let kind = from_window.or(redirect)?;
        let in_window = index >= head;
        Some(Announced {
            kind,
            first_removed: position(if kind == FlushKind::Replay { index } else { index + 1 }),
            cause: in_window.then(|| position(index)),
            pc: run[i].pc,
            events: if in_window { Causes::EVENTS & kind.cause() } else { rule::events(run, i) },
            front_end: from_window.is_none(),
        })
    })
}

/// The signals of each cycle from the first record's fetch to the last one's commit.
pub fn all_signals(execution: &Execution) -> impl Iterator<Item = OwnedSignals<'_>> {
    let ends = execution.lifetimes.first().zip(execution.lifetimes.last());
    let cycles = ends.into_iter().flat_map(|(first, last)| first.fetched.0..=last.left.0);
    cycles.map(|c| signals_at(execution, Cycle(c)))
}

/// One cycle's signals, with the lists that [`Signals`] borrows.
pub struct OwnedSignals<'a> {
    fetched: Vec<Fetched>,
    dispatched: Vec<Dispatched>,
    committed: Vec<Committed>,
    rest: Signals<'a>,
}

impl OwnedSignals<'_> {
    /// The signals as a policy gets them.
    pub fn get(&self) -> Signals<'_> {
        let OwnedSignals { fetched, dispatched, committed, rest } = self;
        Signals { fetched, dispatched, committed, ..*rest }
    }
}

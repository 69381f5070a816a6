//! Every legal next cycle of a small machine. This is a definition: it is written to be checked
//! against the words of `README.md`.
//!
//! Nothing is chosen before a signal shows it. An instruction gets its address when it is first in
//! line at dispatch, and its events when it commits. There is no clock and no fetch.

use std::ops::ControlFlow::{self, Continue};

use super::{Scope, subsets};
use crate::{
    Announced, Cause, Causes, Committed, Dispatched, FetchTag, FlushKind, Held, Kind, Pc, Position,
    Signals, Table,
};

/// The state of the machine between two cycles.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Pipeline {
    /// The position that will commit next.
    head: Position,
    window: Table<Entry>,
    /// The instruction that is held at dispatch, and the resources that still refuse it.
    held: Option<(Pc, Causes)>,
    /// What the next instruction to dispatch inherits.
    next: Duties,
    /// The flush that the last instruction to commit has yet to make, with its address and events.
    late: Option<(FlushKind, Pc, Causes)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Entry {
    pc: Pc,
    duties: Duties,
}

/// What an instruction's past demands of its future.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
struct Duties {
    /// The events that it commits with, at least: those of its own flushes and of its attempts.
    events: Causes,
    /// The kinds of flush that it cannot make.
    barred: Causes,
}

/// One cycle of a run.
pub struct Transition<'a> {
    /// What the wires carry. `now`, `fetched`, and each dispatch's tag and kind are blank.
    pub signals: Signals<'a>,
    /// The state after it.
    pub next: &'a Pipeline,
    /// Whether an execution may end with it.
    pub may_end: bool,
}

/// The first instruction commits, so it is not replayed.
impl Default for Pipeline {
    fn default() -> Pipeline {
        let next = Duties { events: Causes::NONE, barred: Cause::Replay.into() };
        Pipeline { head: Position::default(), window: Table::new(), held: None, next, late: None }
    }
}

impl Pipeline {
    /// Gives `each` every legal next cycle, in a fixed order, until it breaks off.
    pub fn transitions<B>(
        &self,
        scope: &Scope,
        mut each: impl FnMut(&Transition) -> ControlFlow<B>,
    ) -> ControlFlow<B> {
        let (dispatched, committed) = (Table::new(), Table::new());
        Draft { scope, state: self.clone(), dispatched, committed, redirect: None, last: false }
            .dispatch(&mut each)
    }

    /// Whether this state can make every run that `other`, of the same outline, can: it has no
    /// further duties, and no fewer resources that may go on refusing.
    pub fn covers(&self, other: &Pipeline) -> bool {
        let fewer = |ours: Duties, theirs: Duties| {
            theirs.events.contains(ours.events) && theirs.barred.contains(ours.barred)
        };
        self.held.zip(other.held).is_none_or(|(ours, theirs)| ours.1.contains(theirs.1))
            && fewer(self.next, other.next)
            && self.window.iter().zip(&other.window).all(|(a, b)| fewer(a.duties, b.duties))
    }

    /// The state without what [`Pipeline::covers`] compares.
    pub fn outline(&self) -> Pipeline {
        let window = self.window.iter().map(|&entry| Entry { duties: Duties::default(), ..entry });
        let held = self.held.map(|(pc, _)| (pc, Causes::NONE));
        Pipeline { window: window.collect(), held, next: Duties::default(), ..*self }
    }
}

/// The event that a flush of this kind gives its cause, if it gives one.
fn implied(kind: FlushKind) -> Causes {
    Causes::EVENTS & kind.cause()
}

/// A cycle as far as it has been chosen. The order is dispatch, commit, flush.
#[derive(Clone)]
struct Draft<'a> {
    scope: &'a Scope,
    state: Pipeline,
    dispatched: Table<Dispatched>,
    committed: Table<Committed>,
    /// The redirect that the youngest to dispatch makes.
    redirect: Option<FlushKind>,
    /// Whether the youngest to commit could be the last record: it has announced nothing.
    last: bool,
}

type Each<'a, B> = dyn FnMut(&Transition) -> ControlFlow<B> + 'a;

impl Draft<'_> {
    fn position(&self, index: usize) -> Position {
        let machine = &self.scope.machine;
        Position::new((self.state.head.index(machine) + index) as u64, machine)
    }

    /// Dispatch ends here, or one more instruction enters the window.
    fn dispatch<B>(&self, each: &mut Each<B>) -> ControlFlow<B> {
        self.hold(each)?;
        let (machine, index) = (&self.scope.machine, self.state.window.len());
        if self.dispatched.len() == machine.width as usize || index == machine.window as usize {
            return Continue(());
        }
        for pc in self.scope.pcs().filter(|&pc| self.state.held.is_none_or(|held| held.0 == pc)) {
            let mut draft = self.clone();
            let duties = std::mem::take(&mut draft.state.next);
            draft.state.window.push(Entry { pc, duties });
            draft.state.held = None;
            let (tag, position) = (FetchTag::default(), self.position(index));
            draft.dispatched.push(Dispatched { pc, tag, position, kind: Kind::Unknown });
            draft.dispatch(each)?;
        }
        Continue(())
    }

    /// An instruction that is held stays so, and no further resource refuses it. Otherwise one may
    /// arrive, if a slot is free.
    fn hold<B>(&self, each: &mut Each<B>) -> ControlFlow<B> {
        if let Some((pc, by)) = self.state.held {
            return subsets(by).try_for_each(|by| self.held(pc, by).redirect(each));
        }
        self.redirect(each)?;
        let free = self.dispatched.len() < self.scope.machine.width as usize;
        let resources = self.scope.causes & Causes::RESOURCES;
        self.scope.pcs().filter(|_| free).try_for_each(|pc| {
            subsets(resources).try_for_each(|by| self.held(pc, by).redirect(each))
        })
    }

    fn held(&self, pc: Pc, by: Causes) -> Self {
        Draft { state: Pipeline { held: Some((pc, by)), ..self.state.clone() }, ..self.clone() }
    }

    /// The youngest to dispatch may redirect. It can then flush for no other reason, but be replayed.
    fn redirect<B>(&self, each: &mut Each<B>) -> ControlFlow<B> {
        self.commit(each)?;
        let possible = |&kind: &_| kind != FlushKind::Replay && !self.dispatched.is_empty();
        for kind in self.scope.flushes().filter(possible) {
            let mut draft = Draft { redirect: Some(kind), ..self.clone() };
            if let Some(Entry { duties, .. }) = draft.state.window.last_mut() {
                duties.events |= implied(kind);
                duties.barred |= Causes::ALL - kind.cause() - Cause::Replay;
            }
            draft.commit(each)?;
        }
        Continue(())
    }

    /// Commit ends here, or the oldest commits too. That one may still flush, now or later. Nothing
    /// commits until it has, because the flush would remove it.
    fn commit<B>(&self, each: &mut Each<B>) -> ControlFlow<B> {
        self.flush(each)?;
        let room = self.committed.len() < self.scope.machine.commit_width as usize;
        let oldest = self.state.window.first().filter(|_| room && self.state.late.is_none());
        let Some(&Entry { pc, duties }) = oldest else { return Continue(()) };
        for more in subsets((self.scope.causes & Causes::EVENTS) - duties.events) {
            let events = duties.events | more;
            let mut draft = self.clone();
            draft.committed.push(Committed { pc, position: self.state.head, events });
            draft.state.window.remove(0);
            draft.state.head = self.position(1);
            draft.last = (duties.barred - Cause::Replay).is_empty();
            draft.commit(each)?;
            draft.last = false;
            for kind in self.scope.flushes().filter(|&kind| kind != FlushKind::Replay) {
                if !duties.barred.contains(kind.cause()) && events.contains(implied(kind)) {
                    draft.state.late = Some((kind, pc, events));
                    draft.flush(each)?;
                }
            }
        }
        Continue(())
    }

    /// At most one flush is announced. An instruction makes no more than one.
    fn flush<B>(&self, each: &mut Each<B>) -> ControlFlow<B> {
        let (state, window) = (&self.state, &self.state.window);
        let by_committed = |kind, pc, events, front_end| Announced {
            kind,
            first_removed: state.head,
            cause: None,
            pc,
            events,
            front_end,
        };
        let by_entry = |kind, index: usize, front_end| Announced {
            first_removed: self.position(index + usize::from(kind != FlushKind::Replay)),
            cause: Some(self.position(index)),
            ..by_committed(kind, window[index].pc, implied(kind), front_end)
        };
        let emptied = |kept: usize| Pipeline {
            window: Table::from_slice(&window[..kept]),
            held: None,
            next: Duties::default(),
            ..*state
        };
        if let Some(kind) = self.redirect {
            let flush = match self.committed.last() {
                Some(op) if window.is_empty() => by_committed(kind, op.pc, op.events, true),
                _ => by_entry(kind, window.len() - 1, true),
            };
            return self.finish(Some(flush), state, each);
        }
        self.finish(None, state, each)?;
        if let Some((kind, pc, events)) = state.late {
            let next = Pipeline { late: None, ..emptied(0) };
            self.finish(Some(by_committed(kind, pc, events, false)), &next, each)?;
        }
        for (index, Entry { pc, duties }) in window.iter().copied().enumerate() {
            for kind in self.scope.flushes().filter(|kind| !duties.barred.contains(kind.cause())) {
                let (mut next, events) = (emptied(index), duties.events | implied(kind));
                match kind {
                    FlushKind::Replay => next.next.events = events,
                    _ => next
                        .window
                        .push(Entry { pc, duties: Duties { events, barred: Causes::ALL } }),
                }
                self.finish(Some(by_entry(kind, index, false)), &next, each)?;
            }
        }
        Continue(())
    }

    fn finish<B>(
        &self,
        flush: Option<Announced>,
        next: &Pipeline,
        each: &mut Each<B>,
    ) -> ControlFlow<B> {
        let Pipeline { head, window, held, .. } = &self.state;
        let signals = Signals {
            dispatched: &self.dispatched,
            held: held.map(|(pc, by)| Held { pc, by }),
            tail: self.position(window.len()),
            committed: &self.committed,
            head: *head,
            oldest: window.first().map(|entry| entry.pc),
            flush,
            ..Signals::blank(&self.scope.machine)
        };
        // The last record commits: none follows it, whether held, in the window or replayed.
        let may_end =
            self.last && window.is_empty() && held.is_none() && next.next.events.is_empty();
        each(&Transition { signals, next, may_end })
    }
}

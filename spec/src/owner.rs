//! The two registers that make a policy time-proportional: one that follows a window position
//! until its owner is certain, and a record of the last flush.

use crate::{Bits, Causes, FlushKind, Pc, Position, Signals, State, Wait};

/// A window position, occupied or not, and in the end the instruction that is charged for it.
///
/// Make one in `arm`, with [`Owner::at`] or [`LastFlush::owner`]. In `advance`, call
/// [`follow`](Owner::follow) and return what it [waits](Owner::wait) for. Pass the same `kept` events
/// to every method.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Owner {
    /// The state in which it is charged. It becomes `flush` if the position is squashed.
    pub state: State,
    /// The position that it follows.
    pub position: Position,
    /// Set once the owner has committed.
    pub pc: Option<Pc>,
    /// Those of the owner's events that are kept.
    pub events: Causes,
}

impl Owner {
    /// Whoever commits from `position`.
    #[inline(always)]
    pub fn at(state: State, position: Position) -> Owner {
        Owner { state, position, ..Owner::default() }
    }

    /// Takes in one cycle, and keeps `kept` of the owner's events. A flush that removes the
    /// position hands it to the flush's cause, and its kind is returned.
    #[inline(always)]
    pub fn follow(&mut self, signals: &Signals, kept: Causes) -> Option<FlushKind> {
        if self.pc.is_some() {
            return None;
        }
        if let Some(committed) = signals.commit_of(self.position) {
            (self.pc, self.events) = (Some(committed.pc), committed.events & kept);
            return None;
        }
        let flush = signals.flush_of(self.position)?;
        if flush.front_end && self.state == State::Stall {
            return None;
        }
        self.state = State::Flush;
        match flush.cause {
            Some(position) => self.position = position,
            None => (self.pc, self.events) = (Some(flush.pc), flush.events & kept),
        }
        Some(flush.kind)
    }

    /// What it waits for; nothing once the owner is known.
    #[inline(always)]
    pub fn wait(&self) -> Option<Wait> {
        self.pc.is_none().then_some(Wait::CommitOf(self.position))
    }

    /// Names its registers, and has the core carry the `kept` events.
    pub fn declare(&mut self, bits: &mut Bits, kept: Causes) {
        bits.carry_events(kept);
        bits.report("state", &mut self.state);
        bits.keep("position", &mut self.position);
        bits.report("address", &mut self.pc);
        bits.report("events", (&mut self.events, kept));
    }
}

/// The flush since which nothing has dispatched. It owns the refill.
///
/// This is an always-on register: call [`observe`](LastFlush::observe) in every cycle.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct LastFlush {
    /// Its kind; none once something has dispatched.
    pub kind: Option<FlushKind>,
    /// Its cause's address, while there is a kind.
    pub pc: Pc,
    /// Those of its cause's events that are kept.
    pub events: Causes,
}

impl LastFlush {
    /// A flush sets the record, and the next dispatch clears it.
    #[inline(always)]
    pub fn observe(&mut self, signals: &Signals, kept: Causes) {
        if let Some(flush) = signals.flush {
            *self = LastFlush { kind: Some(flush.kind), pc: flush.pc, events: flush.events & kept };
            return;
        }
        let refilling = signals.dispatched.is_empty();
        *self = std::hint::select_unpredictable(refilling, *self, LastFlush::default());
        if !kept.is_empty()
            && let Some(committed) = signals.committed.last().filter(|_| refilling)
        {
            // The cause is the youngest in the window, so it is the last to commit.
            self.events = committed.events & kept;
        }
    }

    /// The owner of time that is lost in this cycle with nothing to pass, and the flush that is
    /// to blame if there is one.
    #[inline(always)]
    pub fn owner(&self, signals: &Signals) -> (Owner, Option<FlushKind>) {
        let kind = self.kind.filter(|_| signals.dispatched.is_empty());
        let owner = match (kind, signals.youngest()) {
            (None, _) => Owner::at(State::Starved, signals.tail),
            (Some(FlushKind::Replay), _) => Owner::at(State::Flush, signals.tail),
            (Some(_), Some(cause)) => Owner::at(State::Flush, cause),
            (Some(_), None) => Owner {
                pc: Some(self.pc),
                events: self.events,
                ..Owner::at(State::Flush, signals.tail)
            },
        };
        (owner, kind)
    }

    /// Names its registers.
    pub fn declare(&mut self, bits: &mut Bits, kept: Causes) {
        bits.carry_events(kept);
        bits.share("last flush: kind", &mut self.kind);
        bits.share("last flush: address", &mut self.pc);
        bits.share("last flush: events", (&mut self.events, kept));
    }
}

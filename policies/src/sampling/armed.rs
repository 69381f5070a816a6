//! A capture, which is shown only the cycles that it waits for. No capture affects another, so they
//! are followed to their ends one after the other.

use cyclestack_spec::{Cycle, Policy, Signals, Wait};

use super::steps::{Start, Step, Steps};
use crate::evaluator::{MAX_WAITING, SamplingError};
use crate::wiring::Awaited;

/// The triggers that share one capture.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Span {
    /// How many: one op, or a number of consecutive cycles.
    pub triggers: u64,
    /// The cycle of the last of them.
    pub cycle: Cycle,
    /// When the last one's capture finished; never, while it has not.
    pub finished: Cycle,
    /// Whether it finished by itself, in an idle cycle. Each trigger then takes equally long.
    pub self_timed: bool,
    /// Whether its triggers were armed one by one, and found to have equal captures.
    pub joined: bool,
}

impl Span {
    /// That of a capture which has just been armed.
    #[inline(always)]
    pub fn new(triggers: u64, cycle: Cycle) -> Span {
        Span { triggers, cycle, finished: Cycle::NEVER, ..Span::default() }
    }

    /// When the capture of a trigger in `cycle` finishes.
    pub fn finish_of(&self, cycle: Cycle) -> Cycle {
        if self.self_timed { cycle + (self.finished - self.cycle) } else { self.finished }
    }
}

/// A capture that has been shown all that it waited for so far.
#[derive(Clone, Default)]
pub(super) struct Armed<C> {
    pub span: Span,
    pub capture: C,
    pub awaited: Awaited,
}

impl<C> Armed<C> {
    #[inline(always)]
    pub fn is_finished(&self) -> bool {
        self.awaited == Awaited::Nothing
    }

    /// Shows it a cycle of one step.
    #[inline(always)]
    pub fn show<P: Policy<Capture = C>>(
        &mut self,
        policy: &P,
        step: &Step<P::AlwaysOn>,
        signals: &Signals,
    ) {
        let commits = step.stretch.commits;
        self.awaited = match policy.advance(step.always_on, &mut self.capture, signals) {
            Wait::Done => {
                self.span.finished = signals.now;
                self.span.self_timed = signals.is_idle() & !self.span.joined;
                Awaited::Nothing
            }
            Wait::Commit => Awaited::Commit(commits),
            Wait::CommitOf(it) => Awaited::Commit(commits + signals.commits_before(it) as u64),
            Wait::Dispatch => Awaited::Dispatch,
            Wait::DispatchOf(tag) => Awaited::DispatchOf(tag),
            Wait::Cycles(cycles) => {
                Awaited::Cycle((signals.now + cycles.into()).max(step.last + 1))
            }
            _ => Awaited::Cycle(step.last + 1),
        };
    }

    /// Shows it what it waits for, in the steps from `from` on.
    #[inline(always)]
    pub fn follow<P: Policy<Capture = C>>(
        &mut self,
        policy: &P,
        steps: &Steps<P::AlwaysOn>,
        mut from: Start,
    ) {
        let mut idle = None;
        while !self.is_finished()
            && let Some((step, signals)) = steps.first_with(self.awaited, from, &mut idle)
        {
            self.show(policy, &step, signals);
            from = step.after();
        }
    }
}

/// The unfinished captures, oldest first. Each has the number of the steps before those that armed
/// it, and a `T` that says what it is for.
pub(super) struct Waiting<C, T>(Vec<(u64, Armed<C>, T)>);

impl<C, T> Waiting<C, T> {
    pub fn new() -> Self {
        Waiting(Vec::new())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Gives its index, which holds until they are resumed.
    #[inline(never)]
    pub fn push<A>(&mut self, steps: &Steps<A>, armed: Armed<C>, purpose: T) -> usize {
        self.0.push((steps.earlier, armed, purpose));
        self.0.len() - 1
    }

    pub fn purpose(&mut self, index: usize) -> &mut T {
        &mut self.0[index].2
    }

    /// Follows each through `steps`, and hands on those that finish.
    #[inline(never)]
    pub fn resume<P: Policy<Capture = C>>(
        &mut self,
        policy: &P,
        steps: &Steps<P::AlwaysOn>,
        mut hand_on: impl FnMut(&Armed<C>, &T) -> Result<(), SamplingError>,
    ) -> Result<(), SamplingError> {
        let finished = self.0.extract_if(.., |(_, armed, _)| {
            armed.follow(policy, steps, steps.start());
            armed.is_finished()
        });
        finished.into_iter().try_for_each(|(_, armed, purpose)| hand_on(&armed, &purpose))?;
        match self.0.first() {
            Some((since, ..)) if steps.earlier - since > MAX_WAITING => Err(SamplingError::Stuck),
            _ => Ok(()),
        }
    }

    /// All of them, when the run has ended.
    pub fn into_iter(self) -> impl Iterator<Item = (Armed<C>, T)> {
        self.0.into_iter().map(|(_, armed, purpose)| (armed, purpose))
    }
}

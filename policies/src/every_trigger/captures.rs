//! Gives every trigger that could fire its own capture registers, and shows each capture only the
//! cycles that it waits for.
//!
//! No capture affects another, so they are followed to their ends one after the other.

use std::collections::VecDeque;

use cyclestack_spec::{Counter, Cycle, Machine, Policy, Signals, Stage, Wait, choices_of};

use super::steps::{Start, Step, Steps};
use crate::Stretches;
use crate::evaluator::{MAX_WAITING, SamplingError};
use crate::wiring::Awaited;

/// The triggers that share one capture.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Span {
    /// The counter's value after the last of them, from 0 at the start of the first stage's time.
    pub end: u64,
    /// How many: one op, or a number of consecutive cycles.
    pub triggers: u64,
    /// The cycle of the last of them.
    pub cycle: Cycle,
    /// When the last one's capture finished; never, while it has not.
    pub finished: Cycle,
    /// Whether it finished by itself, in an idle cycle. Each trigger then takes equally long.
    pub self_timed: bool,
    /// Whether its triggers were armed one by one, and found to have equal captures.
    joined: bool,
    /// Its random choice. The spans of all choices stand together, and are alike but for this.
    pub choice: u16,
    /// For each of [`Stage::BOTH`]: whether it is sampled, and its time holds them.
    pub within: [bool; 2],
}

impl Span {
    /// That of a capture which has just been armed.
    #[inline(always)]
    fn new(end: u64, triggers: u64, cycle: Cycle, within: [bool; 2]) -> Span {
        Span { end, triggers, cycle, within, finished: Cycle::NEVER, ..Span::default() }
    }

    /// The cycle in which the counter has this value.
    pub fn cycle_of(&self, count: u64) -> Cycle {
        Cycle(self.cycle.0 - (self.end - 1 - count))
    }

    /// When the capture of a trigger in `cycle` finishes.
    pub fn finish_of(&self, cycle: Cycle) -> Cycle {
        if self.self_timed { cycle + (self.finished - self.cycle) } else { self.finished }
    }
}

/// A capture that has been shown all that it waited for so far.
#[derive(Clone, Default)]
struct Armed<C> {
    span: Span,
    capture: C,
    awaited: Awaited,
}

impl<C> Armed<C> {
    #[inline(always)]
    fn is_finished(&self) -> bool {
        self.awaited == Awaited::Nothing
    }

    /// Whether the triggers of `step` can share it, if they arm the same. Those of several idle cycles
    /// are alike only up to a shift in time, which matters to a policy that has a timer or waits for one.
    #[inline(always)]
    fn can_be_joined<A>(&self, step: &Step<A>, has_timer: bool) -> bool {
        let timed = has_timer || matches!(self.awaited, Awaited::Cycle(_));
        let single = || step.cycles == 1 && (self.span.joined || self.span.triggers == 1);
        !self.is_finished() && (!timed || single())
    }

    /// Shows it a cycle of one step.
    #[inline(always)]
    fn show<P: Policy<Capture = C>>(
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
    fn follow<P: Policy<Capture = C>, const WHOLE: bool>(
        &mut self,
        policy: &P,
        steps: &Steps<P::AlwaysOn, WHOLE>,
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

    /// As [`Armed::follow`], through all of `steps`. Its speed does not merit inlining.
    #[inline(never)]
    fn resume<P: Policy<Capture = C>, const WHOLE: bool>(
        &mut self,
        policy: &P,
        steps: &Steps<P::AlwaysOn, WHOLE>,
    ) {
        self.follow(policy, steps, steps.start());
    }
}

/// One policy's registers. A capture does not depend on the stage, so one serves both.
pub(super) struct Captures<P: Policy> {
    pub policy: P,
    /// Which of [`Stage::BOTH`] are sampled.
    sampled: [bool; 2],
    counter: Counter,
    timer: u32,
    pub choices: u32,
    always_on: P::AlwaysOn,
    /// The last to be armed, while the next trigger may still join it.
    open: Option<Armed<P::Capture>>,
    /// The others that have not been handed on, in the order of their triggers.
    armed: VecDeque<Armed<P::Capture>>,
    /// How many have left `armed`, and the numbers of those in it that were unfinished when last seen.
    departed: usize,
    unfinished: Vec<usize>,
    count: u64,
}

impl<P: Policy> Captures<P> {
    pub fn new(policy: P, machine: &Machine, stages: &[Stage]) -> Captures<P> {
        let (about, choices) = (policy.about(), choices_of(&policy, machine));
        Captures {
            policy,
            sampled: Stage::BOTH.map(|stage| stages.contains(&stage)),
            counter: about.counter,
            timer: about.timer,
            choices,
            always_on: P::AlwaysOn::default(),
            open: None,
            armed: VecDeque::new(),
            departed: 0,
            unfinished: Vec::new(),
            count: 0,
        }
    }

    /// Runs through `stretches`, and hands on finished captures in the order of their triggers.
    pub fn accept(
        &mut self,
        stretches: &Stretches,
        mut hand_on: impl FnMut(&P, &Span, &P::Capture) -> Result<(), SamplingError>,
    ) -> Result<(), SamplingError> {
        let mut place = 0;
        while place < stretches.len() {
            place = match self.joins() && self.timer == 0 {
                true => self.accept_some::<true>(stretches, place, &mut hand_on)?,
                false => self.accept_some::<false>(stretches, place, &mut hand_on)?,
            };
        }
        Ok(())
    }

    /// Whether each step arms one capture, which may then be that of the step before.
    fn joins(&self) -> bool {
        self.counter == Counter::Cycles && self.choices == 1
    }

    /// Runs through some of `stretches`, from `place` on, and gives the place after them. A `PLAIN`
    /// policy [joins](Captures::joins), and makes one step of each stretch.
    fn accept_some<const PLAIN: bool>(
        &mut self,
        stretches: &Stretches,
        place: usize,
        hand_on: &mut impl FnMut(&P, &Span, &P::Capture) -> Result<(), SamplingError>,
    ) -> Result<usize, SamplingError> {
        let steps = Steps::new(stretches, place, (&self.policy, self.timer), &mut self.always_on);
        let within = Stage::BOTH.map(|it| self.sampled[it as usize] && stretches[place].within(it));
        // A span lies alike in each stage's time.
        if let Some(open) = self.open.take_if(|open| open.span.within != within) {
            self.enqueue(open);
        }
        self.unfinished.retain(|number| {
            let armed = &mut self.armed[number - self.departed];
            armed.resume(&self.policy, &steps);
            !armed.is_finished()
        });
        self.hand_on_finished(hand_on)?;
        match within {
            [false, false] => {}
            _ if PLAIN || self.joins() => self.arm_or_join::<PLAIN>(&steps, within, hand_on)?,
            _ => self.arm_each(&steps, within, hand_on)?,
        }
        self.hand_on_finished(hand_on)?;
        Ok(steps.end())
    }

    /// Hands on the remaining captures, finished or not.
    pub fn drain(&mut self, mut hand_on: impl FnMut(&P, &Span, &P::Capture)) {
        for armed in self.armed.drain(..).chain(self.open.take()) {
            hand_on(&self.policy, &armed.span, &armed.capture);
        }
    }

    #[inline(never)]
    fn enqueue(&mut self, armed: Armed<P::Capture>) {
        self.unfinished.extend((!armed.is_finished()).then_some(self.departed + self.armed.len()));
        self.armed.push_back(armed);
    }

    #[inline(never)]
    fn hand_on_finished(
        &mut self,
        hand_on: &mut impl FnMut(&P, &Span, &P::Capture) -> Result<(), SamplingError>,
    ) -> Result<(), SamplingError> {
        let finished = self.armed.iter().take_while(|armed| armed.is_finished()).count();
        // The choices of one trigger are handed on together.
        let departing = finished - finished % self.choices as usize;
        self.departed += departing;
        (self.armed.drain(..departing))
            .try_for_each(|armed| hand_on(&self.policy, &armed.span, &armed.capture))?;
        if self.armed.len() as u64 > MAX_WAITING { Err(SamplingError::Stuck) } else { Ok(()) }
    }

    /// Arms and follows a capture for each counted op or step, and each of its choices.
    #[inline(never)]
    fn arm_each<const WHOLE: bool>(
        &mut self,
        steps: &Steps<P::AlwaysOn, WHOLE>,
        within: [bool; 2],
        hand_on: &mut impl FnMut(&P, &Span, &P::Capture) -> Result<(), SamplingError>,
    ) -> Result<(), SamplingError> {
        let (mut armed, mut idle) = (Armed::default(), None);
        for step in steps.iter() {
            let (always_on, signals) = (step.always_on, step.signals(&mut idle));
            let (captures, triggers) = match self.counter {
                Counter::Ops => (self.policy.count(always_on, signals), 1),
                _ => (1, step.cycles),
            };
            for op in 0..captures {
                self.count += triggers;
                for choice in 0..self.choices {
                    armed.span = Span::new(self.count, triggers, signals.now, within);
                    armed.span.choice = choice as u16;
                    armed.capture = self.policy.arm(always_on, signals, op);
                    self.policy.choose(always_on, &mut armed.capture, signals, choice);
                    armed.show(&self.policy, &step, signals);
                    armed.follow(&self.policy, steps, step.after());
                    if self.choices == 1 && armed.is_finished() && self.armed.is_empty() {
                        hand_on(&self.policy, &armed.span, &armed.capture)?;
                    } else {
                        self.enqueue(armed.clone());
                    }
                }
            }
            if self.choices > 1 {
                self.hand_on_finished(hand_on)?;
            }
        }
        Ok(())
    }

    /// Arms a capture in each step. If the one before it is unfinished and holds just the same, the
    /// two would be shown the same from here on, so one serves for both.
    #[inline(never)]
    fn arm_or_join<const WHOLE: bool>(
        &mut self,
        steps: &Steps<P::AlwaysOn, WHOLE>,
        within: [bool; 2],
        hand_on: &mut impl FnMut(&P, &Span, &P::Capture) -> Result<(), SamplingError>,
    ) -> Result<(), SamplingError> {
        // The default is finished, and has no triggers.
        let mut open = self.open.take().unwrap_or_default();
        let mut idle = None;
        for step in steps.iter() {
            let (always_on, signals) = (step.always_on, step.signals(&mut idle));
            self.count += step.cycles;
            let mut fresh = self.policy.arm(always_on, signals, 0);
            self.policy.choose(always_on, &mut fresh, signals, 0);
            if open.can_be_joined(&step, !WHOLE) && open.capture == fresh {
                let Span { end, triggers, cycle, joined, .. } = &mut open.span;
                (*end, *triggers) = (self.count, *triggers + step.cycles);
                (*cycle, *joined) = (signals.now, true);
            } else {
                open.follow(&self.policy, steps, step.here());
                match open.span.triggers {
                    0 => {}
                    _ if open.is_finished() && self.armed.is_empty() => {
                        hand_on(&self.policy, &open.span, &open.capture)?
                    }
                    _ => self.enqueue(open.clone()),
                }
                open.span = Span::new(self.count, step.cycles, signals.now, within);
                open.capture = fresh;
            }
            open.show(&self.policy, &step, signals);
        }
        match open.is_finished() {
            true => self.enqueue(open),
            false => self.open = Some(open),
        }
        Ok(())
    }
}

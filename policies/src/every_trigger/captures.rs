//! Gives every trigger that could fire its own capture registers, and shows each capture only the
//! cycles that it waits for.
//!
//! No capture affects another, so each is followed to its end before the next is armed.

use std::collections::VecDeque;
use std::ops::Range;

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
#[derive(Clone)]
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

    /// Shows it a cycle of one step.
    #[inline(always)]
    fn show<P: Policy<Capture = C>, const PLAIN: bool>(
        &mut self,
        policy: &P,
        steps: &Steps<P::AlwaysOn, PLAIN>,
        (step, signals): (Step, &Signals),
    ) {
        let (always_on, commits) = (&steps.always_on[step.index], steps.stretch(&step).commits);
        self.awaited = match policy.advance(always_on, &mut self.capture, signals) {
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

    /// Shows it what it waits for, in the steps from `from` to before `end`.
    #[inline(always)]
    fn follow<P: Policy<Capture = C>, const PLAIN: bool>(
        &mut self,
        policy: &P,
        steps: &Steps<P::AlwaysOn, PLAIN>,
        (mut from, end): (Start, usize),
    ) {
        let mut idle = None;
        while !self.is_finished()
            && let Some((step, signals)) = steps.first_with(self.awaited, from, &mut idle)
            && step.index < end
        {
            self.show(policy, steps, (step, signals));
            from = step.after();
        }
    }

    /// As [`Armed::follow`], where its speed does not merit another copy of the policy's code.
    #[inline(never)]
    fn resume<P: Policy<Capture = C>, const PLAIN: bool>(
        &mut self,
        policy: &P,
        steps: &Steps<P::AlwaysOn, PLAIN>,
        range: Range<usize>,
    ) {
        self.follow(policy, steps, (steps.at(range.start).here(), range.end));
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
    /// Whether to look for equal captures in consecutive cycles. The last to be armed is then
    /// followed only as far as the triggers have come, since the next may join it.
    joins: bool,
    always_on: P::AlwaysOn,
    /// Those that have not been handed on, in the order of their triggers.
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
            joins: about.seldom_repeats && about.counter == Counter::Cycles && choices == 1,
            always_on: P::AlwaysOn::default(),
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
        let single = self.counter == Counter::Cycles && self.choices == 1;
        let mut place = 0;
        while place < stretches.len() {
            place = match single && self.timer == 0 && !self.joins {
                true => self.accept_some::<true>(stretches, place, &mut hand_on)?,
                false => self.accept_some::<false>(stretches, place, &mut hand_on)?,
            };
        }
        Ok(())
    }

    /// Runs through some of `stretches`, from `place` on, and gives the place after them. For a `PLAIN`
    /// policy, each stretch is one step and arms one capture, which joins no other.
    fn accept_some<const PLAIN: bool>(
        &mut self,
        stretches: &Stretches,
        place: usize,
        hand_on: &mut impl FnMut(&P, &Span, &P::Capture) -> Result<(), SamplingError>,
    ) -> Result<usize, SamplingError> {
        let steps = Steps::new(stretches, place, (&self.policy, self.timer), &mut self.always_on);
        let closed = self.armed.len().saturating_sub(self.joins.into());
        self.unfinished.retain(|number| {
            let Some(index) = number.checked_sub(self.departed) else { return false };
            if index < closed {
                self.armed[index].resume(&self.policy, &steps, 0..steps.len());
            }
            !self.armed[index].is_finished()
        });
        self.hand_on_finished(hand_on)?;
        self.arm_all::<PLAIN>(&steps, hand_on)?;
        self.hand_on_finished(hand_on)?;
        Ok(steps.end())
    }

    /// Hands on the remaining captures, finished or not.
    pub fn drain(&mut self, mut hand_on: impl FnMut(&P, &Span, &P::Capture)) {
        self.armed.drain(..).for_each(|armed| hand_on(&self.policy, &armed.span, &armed.capture));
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

    /// Arms and follows the captures of each step.
    #[inline(never)]
    fn arm_all<const PLAIN: bool>(
        &mut self,
        steps: &Steps<P::AlwaysOn, PLAIN>,
        hand_on: &mut impl FnMut(&P, &Span, &P::Capture) -> Result<(), SamplingError>,
    ) -> Result<(), SamplingError> {
        let (span, capture) = Default::default();
        let mut armed = Armed { span, capture, awaited: Awaited::Nothing };
        let (joins, choices) = if PLAIN { (false, 1) } else { (self.joins, self.choices) };
        let (mut idle, end) = (None, steps.len());
        for (index, always_on) in steps.always_on.iter().enumerate() {
            let step = steps.at(index);
            let stretch = steps.stretch(&step);
            let signals = stretch.signals_in(step.last, &mut idle);
            let within = |stage: Stage| self.sampled[stage as usize] & stretch.within(stage);
            let within = [within(Stage::Dispatch), within(Stage::Commit)];
            if joins && self.join(steps, (step, signals), within) || within == [false; 2] {
                continue;
            }
            let (captures, triggers) = match self.counter {
                Counter::Ops if !PLAIN => (self.policy.count(always_on, signals), 1),
                _ => (1, step.cycles),
            };
            for op in 0..captures {
                self.count += triggers;
                for choice in 0..choices {
                    armed.span = Span {
                        end: self.count,
                        triggers,
                        cycle: step.last,
                        finished: Cycle::NEVER,
                        self_timed: false,
                        joined: false,
                        choice: choice as u16,
                        within,
                    };
                    self.policy.rearm(always_on, signals, op, &mut armed.capture);
                    self.policy.choose(always_on, &mut armed.capture, signals, choice);
                    armed.show(&self.policy, steps, (step, signals));
                    if !joins {
                        armed.follow(&self.policy, steps, (step.after(), end));
                    }
                    if choices == 1 && armed.is_finished() && self.armed.is_empty() {
                        hand_on(&self.policy, &armed.span, &armed.capture)?;
                    } else {
                        let number = self.departed + self.armed.len();
                        self.unfinished.extend((!armed.is_finished()).then_some(number));
                        self.armed.push_back(armed.clone());
                    }
                }
            }
            if joins || choices > 1 {
                self.hand_on_finished(hand_on)?;
            }
        }
        Ok(())
    }

    /// Lets this step's trigger share the last one's capture, if that is just what it would arm.
    /// From here on the two would be shown the same, so a burst is recorded only once.
    #[inline]
    fn join<const PLAIN: bool>(
        &mut self,
        steps: &Steps<P::AlwaysOn, PLAIN>,
        (step, signals): (Step, &Signals),
        within: [bool; 2],
    ) -> bool {
        let (policy, at, always_on) = (&self.policy, step.index, &steps.always_on[step.index]);
        let Some(last) = self.armed.back_mut() else { return false };
        let span = last.span;
        let open = !last.is_finished() && (span.joined || span.triggers == 1);
        let joined = open && step.cycles == 1 && span.within == within && {
            let mut fresh = policy.arm(always_on, signals, 0);
            policy.choose(always_on, &mut fresh, signals, 0);
            fresh == last.capture
        };
        if joined {
            self.count += 1;
            let (end, triggers) = (self.count, span.triggers + 1);
            last.span = Span { end, triggers, cycle: signals.now, joined, ..span };
        }
        // Outside the stages' time no later capture takes its place as the last.
        let stays_last = joined || within == [false; 2];
        last.resume(policy, steps, at..if stays_last { at + 1 } else { steps.len() });
        joined
    }
}

//! Gives every trigger that could fire its own capture registers, and shows each capture only the
//! cycles that it waits for.

use std::ops::Range;

use cyclestack_spec::{Counter, Cycle, Machine, Policy, Signals, Stage, Wait, choices_of};

use super::waiting::{Id, Waiting};
use crate::Stretch;
use crate::evaluator::{MAX_WAITING, SamplingError};

/// Finished captures are handed on after so many stretches: a longer loop is better predicted.
const HAND_ON: usize = 32;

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
    within: [bool; 2],
}

impl Span {
    #[inline]
    pub fn within(&self, stage: Stage) -> bool {
        self.within[stage as usize]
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

#[derive(Clone, Default)]
struct Armed<C> {
    span: Span,
    capture: C,
}

impl<C> Armed<C> {
    #[inline(always)]
    fn wait(&mut self, id: Id, wait: Wait, waiting: &mut Waiting, signals: &Signals, last: Cycle) {
        match wait {
            Wait::Done => {
                self.span.finished = signals.now;
                self.span.self_timed = signals.is_idle() && !self.span.joined;
            }
            wait => waiting.add(id, wait, signals, last),
        }
    }
}

/// The captures from the oldest that has not been handed on: a ring that any [`Id`] indexes.
struct Ring<C> {
    /// Its length is a power of two.
    entries: Vec<Armed<C>>,
    ids: Range<Id>,
}

impl<C: Clone + Default> Ring<C> {
    #[inline(always)]
    fn at(&mut self, id: Id) -> &mut Armed<C> {
        let mask = self.entries.len() - 1;
        &mut self.entries[id as usize & mask]
    }

    fn len(&self) -> u64 {
        self.ids.end - self.ids.start
    }

    #[inline(always)]
    fn push(&mut self) -> Id {
        if self.len() == self.entries.len() as u64 {
            // With each entry in both halves, every number still finds its own.
            self.entries.extend_from_within(..);
        }
        self.ids.end += 1;
        self.ids.end - 1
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
    /// Whether to look for equal captures in consecutive cycles.
    joins: bool,
    /// Whether each cycle arms just one capture.
    plain: bool,
    always_on: P::AlwaysOn,
    armed: Ring<P::Capture>,
    count: u64,
    waiting: Waiting,
    woken: Vec<Id>,
    stretches: usize,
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
            plain: !about.seldom_repeats && about.counter == Counter::Cycles && choices == 1,
            always_on: P::AlwaysOn::default(),
            armed: Ring { entries: vec![Armed::default()], ids: 0..0 },
            count: 0,
            waiting: Waiting::default(),
            woken: Vec::new(),
            stretches: 0,
        }
    }

    /// Runs through `stretches`. Now and then it hands on finished captures, in the order of their triggers.
    pub fn accept(
        &mut self,
        stretches: &[Stretch],
        mut hand_on: impl FnMut(&P, &Span, &P::Capture) -> Result<(), SamplingError>,
    ) -> Result<(), SamplingError> {
        for stretch in stretches {
            self.stretches += 1;
            if stretch.cycles == 1 && self.plain {
                self.step::<true>(&stretch.signals, 1, self.within(stretch));
            } else {
                self.step_through(stretch);
                // A policy with a timer arms many captures in a long stretch.
                self.stretches += stretch.cycles.min(self.timer.into()) as usize;
            }
            if self.stretches >= HAND_ON {
                self.hand_on_finished(&mut hand_on)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn within(&self, stretch: &Stretch) -> [bool; 2] {
        let within = |stage: Stage| self.sampled[stage as usize] & stretch.within(stage);
        [within(Stage::Dispatch), within(Stage::Commit)]
    }

    #[inline(never)]
    fn step_through(&mut self, stretch: &Stretch) {
        let within = self.within(stretch);
        stretch.split(self.timer, |signals, cycles| self.step::<false>(signals, cycles, within));
    }

    #[inline(never)]
    pub fn hand_on_finished(
        &mut self,
        hand_on: &mut impl FnMut(&P, &Span, &P::Capture) -> Result<(), SamplingError>,
    ) -> Result<(), SamplingError> {
        self.stretches = 0;
        let ids = self.armed.ids.clone();
        let unfinished = |&id: &Id| self.armed.at(id).span.finished == Cycle::NEVER;
        let end = ids.clone().find(unfinished).unwrap_or(ids.end);
        // The choices of one trigger are handed on together.
        for id in ids.start..end - (end - ids.start) % u64::from(self.choices) {
            let Armed { span, capture, .. } = self.armed.at(id);
            hand_on(&self.policy, span, capture)?;
            self.armed.ids.start += 1;
        }
        if self.armed.len() > MAX_WAITING { Err(SamplingError::Stuck) } else { Ok(()) }
    }

    /// Hands on the remaining captures, finished or not.
    pub fn drain(&mut self, mut hand_on: impl FnMut(&P, &Span, &P::Capture)) {
        while let Some(id) = self.armed.ids.next() {
            let Armed { span, capture, .. } = self.armed.at(id);
            hand_on(&self.policy, span, capture);
        }
    }

    /// Runs through `cycles` identical cycles, of which `signals` are the last one's.
    #[inline(always)]
    fn step<const PLAIN: bool>(&mut self, signals: &Signals, cycles: u64, within: [bool; 2]) {
        let last = signals.now;
        let joined = !PLAIN && self.joins && cycles == 1 && self.join(signals, within);
        self.waiting.wake(signals, &mut self.woken);
        for &id in &self.woken {
            let armed = self.armed.at(id);
            let wait = self.policy.advance(&self.always_on, &mut armed.capture, signals);
            armed.wait(id, wait, &mut self.waiting, signals, last);
        }
        self.woken.clear();
        while let Some((due, id)) = self.waiting.due(last) {
            self.show_timed(id, &signals.at(due), last);
        }
        let (captures, triggers) = match self.counter {
            _ if joined || within == [false; 2] => (0, 0),
            Counter::Ops if !PLAIN => (self.policy.count(&self.always_on, signals), 1),
            _ => (1, cycles),
        };
        for op in 0..captures {
            self.count += triggers;
            for choice in 0..if PLAIN { 1 } else { self.choices } {
                let id = self.armed.push();
                let armed = self.armed.at(id);
                armed.span = Span {
                    end: self.count,
                    triggers,
                    cycle: last,
                    finished: Cycle::NEVER,
                    self_timed: false,
                    joined: false,
                    choice: choice as u16,
                    within,
                };
                self.policy.rearm(&self.always_on, signals, op, &mut armed.capture);
                self.policy.choose(&self.always_on, &mut armed.capture, signals, choice);
                let wait = self.policy.advance(&self.always_on, &mut armed.capture, signals);
                armed.wait(id, wait, &mut self.waiting, signals, last);
            }
        }
        self.policy.observe(&mut self.always_on, signals);
    }

    /// Lets this cycle's trigger share the last one's capture, if that is just what it would arm.
    /// From here on the two would be shown the same, so a burst is recorded only once.
    #[inline]
    fn join(&mut self, signals: &Signals, within: [bool; 2]) -> bool {
        let Some(id) = self.armed.ids.clone().next_back() else { return false };
        let Armed { span, capture, .. } = self.armed.at(id);
        let open = span.finished == Cycle::NEVER && (span.joined || span.triggers == 1);
        if !open || span.within != within {
            return false;
        }
        let mut fresh = self.policy.arm(&self.always_on, signals, 0);
        self.policy.choose(&self.always_on, &mut fresh, signals, 0);
        if fresh != *capture {
            return false;
        }
        self.count += 1;
        *span = Span {
            end: self.count,
            triggers: span.triggers + 1,
            cycle: signals.now,
            joined: true,
            ..*span
        };
        true
    }

    /// Few policies set timers, and the others are spared this copy of their code.
    #[inline(never)]
    fn show_timed(&mut self, id: Id, signals: &Signals, last: Cycle) {
        let armed = self.armed.at(id);
        let wait = self.policy.advance(&self.always_on, &mut armed.capture, signals);
        armed.wait(id, wait, &mut self.waiting, signals, last);
    }
}

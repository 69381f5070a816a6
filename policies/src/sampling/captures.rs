//! Gives every trigger that could fire its own capture registers. Those that hold the same share them.

use cyclestack_spec::{Counter, Machine, Policy, Stage, choices_of};

use super::armed::{Armed, Span, Waiting};
use super::steps::{Step, Steps};
use crate::evaluator::SamplingError;
use crate::wiring::Awaited;

/// What a capture stands for, besides its [`Span`].
#[derive(Clone, Copy)]
pub(super) struct Shared {
    /// The index of its op within the cycle.
    pub op: u32,
    /// The first of the consecutive random choices that give it, and their number.
    pub choice: u32,
    pub choices: u32,
    /// For each of [`Stage::BOTH`]: whether it is sampled, and its time holds the triggers.
    pub within: [bool; 2],
}

/// What takes the captures, in no particular order.
pub(super) trait Collector {
    fn take<P: Policy>(
        &mut self,
        policy: &P,
        armed: &Armed<P::Capture>,
        shared: Shared,
    ) -> Result<(), SamplingError>;
}

/// One policy's capture registers. A capture does not depend on the stage, so one serves both.
pub(super) struct Captures<P: Policy, C> {
    /// Which of [`Stage::BOTH`] are sampled.
    sampled: [bool; 2],
    counter: Counter,
    choices: u32,
    waiting: Waiting<P::Capture, Shared>,
    collector: C,
}

impl<P: Policy, C: Collector> Captures<P, C> {
    pub fn new(policy: &P, machine: &Machine, stages: &[Stage], collector: C) -> Self {
        Captures {
            sampled: Stage::BOTH.map(|stage| stages.contains(&stage)),
            counter: policy.about().counter,
            choices: choices_of(policy, machine),
            waiting: Waiting::new(),
            collector,
        }
    }

    pub fn accept(&mut self, policy: &P, steps: &Steps<P::AlwaysOn>) -> Result<(), SamplingError> {
        let Captures { waiting, collector, .. } = self;
        waiting.resume(policy, steps, |armed, &shared| collector.take(policy, armed, shared))?;
        let within = Stage::BOTH.map(|it| self.sampled[it as usize] && steps.within(it));
        let shared = Shared { op: 0, choice: 0, choices: 1, within };
        match (within, self.counter, self.choices) {
            ([false, false], ..) => Ok(()),
            (_, Counter::Cycles, 1) => self.arm_or_join(policy, steps, shared),
            _ => self.arm_each(policy, steps, shared),
        }
    }

    pub fn is_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    /// Hands on the unfinished captures too.
    pub fn finish(mut self, policy: &P) -> Result<C, SamplingError> {
        let mut rest = self.waiting.into_iter();
        rest.try_for_each(|(armed, shared)| self.collector.take(policy, &armed, shared))?;
        Ok(self.collector)
    }

    /// For a capture that has been followed to the end of `steps`.
    #[inline(always)]
    fn hand_on(
        &mut self,
        (policy, steps): (&P, &Steps<P::AlwaysOn>),
        armed: &Armed<P::Capture>,
        shared: Shared,
    ) -> Result<(), SamplingError> {
        if armed.is_finished() {
            return self.collector.take(policy, armed, shared);
        }
        self.waiting.push(steps, armed.clone(), shared);
        Ok(())
    }

    /// Arms and follows a capture for each counted op or step, and each choice that makes a difference.
    #[inline(never)]
    fn arm_each(
        &mut self,
        policy: &P,
        steps: &Steps<P::AlwaysOn>,
        shared: Shared,
    ) -> Result<(), SamplingError> {
        let (mut armed, mut idle) = (Armed::default(), None);
        for step in steps.iter() {
            let (always_on, signals) = (step.always_on, step.signals(&mut idle));
            let (captures, triggers) = match self.counter {
                Counter::Ops => (policy.count(always_on, signals), 1),
                _ => (1, step.cycles),
            };
            for op in 0..captures {
                let chosen = |choice| {
                    let mut capture = policy.arm(always_on, signals, op);
                    policy.choose(always_on, &mut capture, signals, choice);
                    capture
                };
                let mut choice = 0;
                while choice < self.choices {
                    (armed.span, armed.capture) =
                        (Span::new(triggers, signals.now), chosen(choice));
                    let later = choice + 1..self.choices;
                    let choices =
                        1 + later.take_while(|&it| chosen(it) == armed.capture).count() as u32;
                    armed.show(policy, &step, signals);
                    armed.follow(policy, steps, step.after());
                    self.hand_on(
                        (policy, steps),
                        &armed,
                        Shared { op: op as u32, choice, choices, ..shared },
                    )?;
                    choice += choices;
                }
            }
        }
        Ok(())
    }

    /// Arms a capture in each step. If the one before it is unfinished and holds just the same, the
    /// two would be shown the same from here on, so one serves for both.
    #[inline(never)]
    fn arm_or_join(
        &mut self,
        policy: &P,
        steps: &Steps<P::AlwaysOn>,
        shared: Shared,
    ) -> Result<(), SamplingError> {
        // The default is finished, and has no triggers.
        let (mut open, mut idle) = (Armed::default(), None);
        for step in steps.iter() {
            let (always_on, signals) = (step.always_on, step.signals(&mut idle));
            let mut fresh = policy.arm(always_on, signals, 0);
            policy.choose(always_on, &mut fresh, signals, 0);
            if can_join(&open, &step, !steps.whole) && open.capture == fresh {
                let Span { triggers, cycle, joined, .. } = &mut open.span;
                (*triggers, *cycle, *joined) = (*triggers + step.cycles, signals.now, true);
            } else {
                open.follow(policy, steps, step.here());
                if open.span.triggers > 0 {
                    self.hand_on((policy, steps), &open, shared)?;
                }
                open.span = Span::new(step.cycles, signals.now);
                open.capture = fresh;
            }
            open.show(policy, &step, signals);
        }
        self.hand_on((policy, steps), &open, shared)
    }
}

/// Whether the triggers of `step` can share a capture, if they arm the same. Those of several idle cycles
/// are alike only up to a shift in time, which matters to a policy that has a timer or waits for one.
#[inline(always)]
fn can_join<C, A>(open: &Armed<C>, step: &Step<A>, has_timer: bool) -> bool {
    let timed = has_timer || matches!(open.awaited, Awaited::Cycle(_));
    let single = || step.cycles == 1 && (open.span.joined || open.span.triggers == 1);
    !open.is_finished() && (!timed || single())
}

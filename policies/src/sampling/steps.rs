//! The cycles as one policy can tell them apart, each with what its always-on registers held.

use std::ops::Range;

use cyclestack_spec::{Cycle, Policy, Signals, Stage};

use crate::evaluator::{AlwaysOn, Evaluate, Evaluator, SamplingError};
use crate::wiring::Awaited;
use crate::{Stretch, Stretches};

/// So many steps are made at a time, and the rest of the last stretch. The tests' executions are short.
const STEPS: usize = if cfg!(test) { 29 } else { 1 << 14 };

/// What is learnt of a policy from the steps of an execution.
pub(super) trait Study<P: Policy>: Send + Sized + 'static {
    type Result;

    fn accept(&mut self, policy: &P, steps: &Steps<P::AlwaysOn>) -> Result<(), SamplingError>;

    /// Whether a capture is unfinished.
    fn is_waiting(&self) -> bool;

    fn finish(self, policy: &P) -> Result<Self::Result, SamplingError>;

    fn of(self, policy: P) -> Evaluator<Self::Result> {
        let (timer, always_on) = (policy.about().timer, P::AlwaysOn::default());
        Evaluator(Box::new(Clocked { policy, timer, always_on, passed: 0, study: self }))
    }
}

struct Clocked<P: Policy, S> {
    policy: P,
    timer: u32,
    always_on: P::AlwaysOn,
    /// The steps so far.
    passed: u64,
    study: S,
}

impl<P: Policy, S: Study<P>> Evaluate<S::Result> for Clocked<P, S> {
    fn accept(&mut self, stretches: &Stretches) -> Result<(), SamplingError> {
        let Clocked { policy, timer, always_on, passed, study } = self;
        let mut place = 0;
        while place < stretches.len() {
            let steps = Steps::new(stretches, (place, *passed), (policy, *timer), always_on);
            study.accept(policy, &steps)?;
            (place, *passed) = (place + steps.stretches.len(), *passed + steps.len() as u64);
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<S::Result, SamplingError> {
        self.study.finish(&self.policy)
    }

    fn always_on(&self) -> AlwaysOn {
        AlwaysOn::of(self.always_on.clone())
    }

    fn is_waiting(&self) -> bool {
        self.study.is_waiting()
    }

    fn goes_round(&self) -> bool {
        self.policy.about().seldom_repeats
    }
}

/// One cycle, or a [part](Stretch::split) of a stretch in which nothing moves.
pub(super) struct Step<'a, A> {
    at: Start,
    pub stretch: &'a Stretch<'a>,
    /// The registers before it.
    pub always_on: &'a A,
    pub last: Cycle,
    pub cycles: u64,
}

/// The index of a step and the place of a stretch, from which to look for what a capture awaits.
pub(super) type Start = (usize, usize);

impl<'a, A> Step<'a, A> {
    #[inline(always)]
    pub fn here(&self) -> Start {
        self.at
    }

    /// If its stretch has more steps, nothing moves in them.
    #[inline(always)]
    pub fn after(&self) -> Start {
        (self.at.0 + 1, self.at.1 + 1)
    }

    /// The wires in its last cycle. `idle` is a place for them, if its stretch goes on.
    #[inline(always)]
    pub fn signals<'s>(&self, idle: &'s mut Option<Signals<'a>>) -> &'s Signals<'a> {
        self.stretch.signals_in(self.last, idle)
    }
}

/// Where a step lies, if it is not a whole stretch.
struct Part {
    place: usize,
    last: Cycle,
    cycles: u64,
}

/// The steps of some consecutive stretches that lie alike in each stage's time.
pub(super) struct Steps<'a, A> {
    index: &'a Stretches<'a>,
    stretches: &'a [Stretch<'a>],
    /// The place of the first.
    offset: usize,
    /// How many steps came before them.
    pub earlier: u64,
    /// Whether each stretch is one step, as it is for a policy without a timer.
    pub whole: bool,
    /// Before each step.
    always_on: Vec<A>,
    /// Unless `whole`: the steps, and the index of each stretch's first.
    parts: Vec<Part>,
    firsts: Vec<usize>,
}

impl<'a, A: Clone> Steps<'a, A> {
    /// Runs the always-on registers through some stretches of `index`, from the one at place `offset` on.
    fn new<P: Policy<AlwaysOn = A>>(
        index: &'a Stretches<'a>,
        (offset, earlier): (usize, u64),
        (policy, timer): (&P, u32),
        registers: &mut A,
    ) -> Self {
        let (mut always_on, mut parts, mut firsts) = (Vec::new(), Vec::new(), Vec::new());
        // A copy can stay in the host's registers.
        let mut now = registers.clone();
        let mut stretches = &index[offset..index.end_of_alike(offset).min(offset + STEPS)];
        if timer == 0 {
            always_on.extend(stretches.iter().map(|stretch| {
                let before = now.clone();
                policy.observe(&mut now, &stretch.signals);
                before
            }));
        } else {
            for (stretch, place) in stretches.iter().zip(offset..) {
                if parts.len() >= STEPS {
                    break;
                }
                firsts.push(parts.len());
                stretch.split(timer, |signals, cycles| {
                    parts.push(Part { place, last: signals.now, cycles });
                    always_on.push(now.clone());
                    policy.observe(&mut now, signals);
                });
            }
            stretches = &stretches[..firsts.len()];
        }
        *registers = now;
        Steps { index, stretches, offset, earlier, whole: timer == 0, always_on, parts, firsts }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.always_on.len()
    }

    pub fn start(&self) -> Start {
        (0, self.offset)
    }

    /// Whether they are part of a stage's time.
    pub fn within(&self, stage: Stage) -> bool {
        self.stretches[0].within(stage)
    }

    #[inline(always)]
    pub fn iter(&self) -> impl Iterator<Item = Step<'_, A>> {
        (0..self.len()).map(
            #[inline(always)]
            |index| self.at(index),
        )
    }

    #[inline(always)]
    pub fn at(&self, index: usize) -> Step<'_, A> {
        let place = if self.whole { self.offset + index } else { self.parts[index].place };
        let (stretch, always_on) = (&self.stretches[place - self.offset], &self.always_on[index]);
        let (last, cycles) = match self.whole {
            true => (stretch.signals.now, stretch.cycles),
            false => (self.parts[index].last, self.parts[index].cycles),
        };
        Step { at: (index, place), stretch, always_on, last, cycles }
    }

    /// The first step that has what is `awaited`, and the wires then. `idle` is a place for those of a
    /// cycle that is not the last of its stretch.
    #[inline(always)]
    pub fn first_with<'s, 'i>(
        &'s self,
        awaited: Awaited,
        (index, place): Start,
        idle: &'i mut Option<Signals<'s>>,
    ) -> Option<(Step<'s, A>, &'i Signals<'s>)> {
        let nth = self.index.first_with(awaited, place) - self.offset;
        let event =
            if self.whole { nth } else { self.firsts.get(nth).copied().unwrap_or(usize::MAX) };
        if let Awaited::Cycle(due) = awaited
            && let Some(step) = self.holding(due, index..event.min(self.len()))
        {
            let signals = step.stretch.signals_in(due, idle);
            return Some((step, signals));
        }
        let step = (event < self.len()).then(|| self.at(event))?;
        let signals = &step.stretch.signals;
        Some((step, signals))
    }

    /// Which of some steps holds a `cycle` that is not before them.
    #[inline]
    fn holding(&self, cycle: Cycle, Range { start, end }: Range<usize>) -> Option<Step<'_, A>> {
        // Each step is a cycle or more.
        let later = cycle - (start < end).then(|| self.at(start))?.last;
        let near = start..start + later.min((end - start) as u64) as usize;
        let before = match self.whole {
            true => self.stretches[near].partition_point(|it| it.signals.now < cycle),
            false => self.parts[near].partition_point(|part| part.last < cycle),
        };
        (start + before < end).then(|| self.at(start + before))
    }
}

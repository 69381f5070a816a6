//! The cycles as one policy can tell them apart, each with what its always-on registers held.

use std::ops::Range;

use cyclestack_spec::{Cycle, Policy, Signals};

use crate::wiring::Awaited;
use crate::{Stretch, Stretches};

/// So many steps are made at a time, and the rest of the last stretch. The tests' executions are short.
const STEPS: usize = if cfg!(test) { 29 } else { 1 << 14 };

/// One cycle, or a [part](Stretch::split) of a stretch in which nothing moves.
#[derive(Clone, Copy)]
pub(super) struct Step {
    pub index: usize,
    /// The place of its stretch.
    place: usize,
    pub last: Cycle,
    pub cycles: u64,
}

/// The index of a step and the place of a stretch, from which to look for what a capture awaits.
pub(super) type Start = (usize, usize);

impl Step {
    #[inline(always)]
    pub fn here(&self) -> Start {
        (self.index, self.place)
    }

    /// If its stretch has more steps, nothing moves in them.
    #[inline(always)]
    pub fn after(&self) -> Start {
        (self.index + 1, self.place + 1)
    }
}

/// The steps of some consecutive stretches. If those are `WHOLE`, each is one step.
pub(super) struct Steps<'a, A, const WHOLE: bool> {
    stretches: &'a Stretches<'a>,
    /// The place of the first.
    offset: usize,
    /// Before each step.
    pub always_on: Vec<A>,
    /// Unless `WHOLE`: the steps, and the index of each stretch's first.
    parts: Vec<Step>,
    firsts: Vec<usize>,
}

impl<'a, A: Clone, const WHOLE: bool> Steps<'a, A, WHOLE> {
    /// Runs the always-on registers through some of `stretches`, from the one at place `offset` on.
    pub fn new<P: Policy<AlwaysOn = A>>(
        stretches: &'a Stretches<'a>,
        offset: usize,
        (policy, timer): (&P, u32),
        registers: &mut A,
    ) -> Self {
        let (mut always_on, mut parts, mut firsts) = (Vec::new(), Vec::new(), Vec::new());
        let mut observe = |signals: &Signals| {
            let before = registers.clone();
            policy.observe(registers, signals);
            before
        };
        let some = &stretches[offset..stretches.len().min(offset + STEPS)];
        if WHOLE {
            always_on.extend(some.iter().map(|it| observe(it.signals_in(it.last(), &mut None))));
            return Steps { stretches, offset, always_on, parts, firsts };
        }
        for (stretch, place) in some.iter().zip(offset..) {
            if parts.len() >= STEPS {
                break;
            }
            firsts.push(parts.len());
            stretch.split(timer, |signals, cycles| {
                parts.push(Step { index: parts.len(), place, last: signals.now, cycles });
                always_on.push(observe(signals));
            });
        }
        Steps { stretches, offset, always_on, parts, firsts }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.always_on.len()
    }

    /// The place after the last stretch.
    pub fn end(&self) -> usize {
        self.offset + if WHOLE { self.len() } else { self.firsts.len() }
    }

    #[inline(always)]
    pub fn at(&self, index: usize) -> Step {
        if !WHOLE {
            return self.parts[index];
        }
        let (place, stretch) = (self.offset + index, &self.stretches[self.offset + index]);
        Step { index, place, last: stretch.last(), cycles: stretch.cycles }
    }

    #[inline(always)]
    pub fn stretch(&self, step: &Step) -> &'a Stretch<'a> {
        &self.stretches[step.place]
    }

    /// The first step that has what is `awaited`, and the wires then. `idle` is a place for those of a
    /// cycle that is not the first of its stretch.
    #[inline(always)]
    pub fn first_with<'s>(
        &'s self,
        awaited: Awaited,
        (index, place): Start,
        idle: &'s mut Option<Signals<'a>>,
    ) -> Option<(Step, &'s Signals<'a>)> {
        let nth = self.stretches.first_with(awaited, place) - self.offset;
        let event = if WHOLE { nth } else { self.firsts.get(nth).copied().unwrap_or(usize::MAX) };
        if let Awaited::Cycle(due) = awaited
            && let Some(step) = self.holding(due, index..event.min(self.len()))
        {
            return Some((step, self.stretch(&step).signals_in(due, idle)));
        }
        let step = (event < self.len()).then(|| self.at(event))?;
        Some((step, &self.stretch(&step).signals))
    }

    /// Which of some steps holds a `cycle` that is not before them.
    #[inline]
    fn holding(&self, cycle: Cycle, Range { start, end }: Range<usize>) -> Option<Step> {
        // Each step is a cycle or more.
        let later = cycle - (start < end).then(|| self.at(start))?.last;
        let near = start..start + later.min((end - start) as u64) as usize;
        let before = match WHOLE {
            true => self.stretches[self.offset..][near].partition_point(|it| it.last() < cycle),
            false => self.parts[near].partition_point(|step| step.last < cycle),
        };
        (start + before < end).then(|| self.at(start + before))
    }
}

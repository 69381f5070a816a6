//! Lists the sample of each single trigger in a range of cycles, for diagrams and laws.

use std::ops::RangeInclusive;

use cyclestack_spec::{Charges, Cycle, Machine, Policy, Sample, Stage};

use super::captures::{Captures, Span};
use crate::Stretches;
use crate::evaluator::{Evaluate, Evaluator, SamplingError};

/// Gives one sample for each trigger that could fire in a range of cycles, in order.
pub type SampleLister = Evaluator<Vec<Sample>>;

impl SampleLister {
    pub(crate) fn listing<P: Policy>(
        policy: P,
        machine: &Machine,
        stage: Stage,
        cycles: RangeInclusive<Cycle>,
    ) -> SampleLister {
        let kept = Kept { machine: *machine, cycles, samples: Vec::new() };
        Evaluator(Box::new(Listing { captures: Captures::new(policy, machine, &[stage]), kept }))
    }
}

struct Listing<P: Policy> {
    captures: Captures<P>,
    kept: Kept,
}

struct Kept {
    machine: Machine,
    cycles: RangeInclusive<Cycle>,
    samples: Vec<Sample>,
}

impl Kept {
    fn keep<P: Policy>(&mut self, policy: &P, span: &Span, capture: &P::Capture) {
        let first = span.cycle_of(span.end - span.triggers).max(*self.cycles.start());
        for cycle in (first.0..=span.cycle.min(*self.cycles.end()).0).map(Cycle) {
            let mut charges = Charges::default();
            policy.attribute(capture, &self.machine, &mut charges);
            self.samples.push(Sample {
                triggered: cycle,
                choice: span.choice.into(),
                finished: span.finish_of(cycle),
                charges,
            });
        }
    }
}

impl<P: Policy> Evaluate<Vec<Sample>> for Listing<P> {
    fn accept(&mut self, stretches: &Stretches) -> Result<(), SamplingError> {
        self.captures.accept(stretches, |policy, span, capture| {
            self.kept.keep(policy, span, capture);
            Ok(())
        })
    }

    fn finish(mut self: Box<Self>) -> Result<Vec<Sample>, SamplingError> {
        self.captures.drain(|policy, span, capture| self.kept.keep(policy, span, capture));
        // The cycles of a stall were kept choice by choice.
        self.kept.samples.sort_by_key(|sample| sample.triggered);
        Ok(self.kept.samples)
    }
}

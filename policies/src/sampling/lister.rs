//! Lists the sample of each single trigger in a range of cycles, for diagrams and laws.

use std::ops::RangeInclusive;

use cyclestack_spec::{Charges, Cycle, Machine, Policy, Sample, Stage};

use super::armed::Armed;
use super::captures::{Captures, Collector, Shared};
use super::steps::{Steps, Study};
use crate::evaluator::{Evaluator, SamplingError};

/// Gives one sample for each trigger that could fire in a range of cycles, in order.
pub type SampleLister = Evaluator<Vec<Sample>>;

impl SampleLister {
    pub(crate) fn listing<P: Policy>(
        policy: P,
        machine: &Machine,
        stage: Stage,
        cycles: RangeInclusive<Cycle>,
    ) -> SampleLister {
        let kept = Kept { machine: *machine, stage, cycles, samples: Vec::new() };
        Captures::new(&policy, machine, &[stage], kept).of(policy)
    }
}

struct Kept {
    machine: Machine,
    stage: Stage,
    cycles: RangeInclusive<Cycle>,
    /// Each with the index of its op.
    samples: Vec<(u32, Sample)>,
}

impl Collector for Kept {
    fn take<P: Policy>(
        &mut self,
        policy: &P,
        Armed { span, capture, .. }: &Armed<P::Capture>,
        Shared { op, choice, choices, .. }: Shared,
    ) -> Result<(), SamplingError> {
        let first = Cycle(span.cycle.0 + 1 - span.triggers).max(*self.cycles.start());
        for triggered in (first.0..=span.cycle.min(*self.cycles.end()).0).map(Cycle) {
            let (mut charges, finished) = (Charges::at(self.stage), span.finish_of(triggered));
            policy.attribute(capture, &self.machine, &mut charges);
            let sample = |choice| Sample { triggered, choice, finished, charges: charges.clone() };
            self.samples.extend((choice..choice + choices).map(|choice| (op, sample(choice))));
        }
        Ok(())
    }
}

impl<P: Policy> Study<P> for Captures<P, Kept> {
    type Result = Vec<Sample>;

    fn accept(&mut self, policy: &P, steps: &Steps<P::AlwaysOn>) -> Result<(), SamplingError> {
        Captures::accept(self, policy, steps)
    }

    fn is_waiting(&self) -> bool {
        Captures::is_waiting(self)
    }

    fn finish(self, policy: &P) -> Result<Vec<Sample>, SamplingError> {
        let mut samples = Captures::finish(self, policy)?.samples;
        samples.sort_by_key(|(op, sample)| (sample.triggered, *op, sample.choice));
        Ok(samples.into_iter().map(|(_, sample)| sample).collect())
    }
}

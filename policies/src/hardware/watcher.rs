//! Keeps what each single trigger in a range of cycles gives, to be looked at.

use std::ops::RangeInclusive;

use cyclestack_spec::laws::{Verdict, verdict};
use cyclestack_spec::{
    Charges, Cycle, Execution, Machine, Policy, Run, Sample, Stage, every_trigger,
};

use super::captures::{Captures, Span};
use super::{Machinery, SamplingError, Unit};

/// Gives one sample for each trigger that could fire in a range of cycles, in order.
pub type Watcher = Unit<Vec<Sample>>;

impl Watcher {
    pub(crate) fn watching<P: Policy>(
        policy: P,
        machine: &Machine,
        stage: Stage,
        cycles: RangeInclusive<Cycle>,
    ) -> Watcher {
        let kept = Kept { machine: *machine, cycles, samples: Vec::new() };
        Unit(Box::new(Watching { captures: Captures::new(policy, &[stage]), kept }))
    }
}

struct Watching<P: Policy> {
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
                finished: span.finish_of(cycle),
                charges,
            });
        }
    }
}

impl<P: Policy> Machinery<Vec<Sample>> for Watching<P> {
    fn accept(&mut self, runs: &[Run]) -> Result<(), SamplingError> {
        self.captures.accept(runs, |policy, span, capture| {
            self.kept.keep(policy, span, capture);
            Ok(())
        })
    }

    fn finish(mut self: Box<Self>) -> Result<Vec<Sample>, SamplingError> {
        self.captures.drain(|policy, span, capture| self.kept.keep(policy, span, capture));
        Ok(self.kept.samples)
    }
}

/// Waking a capture only for what it names, and sharing one among identical cycles, gives the
/// samples that showing every cycle to a capture for every trigger gives.
pub(crate) fn waiting_and_sharing_change_nothing<P: Policy>(
    policy: &P,
    execution: &Execution,
) -> Verdict {
    policy.about().stages.iter().try_for_each(|&stage| {
        let watcher =
            Watcher::watching(policy.clone(), &execution.machine, stage, Cycle(0)..=Cycle::LAST);
        let (found, polled) =
            (watcher.run(execution).unwrap_or_default(), every_trigger(policy, execution, stage));
        verdict("waiting_and_sharing_change_nothing", stage, found == polled, || {
            let differing = polled.iter().zip(&found).find(|(polled, found)| polled != found);
            format!(
                "the trigger in cycle {} ends otherwise when its capture is shown every cycle; \
                 check what `advance` waits for, and `About::timer`",
                differing.map(|(sample, _)| sample.triggered).unwrap_or_default()
            )
        })
    })
}

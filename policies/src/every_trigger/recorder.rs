//! Samples as real hardware does, once for each seed: with one set of capture registers and a buffer.

use cyclestack_spec::{About, Machine, Policy, Stage};

use super::captures::{Captures, Span};
use super::timeline::Timeline;
use crate::Stretches;
use crate::evaluator::{Evaluate, Evaluator, SamplingError};
use crate::hardware::buffer::{Buffer, Recording};
use crate::hardware::trigger::{Period, Trigger, Triggers};

/// Gives one [`Recording`] for each seed.
pub type Recorder = Evaluator<Vec<Recording>>;

impl Recorder {
    pub(crate) fn recording<P: Policy>(
        policy: P,
        machine: &Machine,
        stage: Stage,
        (trigger, period): (Trigger, Period),
        seeds: &[u64],
    ) -> Recorder {
        let About { dither_bits, buffer: capacity, .. } = policy.about();
        let buffers = seeds.iter().map(|&seed| {
            let mut triggers = Triggers::new(trigger, period, dither_bits, true, seed);
            let inherited = triggers.below(capacity.into());
            (triggers, Buffer::new(capacity, inherited))
        });
        Evaluator(Box::new(Buffered {
            captures: Captures::new(policy, machine, &[stage]),
            machine: *machine,
            stage,
            spans: Vec::new(),
            finished: Vec::new(),
            buffers: buffers.collect(),
        }))
    }
}

struct Buffered<P: Policy> {
    captures: Captures<P>,
    machine: Machine,
    stage: Stage,
    spans: Vec<Span>,
    finished: Vec<P::Capture>,
    buffers: Vec<(Triggers, Buffer)>,
}

impl<P: Policy> Evaluate<Vec<Recording>> for Buffered<P> {
    fn accept(&mut self, stretches: &Stretches) -> Result<(), SamplingError> {
        self.spans.clear();
        self.finished.clear();
        self.captures.accept(stretches, |_, span, capture| {
            self.spans.push(*span);
            self.finished.push(capture.clone());
            Ok(())
        })?;
        let (policy, machine) = (&self.captures.policy, &self.machine);
        let timeline = Timeline::new(&self.spans, self.captures.choices);
        self.buffers.iter_mut().try_for_each(|(triggers, buffer)| {
            triggers.fire(&timeline, |span, _, at| {
                buffer.write(policy, machine, &self.finished[span], at)
            })
        })
    }

    fn finish(self: Box<Self>) -> Result<Vec<Recording>, SamplingError> {
        let (policy, machine) = (&self.captures.policy, &self.machine);
        let buffers = self.buffers.into_iter();
        Ok(buffers.map(|(_, buffer)| buffer.finish(policy, machine, self.stage)).collect())
    }
}

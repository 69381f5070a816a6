//! The path of a sample in real hardware: one set of capture registers, a packed record in a
//! buffer, an interrupt when that fills, and software that decodes the records.

use cyclestack_spec::{
    About, Charges, Component, Cycle, Machine, Packed, Policy, Profile, Run, Stage,
};
use rustc_hash::FxHashMap;

use super::captures::{Captures, Span};
use super::timeline::Timeline;
use super::trigger::Triggers;
use super::{Machinery, Period, SamplingError, Trigger, Unit};

/// Gives one [`Recording`] for each seed.
pub type Recorder = Unit<Vec<Recording>>;

/// A full sample buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Interrupt {
    /// When its last sample finished.
    pub at: Cycle,
    /// The bytes of its records.
    pub bytes: u64,
}

/// What a policy's hardware and software did in one run.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Recording {
    /// Its interrupts, in order. The buffer starts at a random level, as it would be found at any
    /// point of a long run, so that a short run has its fair share of them.
    pub interrupts: Vec<Interrupt>,
    /// The samples written to the buffer. A lost one is not.
    pub samples: u64,
    /// What software decoded from their records.
    pub profile: Profile,
}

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
            (triggers, Buffer { inherited, ..Buffer::default() })
        });
        Unit(Box::new(Buffered {
            captures: Captures::new(policy, &[stage]),
            machine: *machine,
            stage,
            capacity: capacity.max(1).into(),
            spans: Vec::new(),
            finished: Vec::new(),
            buffers: buffers.collect(),
        }))
    }
}

#[derive(Default)]
struct Buffer {
    /// How many records of the time before the run it still holds.
    inherited: u64,
    records: Vec<Packed>,
    interrupts: Vec<Interrupt>,
    samples: u64,
    weights: FxHashMap<Component, u128>,
}

impl Buffer {
    /// The software step, from the records alone.
    fn empty<P: Policy>(&mut self, policy: &P, machine: &Machine) {
        let mut charges = Charges::default();
        for record in self.records.drain(..) {
            charges.next_sample();
            policy.attribute(&record.decode(policy, machine), machine, &mut charges);
        }
        for &(component, weight) in charges.of_all_samples() {
            *self.weights.entry(component).or_default() += u128::from(weight);
        }
        self.inherited = 0;
    }
}

struct Buffered<P: Policy> {
    captures: Captures<P>,
    machine: Machine,
    stage: Stage,
    capacity: u64,
    spans: Vec<Span>,
    finished: Vec<P::Capture>,
    buffers: Vec<(Triggers, Buffer)>,
}

impl<P: Policy> Machinery<Vec<Recording>> for Buffered<P> {
    fn accept(&mut self, runs: &[Run]) -> Result<(), SamplingError> {
        self.spans.clear();
        self.finished.clear();
        self.captures.accept(runs, |_, span, capture| {
            self.spans.push(*span);
            self.finished.push(capture.clone());
            Ok(())
        })?;
        let (policy, machine) = (&self.captures.policy, &self.machine);
        let timeline = Timeline::new(&self.spans);
        self.buffers.iter_mut().try_for_each(|(triggers, buffer)| {
            triggers.fire(&timeline, |span, _, at| {
                let mut charges = Charges::default();
                policy.attribute(&self.finished[span], machine, &mut charges);
                if charges.as_slice().is_empty() {
                    return;
                }
                let record = Packed::record(policy, machine, &self.finished[span]);
                let bytes = self.capacity * record.bytes().len() as u64;
                buffer.records.push(record);
                buffer.samples += 1;
                if buffer.inherited + buffer.records.len() as u64 == self.capacity {
                    buffer.interrupts.push(Interrupt { at, bytes });
                    buffer.empty(policy, machine);
                }
            })
        })
    }

    fn finish(self: Box<Self>) -> Result<Vec<Recording>, SamplingError> {
        let recordings = self.buffers.into_iter().map(|(_, mut buffer)| {
            buffer.empty(&self.captures.policy, &self.machine);
            let profile = Profile::new(self.stage, &self.machine, buffer.weights);
            Recording { interrupts: buffer.interrupts, samples: buffer.samples, profile }
        });
        Ok(recordings.collect())
    }
}

//! The path of a finished sample: a packed record in a buffer, an interrupt when that fills, and
//! software that decodes the records.

use cyclestack_spec::{Charges, Component, Cycle, Machine, Packed, Policy, Profile, Stage};
use rustc_hash::FxHashMap;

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

#[derive(Default)]
pub(crate) struct Buffer {
    capacity: u64,
    /// How many records of the time before the run it still holds.
    inherited: u64,
    records: Vec<Packed>,
    interrupts: Vec<Interrupt>,
    samples: u64,
    weights: FxHashMap<Component, u128>,
}

impl Buffer {
    pub fn new(capacity: u32, inherited: u64) -> Buffer {
        Buffer { capacity: capacity.max(1).into(), inherited, ..Buffer::default() }
    }

    /// Writes the record of a capture that finished in cycle `at`, unless the sample is lost.
    pub fn write<P: Policy>(
        &mut self,
        policy: &P,
        machine: &Machine,
        capture: &P::Capture,
        at: Cycle,
    ) {
        let mut charges = Charges::default();
        policy.attribute(capture, machine, &mut charges);
        if charges.as_slice().is_empty() {
            return;
        }
        let record = Packed::record(policy, machine, capture);
        let bytes = self.capacity * record.bytes().len() as u64;
        self.records.push(record);
        self.samples += 1;
        if self.inherited + self.records.len() as u64 == self.capacity {
            self.interrupts.push(Interrupt { at, bytes });
            self.empty(policy, machine);
        }
    }

    /// Ends the run. Software reads the records that are left.
    pub fn finish<P: Policy>(mut self, policy: &P, machine: &Machine, stage: Stage) -> Recording {
        self.empty(policy, machine);
        let profile = Profile::new(stage, machine, self.weights);
        Recording { interrupts: self.interrupts, samples: self.samples, profile }
    }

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

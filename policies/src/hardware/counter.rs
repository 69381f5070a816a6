//! Counts a policy's ops, so that a period can be chosen to give a number of samples.

use cyclestack_spec::{Policy, Stage};

use crate::Stretches;
use crate::evaluator::{Evaluate, Evaluator, SamplingError};

/// Gives the number of ops that a policy counts within a stage's time.
pub type OpCounter = Evaluator<u64>;

impl OpCounter {
    pub(crate) fn counting<P: Policy>(policy: P, stage: Stage) -> OpCounter {
        let timer = policy.about().timer;
        Evaluator(Box::new(Counting {
            policy,
            timer,
            stage,
            always_on: P::AlwaysOn::default(),
            ops: 0,
        }))
    }
}

struct Counting<P: Policy> {
    policy: P,
    timer: u32,
    stage: Stage,
    always_on: P::AlwaysOn,
    ops: u64,
}

impl<P: Policy> Evaluate<u64> for Counting<P> {
    fn accept(&mut self, stretches: &Stretches) -> Result<(), SamplingError> {
        for stretch in stretches.iter() {
            let within = stretch.within(self.stage);
            stretch.split(self.timer, |signals, _| {
                if within {
                    self.ops += self.policy.count(&self.always_on, signals) as u64;
                }
                self.policy.observe(&mut self.always_on, signals);
            });
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<u64, SamplingError> {
        Ok(self.ops)
    }
}

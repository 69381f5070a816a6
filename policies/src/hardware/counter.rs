//! Counts a policy's ops, so that a period can be chosen to give a number of samples.

use cyclestack_spec::{Policy, Run, Stage};

use super::{Machinery, SamplingError, Unit, pieces};

/// Gives the number of ops that a policy counts within a stage's time.
pub type OpCounter = Unit<u64>;

impl OpCounter {
    pub(crate) fn counting<P: Policy>(policy: P, stage: Stage) -> OpCounter {
        let timer = policy.about().timer;
        Unit(Box::new(Counting { policy, timer, stage, always_on: P::AlwaysOn::default(), ops: 0 }))
    }
}

struct Counting<P: Policy> {
    policy: P,
    timer: u32,
    stage: Stage,
    always_on: P::AlwaysOn,
    ops: u64,
}

impl<P: Policy> Machinery<u64> for Counting<P> {
    fn accept(&mut self, runs: &[Run]) -> Result<(), SamplingError> {
        for run in runs {
            let within = run.within(self.stage);
            pieces::for_each(run, self.timer, |signals, _| {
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

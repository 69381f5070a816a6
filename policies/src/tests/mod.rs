//! The policies against the laws and against examples, and the hardware around them.

mod broken;
mod draws;
mod examples;
mod hardware;
mod kit;
mod laws;

use cyclestack_spec::{Causes, Cycle, Execution, Lifetime, Machine, Pc, Stage};

use crate::{AnyPolicy, Policies, Sampled, Sampling, SamplingError};

fn policy(text: &str) -> AnyPolicy {
    Policies::builtin().named(text).unwrap()
}

/// An instruction that arrives as it dispatches, and commits.
fn life(pc: u64, dispatched: u64, committed: u64) -> Lifetime {
    Lifetime::committing(Pc(pc), Cycle(dispatched), Cycle(dispatched), Cycle(committed))
}

/// A run on a 2-wide machine that records every cause.
fn run(lifetimes: impl IntoIterator<Item = Lifetime>) -> Execution {
    let mut machine = Machine::of_width(2);
    (machine.commit_width, machine.window, machine.address_bits) = (2, 16, 48);
    machine.records = Causes::ALL;
    let execution = Execution { machine, lifetimes: lifetimes.into_iter().collect() };
    execution.check().unwrap();
    execution
}

fn sample(
    policy: &AnyPolicy,
    execution: &Execution,
    samplings: &[(Stage, Sampling)],
) -> Result<Vec<Sampled>, SamplingError> {
    let counted = policy.sampler(&execution.machine, samplings).run(execution)?;
    let lanes = counted.into_iter().zip(samplings).map(|(counted, (stage, sampling))| {
        let Sampling { periods, seeds, .. } = sampling.clone();
        counted.finish(&execution.machine, *stage, |_| periods, seeds)
    });
    Ok(lanes.collect())
}

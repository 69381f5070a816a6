//! The policies against the laws and against examples, and the hardware around them.

mod broken;
mod draws;
mod examples;
mod hardware;
mod kit;
mod laws;
mod proof;
mod recording;

use cyclestack_spec::{Causes, Cycle, Execution, Lifetime, Machine, Pc, Stage};

use crate::{
    AnyPolicy, Draw, Period, Policies, Sampled, Sampling, SamplingError, Schedule, Trigger,
};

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

/// Triggers of one period, for a policy that counts the cycles of the stage's time.
fn schedule(execution: &Execution, stage: Stage, period: f64, seeds: u64) -> Schedule {
    let time = cyclestack_spec::rule::time(execution, stage);
    let (periods, counts) = (vec![Period::nearest(period)], *time.end() - *time.start() + 1);
    Schedule { periods, seeds: (0..seeds).collect(), counts, ..Schedule::default() }
}

fn of_kind(schedule: Schedule, trigger: Trigger, collisions: bool) -> Schedule {
    Schedule { trigger, collisions, ..schedule }
}

/// With a tally, and at each stage with the triggers of its schedule, if it has one.
fn sample(
    policy: &AnyPolicy,
    execution: &Execution,
    stages: &[(Stage, Option<Schedule>)],
) -> Result<Vec<Sampled>, SamplingError> {
    let (machine, sampling) =
        (&execution.machine, Sampling { tallies: true, stages: stages.into() });
    let counted = policy.sampler(machine, &sampling).run(execution)?.into_iter().zip(stages);
    Ok(counted.map(|(counted, &(stage, _))| counted.finish(policy, machine, stage, 0)).collect())
}

fn draws(sampled: &Sampled, Schedule { periods, seeds, .. }: &Schedule) -> Vec<Draw> {
    let draw = |(stream, &seed)| sampled.draw(stream, periods[0], seed).unwrap();
    seeds.iter().enumerate().map(draw).collect()
}

/// The draws of triggers that fire during the run.
fn fired(
    name: &str,
    (execution, stage): (&Execution, Stage),
    schedule: &Schedule,
) -> Result<Vec<Draw>, SamplingError> {
    Ok(draws(&sample(&policy(name), execution, &[(stage, Some(schedule.clone()))])?[0], schedule))
}

/// Those that are drawn from the tally after it.
fn drawn(name: &str, (execution, stage): (&Execution, Stage), schedule: &Schedule) -> Vec<Draw> {
    draws(&sample(&policy(name), execution, &[(stage, None)]).unwrap()[0], schedule)
}

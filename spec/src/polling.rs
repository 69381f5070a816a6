//! What it means to run a policy: every trigger fires once with each of its choices, and every capture is shown every
//! cycle. The fast evaluation in `cyclestack-policies` is held equal to this.

use crate::{
    Charges, Counter, Cycle, Execution, Policy, Stage, Wait, all_signals, choices_of, rule,
};

/// What came of one trigger.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sample {
    /// When the trigger fired.
    pub triggered: Cycle,
    /// Its random choice.
    pub choice: u32,
    /// When its capture finished; never, if the run ended first.
    pub finished: Cycle,
    /// What the software step charged.
    pub charges: Charges,
}

/// The samples of `policy` when every trigger in the time of `stage` fires once, in the order of
/// their triggers. The work grows with cycles times captures: this is for small executions.
pub fn every_trigger<P: Policy>(policy: &P, execution: &Execution, stage: Stage) -> Vec<Sample> {
    poll(policy, execution, stage, |_, _| ()).into_iter().map(|(sample, _)| sample).collect()
}

/// As [`every_trigger`], with each sample's capture. `inspect` sees every state of the registers.
pub(crate) fn poll<P: Policy>(
    policy: &P,
    execution: &Execution,
    stage: Stage,
    mut inspect: impl FnMut(&P::AlwaysOn, &P::Capture),
) -> Vec<(Sample, P::Capture)> {
    let (counter, choices) = (policy.about().counter, choices_of(policy, &execution.machine));
    let mut always_on = P::AlwaysOn::default();
    let mut samples: Vec<(Sample, P::Capture)> = Vec::new();
    let time = rule::time(execution, stage);
    for signals in all_signals(execution) {
        let signals = signals.get();
        let triggers = match counter {
            _ if !time.contains(&signals.now) => 0,
            Counter::Cycles => 1,
            Counter::Ops => policy.count(&always_on, &signals),
        };
        for (op, choice) in
            (0..triggers).flat_map(|op| (0..choices).map(move |choice| (op, choice)))
        {
            let sample = Sample {
                triggered: signals.now,
                choice,
                finished: Cycle::NEVER,
                charges: Charges::at(stage),
            };
            let mut capture = policy.arm(&always_on, &signals, op);
            policy.choose(&always_on, &mut capture, &signals, choice);
            samples.push((sample, capture));
        }
        for (sample, capture) in
            samples.iter_mut().filter(|(sample, _)| sample.finished == Cycle::NEVER)
        {
            if policy.advance(&always_on, capture, &signals) == Wait::Done {
                sample.finished = signals.now;
            }
            inspect(&always_on, capture);
        }
        policy.observe(&mut always_on, &signals);
        inspect(&always_on, &P::Capture::default());
    }
    for (sample, capture) in &mut samples {
        policy.attribute(capture, &execution.machine, &mut sample.charges);
    }
    samples
}

//! Interrupts a run exactly where a policy's own sample buffer fills.

use std::num::NonZeroUsize;

use cyclestack_policies::{Period, Recording, Trigger};

use super::interrupted::Interrupted;
use super::{Case, Effects, Outcome};
use crate::error::Result;
use crate::measure::{Passed, pass};
use crate::run::Input;

pub(super) const NONE_TAKEN: &str =
    "under some seeds the run ends before an interrupt; raise --rate, or leave out --direct";

/// The effect of each case under one seed, on a run that lasts `cycles` when left alone.
pub(super) fn measure(
    input: &Input,
    cycles: u64,
    cases: &[Case],
    seed: u64,
) -> Result<Vec<Outcome>> {
    let silent = input.silenced();
    let Passed { stacks, results } =
        pass(&mut silent.open(NonZeroUsize::MIN)?, NonZeroUsize::MIN, |machine| {
            let recorder = |case: &Case| {
                let period =
                    Period::new(case.period * case.triggers.counts as f64 / cycles as f64)?;
                let stage = *case.policy.about().stages.first()?;
                Some(case.policy.recorder(machine, stage, Trigger::Jitter, period, &[seed]))
            };
            cases.iter().map(recorder).collect()
        })?;
    let baseline = Interrupted::of(&stacks, 0);
    let mut known = Effects::default();
    let mut outcomes = Vec::new();
    for (case, recordings) in cases.iter().zip(results) {
        let raised = recordings.into_iter().flatten().flat_map(|one: Recording| one.interrupts);
        let interrupts: Vec<_> = raised.map(|interrupt| (interrupt.at, case.bytes)).collect();
        let effect = known.of(interrupts, |interrupts| match interrupts.is_empty() {
            true => Ok(None),
            false => Ok(Interrupted::run(input, interrupts)?.effect(&baseline)),
        })?;
        outcomes.push(effect);
    }
    Ok(outcomes)
}

//! Interrupts a run exactly where a policy's own sample buffer fills.

use std::num::NonZeroUsize;

use cyclestack_policies::{Period, Recording, Trigger};
use cyclestack_spec::Cycle;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::interrupted::Interrupted;
use super::{Case, Known, Outcome};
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
    let Passed { results, .. } =
        pass(&mut silent.open(NonZeroUsize::MIN)?, NonZeroUsize::MIN, |machine| {
            let recorder = |case: &Case| {
                let period =
                    Period::new(case.period * case.triggers.counts as f64 / cycles as f64)?;
                let stage = *case.policy.about().stages.first()?;
                Some(case.policy.recorder(machine, stage, Trigger::Jitter, period, &[seed]))
            };
            cases.iter().map(recorder).collect()
        })?;
    // Both runs get an early interrupt, which brings the handler into the caches as a long run does
    // once. Its time differs by seed, or the baseline's own luck would escape the interval.
    let first = (Cycle(ChaCha8Rng::seed_from_u64(seed).random_range(0..=cycles / 100)), 0);
    let baseline = Interrupted::run(input, &[first], None)?;
    let mut known = Known::default();
    let mut outcomes = Vec::new();
    for (case, recordings) in cases.iter().zip(results) {
        let raised = recordings.into_iter().flatten().flat_map(|one: Recording| one.interrupts);
        let interrupts: Vec<_> = raised.map(|it| (it.at, case.bytes)).chain([first]).collect();
        let effect = known
            .of(interrupts, |all| Ok(Interrupted::run(input, all, None)?.effect(&baseline)))?;
        outcomes.push(effect);
    }
    Ok(outcomes)
}

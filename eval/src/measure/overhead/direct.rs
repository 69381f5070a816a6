//! Interrupts a run exactly where a policy's own sample buffer fills.

use std::num::NonZeroUsize;

use cyclestack_policies::{Period, Sampling, Schedule, Trigger};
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
        pass(&mut silent.open(NonZeroUsize::MIN)?, None, NonZeroUsize::MIN, |machine| {
            let sampler = |case: &Case| {
                let counts = case.triggers.counts;
                let schedule = Schedule {
                    periods: vec![Period::nearest(case.period * counts as f64 / cycles as f64)],
                    seeds: vec![seed],
                    trigger: Trigger::Jitter,
                    collisions: true,
                    notes_finishes: true,
                    counts,
                    ..Schedule::default()
                };
                let stages = vec![(*case.policy.about().stages.first()?, Some(schedule))];
                Some(case.policy.sampler(machine, &Sampling { tallies: false, stages }))
            };
            cases.iter().map(sampler).collect()
        })?;
    // Both runs get an early interrupt, which brings the handler into the caches as a long run does
    // once. Its time differs by seed, or the baseline's own luck would escape the interval.
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let (first, level) =
        ((Cycle(random.random_range(0..=cycles / 100)), 0), random.random::<f64>());
    let baseline = Interrupted::run(input, &[first], None)?;
    let mut known = Known::default();
    let mut outcomes = Vec::new();
    for (case, sampled) in cases.iter().zip(results) {
        let (about, mut shots) = (case.policy.about(), Vec::new());
        sampled.iter().flatten().for_each(|counted| shots.extend(counted.finishes()));
        shots.sort_unstable();
        // The buffer starts at a random level, as at any point of a long run.
        let room = about.buffer.max(1) as usize * about.shots as usize;
        let raised = shots.into_iter().skip((level * room as f64) as usize).step_by(room);
        let interrupts: Vec<_> = raised.map(|at| (at, case.bytes)).chain([first]).collect();
        let effect = known
            .of(interrupts, |all| Ok(Interrupted::run(input, all, None)?.effect(&baseline)))?;
        outcomes.push(effect);
    }
    Ok(outcomes)
}

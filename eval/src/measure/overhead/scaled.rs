//! Measures what one interrupt costs, and scales that to a policy's own rate.

use cyclestack_spec::{Cycle, Source};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::delay::Marks;
use super::interrupted::{self, Interrupted};
use super::{Case, Effect, Known, Outcome};
use crate::error::Result;
use crate::run::Input;

/// How many interrupts a run should hold to time them. They stay as far apart as that allows, since
/// the program pushes the handler out of the caches between two, and that is much of the cost.
const TIMED: u64 = 12;
/// How many it should hold to tell their disturbance from the chance changes that any one makes.
const DISTURBING: u64 = 100;
/// The cycles that a program should get between two, to refill the window and first-level caches.
const SETTLING: u64 = 20_000;
/// The handler copies whole words.
const WORD: u32 = 8;

pub(super) const TOO_SHORT: &str =
    "the run is too short to take this policy's interrupt; give a longer one";

/// Evenly spaced interrupts. Policies and rates that come to the same train share its run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
struct Train {
    bytes: u32,
    /// In cycles.
    gap: u64,
}

impl Train {
    /// For interrupts that really come `real_gap` cycles apart, of which a run of `cycles` should
    /// hold the number that is `wanted`.
    fn new(bytes: u32, real_gap: f64, cycles: u64, wanted: u64) -> Train {
        let bytes = bytes.checked_next_multiple_of(WORD).unwrap_or(bytes);
        let frequent = (cycles / wanted).max(SETTLING.min(cycles / 3));
        // More than the handler takes, so that none has to wait for the one before.
        let apart = 500 + 4 * u64::from(bytes);
        Train { bytes, gap: frequent.min(real_gap as u64).max(apart) }
    }

    /// Its interrupts in a run of `cycles`. The first comes after the share `phase` of a gap.
    fn interrupts(self, cycles: u64, phase: f64) -> Vec<(Cycle, u32)> {
        let times = ((phase * self.gap as f64) as u64..cycles).step_by(self.gap as usize);
        times.map(|time| (Cycle(time), self.bytes)).collect()
    }
}

/// A run without interrupts.
pub(super) struct Baseline(Interrupted, Marks);

impl Baseline {
    pub fn of(input: &Input) -> Result<Baseline> {
        let mut marks = Marks::default();
        Ok(Baseline(Interrupted::run(input, &[], Some(&mut marks))?, marks))
    }

    /// The effect of each case under one seed. The disturbance takes a run of its own, and is
    /// measured only if `disturbance` is set.
    pub fn measure(
        &self,
        input: &Input,
        cases: &[Case],
        seed: u64,
        disturbance: bool,
    ) -> Result<Vec<Outcome>> {
        let (Baseline(baseline, marks), silent) = (self, input.silenced());
        let (cycles, phase) = (baseline.cycles, ChaCha8Rng::seed_from_u64(seed).random());
        let time = |train: &Train| {
            let mut delayed = Marks::default();
            interrupted::open(&silent, &train.interrupts(cycles, phase))?.play(&mut delayed)?;
            Ok(delayed.delay(marks))
        };
        let disturb = |train: &Train| {
            Ok(Interrupted::run(input, &train.interrupts(cycles, phase), None)?.effect(baseline))
        };
        let (mut delays, mut effects) = (Known::default(), Known::default());
        let outcome = |case: &Case| {
            let real_gap = case.period * f64::from(case.policy.about().buffer.max(1));
            let train = |wanted| Train::new(case.bytes, real_gap, cycles, wanted);
            let Some((delay, interrupts)) = delays.of(train(TIMED), time)? else { return Ok(None) };
            let rate = case.triggers.kept / real_gap;
            let packed = if disturbance { effects.of(train(DISTURBING), disturb)? } else { None };
            // With fewer interrupts, a long run's stacks lie that much nearer to the undisturbed ones.
            let thinned = |packed: Effect| {
                let thinning = rate * cycles as f64 / packed.interrupts as f64;
                Some(packed.disturbance_pct?.map(|distance| distance * thinning))
            };
            let cycles_per_interrupt = delay / interrupts as f64;
            Ok(Some(Effect {
                slowdown_pct: 100.0 * cycles_per_interrupt * rate,
                cycles_per_interrupt,
                interrupts,
                disturbance_pct: packed.and_then(thinned),
            }))
        };
        cases.iter().map(outcome).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interrupts_are_brought_closer_only_as_far_as_the_run_needs() {
        let gap = |cycles| Train::new(40, 800_000.0, cycles, TIMED).gap;
        assert_eq!(
            [10_000_000, 1_200_000, 100_000, 6000].map(gap),
            [800_000, 100_000, SETTLING, 2000]
        );
    }

    #[test]
    fn records_of_the_same_number_of_words_share_a_run() {
        let [one, other] =
            [(33, 8e5), (40, 3.2e6)].map(|it| Train::new(it.0, it.1, 2_000_000, TIMED));
        assert_eq!(one, other);
    }
}

//! Measures what one interrupt costs, on runs that hold many, and scales that to a policy's own rate.
//!
//! A simulated run lasts about a millisecond. At a real rate it holds too few interrupts to tell
//! their cost from the chance changes that any disturbance makes to predictors and caches.

use cyclestack_spec::Cycle;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::interrupted::Interrupted;
use super::{Case, Effect, Effects, Outcome};
use crate::error::Result;
use crate::run::Input;

/// How many interrupts a run should hold.
const WANTED: u64 = 100;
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
    /// For interrupts that really come `real_gap` cycles apart, in a run of `cycles`.
    fn new(bytes: u32, real_gap: f64, cycles: u64) -> Train {
        let bytes = bytes.checked_next_multiple_of(WORD).unwrap_or(bytes);
        let frequent = (cycles / WANTED).max(SETTLING.min(cycles / 2));
        // More than the handler takes, so that none has to wait for the one before.
        let apart = 500 + 4 * u64::from(bytes);
        Train { bytes, gap: frequent.min(real_gap as u64).max(apart) }
    }
}

/// The effect of each case under one seed, on a run that lasts `cycles` when left alone.
pub(super) fn measure(
    input: &Input,
    cycles: u64,
    cases: &[Case],
    seed: u64,
) -> Result<Vec<Outcome>> {
    // The first interrupt finds the handler in no cache, which a long run pays once. So the baseline
    // has it too. Its time differs by seed, or the baseline's own luck would escape the interval.
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let first = (Cycle(random.random_range(0..=cycles / WANTED)), WORD);
    let phase: f64 = random.random();
    let baseline = Interrupted::run(input, &[first])?;

    let run = |&Train { bytes, gap }: &Train| {
        let start = first.0 + baseline.handler_cycles + (phase * gap as f64) as u64;
        let train = (0..cycles / gap).map(|index| (start + index * gap, bytes));
        let interrupts: Vec<_> = std::iter::once(first).chain(train).collect();
        Interrupted::run(input, &interrupts).map(|run| run.effect(&baseline))
    };
    let mut known = Effects::default();
    let mut outcomes = Vec::new();
    for case in cases {
        let real_gap = case.period * f64::from(case.policy.about().buffer.max(1));
        let train = Train::new(case.bytes, real_gap, cycles);
        let effect = known.of(train, run)?;
        let interrupts_per_cycle = case.triggers.kept / real_gap;
        outcomes.push(effect.map(|effect| scale(effect, cycles, interrupts_per_cycle)));
    }
    Ok(outcomes)
}

/// What was measured over `cycles`, at another rate. With fewer interrupts a long run's stacks lie
/// proportionally nearer to the undisturbed ones, so the distance scales as the slowdown does.
fn scale(effect: Effect, cycles: u64, interrupts_per_cycle: f64) -> Effect {
    let thinning = interrupts_per_cycle * cycles as f64 / effect.interrupts as f64;
    Effect {
        slowdown_pct: 100.0 * effect.cycles_per_interrupt * interrupts_per_cycle,
        disturbance_pct: effect.disturbance_pct.map(|distance| distance * thinning),
        ..effect
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn interrupts_are_brought_closer_only_as_far_as_the_run_needs() {
        let gap = |cycles| Train::new(40, 800_000.0, cycles).gap;
        assert_eq!(gap(1_000_000_000), 800_000);
        assert_eq!(gap(5_000_000), 50_000);
        assert_eq!(gap(1_000_000), SETTLING);
        assert_eq!(gap(6000), 3000);
    }

    #[test]
    fn records_of_the_same_number_of_words_share_a_run() {
        assert_eq!(Train::new(33, 800_000.0, 2_000_000), Train::new(40, 3_200_000.0, 2_000_000));
    }
}

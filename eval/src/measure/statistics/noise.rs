//! Predicts the noise and the error of a number of samples from what every trigger gives.
//!
//! A key's sampled share is taken to be a multiple of a Poisson count, with the share's true mean
//! and variance. The variance comes from the samples themselves, so it allows for lost samples,
//! for weights, and for samples that charge several keys.

use cyclestack_policies::SampleTally;
use cyclestack_spec::{CodeMap, Component, Granularity, Shares};
use statrs::function::erf::erf;

/// From this mean on, a Poisson count is as good as normal.
const NORMAL_FROM: f64 = 100.0;
/// No profile has more samples than this.
const MOST_SAMPLES: f64 = 1e15;

/// How one policy's sampled profile scatters, under independent triggers.
pub(crate) struct NoiseModel {
    keys: Vec<Key>,
    /// The share of triggers that charge anything.
    useful: f64,
}

#[derive(Clone, Copy, Default)]
struct Key {
    /// Its share of the every-trigger profile, and of the exact one.
    share: f64,
    exact: f64,
    /// The variance of its sampled share, times the number of triggers.
    spread: f64,
}

/// Sums over triggers of a key's weight `w`, where the whole sample weighs `t`.
#[derive(Clone, Copy, Default)]
struct Moments {
    w: f64,
    ww: f64,
    wt: f64,
}

impl NoiseModel {
    pub fn new(
        tally: &SampleTally,
        granularity: Granularity,
        code: &CodeMap,
        exact: &Shares,
    ) -> NoiseModel {
        let keyed = tally.charges().iter().map(|&(component, _)| granularity.key(component, code));
        let mut places: Vec<Component> = keyed.clone().collect();
        places.dedup();
        places.sort_unstable();
        places.dedup();
        let index_of: Vec<u32> =
            keyed.map(|key| places.partition_point(|&place| place < key) as u32).collect();

        let mut moments = vec![Moments::default(); places.len()];
        let (mut total, mut total_squares) = (0.0, 0.0);
        let mut sample: Vec<(u32, f64)> = Vec::new();
        for (n, charges) in tally.samples() {
            let charge = |&at: &u32| (index_of[at as usize], tally.charges()[at as usize].1 as f64);
            sample.clear();
            sample.extend(charges.iter().map(charge));
            sample.sort_by_key(|&(index, _)| index);
            let t: f64 = sample.iter().map(|(_, weight)| weight).sum();
            for same in sample.chunk_by(|a, b| a.0 == b.0) {
                let w: f64 = same.iter().map(|(_, weight)| weight).sum();
                let sums = &mut moments[same[0].0 as usize];
                *sums =
                    Moments { w: sums.w + n * w, ww: sums.ww + n * w * w, wt: sums.wt + n * w * t };
            }
            (total, total_squares) = (total + n * t, total_squares + n * t * t);
        }
        let triggers = tally.triggers().max(1) as f64;
        let key = |Moments { w, ww, wt }, exact| {
            let share = w / total.max(1.0);
            // A share is a ratio of two sums, so what counts is the spread of `w - share * t`.
            let squares = (ww - 2.0 * share * wt + share * share * total_squares).max(0.0);
            Key { share, exact, spread: squares * triggers / (total * total).max(1.0) }
        };
        let (mut keys, mut sampled) = (Vec::new(), places.into_iter().zip(moments).peekable());
        for (at, exact) in exact.iter() {
            while let Some((_, moments)) = sampled.next_if(|&(place, _)| place < at) {
                keys.push(key(moments, 0.0));
            }
            let moments = sampled.next_if(|&(place, _)| place == at).unwrap_or_default().1;
            keys.push(key(moments, exact));
        }
        keys.extend(sampled.map(|(_, moments)| key(moments, 0.0)));
        NoiseModel { keys, useful: tally.kept() }
    }

    /// The expected distance from the profile of so many triggers to the every-trigger profile.
    pub fn noise(&self, triggers: f64) -> f64 {
        self.distance(triggers, |key| key.share)
    }

    /// The expected error of so many triggers.
    pub fn error(&self, triggers: f64) -> f64 {
        self.distance(triggers, |key| key.exact)
    }

    fn distance(&self, triggers: f64, from: impl Fn(&Key) -> f64) -> f64 {
        let sum: f64 = self
            .keys
            .iter()
            .map(|key| mean_distance(key.share, key.spread / triggers, from(key)))
            .sum();
        // With no sample at all the distance is 1.
        (sum / 2.0).max((-triggers * self.useful).exp()).min(1.0)
    }

    /// The fewest triggers whose expected error is at most `target`, rounded up to two significant
    /// digits; none if the bias alone is more.
    pub fn samples_for(&self, target: f64) -> Option<u64> {
        if self.error(MOST_SAMPLES) > target {
            return None;
        }
        let (mut too_few, mut enough) = (1.0, MOST_SAMPLES);
        while enough > 1.005 * too_few {
            let middle = (too_few * enough).sqrt();
            *(if self.error(middle) > target { &mut too_few } else { &mut enough }) = middle;
        }
        let enough = enough.ceil() as u64;
        Some(enough.next_multiple_of(10u64.pow(enough.ilog10().saturating_sub(1))))
    }
}

/// The mean of `|X - from|`, where X is a multiple of a Poisson count with this mean and variance.
fn mean_distance(mean: f64, variance: f64, from: f64) -> f64 {
    let (offset, deviation) = ((mean - from).abs(), variance.sqrt());
    if mean == 0.0 || deviation == 0.0 {
        return offset;
    }
    let (quantum, count) = (variance / mean, mean * mean / variance);
    if count >= NORMAL_FROM {
        let z = offset / deviation / std::f64::consts::SQRT_2;
        return deviation * std::f64::consts::FRAC_2_PI.sqrt() * (-z * z).exp() + offset * erf(z);
    }
    // |X - from| is X - from, plus twice the shortfall where X is the smaller.
    let (mut shortfall, mut probability, mut n) = (0.0, (-count).exp(), 0.0);
    while n * quantum < from && (n <= count || probability > 1e-17) {
        shortfall += probability * (from - n * quantum);
        n += 1.0;
        probability *= count / n;
    }
    mean - from + 2.0 * shortfall
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_poisson_count_of_mean_one_lies_two_over_e_from_its_mean() {
        assert!((mean_distance(1.0, 1.0, 1.0) - 2.0 / std::f64::consts::E).abs() < 1e-12);
        assert!((mean_distance(1.0, 1.0, 50.0) - 49.0).abs() < 1e-9);
    }

    #[test]
    fn the_poisson_and_the_normal_form_meet() {
        for from in [90.0, 100.0, 125.0] {
            let (below, above) =
                (mean_distance(99.999, 99.999, from), mean_distance(100.0, 100.0, from));
            assert!((below / above - 1.0).abs() < 0.01, "{below} and {above}");
        }
    }
}

//! Independent triggers that are drawn after the run, against those that fire along it.

use cyclestack_spec::{CodeMap, Execution, Granularity, Profile, Shares, Stage, every_trigger};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, Poisson};

use super::{life, policy, run, sample};
use crate::builtin::dip::Dip;
use crate::{Period, Sampling};

const SEEDS: u64 = 2000;

/// Forty addresses, some far more common than others, with stalls of several lengths.
fn uneven() -> Execution {
    let mut now = 0;
    run((0..300u64).map(|i| {
        now += [1, 0, 1, 3, 1, 0, 9][(i * i % 7) as usize] + i % 2;
        life(4 * (i * i % 79), now, now + 2)
    }))
}

fn mean_and_deviation(values: impl Iterator<Item = f64>) -> (f64, f64) {
    let values: Vec<f64> = values.collect();
    let (n, sum) = (values.len() as f64, values.iter().sum::<f64>());
    (
        sum / n,
        (values.iter().map(|value| (value - sum / n).powi(2)).sum::<f64>() / (n - 1.0)).sqrt(),
    )
}

#[test]
fn draws_have_the_errors_of_a_poisson_count_in_each_cycle() {
    let (execution, stage) = (uneven(), Stage::Dispatch);
    let samples = every_trigger(&Dip::default(), &execution, stage);
    let shares =
        |profile: &Profile| Shares::new(profile, Granularity::Component, &CodeMap::default());
    let exact = shares(&cyclestack_spec::rule::stacks(&execution, stage));
    let mut random = ChaCha8Rng::seed_from_u64(1);
    // At the shorter period, most samples are counted in bulk.
    for period in [10.0, 0.05] {
        let poisson = Poisson::new(1.0 / period).unwrap();
        let plain = mean_and_deviation((0..SEEDS).map(|_| {
            let charges = samples.iter().flat_map(|sample| {
                let fired: f64 = poisson.sample(&mut random);
                let charges = sample.charges.as_slice().iter();
                charges.map(move |&(key, weight)| (key, fired as u128 * u128::from(weight)))
            });
            shares(&Profile::new(stage, &execution.machine, charges)).error(&exact)
        }));
        let sampling = Sampling {
            periods: vec![Period::new(period).unwrap()],
            seeds: (0..SEEDS).collect(),
            ..Sampling::default()
        };
        let sampled = sample(&policy("dip"), &execution, &[(stage, sampling)]).unwrap();
        let drawn =
            mean_and_deviation(sampled[0].draws(0).map(|draw| shares(&draw.profile).error(&exact)));
        let standard_error = plain.1 * (2.0 / SEEDS as f64).sqrt();
        assert!((drawn.0 - plain.0).abs() < 4.0 * standard_error, "{drawn:?} and {plain:?}");
        assert!((0.9..1.1).contains(&(drawn.1 / plain.1)), "{drawn:?} and {plain:?}");
    }
}

#[test]
fn draws_do_not_depend_on_the_order_in_which_samples_were_met() {
    let draws = |addresses: [u64; 6]| {
        let execution = run(addresses.into_iter().zip(0..).map(|(pc, i)| life(pc, i, i + 1)));
        let periods = vec![Period::new(0.3).unwrap()];
        let sampling = Sampling { periods, seeds: vec![1, 2, 3], ..Sampling::default() };
        let sampled = sample(&policy("tip"), &execution, &[(Stage::Commit, sampling)]).unwrap();
        sampled[0].draws(0).collect::<Vec<_>>()
    };
    assert_eq!(draws([4, 8, 8, 300, 12, 4]), draws([300, 12, 4, 4, 8, 8]));
}

#[test]
fn a_burst_has_the_same_errors_from_a_reservoir_as_from_triggers_of_a_known_period() {
    // It is long enough for the ceiling to fall several times.
    let execution = run((0..12_000u64).map(|i| life(4 * (i * i % 79 + i / 200), 2 * i, 2 * i + 2)));
    let stage = Stage::Dispatch;
    let shares =
        |profile: &Profile| Shares::new(profile, Granularity::Instruction, &CodeMap::default());
    let [kept, fired] = [vec![100], Vec::new()].map(|samples| {
        let periods = vec![Period::giving(100, 23_999)];
        let sampling =
            Sampling { periods, samples, seeds: (0..SEEDS).collect(), ..Sampling::default() };
        let sampled = sample(&policy("dip-burst"), &execution, &[(stage, sampling)]).unwrap();
        let (every, draws) = (shares(&sampled[0].tally().profile()), sampled[0].draws(0));
        let draws: Vec<_> = draws.collect();
        let triggers = mean_and_deviation(draws.iter().map(|draw| draw.triggers as f64));
        assert!(
            (triggers.0 - 100.0).abs() < 1.0 && (triggers.1 - 10.0).abs() < 0.7,
            "{triggers:?}"
        );
        mean_and_deviation(draws.iter().map(|draw| shares(&draw.profile).error(&every)))
    });
    assert!(
        (kept.0 - fired.0).abs() < 4.0 * fired.1 * (2.0 / SEEDS as f64).sqrt(),
        "{kept:?} {fired:?}"
    );
    assert!((0.9..1.1).contains(&(kept.1 / fired.1)), "{kept:?} and {fired:?}");
}

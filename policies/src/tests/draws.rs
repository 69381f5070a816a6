//! Independent triggers that are drawn after the run, against those that fire along it.

use cyclestack_spec::{CodeMap, Execution, Granularity, Profile, Shares, Stage, every_trigger};
use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use rand_distr::{Distribution, Poisson};

use super::{drawn, fired, life, of_kind, run, schedule};
use crate::builtin::dip::Dip;
use crate::{Draw, Trigger};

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
        let (on, schedule) = ((&execution, stage), schedule(&execution, stage, period, SEEDS));
        for draws in [drawn("dip", on, &schedule), fired("dip", on, &schedule).unwrap()] {
            let ours = mean_and_deviation(draws.iter().map(|it| shares(&it.profile).error(&exact)));
            let standard_error = plain.1 * (2.0 / SEEDS as f64).sqrt();
            assert!((ours.0 - plain.0).abs() < 4.0 * standard_error, "{ours:?} and {plain:?}");
            assert!((0.9..1.1).contains(&(ours.1 / plain.1)), "{ours:?} and {plain:?}");
        }
    }
}

#[test]
fn draws_do_not_depend_on_the_order_in_which_samples_were_met() {
    let draws = |addresses: [u64; 6]| {
        let execution = run(addresses.into_iter().zip(0..).map(|(pc, i)| life(pc, i, i + 1)));
        drawn("tip", (&execution, Stage::Commit), &schedule(&execution, Stage::Commit, 0.3, 3))
    };
    assert_eq!(draws([4, 8, 8, 300, 12, 4]), draws([300, 12, 4, 4, 8, 8]));
}

#[test]
fn a_comb_covers_the_ends_of_a_run_as_it_does_the_middle() {
    // Each instruction takes a cycle, and a comb lasts a third of the run.
    let execution = run((0..3600u64).map(|i| life(4 * (i / 300), i, i)));
    let (stage, comb) = (Stage::Commit, "tip-comb:shots=12:gap=100");
    let draws = fired(comb, (&execution, stage), &schedule(&execution, stage, 1.0, 100)).unwrap();
    let all =
        Profile::new(stage, &execution.machine, draws.iter().flat_map(|it| it.profile.ticks()));
    let shares = all.ticks().map(|(_, ticks)| 12.0 * ticks as f64 / all.total_ticks() as f64);
    assert!(shares.clone().count() == 12 && shares.clone().all(|it| (it - 1.0).abs() < 0.015));
    let triggers = mean_and_deviation(draws.iter().map(|draw| draw.triggers as f64));
    assert!((triggers.0 - 3600.0).abs() < 25.0, "{triggers:?}");
}

#[test]
fn a_shot_at_commit_charges_the_neighbours_that_commit_with_its_instruction() {
    let (stage, comb) = (Stage::Commit, "tip-comb:shots=1");
    for (step, charged) in [(2, 2), (4, 2), (6, 1)] {
        let pairs = run((0..200u64).map(|i| life(step * (i % 2), i / 2, i / 2)));
        let once = of_kind(schedule(&pairs, stage, 100.0, 20), Trigger::Fixed, false);
        let draws = fired(comb, (&pairs, stage), &once).unwrap();
        assert!(draws.iter().all(|it| it.profile.ticks().count() == charged), "{step}");
    }
}

#[test]
fn a_combs_gaps_do_not_fall_in_step_with_a_loop_and_a_long_stall_misses_no_shot() {
    let (stage, comb) = (Stage::Commit, "tip-comb:shots=200:gap=10");
    let looping = run((0..4000u64).map(|i| life(4 * (i % 10), i, i)));
    let once = of_kind(schedule(&looping, stage, 4000.0, 20), Trigger::Fixed, false);
    let addresses = |draw: &Draw| draw.profile.ticks().count();
    assert!(fired(comb, (&looping, stage), &once).unwrap().iter().all(|it| addresses(it) == 10));

    // The second instruction stalls for nine tenths of the run, and for 900 gaps.
    let stalling = run([life(4, 0, 0), life(8, 0, 9000)]
        .into_iter()
        .chain((9001..10_000).map(|i| life(12, i, i))));
    let draws = fired(comb, (&stalling, stage), &schedule(&stalling, stage, 10.0, 20)).unwrap();
    let share = |it: &Draw| {
        it.profile.ticks().filter(|it| it.0.pc.0 == 8).map(|it| it.1).sum::<u128>() as f64
            / it.profile.total_ticks() as f64
    };
    let (mean, _) = mean_and_deviation(draws.iter().map(share));
    assert!((mean - 0.9).abs() < 0.005 && draws.iter().all(|it| it.lost == 0.0), "{mean}");
}

//! The statistics, held against what they promise.

use cyclestack::spec::{Cycle, Execution, Granularity, Lifetime, Machine, Pc, Stage};
use cyclestack::{Experiment, Input, Policies, Rate, Score, Setup, Trigger};

use crate::support::{cyclestack, number};

fn experiment(policies: &[&str], rates: &[Rate], seeds: u64) -> Experiment {
    let mut experiment = Experiment::new(Policies::builtin().select(policies).unwrap());
    (experiment.rates, experiment.seeds) = (rates.into(), 0..seeds);
    experiment
}

fn on(workload: &str, experiment: &Experiment) -> Vec<Score> {
    experiment.run(&[Input::named(workload, &Setup::default()).unwrap()]).unwrap()
}

/// A loop of eight instructions, each of which takes one cycle.
fn even_loop(trips: u64) -> Execution {
    let life = |i: u64| Lifetime::committing(Pc(4 * (i % 8)), Cycle(i), Cycle(i), Cycle(i + 1));
    Execution { machine: Machine::of_width(1), lifetimes: (0..8 * trips).map(life).collect() }
}

#[test]
fn intervals_cover_the_true_mean_error_at_their_stated_rate() {
    let mut execution = even_loop(10);
    let mut scores = |seeds| {
        let mut experiment = experiment(&["tip"], &[Rate::Samples(400)], 0);
        experiment.seeds = seeds;
        experiment.run_source("loop", &mut execution).unwrap().remove(0)
    };
    let truth = scores(100_000..110_000).error_pct.unwrap();
    let covers =
        |score: &Score| score.ci_low_pct <= Some(truth) && Some(truth) <= score.ci_high_pct;
    let covered = (0..1000).map(|batch| scores(10 * batch..10 * batch + 10)).filter(covers).count();
    // 950 are expected, with a standard deviation of 7.
    assert!((925..=975).contains(&covered), "{covered} of 1000");
}

#[test]
fn measured_noise_meets_the_prediction_at_every_granularity() {
    let mut experiment = experiment(
        &["dip", "dip-1", "tip", "dt", "spe", "nci-ilp"],
        &[Rate::Samples(1000), Rate::Samples(10_000)],
        200,
    );
    (experiment.granularities, experiment.stages) = (Granularity::ALL.into(), Stage::BOTH.into());
    for score in on("four_phases", &experiment).iter().filter(|score| score.note.is_none()) {
        let ratio = score.noise_pct.unwrap() / score.predicted_noise_pct.unwrap();
        assert!((0.85..1.15).contains(&ratio), "{ratio}: {score:?}");
    }
}

#[test]
fn noise_falls_as_one_over_the_root_of_the_samples() {
    let scores = on(
        "late_store",
        &experiment(&["dip"], &[Rate::Samples(10_000), Rate::Samples(160_000)], 30),
    );
    let ratio = scores[0].noise_pct.unwrap() / scores[1].noise_pct.unwrap();
    assert!((3.7..4.3).contains(&ratio), "{ratio}");
}

#[test]
fn the_samples_needed_reach_the_target_and_a_biased_policy_never_does() {
    let mut asking = experiment(&["tip", "nci"], &[Rate::Samples(100)], 2);
    for (target, policy) in [(5.0, 0), (20.0, 1)] {
        asking.target_pct = target;
        let score = &on("late_store", &asking)[policy];
        let error = on(
            "late_store",
            &experiment(&[&score.policy], &[Rate::Samples(score.samples_needed.unwrap())], 300),
        )[0]
        .error_pct;
        assert!((0.92..1.02).contains(&(error.unwrap() / target)), "{error:?} for {score:?}");
    }
    asking.target_pct = 1.0;
    assert_eq!(on("late_store", &asking)[1].samples_needed, None);
}

#[test]
fn a_fixed_period_that_aliases_with_a_loop_is_shown_up_and_cured_by_jitter() {
    let score = |trigger| {
        let mut experiment = experiment(&["tip"], &[Rate::Period(16.0)], 10);
        experiment.trigger = trigger;
        experiment.run_source("loop", &mut even_loop(10_000)).unwrap().remove(0)
    };
    let (fixed, jitter) = (score(Trigger::Fixed), score(Trigger::Jitter));
    assert_eq!(
        (fixed.bias_pct, fixed.error_pct, fixed.noise_pct),
        (Some(0.0), Some(87.5), Some(87.5))
    );
    assert!(jitter.ci_high_pct < Some(2.5), "{jitter:?}");
}

#[test]
fn policies_that_sample_alike_do_not_differ_and_others_do() {
    let rows = cyclestack([
        "eval",
        "late_store",
        "--policy",
        "tip,tea,nci",
        "--compare",
        "--samples",
        "5000",
        "--format",
        "csv",
    ])
    .rows();
    let pair = |against: &str| {
        rows.iter().find(|row| row["policy"] == "tip" && row["against"] == against).unwrap()
    };
    assert_eq!((number(pair("tea"), "difference_pct"), pair("tea")["better"].as_str()), (0.0, ""));
    assert!(
        pair("nci")["better"] == "tip" && number(pair("nci"), "holm_p") > number(pair("nci"), "p")
    );
}

#[test]
fn pooling_and_bursts_lower_the_error_and_leave_almost_no_bias() {
    let policies = ["dip", "dip-pool", "dip-burst", "dip-lean"];
    let scores = on("four_phases", &experiment(&policies, &[Rate::Samples(5000)], 30));
    for score in &scores[1..] {
        assert!(score.error_pct < scores[0].error_pct && score.bias_pct < Some(0.1), "{score:?}");
        assert_eq!((score.predicted_noise_pct, score.samples_needed), (None, None));
    }
}

#[test]
fn a_policy_that_reads_the_code_is_unavailable_on_a_source_without_any() {
    let experiment = experiment(&["dip-pool"], &[Rate::Samples(10)], 1);
    let note = experiment.run_source("loop", &mut even_loop(2)).unwrap().remove(0).note.unwrap();
    assert!(note.starts_with("unavailable") && note.contains("code"), "{note}");
}

//! Triggers, collisions, the sample buffer and storage.

use cyclestack_spec::generators::{executions, runner};
use cyclestack_spec::{About, Bits, Charges, Execution, Machine, Pc, Policy, Signals, Stage, Wait};
use proptest::prelude::any;
use proptest::sample::select;

use super::{fired, life, of_kind, policy, run, sample, schedule};
use crate::{AnyPolicy, Draw, Sampled, Sampling, SamplingError, Schedule, Trigger};

fn draws(
    name: &str,
    execution: &Execution,
    trigger: Trigger,
    period: f64,
    collisions: bool,
) -> Result<Vec<Draw>, SamplingError> {
    let schedule = of_kind(schedule(execution, Stage::Commit, period, 200), trigger, collisions);
    fired(name, (execution, Stage::Commit), &schedule)
}

/// Ten instructions in a loop, one committing every `cycles`, for 1,000 commits after the first.
fn steady(cycles: u64) -> Execution {
    run((0..=1000).map(|i| life(i % 10, i * cycles, (i + 1) * cycles)))
}

fn mean_and_variance(draws: &[Draw]) -> (f64, f64) {
    let n = draws.len() as f64;
    let mean = draws.iter().map(|draw| draw.triggers as f64).sum::<f64>() / n;
    (mean, draws.iter().map(|draw| (draw.triggers as f64 - mean).powi(2)).sum::<f64>() / (n - 1.0))
}

#[test]
fn independent_triggers_are_a_poisson_count_at_any_period() {
    // The last case counts each stall's triggers in one draw.
    for (execution, period, expected) in [
        (steady(1), 10.0, 100.1),
        (steady(1), 0.25, 4004.0),
        (steady(1 << 40), 1e6, 1.099_511_627_8e9),
    ] {
        let (mean, variance) = mean_and_variance(
            &draws("tip", &execution, Trigger::Independent, period, false).unwrap(),
        );
        assert!(
            (mean - expected).abs() < 4.0 * (expected / 200.0_f64).sqrt(),
            "{mean} for {expected}"
        );
        assert!((0.7..1.35).contains(&(variance / expected)), "variance {variance} for {expected}");
    }
}

#[test]
fn real_counters_fire_once_in_each_period() {
    for trigger in [Trigger::Fixed, Trigger::Jitter] {
        for (cycles, period, whole) in [(1, 10.0, 100), (1_000_000, 100.0, 10_000_000)] {
            let draws = draws("tip", &steady(cycles), trigger, period, false).unwrap();
            assert!(
                draws.iter().all(|draw| (whole..=whole + 1).contains(&draw.triggers)),
                "{trigger:?}"
            );
        }
    }
}

#[test]
fn a_fixed_period_aliases_with_a_loop_and_jitter_or_dither_does_not() {
    let addresses = |name, trigger| {
        let draws = draws(name, &steady(1), trigger, 10.0, false).unwrap();
        draws.iter().map(|draw| draw.profile.ticks().count()).max().unwrap()
    };
    assert_eq!(addresses("tip", Trigger::Fixed), 1);
    assert_eq!(addresses("ibs-op:dither=0", Trigger::Fixed), 1);
    assert_eq!(addresses("tip", Trigger::Jitter), 10);
    assert_eq!(addresses("ibs-op", Trigger::Fixed), 10);
}

#[test]
fn one_set_of_registers_drops_the_triggers_that_find_it_busy() {
    // A trigger in every cycle, and `nci` is busy until the next commit: one sample for each commit.
    let draw = &draws("nci", &steady(5), Trigger::Fixed, 1.0, true).unwrap()[0];
    assert_eq!((draw.triggers, draw.collisions, draw.lost), (5001, 4000, 4000.0));
    // `lci` finishes at once.
    assert_eq!(draws("lci", &steady(5), Trigger::Fixed, 1.0, true).unwrap()[0].collisions, 0);
}

#[test]
fn a_stall_of_a_quadrillion_cycles_costs_no_time() {
    let execution = run([life(1, 0, 1), life(2, 0, 10u64.pow(15))]);
    for trigger in Trigger::ALL {
        let draw = &draws("tip", &execution, *trigger, 1000.0, false).unwrap()[0];
        assert!((draw.triggers as f64 / 1e12 - 1.0).abs() < 1e-5, "{draw:?}");
        assert_eq!(draw.profile.ticks().last().map(|(key, _)| key.pc), Some(Pc(2)));
    }
    assert_eq!(draws("lci", &execution, Trigger::Fixed, 1000.0, true), Err(SamplingError::Crowded));
}

#[test]
fn a_seed_gives_the_same_draw_whatever_other_seeds_run() {
    let execution = steady(3);
    let alone = Schedule { seeds: vec![5], ..schedule(&execution, Stage::Commit, 7.0, 0) };
    let among = draws("tip", &execution, Trigger::Independent, 7.0, false).unwrap();
    assert_eq!(fired("tip", (&execution, Stage::Commit), &alone).unwrap(), among[5..6]);
    assert_ne!(among[5], among[6]);
}

#[test]
fn a_stage_gives_the_same_samples_whether_or_not_the_other_is_sampled() {
    let cases =
        (executions(), select(Trigger::ALL), any::<bool>(), select(&["dt", "ibs-op", "ris"][..]));
    let outcome = runner(1, 300).run(&cases, |(execution, trigger, collisions, name)| {
        let schedule = of_kind(schedule(&execution, Stage::Commit, 2.0, 2), trigger, collisions);
        let samplings = Stage::BOTH.map(|stage| (stage, Some(schedule.clone())));
        let sample = |samplings| {
            let sampled = sample(&policy(name), &execution, samplings).unwrap();
            let seen = |at: &Sampled| (at.every_trigger(), super::draws(at, &schedule));
            sampled.iter().map(seen).collect::<Vec<_>>()
        };
        assert_eq!(sample(&samplings), [sample(&samplings[..1]), sample(&samplings[1..])].concat());
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn the_cycle_in_which_each_sample_finishes_is_noted() {
    let (execution, stage) = (steady(5), Stage::Commit);
    let schedule = of_kind(schedule(&execution, stage, 1.0, 1), Trigger::Fixed, true);
    let stages = vec![(stage, Some(Schedule { notes_finishes: true, ..schedule }))];
    let sampler = policy("nci").sampler(&execution.machine, &Sampling { tallies: false, stages });
    let commits: Vec<_> = execution.lifetimes.iter().map(|life| life.left).collect();
    assert_eq!(sampler.run(&execution).unwrap()[0].finishes(), commits);
}

#[test]
fn the_software_step_is_told_the_stage_and_sees_no_earlier_sample() {
    /// Charges the address that is the number of charges which it finds, and 8 more at commit.
    #[derive(Clone)]
    struct Peeks;
    impl Policy for Peeks {
        type AlwaysOn = ();
        type Capture = ();
        fn about(&self) -> About {
            About::new("peeks", "", &Stage::BOTH)
        }
        fn declare(&self, (): &mut (), (): &mut (), _: &mut Bits) {}
        fn arm(&self, (): &(), _: &Signals, _: usize) {}
        fn advance(&self, (): &(), (): &mut (), _: &Signals) -> Wait {
            Wait::Done
        }
        fn attribute(&self, (): &(), _: &Machine, charges: &mut Charges) {
            let pc = Pc(8 * charges.stage() as u64 + charges.as_slice().len() as u64);
            charges.instruction(pc, 3);
            charges.lose(1);
        }
    }
    let (execution, peeks) = (steady(1), AnyPolicy::from(Peeks));
    peeks.check(&run([life(0, 0, 1), life(4, 1, 3)]), None).unwrap();
    let schedule = of_kind(schedule(&execution, Stage::Commit, 1.0, 1), Trigger::Fixed, false);
    for triggers in [Some(schedule.clone()), None] {
        let sampled = sample(&peeks, &execution, &Stage::BOTH.map(|it| (it, triggers.clone())));
        for (sampled, stage) in sampled.unwrap().iter().zip(Stage::BOTH) {
            let (every, draw) =
                (sampled.every_trigger().unwrap(), &super::draws(sampled, &schedule)[0]);
            let charged: Vec<_> = every.ticks().map(|(key, weight)| (key.pc, weight)).collect();
            assert_eq!((every.stage(), charged), (stage, vec![(Pc(8 * stage as u64), 3003)]));
            assert!(triggers.is_none() || draw.profile == every);
            assert_eq!(4.0 * draw.lost, draw.triggers as f64);
        }
    }
}

#[test]
fn an_op_counter_counts_what_the_tally_finds() {
    let execution = steady(2);
    let ops = policy("ibs-op").op_counter(Stage::Commit).run(&execution).unwrap();
    let sampled = sample(&policy("ibs-op"), &execution, &[(Stage::Commit, None)]);
    assert_eq!((ops, sampled.unwrap()[0].counts()), (1000, 1000));
}

#[test]
fn storage_follows_the_machine() {
    let bytes = |width| {
        let mut machine = Machine::of_width(width);
        (machine.window, machine.address_bits) = (196, 48);
        let storage = policy("dip").storage(&machine);
        (storage.bytes(), storage.sample_bytes())
    };
    // A slot has 2 bits of state, 8 of position, 49 of address, 2 of events and 12 of causes.
    // The count of slots has 3 or 4 bits, and the last-flush record 52.
    assert_eq!(bytes(4), ((4 * 73 + 3 + 52u64).div_ceil(8), (4 * 65 + 3u64).div_ceil(8)));
    assert_eq!(bytes(8), ((8 * 73 + 4 + 52u64).div_ceil(8), (8 * 65 + 4u64).div_ceil(8)));
}

//! Triggers, collisions, the sample buffer and storage.

use cyclestack_spec::generators::{executions, runner};
use cyclestack_spec::{
    About, Bits, Charges, Cycle, Execution, Machine, Pc, Policy, Signals, Stage, Wait,
};
use proptest::prelude::any;
use proptest::sample::select;

use super::{life, policy, run, sample};
use crate::{AnyPolicy, Draw, Period, Sampled, Sampling, SamplingError, Trigger};

fn draws(
    name: &str,
    execution: &Execution,
    trigger: Trigger,
    period: f64,
    collisions: bool,
) -> Result<Vec<Draw>, SamplingError> {
    let sampling = Sampling {
        periods: vec![Period::new(period).unwrap()],
        seeds: (0..200).collect(),
        trigger,
        collisions,
        ..Sampling::default()
    };
    Ok(sample(&policy(name), execution, &[(Stage::Commit, sampling)])?[0].draws(0).collect())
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
    assert_eq!((draw.triggers, draw.collisions, draw.lost), (5001, 4000, 4000));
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
    let alone = Sampling {
        periods: vec![Period::new(7.0).unwrap()],
        seeds: vec![5],
        ..Sampling::default()
    };
    let sampled = sample(&policy("tip"), &execution, &[(Stage::Commit, alone)]).unwrap();
    let among = draws("tip", &execution, Trigger::Independent, 7.0, false).unwrap();
    assert_eq!(sampled[0].draws(0).collect::<Vec<_>>(), among[5..6]);
    assert_ne!(among[5], among[6]);
}

#[test]
fn a_stage_gives_the_same_samples_whether_or_not_the_other_is_sampled() {
    let cases =
        (executions(), select(Trigger::ALL), any::<bool>(), select(&["dt", "ibs-op", "ris"][..]));
    let outcome = runner(1, 300).run(&cases, |(execution, trigger, collisions, name)| {
        let samplings = Stage::BOTH.map(|stage| {
            let periods = vec![Period::new(2.0 + f64::from(stage as u8)).unwrap()];
            (
                stage,
                Sampling { periods, seeds: vec![1, 2], trigger, collisions, ..Sampling::default() },
            )
        });
        let sample = |samplings| {
            let sampled = sample(&policy(name), &execution, samplings).unwrap();
            let seen = |at: &Sampled| (at.tally().profile(), at.draws(0).collect::<Vec<_>>());
            sampled.iter().map(seen).collect::<Vec<_>>()
        };
        assert_eq!(sample(&samplings), [sample(&samplings[..1]), sample(&samplings[1..])].concat());
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn the_buffer_interrupts_when_it_fills_and_software_decodes_every_record() {
    let (execution, period) = (steady(1), Period::new(1.0).unwrap());
    let tea = policy("tea:buffer=100");
    let recorder = tea.recorder(&execution.machine, Stage::Commit, Trigger::Fixed, period, &[1, 2]);
    let recordings = recorder.run(&execution).unwrap();
    let bytes = 100 * tea.storage(&execution.machine).sample_bytes();
    for recording in &recordings {
        assert_eq!((recording.samples, recording.interrupts.len()), (1001, 10));
        assert!(
            recording
                .interrupts
                .windows(2)
                .all(|pair| pair[1].at - pair[0].at == 100 && pair[1].bytes == bytes)
        );
        assert!(recording.interrupts[0].at <= Cycle(100));
        assert_eq!(recording.profile, cyclestack_spec::rule::stacks(&execution, Stage::Commit));
    }
    assert_ne!(recordings[0].interrupts, recordings[1].interrupts);
}

#[test]
fn the_software_step_sees_no_earlier_sample() {
    /// Charges the address that is the number of charges which it finds.
    #[derive(Clone)]
    struct Peeks;
    impl Policy for Peeks {
        type AlwaysOn = ();
        type Capture = ();
        fn about(&self) -> About {
            About::new("peeks", "", &[Stage::Commit]).buffer(10)
        }
        fn declare(&self, (): &mut (), (): &mut (), _: &mut Bits) {}
        fn arm(&self, (): &(), _: &Signals, _: usize) {}
        fn advance(&self, (): &(), (): &mut (), _: &Signals) -> Wait {
            Wait::Done
        }
        fn attribute(&self, (): &(), _: &Machine, charges: &mut Charges) {
            charges.instruction(Pc(charges.as_slice().len() as u64), 1);
        }
    }
    let (execution, peeks) = (steady(1), AnyPolicy::from(Peeks));
    let (machine, period) = (&execution.machine, Period::new(1.0).unwrap());
    let sampled = sample(&peeks, &execution, &[(Stage::Commit, Sampling::default())]);
    let recorded =
        peeks.recorder(machine, Stage::Commit, Trigger::Fixed, period, &[1]).run(&execution);
    for profile in [sampled.unwrap()[0].tally().profile(), recorded.unwrap().remove(0).profile] {
        let charged: Vec<_> = profile.ticks().map(|(key, weight)| (key.pc, weight)).collect();
        assert_eq!(charged, [(Pc(0), 1001)]);
    }
}

#[test]
fn an_op_counter_counts_what_the_tally_finds() {
    let execution = steady(2);
    let ops = policy("ibs-op").op_counter(Stage::Commit).run(&execution).unwrap();
    let sampled = sample(&policy("ibs-op"), &execution, &[(Stage::Commit, Sampling::default())]);
    assert_eq!((ops, sampled.unwrap()[0].tally().triggers()), (1000, 1000));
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

//! Random choices, the software step that reads the code, bursts, and what the core must carry.

use cyclestack_spec::generators::{executions, runner};
use cyclestack_spec::{
    About, Bits, Causes, Charges, Machine, Pc, Policy, Profile, Sample, Signals, Stage, Storage,
    Wait,
};

use super::examples::samples;
use super::{fired, life, of_kind, policy, run, schedule};
use crate::{AnyPolicy, Policies, Trigger};

#[test]
fn a_burst_is_the_sum_of_dips_samples_in_the_next_whole_group_of_cycles() {
    for cycles in [1, 3, 8] {
        let burst = format!("dip-burst:cycles={cycles}:path-bits=20000");
        let outcome = runner(3, 1000).run(&executions(), |execution| {
            let (stage, machine) = (Stage::Dispatch, &execution.machine);
            let sum = |samples: Vec<&Sample>| {
                let charges = samples.into_iter().flat_map(|sample| sample.charges.as_slice());
                Profile::new(stage, machine, charges.map(|&(key, weight)| (key, weight.into())))
            };
            let dips = samples("dip", &execution, stage);
            for sample in samples(&burst, &execution, stage) {
                let start = sample.triggered.0.next_multiple_of(cycles);
                let group =
                    dips.iter().filter(|dip| (start..start + cycles).contains(&dip.triggered.0));
                assert_eq!(sum(vec![&sample]), sum(group.collect()), "from cycle {start}");
            }
            Ok(())
        });
        outcome.unwrap();
    }
}

#[test]
fn every_kind_of_trigger_makes_each_choice_equally_often() {
    let execution = run((0..2000).map(|i| life(i % 2, i / 2, i / 2)));
    for (&trigger, collisions) in Trigger::ALL.iter().flat_map(|kind| [(kind, false), (kind, true)])
    {
        let schedule = of_kind(schedule(&execution, Stage::Dispatch, 2.0, 1), trigger, collisions);
        let draw = fired("dip-1", (&execution, Stage::Dispatch), &schedule).unwrap().remove(0);
        assert_eq!(draw.profile.total_ticks() as f64, draw.triggers as f64 - draw.lost);
        let first =
            draw.profile.ticks().next().unwrap().1 as f64 / draw.profile.total_ticks() as f64;
        assert!((0.4..0.6).contains(&first) && (420..580).contains(&draw.triggers), "{draw:?}");
    }
}

#[test]
fn the_core_carries_a_bit_in_each_window_entry_for_each_event_that_is_read() {
    let mut machine = Machine::of_width(4);
    (machine.commit_width, machine.window, machine.address_bits) = (4, 192, 48);
    let storage = |name| policy(name).storage(&machine);
    let carried =
        ["dip", "tea", "tip", "spe", "dip-lean"].map(|name| storage(name).pipeline_bytes());
    assert_eq!(carried, [48, 216, 0, 120, 0]);
    assert!(storage("dip-1").bytes() <= 20 && storage("dip-lean").bytes() <= 49);
    assert!(storage("dip-comb").bytes() <= 49 && storage("tip-comb").bytes() <= 57);
    // Each shot has 3 bits of code and 25 of address. The last flush is there once.
    let bits = |shots| storage(shots).registers().iter().map(|it| it.bits).sum::<u64>();
    assert_eq!(bits("dip-comb:shots=9") - bits("dip-comb:shots=8"), 28);
    assert_eq!(["dip-comb:shots=8", "pdis"].map(|name| storage(name).sample_bytes()), [28, 64]);
    let [memory, chip] = ["memory", "chip"]
        .map(|it| policy(&format!("dip-1:buffer=800:buffer-in={it}")).storage(&machine));
    assert_eq!(
        [memory.memory_bytes(), chip.memory_bytes(), chip.bytes() - memory.bytes()],
        [7200, 0, 6500]
    );
    assert_eq!(storage("dip-pool"), storage("dip"));
}

#[test]
fn a_policy_that_has_no_events_carried_reads_none() {
    let outcome = runner(4, 100).run(&executions(), |execution| {
        let mut eventless = execution.clone();
        eventless.lifetimes.iter_mut().for_each(|life| life.events = Causes::NONE);
        let free = |it: &&AnyPolicy| it.storage(&execution.machine).pipeline_bytes() == 0;
        for policy in Policies::builtin().all().iter().filter(free) {
            let stage = policy.about().stages[0];
            assert_eq!(
                samples(policy.label(), &execution, stage),
                samples(policy.label(), &eventless, stage)
            );
        }
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn a_table_that_stays_in_the_hardware_adds_nothing_to_the_record() {
    #[derive(Clone)]
    struct History;
    impl Policy for History {
        type AlwaysOn = Vec<Pc>;
        type Capture = Pc;
        fn about(&self) -> About {
            About::new("history", "", &[Stage::Commit])
        }
        fn declare(&self, history: &mut Vec<Pc>, sample: &mut Pc, bits: &mut Bits) {
            bits.table("in use", history, 3, |pc, bits| bits.keep("history", pc));
            bits.report("address", sample);
        }
        fn arm(&self, _: &Vec<Pc>, _: &Signals, _: usize) -> Pc {
            Pc(0)
        }
        fn advance(&self, _: &Vec<Pc>, _: &mut Pc, _: &Signals) -> Wait {
            Wait::Done
        }
        fn attribute(&self, _: &Pc, _: &Machine, _: &mut Charges) {}
    }
    let storage = Storage::of(&History, &Machine::of_width(1));
    assert_eq!((storage.bytes(), storage.sample_bytes()), (33, 8));
}

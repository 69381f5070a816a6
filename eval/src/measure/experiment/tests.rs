//! Regions and parts add up to the whole.

use std::num::NonZeroUsize;

use cyclestack_policies::{AnyPolicy, Policies, Trigger};
use cyclestack_spec::{
    About, Bits, Charges, Cycle, Execution, Lifetime, Machine, Pc, Policy, Signals, Stage, Wait,
    Weight,
};

use super::observe::{finished, observations};
use super::*;
use crate::run::Setup;

/// A part of a loop of ten instructions, in which the one at address `slow` takes longer.
fn region(instructions: Range<u64>, slow: u64) -> Execution {
    let mut now = Cycle(0);
    let lifetimes = instructions.map(|i| 4 * (i % 10)).map(|pc| {
        now = now + if pc == slow { 7 } else { 1 };
        Lifetime::committing(Pc(pc), now, now, now + 2)
    });
    Execution { machine: Machine::of_width(2), lifetimes: lifetimes.collect() }
}

fn experiment(policies: &[&str]) -> Experiment {
    let experiment = Experiment::new(Policies::builtin().select(policies).unwrap());
    Experiment { rates: vec![Rate::Samples(1000)], seeds: 1..4, ..experiment }
}

const TALLIED: [&str; 4] = ["dip", "tip", "dip-1", "ibs-op"];

fn sum(regions: &[(Execution, f64)]) -> (Observation, Vec<Score>) {
    let (experiment, mut sum) = (experiment(&TALLIED), Tallied::default());
    for (region, weight) in regions {
        let tallied = experiment.tally(&mut region.clone(), NonZeroUsize::MIN);
        let stored = serde_json::to_string(&tallied.unwrap()).unwrap();
        sum.add(serde_json::from_str(&stored).unwrap(), Weight::new(*weight).unwrap()).unwrap();
    }
    let sampled = (finished(sum.stacks).unwrap(), sum.lanes);
    let seen =
        observations(&[&experiment], sampled, NonZeroUsize::MIN, || Ok(None)).unwrap().remove(0);
    let played = Played { code: seen.stacks.code().clone(), ..Played::default() };
    let scores = experiment.scores("", None, &seen, &played).unwrap();
    (seen, scores)
}

#[test]
fn one_region_of_weight_one_is_the_run_itself() {
    let whole = experiment(&TALLIED).run_source("", &mut region(0..100, 8)).unwrap();
    assert_eq!(sum(&[(region(0..100, 8), 1.0)]).1, whole);
}

#[test]
fn weighted_regions_add_up_in_any_order_and_leave_no_bias() {
    let mut regions = [(region(0..4, 8), 25.7), (region(3..12, 20), 0.5), (region(6..9, 0), 3.0)];
    let (summed, scores) = sum(&regions);
    regions.reverse();
    let reversed = sum(&regions);
    assert_eq!((&summed.stacks, &scores), (&reversed.0.stacks, &reversed.1));
    assert!(scores[..3].iter().all(|score| score.bias_pct == Some(0.0)));
    // The regions have 4, 9 and 3 instructions, which commit in 10, 15 and 3 cycles.
    assert_eq!(summed.stacks.instructions(), 116);
    assert!((summed.stacks.at(Stage::Commit).total_cycles() - 273.5).abs() < 1e-3);
    assert_eq!(summed.sampled[1].as_ref().unwrap().counts(), 273);
    // No block starts where a region does.
    assert_eq!(summed.stacks.code().block(Pc(36)), Pc(0));
}

/// Charges an address that follows from how many instructions have ever committed.
#[derive(Clone)]
struct Remembers;

impl Policy for Remembers {
    type AlwaysOn = u32;
    type Capture = Option<Pc>;

    fn about(&self) -> About {
        About::new("remembers", "", &[Stage::Commit]).timer(0)
    }

    fn declare(&self, commits: &mut u32, pc: &mut Option<Pc>, bits: &mut Bits) {
        bits.keep("commits", commits);
        bits.report("address", pc);
    }

    fn arm(&self, commits: &u32, signals: &Signals, _: usize) -> Option<Pc> {
        signals.oldest.filter(|_| commits % 50_000 < 20_000)
    }

    fn advance(&self, _: &u32, _: &mut Option<Pc>, _: &Signals) -> Wait {
        Wait::Done
    }

    fn observe(&self, commits: &mut u32, signals: &Signals) {
        *commits += signals.committed.len() as u32;
    }

    fn attribute(&self, pc: &Option<Pc>, _: &Machine, charges: &mut Charges) {
        pc.iter().for_each(|&pc| charges.instruction(pc, 1));
    }
}

#[test]
fn the_parts_of_a_recording_give_what_one_pass_gives() {
    let input = [Input::named("four_phases", &Setup::default()).unwrap()];
    let builtin = experiment(&["dip", "dt", "ris", "profileme", "dip-burst", "dip-comb:gap=9000"]);
    for (own, bias, trigger, collisions) in [
        (None, true, Trigger::Independent, false),
        (None, false, Trigger::Jitter, false),
        (None, false, Trigger::Fixed, true),
        (Some(AnyPolicy::from(Remembers)), false, Trigger::Independent, false),
    ] {
        let policies = builtin.policies.iter().cloned().chain(own).collect();
        let experiment = Experiment { policies, bias, trigger, collisions, ..builtin.clone() };
        let [one, others @ ..] = [1, 3, 16].map(|jobs| {
            let jobs = NonZeroUsize::new(jobs).unwrap();
            Experiment { jobs, ..experiment.clone() }.run(&input).unwrap()
        });
        assert_eq!(others, [one.clone(), one], "{trigger:?}");
    }
}

/// Charges the instruction that commits 500 cycles after the trigger.
#[derive(Clone)]
struct Later;

impl Policy for Later {
    type AlwaysOn = ();
    type Capture = (u32, Option<Pc>);

    fn about(&self) -> About {
        About::new("later", "", &[Stage::Commit]).seldom_repeats(true)
    }

    fn declare(&self, (): &mut (), (due, pc): &mut Self::Capture, bits: &mut Bits) {
        bits.keep("due", due);
        bits.report("address", pc);
    }

    fn arm(&self, (): &(), signals: &Signals, _: usize) -> Self::Capture {
        (signals.now.0 as u32 + 500, None)
    }

    fn advance(&self, (): &(), (due, pc): &mut Self::Capture, signals: &Signals) -> Wait {
        match *due - signals.now.0 as u32 {
            0 => *pc = signals.committed.first().map(|op| op.pc),
            cycles => return Wait::Cycles(cycles),
        }
        Wait::Done
    }

    fn attribute(&self, (_, pc): &Self::Capture, _: &Machine, charges: &mut Charges) {
        pc.iter().for_each(|&pc| charges.instruction(pc, 1));
    }
}

#[test]
fn a_long_capture_has_no_bias_from_the_ends_of_the_run() {
    // A quarter of the run passes before the first capture ends.
    let life = |at| Lifetime::committing(Pc(4 * (at / 100)), Cycle(at), Cycle(at), Cycle(at));
    let mut run =
        Execution { machine: Machine::of_width(1), lifetimes: (0..2000).map(life).collect() };
    let score = Experiment::new(vec![Later.into()]).run_source("", &mut run).unwrap().remove(0);
    assert_eq!((score.bias_pct, score.lost_pct), (Some(0.0), Some(0.0)));
}

use std::collections::BTreeSet;

use cyclestack_spec::{Pc, Stacks};

use super::*;
use crate::{CoreConfig, Environment, Simulation, Span, Summary, Symbols, emulate};

fn parse(text: &str) -> RandomProgram {
    text.parse().unwrap()
}

fn listing(random: &RandomProgram) -> Vec<String> {
    let program = random.program();
    let start = Symbols::of(&program).functions()[0].range.start;
    (start.0..).step_by(4).map_while(|pc| program.disassemble(Pc(pc))).collect()
}

fn assert_runs_about(random: &RandomProgram, instructions: u64) {
    let outcome = emulate(&random.program(), &Environment::default()).unwrap();
    assert_eq!(outcome.exit_status, 0, "{random}");
    let executed = outcome.instructions;
    assert!(executed.abs_diff(instructions) < instructions / 10, "{random} ran {executed}");
}

#[test]
fn a_program_ends_within_a_tenth_of_its_length() {
    for seed in 0..40 {
        assert_runs_about(&RandomProgram::new(seed), 300_000);
        assert_runs_about(&parse(&format!("random:{seed}:instructions=10K")), 10_000);
    }
}

#[test]
fn every_knob_works_at_both_of_its_limits() {
    for knob in RandomProgram::knobs().iter().filter(|knob| knob.name() != "instructions") {
        for limit in knob.limits().split(" to ") {
            for seed in 0..3 {
                let text = format!("random:{seed}:instructions=30K:{}={limit}", knob.name());
                assert_runs_about(&parse(&text), 30_000);
            }
        }
    }
    assert!(!listing(&parse("random:1:instructions=10G:code=512K:trips=1K:calls=100")).is_empty());
}

#[test]
fn a_name_always_gives_the_same_code_and_another_seed_other_code() {
    let random = RandomProgram::new(5);
    assert_eq!(listing(&random), listing(&parse("random:5")));
    assert_eq!(listing(&random), listing(&parse(&random.spelled_out().to_string())));
    assert_ne!(listing(&random), listing(&RandomProgram::new(6)));
}

#[test]
fn a_name_is_printed_in_one_form() {
    let random = parse("random:007:footprint=2048k:loads=30:instructions=1000000");
    assert_eq!(random.to_string(), "random:7:instructions=1M:footprint=2M:loads=30");
    assert_eq!(random.program().name(), random.to_string());
}

#[test]
fn setting_one_knob_leaves_the_others_as_they_were_drawn() {
    let mut expected = RandomProgram::new(3).spelled_out();
    expected.chosen[knobs::Id::Chain as usize] = Some(500);
    assert_eq!(parse("random:3:chain=500").spelled_out(), expected);
}

#[test]
fn the_code_has_the_size_and_the_mix_that_were_asked_for() {
    let knobs = "code=64K:float=40:divides=10:loads=0:stores=0:branches=0:calls=0";
    let code = listing(&parse(&format!("random:1:{knobs}:serialize=0:syscalls=0")));
    assert!((16_384..17_000).contains(&code.len()), "{}", code.len());
    let percent = |prefix| 100 * code.iter().filter(|i| i.starts_with(prefix)).count() / code.len();
    // A function's entry, loop and return take about a tenth of it.
    assert!((34..=40).contains(&percent("f")), "{}", percent("f"));
    assert!((8..=10).contains(&percent("divu")), "{}", percent("divu"));
}

#[test]
fn each_knob_brings_on_the_event_that_it_is_for() {
    let calm = parse(
        "random:1:instructions=50K:code=4K:trips=16:chain=1:footprint=1K:predictable=100:scatter=0:chase=0:aliasing=0:serialize=0:syscalls=0:indirect=0:loads=15:stores=5:branches=5:calls=0:float=30:divides=0",
    );
    let run = |knobs: &str| {
        let mut random = parse(&format!("random:1{knobs}"));
        random.chosen = std::array::from_fn(|place| random.chosen[place].or(calm.chosen[place]));
        let core = CoreConfig::preset("boom").unwrap();
        let mut run =
            Simulation::new(random.program(), Environment::default(), core, Span::default());
        Stacks::of(&mut run).unwrap();
        run.summary().unwrap()
    };
    let before = run("");
    let doubles = |knobs, count: fn(&Summary) -> u64| {
        let (before, after) = (count(&before), count(&run(knobs)));
        assert!(after > 2 * before, "{knobs}: from {before} to {after}");
    };
    doubles(":predictable=0", |run| run.mispredictions);
    doubles(":aliasing=100", |run| run.replays);
    doubles(":code=256K:trips=1", |run| run.icache_misses);
    doubles(":footprint=64M:scatter=100", |run| run.dtlb_misses);
    for knobs in [":chain=1K", ":divides=20", ":serialize=100", ":syscalls=100"] {
        doubles(knobs, |run| run.cycles);
    }
}

#[test]
fn every_instruction_belongs_to_a_named_function() {
    let random = parse("random:2:code=8K:calls=5");
    let symbols = Symbols::of(&random.program());
    let functions = symbols.functions();
    let bytes: u64 = functions.iter().map(|f| f.range.end.0 - f.range.start.0).sum();
    assert_eq!(bytes, 4 * listing(&random).len() as u64);
    let names: BTreeSet<_> = functions.iter().map(|function| function.name.as_str()).collect();
    assert_eq!(names.len(), functions.len());
    assert!(names.is_superset(&["_start", "main", "loop_0", "helper_0", "leaf_0"].into()));
}

#[test]
fn a_bad_name_is_refused_with_its_cause() {
    for (text, cause) in [
        ("random:", "write random:SEED"),
        ("random:-1", "write random:SEED"),
        ("random:1:loads", "write random:SEED"),
        ("random:1:load=3", "no knob \"load\"; the knobs are instructions, code, trips"),
        ("random:1:loads=101", "loads must be a whole number from 0 to 100, not \"101\""),
        ("random:1:loads=0.3", "loads must be a whole number"),
        ("random:1:code=1M", "code must be a whole number from 1K to 512K"),
        ("random:1:footprint=99999999999999G", "footprint must be"),
        ("random:1:chain=2:chain=3", "chain is set twice"),
        (
            "random:1:loads=60:float=50",
            "loads, float are shares of all operations, and add up to 110%",
        ),
    ] {
        let message = text.parse::<RandomProgram>().unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

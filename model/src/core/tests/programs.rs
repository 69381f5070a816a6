//! Compiled programs: the benchmarks on every preset, and the `gem5` preset against what gem5 itself measured.

use cyclestack_spec::{
    Checker, Granularity, Machine, Shares, Sink, Source, SourceError, Stacks, Stage,
};

use super::*;
use crate::trace::Trace;
use crate::{Environment, Output, emulate};

/// Checks an execution that is too long to keep.
struct Checking(Checker);

impl Sink for Checking {
    fn start(&mut self, _: &Machine) -> Result<(), SourceError> {
        Ok(())
    }

    fn accept(&mut self, lifetimes: &[Lifetime]) -> Result<(), SourceError> {
        Ok(lifetimes.iter().try_for_each(|life| self.0.check(life))?)
    }
}

#[test]
fn a_stretch_of_every_benchmark_is_well_formed_on_every_preset() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/../eval/workloads/bin");
    let paths: Vec<_> =
        std::fs::read_dir(folder).unwrap().map(|file| file.unwrap().path()).collect();
    assert!(paths.len() >= 22);
    let cores = presets();
    for program in paths.iter().map(|path| Program::load(path).unwrap()) {
        let environment = Environment { output: Output::Discard, ..Environment::default() };
        let length = emulate(&program, &environment).unwrap().instructions;
        let span = Span { skip: (length - 4000) / 2, warmup: Some(0), instructions: Some(4000) };
        for core in &cores {
            assert_eq!(
                Simulated::play(&mut simulation(core, &program, span)).committed().count(),
                4000
            );
        }
    }
}

const SHARED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../shared");

fn on_gem5(path: &str) -> Simulation {
    let program = Program::load(format!("{SHARED}/programs/{path}.elf")).unwrap();
    simulation(&CoreConfig::preset("gem5").unwrap(), &program, Span::default())
}

#[test]
#[ignore = "needs shared/programs"]
fn cycles_are_within_a_tenth_of_those_of_gem5_and_mispredictions_within_a_quarter() {
    for (path, status, cycles, mispredictions) in [
        ("four_phases", 9, 83_961, Some(767)),
        // Its trace shows 2 among the committed instructions; gem5 counts 6.
        ("late_store", 22, 5904, None),
        ("real/zlib", 0, 18_696_157, Some(381_517)),
        ("real/lua", 0, 24_733_687, Some(510_990)),
    ] {
        let mut simulation = on_gem5(path);
        let machine = CoreConfig::preset("gem5").unwrap().machine();
        let mut sink = Checking(Checker::new(&machine).unwrap());
        simulation.play(&mut sink).unwrap();
        sink.0.finish().unwrap();
        let ours = simulation.summary().unwrap();
        assert_eq!(ours.exit_status, Some(status));
        assert!(ours.cycles.abs_diff(cycles) * 10 <= cycles, "{path}: {ours:?}");
        let close = |theirs| ours.mispredictions.abs_diff(theirs) * 4 <= theirs;
        assert!(mispredictions.is_none_or(close), "{path}: {ours:?}");
    }
}

#[test]
#[ignore = "needs shared/programs and shared/traces"]
fn stacks_by_instruction_are_close_to_those_of_gem5() {
    for name in ["four_phases", "late_store"] {
        let path = format!("{SHARED}/traces/gem5/{name}.o3.zst");
        let theirs = Stacks::of(&mut Trace::open(path, Default::default()).unwrap()).unwrap();
        let ours = Stacks::of(&mut on_gem5(name)).unwrap();
        for (stage, most) in [(Stage::Dispatch, 0.12), (Stage::Commit, 0.05)] {
            let shares =
                |of: &Stacks| Shares::new(of.at(stage), Granularity::Instruction, of.code());
            let distance = shares(&ours).error(&shares(&theirs));
            println!("{name} at {}: {:.1}%", stage.name(), 100.0 * distance);
            assert!(distance < most);
        }
    }
}

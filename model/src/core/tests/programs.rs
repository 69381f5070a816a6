//! Compiled programs: the benchmarks on every preset, and the `gem5` preset against what gem5 itself measured.

use cyclestack_spec::{Checker, Machine, Sink, Source, SourceError};

use super::*;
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
        let span = Span { skip: (length - 4000) / 2, warmup: 0, instructions: Some(4000) };
        for core in &cores {
            assert_eq!(
                Simulated::play(&mut simulation(core, &program, span)).committed().count(),
                4000
            );
        }
    }
}

#[test]
#[ignore = "needs shared/programs"]
fn cycles_are_within_a_quarter_of_those_of_gem5() {
    let core = CoreConfig::preset("gem5").unwrap();
    for (path, status, theirs) in
        [("four_phases", 9, 83_961), ("real/zlib", 0, 18_696_157), ("real/lua", 0, 24_733_687)]
    {
        let path = format!("{}/../../shared/programs/{path}.elf", env!("CARGO_MANIFEST_DIR"));
        let mut simulation = simulation(&core, &Program::load(&path).unwrap(), Span::default());
        let mut sink = Checking(Checker::new(&core.machine()).unwrap());
        simulation.play(&mut sink).unwrap();
        sink.0.finish().unwrap();
        let ours = simulation.summary().unwrap();
        assert_eq!(ours.exit_status, Some(status));
        assert!(ours.cycles.abs_diff(theirs) * 4 <= theirs, "{path}: {ours:?}");
    }
}

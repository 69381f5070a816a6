//! The built-in workloads: the executables of `workloads/` and their sources, embedded.

use cyclestack_model::{Program, ProgramError};

/// A built-in program, which takes no arguments and no input.
#[derive(Debug)]
pub(crate) struct Workload {
    pub(crate) name: &'static str,
    pub(crate) description: &'static str,
    /// Whether it runs when no input is named.
    pub(crate) in_suite: bool,
    elf: &'static [u8],
    source: &'static str,
}

impl Workload {
    pub(crate) fn program(&self) -> Result<Program, ProgramError> {
        Program::from_elf(self.name, self.elf.into())
    }
}

macro_rules! workloads {
    (@in_suite suite) => { true };
    (@in_suite extra) => { false };
    ($($group:ident $name:ident $description:literal)*) => {
        [$(Workload {
            name: stringify!($name),
            description: $description,
            in_suite: workloads!(@in_suite $group),
            elf: include_bytes!(concat!("../../workloads/bin/", stringify!($name), ".elf")),
            source: include_str!(concat!("../../workloads/", stringify!($name), ".c")),
        }),*]
    };
}

static WORKLOADS: &[Workload] = &workloads! {
    suite bytecode_vm     "stack-machine interpreter"
    suite circuit_sim     "compiled gate-level simulation, in straight-line code"
    suite connect_four    "alpha-beta game-tree search on bitboards"
    suite discrete_log    "baby-step giant-step over an 8 MB hash table"
    suite edit_distance   "sequence alignment by dynamic programming"
    suite event_queue     "discrete-event simulation on a skew heap"
    suite fdtd            "Maxwell's equations on a 3D grid"
    suite fft             "polynomial product by fast Fourier transforms"
    suite ir_optimize     "compiler pass whose hot code overflows the L1I and its TLB"
    suite k_means         "clustering whose compares save and restore the FP flags"
    suite lattice_flow    "lattice Boltzmann fluid flow"
    suite list_sort       "merge sort of a 4 MB linked list"
    suite lz_compress     "LZ77 compression with hash chains"
    suite matrix_multiply "dense matrix product"
    suite motion_search   "video motion search by absolute differences"
    suite n_body          "all-pairs gravity, with square roots and divisions"
    suite pi_digits       "spigot for pi: a chain of integer divisions"
    suite radix_sort      "radix sort whose counters alias"
    suite range_code      "adaptive arithmetic coding and decoding"
    suite rasterize       "span filling in a 4 MB frame buffer: store bursts"
    suite shortest_paths  "Dijkstra's graph search with a binary heap"
    suite sparse_solve    "conjugate gradients on a sparse matrix"
    suite sudoku          "recursive backtracking"
    suite term_rewrite    "tree rewriting by pattern matching"
    extra four_phases     "four short loops, bound by memory, branches, calls and the divider"
    extra late_store      "a store with a late address, and a load that often aliases it"
    extra bit_scan        "an integer loop whose bit scan fills a scheduler of the k10 core"
    extra two_loads       "two independent loads that miss, an xor, and an add on each load"
    extra three_culprits  "a badly predicted branch, a replaying load and a missing load"
    extra virtual_call    "a virtual call whose target changes every time"
    extra fdtd_reload     "an FDTD sweep with a needless store and reload"
    extra fdtd_no_reload  "the same sweep without them"
};

static HEADERS: &[(&str, &str)] = &[
    ("bare.h", include_str!("../../workloads/bare.h")),
    ("bench.h", include_str!("../../workloads/bench.h")),
    ("text.h", include_str!("../../workloads/text.h")),
];

pub(crate) fn all() -> &'static [Workload] {
    WORKLOADS
}

/// Those that run when no input is named.
pub(crate) fn suite() -> impl Iterator<Item = &'static Workload> {
    all().iter().filter(|workload| workload.in_suite)
}

pub(crate) fn named(name: &str) -> Option<&'static Workload> {
    all().iter().find(|workload| workload.name == name)
}

/// The text of a file that a built-in workload's debug lines name, such as `./fft.c`.
///
/// Ask only for built-in workloads: a user's program may have a file of the same name.
pub(crate) fn source(file_name: &str) -> Option<&'static str> {
    let file_name = file_name.trim_start_matches("./");
    match file_name.strip_suffix(".c") {
        Some(name) => named(name).map(|workload| workload.source),
        None => HEADERS.iter().find(|(name, _)| *name == file_name).map(|&(_, text)| text),
    }
}

#[cfg(test)]
mod tests {
    use std::{collections::BTreeSet, fs, process::Command};

    use cyclestack_model::{CoreConfig, Environment, Output, Simulation, Span, Symbols, emulate};
    use cyclestack_spec::{Cause, Causes, Pc, Stacks, Stage, State};

    use super::*;

    const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/workloads");

    fn quiet() -> Environment {
        let mut environment = Environment::default();
        environment.output = Output::Capture;
        environment
    }

    #[test]
    fn every_benchmark_finds_its_result_right_in_a_few_million_instructions() {
        for workload in suite() {
            let outcome = emulate(&workload.program().unwrap(), &quiet()).unwrap();
            let line = String::from_utf8(outcome.output).unwrap();
            let right = outcome.exit_status == 0 && line.ends_with(" ok\n");
            assert!(right, "{}: {line}", workload.name);
            let length = outcome.instructions;
            assert!((1_500_000..3_000_000).contains(&length), "{}: {length}", workload.name);
        }
    }

    #[test]
    fn the_suite_shows_every_state_and_cause() {
        let mut seen = BTreeSet::new();
        let names = "discrete_log ir_optimize k_means list_sort matrix_multiply n_body rasterize";
        for name in names.split(' ') {
            let program = suite().find(|it| it.name == name).unwrap().program().unwrap();
            // The end of the run, which has the system call.
            let skip = emulate(&program, &quiet()).unwrap().instructions - 400_000;
            let span = Span::new(skip, 0, None);
            let mut run =
                Simulation::new(program, quiet(), CoreConfig::preset("boom").unwrap(), span);
            let stacks = Stacks::of(&mut run).unwrap();
            for stage in [Stage::Dispatch, Stage::Commit] {
                for (component, _) in stacks.at(stage).ticks() {
                    let state = format!("{} {}", stage.name(), component.state);
                    for cause in component.causes.iter() {
                        seen.extend([
                            format!("{state} {cause}"),
                            format!("{} {cause}", stage.name()),
                        ]);
                    }
                    seen.insert(state);
                }
            }
        }
        let states =
            State::ALL.into_iter().flat_map(|s| [format!("dispatch {s}"), format!("commit {s}")]);
        // Nothing arrives at BOOM's dispatch while it recovers.
        let stalls = Causes::RESOURCES - Causes::from(Cause::Recovery);
        let starved = ["icache-miss", "itlb-miss", "bubble"];
        let flushes = ["mispredict", "replay", "exception", "serialize"];
        let wanted: BTreeSet<_> = states
            .chain(stalls.iter().map(|cause| format!("dispatch stall {cause}")))
            .chain(starved.map(|cause| format!("dispatch starved {cause}")))
            .chain(flushes.map(|cause| format!("dispatch flush {cause}")))
            .chain(Causes::EVENTS.iter().map(|cause| format!("commit {cause}")))
            .collect();
        assert_eq!(&wanted - &seen, BTreeSet::new(), "these never show");
    }

    #[test]
    fn the_small_examples_exit_with_their_checksums() {
        for (name, status) in [("four_phases", 9), ("late_store", 22)] {
            let program = named(name).unwrap().program().unwrap();
            assert_eq!(emulate(&program, &Environment::default()).unwrap().exit_status, status);
        }
    }

    #[test]
    fn every_case_finds_its_result_right_in_a_short_run() {
        let cases = all().iter().filter(|workload| !workload.in_suite);
        for workload in cases.filter(|case| !["four_phases", "late_store"].contains(&case.name)) {
            let outcome = emulate(&workload.program().unwrap(), &quiet()).unwrap();
            let right = outcome.exit_status == 0 && outcome.output.ends_with(b" ok\n");
            assert!(right && outcome.instructions < 300_000, "{}", workload.name);
        }
    }

    #[test]
    fn every_c_file_is_in_the_table() {
        for entry in fs::read_dir(FOLDER).unwrap() {
            let name = entry.unwrap().file_name().into_string().unwrap();
            let is_source = name.ends_with(".c") || name.ends_with(".h");
            assert_eq!(source(&name).is_some(), is_source, "{name}");
        }
    }

    #[test]
    fn debug_lines_point_into_the_embedded_sources() {
        for workload in all() {
            let symbols = Symbols::of(&workload.program().unwrap());
            let ranges = symbols.functions().iter().map(|function| &function.range);
            let pcs: Vec<_> =
                ranges.flat_map(|r| (r.start.0..r.end.0).step_by(16)).map(Pc).collect();
            let frames = symbols.locate_all(&pcs).into_iter().flatten();
            let places: BTreeSet<_> =
                frames.filter_map(|frame| frame.file.zip(frame.line)).collect();
            assert!(!places.is_empty(), "{}", workload.name);
            for (file, line) in places {
                let lines = source(&file).map_or(0, |text| text.lines().count());
                assert!(line as usize <= lines, "{}: {file}:{line}", workload.name);
            }
        }
    }

    #[test]
    #[ignore = "needs make and Debian 12's gcc-riscv64-linux-gnu"]
    fn the_executables_are_what_the_sources_build() {
        assert!(
            Command::new("make").args(["-j2", "-C", FOLDER, "check"]).status().unwrap().success()
        );
    }
}

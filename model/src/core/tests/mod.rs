//! The core against closed-form answers, and against the laws of well-formed executions.

mod boom;
mod boom_front_end;
mod boom_memory;
mod core_files;
mod execution;
mod front_end;
mod gem5;
mod interrupts;
mod laws;
mod memory;
mod programs;
mod queues;
mod selector;
mod spans;

use cyclestack_spec::{Cycle, Execution, Kind, Lifetime};

use super::{CoreConfig, Summary};
use crate::assembler::{Assembler, If, Imm, X};
use crate::emulator::Environment;
use crate::program::{Data, Program};
use crate::{Simulation, Span};

const TEXT: u64 = 0x1_0000;
const DATA: u64 = 0x100_0000;
/// Holds [`DATA`] when a test's code starts.
const BASE: X = X(8);
/// The counter of [`repeat`].
const COUNTER: X = X(9);
/// Registers for a test's own use.
const A: X = X(11);
const B: X = X(12);
const C: X = X(13);

/// `boom`, with these lines of a core file.
fn boom(overrides: &str) -> CoreConfig {
    CoreConfig::from_toml(overrides).unwrap()
}

/// A core with no mechanism that is particular to BOOM or to gem5, but for these lines.
fn plain(overrides: &str) -> CoreConfig {
    CoreConfig::from_toml(include_str!("plain.toml")).unwrap().layered(&[overrides]).unwrap()
}

fn presets() -> Vec<CoreConfig> {
    CoreConfig::presets().map(|(name, _)| CoreConfig::preset(name).unwrap()).collect()
}

/// A program that runs `code` and exits, with `data` and then 64 MiB of zeros at [`BASE`].
fn program_with(data: Vec<u8>, code: impl FnOnce(&mut Assembler)) -> Program {
    let mut asm = Assembler::default();
    asm.li(BASE, DATA as i64);
    code(&mut asm);
    asm.exit();
    let data = vec![Data { address: DATA, bytes: data, size: 64 << 20 }];
    Program::from_image("test", TEXT, asm.finish(), data, Vec::new())
}

fn program(code: impl FnOnce(&mut Assembler)) -> Program {
    program_with(Vec::new(), code)
}

/// A loop around `body`, which adds two instructions to each iteration.
fn repeat(asm: &mut Assembler, times: u64, body: impl FnOnce(&mut Assembler)) {
    asm.li(COUNTER, times as i64);
    let top = asm.here();
    body(asm);
    asm.imm(Imm::Add, COUNTER, COUNTER, -1);
    asm.branch(If::Ne, COUNTER, X::ZERO, top);
}

fn simulation(core: &CoreConfig, program: &Program, span: Span) -> Simulation {
    Simulation::new(program.clone(), Environment::default(), core.clone(), span)
}

/// An execution that has been found well formed.
struct Simulated {
    lifetimes: Vec<Lifetime>,
    summary: Summary,
}

impl Simulated {
    fn of(core: &CoreConfig, program: &Program) -> Simulated {
        Simulated::play(&mut simulation(core, program, Span::default()))
    }

    fn play(simulation: &mut Simulation) -> Simulated {
        let execution = Execution::record(simulation).unwrap();
        execution.check().unwrap();
        Simulated { lifetimes: execution.lifetimes, summary: simulation.summary().unwrap() }
    }

    fn committed(&self) -> impl DoubleEndedIterator<Item = &Lifetime> {
        self.lifetimes.iter().filter(|life| life.committed())
    }

    /// The committed instructions of one kind.
    fn all(&self, kind: Kind) -> Vec<Lifetime> {
        self.committed().filter(|life| life.kind == kind).copied().collect()
    }

    /// The cycles an iteration of the last loop, over its third quarter.
    fn steady_cycles(&self) -> f64 {
        let mut branches = self.all(Kind::Branch);
        let closing = branches.last().unwrap().pc;
        branches.retain(|branch| branch.pc == closing);
        let (from, to) = (branches.len() / 2, branches.len() * 3 / 4);
        (branches[to].left - branches[from].left) as f64 / (to - from) as f64
    }
}

/// The cycles an iteration of a loop around `copies` of `body`, once it has settled.
fn loop_cycles(core: &CoreConfig, copies: u32, body: impl Fn(&mut Assembler)) -> f64 {
    let code = |asm: &mut _| repeat(asm, 480, |asm| (0..copies).for_each(|_| body(asm)));
    Simulated::of(core, &program(code)).steady_cycles()
}

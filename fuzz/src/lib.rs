//! What must hold of any input: it is refused in one line, or it gives a lawful execution.

pub mod commands;

use std::fmt::Display;
use std::num::NonZeroUsize;

use cyclestack::{Experiment, Rate};
use cyclestack_model::trace::{KanataWriter, Trace, TraceFile, TraceOptions};
use cyclestack_model::{CoreConfig, Environment, Output, Program, Simulation, Span, emulate};
use cyclestack_policies::Policies;
use cyclestack_spec::{Execution, Source, Stacks, Stage};

/// A world with no writable folder, and limits that keep a run short.
pub fn sandbox() -> Environment {
    let mut environment = Environment::default();
    environment.output = Output::Discard;
    environment.memory_limit = 16 << 20;
    environment.instruction_limit = 1000;
    environment
}

/// The value, or the message, which must be one line.
pub fn cleanly<T>(result: Result<T, impl Display>) -> Result<T, String> {
    let result = result.map_err(|error| error.to_string());
    result.inspect_err(|message| assert!(!message.contains(char::is_control), "{message:?}"))
}

/// Reads a trace. One that is accepted is lawful, and its export gives the same stacks.
pub fn check_trace(bytes: Vec<u8>, options: TraceOptions) {
    let Ok(mut execution) = read(bytes, options) else { return };
    let stacks = check_execution(&mut execution);

    let mut writer = KanataWriter::new(Vec::new(), |_| None);
    execution.play(&mut writer).unwrap();
    let mut exported = read(writer.finish().unwrap(), TraceOptions::default()).unwrap();
    let again = Stacks::of(&mut exported).unwrap();
    for stage in Stage::BOTH {
        assert!(stacks.at(stage).ticks().eq(again.at(stage).ticks()), "the export differs");
    }
}

fn read(bytes: Vec<u8>, options: TraceOptions) -> Result<Execution, String> {
    let mut trace = cleanly(Trace::from_bytes("input", bytes.into(), options))?;
    cleanly(Execution::record(&mut trace))
}

/// Runs an instruction trace, on a preset that its length picks. One that is accepted is lawful.
pub fn check_instructions(bytes: Vec<u8>) {
    let presets = Vec::from_iter(CoreConfig::presets());
    let (preset, _) = presets[bytes.len() / 64 % presets.len()];
    let (file, core) = (TraceFile::from_bytes("input", bytes), CoreConfig::preset(preset).unwrap());
    let mut simulation = Simulation::of_trace(file, core, Span::default());
    if let Ok(mut execution) = cleanly(Execution::record(&mut simulation)) {
        let instructions = check_execution(&mut execution).instructions();
        assert_eq!(instructions, simulation.summary().unwrap().instructions);
    }
}

/// The address after `pc`: mostly a few `unit`s on, and now and then a loop or the top of memory.
pub fn next_address(pc: u64, step: u8, unit: u64) -> u64 {
    match step {
        ..192 => pc.wrapping_add(if unit == 1 { (step % 16).into() } else { unit }),
        192..254 => 0x1000 + unit * u64::from(step - 192),
        254 => pc.wrapping_add(2),
        255 => u64::MAX - 0x1000f,
    }
}

/// Asserts that an execution is well formed, gives stacks, and leaves `dip` and `tip` no bias.
pub fn check_execution(execution: &mut Execution) -> Stacks {
    execution.check().unwrap();
    let stacks = Stacks::of(execution).unwrap();
    for (name, stage) in [("dip", Stage::Dispatch), ("tip", Stage::Commit)] {
        let policy = Policies::builtin().named(name).unwrap();
        let finest = policy.about().exact.unwrap();
        let mut experiment = Experiment::new(vec![policy]);
        (experiment.stages, experiment.granularities) = (vec![stage], vec![finest]);
        (experiment.rates, experiment.seeds) = (vec![Rate::Samples(1)], 1..2);
        experiment.jobs = NonZeroUsize::MIN;
        let bias = experiment.run_source("input", execution).unwrap()[0].bias_pct.unwrap();
        assert!(bias < 1e-10, "{name} has a bias of {bias} on {execution:#?}");
    }
    stacks
}

/// A step in time: mostly a few cycles, and now and then a huge gap.
pub fn step(byte: u8) -> u64 {
    if byte == u8::MAX { 1_000_000_000_000_000 } else { u64::from(byte % 4) }
}

/// Asserts that a program ends alike on the core and in the emulator alone, with a lawful execution.
/// Gives whether it exits.
pub fn check_program(program: &Program, core: &CoreConfig) -> bool {
    let mut simulation = Simulation::new(program.clone(), sandbox(), core.clone(), Span::default());
    let on_core = cleanly(Execution::record(&mut simulation)).map(|mut execution| {
        check_execution(&mut execution);
        let summary = simulation.summary().unwrap();
        (summary.exit_status, summary.instructions)
    });
    let alone = cleanly(emulate(program, &sandbox()));
    assert_eq!(on_core, alone.map(|outcome| (Some(outcome.exit_status), outcome.instructions)));
    on_core.is_ok()
}

pub const ECALL: u32 = 0x73;

/// An `ld` of the argument register of that number, from an address under 2,048.
pub fn load(argument: u32, address: u32) -> u32 {
    address << 20 | (10 + argument) << 7 | 0x3003
}

/// A program that runs `code` and exits, with `data` in writable memory at address 0.
pub fn executable(data: &[u8], code: impl Iterator<Item = u8>) -> Program {
    const CODE: u64 = 0x10000;
    const HEADERS: u64 = 64 + 2 * 56;
    // The first is `li a7, 93`.
    let exit = [0x05d0_0893, ECALL].into_iter().flat_map(u32::to_le_bytes);
    let code: Vec<u8> = code.chain(exit).collect();

    let [data_bytes, code_bytes] = [data.len() as u64, code.len() as u64];
    let (magic, riscv_executable) = (0x01_01_02_46_4c_45_7f, 1 << 32 | 243 << 16 | 2);
    let header = [magic, 0, riscv_executable, CODE, 64, 0, 56 << 48 | 64 << 32, 2];
    let writable = [6 << 32 | 1, HEADERS, 0, 0, data_bytes.min(CODE), CODE, 0];
    let runnable = [5 << 32 | 1, HEADERS + data_bytes, CODE, 0, code_bytes, code_bytes, 0];
    let headers = header.into_iter().chain(writable).chain(runnable).flat_map(u64::to_le_bytes);
    Program::from_elf("input", headers.chain(data.to_vec()).chain(code).collect::<Vec<_>>().into())
        .unwrap()
}

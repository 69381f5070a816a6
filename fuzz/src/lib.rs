//! What must hold of any input: it is refused in one line, or it gives a lawful execution.

use std::fmt::Display;

use cyclestack_model::trace::{KanataWriter, Trace, TraceOptions};
use cyclestack_model::{Environment, Output};
use cyclestack_policies::{Policies, Sampling};
use cyclestack_spec::{Execution, Shares, Source, Stacks, Stage};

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

/// Asserts that an execution is well formed, gives stacks, and leaves `dip` and `tip` no bias.
pub fn check_execution(execution: &mut Execution) -> Stacks {
    execution.check().unwrap();
    let stacks = Stacks::of(execution).unwrap();
    let policies = Policies::builtin();
    for (name, stage) in [("dip", Stage::Dispatch), ("tip", Stage::Commit)] {
        let policy = policies.named(name).unwrap();
        let sampler = policy.sampler(&execution.machine, &[(stage, Sampling::default())]);
        let seen = sampler.run(execution).unwrap().remove(0);
        let seen = seen.finish(&execution.machine, stage, |_| Vec::new(), Vec::new());
        let seen = seen.tally().profile();
        let shares = |profile| Shares::new(profile, policy.about().exact.unwrap(), stacks.code());
        let bias = shares(&seen).error(&shares(stacks.at(stage)));
        assert!(bias < 1e-12, "{name} has a bias of {bias} on {execution:#?}");
    }
    stacks
}

/// A step in time: mostly a few cycles, and now and then a huge gap.
pub fn step(byte: u8) -> u64 {
    if byte == u8::MAX { 1_000_000_000_000_000 } else { u64::from(byte % 4) }
}

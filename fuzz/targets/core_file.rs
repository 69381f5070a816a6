//! The reader of TOML files, as core files use it. A core that it accepts must run a program.

#![no_main]

use std::sync::LazyLock;

use cyclestack_fuzz::{check_execution, cleanly, sandbox};
use cyclestack_model::{CoreConfig, Program, RandomProgram, Simulation, Span};
use cyclestack_spec::Execution;

static PROGRAM: LazyLock<Program> = LazyLock::new(|| RandomProgram::new(1).program());

libfuzzer_sys::fuzz_target!(|text: &str| {
    let Ok(core) = cleanly(CoreConfig::from_toml(text)) else { return };
    let span = Span::new(0, 0, Some(200));
    let mut simulation = Simulation::new(PROGRAM.clone(), sandbox(), core, span);
    check_execution(&mut Execution::record(&mut simulation).unwrap());
});

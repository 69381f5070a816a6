//! Arbitrary code in the emulator and on the core, which must agree on how it ends.
//!
//! An input is the values of `a0` to `a7` and `f10` to `f17`, then the code. A copy of it lies in
//! writable memory at address 0, where registers that were never set point.

#![no_main]

use std::sync::LazyLock;

use cyclestack_fuzz::{check_execution, check_program, cleanly, executable, load, sandbox};
use cyclestack_model::{CoreConfig, Simulation, Span};
use cyclestack_spec::Execution;

const REGISTER_BYTES: usize = 64;
/// What makes an `fld` of an `ld`.
const FLOAT: u32 = 4;

static CORES: LazyLock<Vec<CoreConfig>> = LazyLock::new(|| {
    CoreConfig::presets().map(|(name, _)| CoreConfig::preset(name).unwrap()).collect()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(code) = bytes.get(REGISTER_BYTES..) else { return };
    let loads = (0..8).flat_map(|n| [load(n, 8 * n), load(n, 8 * n) | FLOAT]);
    let program = executable(bytes, loads.flat_map(u32::to_le_bytes).chain(code.to_vec()));
    let core = &CORES[bytes.len() / 4 % CORES.len()];
    if !check_program(&program, core) {
        // A part that ends before the fault, if there is one.
        let [skip, warmup, count] = [0, 1, 2].map(|index| u64::from(bytes[index]));
        let span = Span::new(skip % 16, warmup % 16, Some(count + 17));
        let mut part = Simulation::new(program, sandbox(), core.clone(), span);
        if let Ok(mut execution) = cleanly(Execution::record(&mut part)) {
            check_execution(&mut execution);
        }
    }
});

//! Arbitrary code in the emulator and on the core, which must agree on how it ends.
//!
//! An input is the values of `a0` to `a7` and `f10` to `f17`, then the code. A copy of it lies in
//! writable memory at address 0, where registers that were never set point.

#![no_main]

use std::sync::LazyLock;

use cyclestack_fuzz::{check_execution, cleanly, sandbox};
use cyclestack_model::{CoreConfig, Program, Simulation, Span, emulate};
use cyclestack_spec::Execution;

const REGISTER_BYTES: usize = 64;
const CODE: u64 = 0x10000;

static CORES: LazyLock<Vec<CoreConfig>> = LazyLock::new(|| {
    CoreConfig::presets().map(|(name, _)| CoreConfig::preset(name).unwrap()).collect()
});

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(code) = bytes.get(REGISTER_BYTES..) else { return };
    let program = Program::from_elf("input", executable(bytes, code).into()).unwrap();
    let core = &CORES[bytes.len() / 4 % CORES.len()];
    let run = |span| {
        let mut simulation = Simulation::new(program.clone(), sandbox(), core.clone(), span);
        check_execution(&mut cleanly(Execution::record(&mut simulation))?);
        let summary = simulation.summary().unwrap();
        Ok::<_, String>((summary.exit_status, summary.instructions))
    };
    let alone = cleanly(emulate(&program, &sandbox()));
    let alone = alone.map(|outcome| (Some(outcome.exit_status), outcome.instructions));
    assert_eq!(run(Span::default()), alone);
    if alone.is_err() {
        // A part that ends before the fault, if there is one.
        let [skip, warmup, count] = [0, 1, 2].map(|index| u64::from(bytes[index]));
        let _ = run(Span::new(skip % 16, warmup % 16, Some(count + 17)));
    }
});

/// An ELF file that sets the registers, runs `code` and exits.
fn executable(data: &[u8], code: &[u8]) -> Vec<u8> {
    const HEADERS: u64 = 64 + 2 * 56;
    // `ld` and `fld`; `li a7, 93` and `ecall`.
    let loads = (0..8_u32).flat_map(|n| [0x3003, 0x3007].map(|op| n << 23 | (10 + n) << 7 | op));
    let exit = [0x05d0_0893_u32, 0x73].into_iter().flat_map(u32::to_le_bytes);
    let code: Vec<u8> = loads.flat_map(u32::to_le_bytes).chain(code.to_vec()).chain(exit).collect();

    let [data_bytes, code_bytes] = [data.len() as u64, code.len() as u64];
    let (magic, riscv_executable) = (0x01_01_02_46_4c_45_7f, 1 << 32 | 243 << 16 | 2);
    let header = [magic, 0, riscv_executable, CODE, 64, 0, 56 << 48 | 64 << 32, 2];
    let writable = [6 << 32 | 1, HEADERS, 0, 0, data_bytes.min(CODE), CODE, 0];
    let runnable = [5 << 32 | 1, HEADERS + data_bytes, CODE, 0, code_bytes, code_bytes, 0];
    let headers = header.into_iter().chain(writable).chain(runnable).flat_map(u64::to_le_bytes);
    headers.chain(data.to_vec()).chain(code).collect()
}

//! The ELF loader, with symbols, source lines and the program's first instructions. The input is
//! also the interpreter `/ld.so`, should it ask for that.

#![no_main]

use std::sync::LazyLock;

use cyclestack_fuzz::{cleanly, sandbox};
use cyclestack_model::{Program, Symbols, emulate};
use tempfile::TempDir;

static SYSROOT: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().unwrap());

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Ok(program) = cleanly(Program::from_elf("input", bytes.to_vec().into())) else { return };
    let symbols = Symbols::of(&program);
    let functions = symbols.functions();
    assert!(functions.is_sorted_by(|a, b| a.range.end <= b.range.start));
    let starts: Vec<_> = functions.iter().map(|function| function.range.start).collect();
    for (&pc, function) in starts.iter().zip(functions) {
        assert_eq!(symbols.function_at(pc), Some(function));
        program.disassemble(pc);
    }
    assert_eq!(symbols.locate_all(&starts).len(), starts.len());
    symbols.static_code();
    std::fs::write(SYSROOT.path().join("ld.so"), bytes).unwrap();
    let mut environment = sandbox();
    environment.sysroot = Some(SYSROOT.path().into());
    if let Ok(outcome) = cleanly(emulate(&program, &environment)) {
        Symbols::of_run(&program, &outcome.files);
    }
});

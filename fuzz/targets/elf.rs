//! The ELF loader, with symbols, source lines and the program's first instructions.

#![no_main]

use cyclestack_fuzz::{cleanly, sandbox};
use cyclestack_model::{Program, Symbols, emulate};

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
    let _ = cleanly(emulate(&program, &sandbox()));
});

//! Whole ELF files: those that run, those that are refused, and their symbols.

use std::path::Path;

use cyclestack_spec::Pc;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use tempfile::TempDir;

use super::qemu::{compile, source};
use super::{CODE, ECALL, capturing};
use crate::{Environment, Program, Symbols, emulate};

/// An executable of one segment, which exits with status 5.
fn smallest_elf() -> Vec<u8> {
    let identity = [u64::from_le_bytes(*b"\x7fELF\x02\x01\x01\0"), 0];
    let header = [2 | 243 << 16 | 1 << 32, CODE + 120, 64, 0, 64 << 32 | 56 << 48, 1];
    let segment = [1 | 5 << 32, 0, CODE, CODE, 132, 132, 4096];
    let words = [&identity[..], &header, &segment].concat().into_iter().flat_map(u64::to_le_bytes);
    words.chain([0x0050_0513, 0x05d0_0893, ECALL].into_iter().flat_map(u32::to_le_bytes)).collect()
}

#[test]
fn the_smallest_executable_runs_and_disassembles() {
    let program = Program::from_elf("five", smallest_elf().into()).unwrap();
    assert_eq!(emulate(&program, &capturing()).unwrap().exit_status, 5);
    assert_eq!(program.disassemble(Pc(CODE + 120)).unwrap(), "li a0, 5");
    assert_eq!(program.disassemble(Pc(CODE + 132)), None);
}

#[test]
fn an_executable_that_cannot_run_is_refused_with_the_reason() {
    for (offset, byte, message) in [
        (0, b'#', "a.out: not an ELF file"),
        (16, 1, "not an executable"),
        (18, 62, "built for X86_64"),
        (97, 1, "damaged or truncated"),
        (87, 0xff, "outside a Linux program's address space"),
    ] {
        let mut bytes = smallest_elf();
        bytes[offset] = byte;
        let error = Program::from_elf("a.out", bytes.into()).unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn a_damaged_executable_is_refused_or_runs_within_its_limits() {
    let mut rng = ChaCha8Rng::seed_from_u64(6);
    let environment = Environment { instruction_limit: 100, memory_limit: 1 << 20, ..capturing() };
    let mut exits = 0;
    for _ in 0..2000 {
        let mut bytes = smallest_elf();
        for _ in 0..3 {
            bytes[rng.random_range(0..132)] = rng.random();
        }
        let Ok(program) = Program::from_elf("damaged", bytes.into()) else { continue };
        assert_eq!(Symbols::of(&program).locate_all(&[Pc(CODE)]), [[]]);
        exits += usize::from(emulate(&program, &environment).is_ok());
    }
    assert!((1..2000).contains(&exits));
}

#[test]
#[ignore = "needs shared/"]
fn the_shared_programs_print_and_exit_as_under_gem5() {
    let shared = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/programs");
    for (name, output, status, instructions) in [
        ("four_phases.elf", "", 9, 47_992u64),
        ("late_store.elf", "", 22, 4_892),
        ("real/zlib.elf", "100000 -> 18627 crc bbc82241\n", 0, 27_073_735),
        ("real/lua.elf", "3000\t0:-0.637\t80583\n", 0, 51_385_660),
    ] {
        let outcome = emulate(&Program::load(shared.join(name)).unwrap(), &capturing()).unwrap();
        assert_eq!((str::from_utf8(&outcome.output), outcome.exit_status), (Ok(output), status));
        // Start-up differs between systems, and Lua seeds its hashes from addresses and the time.
        assert!(outcome.instructions.abs_diff(instructions) <= instructions / 100, "{outcome:?}");
    }
}

#[test]
#[ignore = "needs gcc-riscv64-linux-gnu"]
fn a_glibc_program_that_cannot_go_on_is_stopped_with_the_reason() {
    let directory = TempDir::new().unwrap();
    let program = Program::load(compile(&source("stops.c"), &["-static"], &directory)).unwrap();
    for (argument, message) in [
        ("abort", "called abort"),
        ("fork", "start another process"),
        ("deadlock", "it is deadlocked"),
        ("raise", "signal 15"),
        ("recurse", "overflowed its stack"),
        ("mount", "system call 40"),
    ] {
        let environment = Environment { arguments: vec![argument.into()], ..capturing() };
        let fault = emulate(&program, &environment).unwrap_err().to_string();
        assert!(fault.contains(message), "{argument}: {fault}");
    }
}

#[test]
#[ignore = "needs shared/ and gcc-riscv64-linux-gnu"]
fn a_bare_metal_program_is_refused_with_how_to_build_it_for_linux() {
    let source =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/cases/programs/bare_metal.S");
    let (directory, flags) =
        (TempDir::new().unwrap(), ["-nostdlib", "-static", "-no-pie", "-Wl,-Ttext=0x80000000"]);
    let error = Program::load(compile(&source, &flags, &directory)).unwrap_err().to_string();
    assert!(error.contains("a bare-metal program") && error.contains("gcc -static"), "{error}");
}

#[test]
#[ignore = "needs g++-riscv64-linux-gnu"]
fn symbols_give_demangled_functions_and_inlined_frames_even_if_dynamic_and_compressed() {
    let directory = TempDir::new().unwrap();
    let executable = compile(&source("inlined.cc"), &["-O2", "-g", "-gz"], &directory);
    let symbols = Symbols::load(executable).unwrap();
    let outer = symbols.functions().iter().find(|function| function.name == "shapes::outer(long)");
    let start = outer.unwrap().range.start;
    assert_eq!(symbols.function_at(Pc(start.0 + 2)), outer);
    let frames = symbols.locate_all(&[start]).remove(0);
    let places: Vec<_> =
        frames.iter().map(|frame| (frame.function.as_deref(), frame.line)).collect();
    assert_eq!(
        places,
        [(Some("shapes::square(long)"), Some(3)), (Some("shapes::outer(long)"), Some(4))]
    );
    assert!(frames[0].file.as_ref().unwrap().ends_with("inlined.cc"));
}

//! Differential tests: the same executable must print the same bytes here and under QEMU.

use std::path::{Path, PathBuf};
use std::{fmt::Write, fs, process::Command};

use rand::{Rng, SeedableRng, seq::IndexedRandom};
use rand_chacha::ChaCha8Rng;
use tempfile::TempDir;

use super::{capturing, operands};
use crate::emulator::{Environment, emulate};
use crate::isa::{self, FloatOp, Op, tests::random_encoding};
use crate::micro_op::Class;
use crate::program::Program;

pub(super) fn compile(source: &Path, flags: &[&str], directory: &TempDir) -> PathBuf {
    let is_cpp = source.extension().is_some_and(|extension| extension == "cc");
    let executable = directory.path().join("program");
    let status =
        Command::new(if is_cpp { "riscv64-linux-gnu-g++" } else { "riscv64-linux-gnu-gcc" })
            .args(["-march=rv64gc_zba_zbb_zbs", "-o"])
            .args([&executable, source])
            .args(flags)
            .current_dir(directory)
            .status();
    assert!(status.unwrap().success());
    executable
}

pub(super) fn source(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src/emulator/tests/programs").join(name)
}

/// One that knows RVA23, as Debian 12's does not.
pub(super) fn qemu() -> Command {
    Command::new(std::env::var_os("CYCLESTACK_QEMU").unwrap_or("qemu-riscv64".into()))
}

/// The exit status and the standard output.
fn under_qemu(executable: &Path, arguments: &[&Path]) -> (u8, Vec<u8>) {
    let output = qemu().arg(executable).args(arguments).env("TZ", "UTC").output().unwrap();
    (output.status.code().expect("QEMU got a signal") as u8, output.stdout)
}

#[test]
#[ignore = "needs qemu-user and g++-riscv64-linux-gnu"]
fn glibc_programs_print_and_write_what_they_do_under_qemu() {
    for name in ["libc.c", "files.c", "library.cc"] {
        let [build, theirs, ours] = [(); 3].map(|()| TempDir::new().unwrap());
        let executable = compile(&source(name), &["-O1", "-static", "-lm"], &build);
        let (status, output) = under_qemu(&executable, &[theirs.path()]);
        assert_eq!(status, 7, "{name} did not reach its end");

        let (arguments, writable) = (vec![ours.path().into()], Some(ours.path().into()));
        let environment = Environment { arguments, writable, ..capturing() };
        let program = Program::load(executable).unwrap();
        let outcome = emulate(&program, &environment).unwrap();
        assert_eq!(str::from_utf8(&outcome.output), str::from_utf8(&output), "{name}");
        assert_eq!(outcome.exit_status, status);
        assert_eq!(emulate(&program, &environment).unwrap(), outcome, "a second run of {name}");
        environment.save_files().unwrap();
        let diff = Command::new("diff").arg("-r").args([theirs.path(), ours.path()]).status();
        assert!(diff.unwrap().success());
    }
}

/// Runs `body` on both, with `gp` at `input` and `tp` at the output, which ends where `tp` does.
/// On a difference, `explain` says what the output word with that index means.
fn compare(body: &str, input: &[u64], explain: impl Fn(usize) -> String) {
    let directory = TempDir::new().unwrap();
    let input: Vec<_> = input.iter().flat_map(|word| word.to_le_bytes()).collect();
    fs::write(directory.path().join("input"), input).unwrap();
    let source = directory.path().join("test.s");
    let text = format!(
        ".option norelax; .globl _start; _start: lla gp, input; lla tp, output
        {body}
        li a0, 1; lla a1, output; sub a2, tp, a1; li a7, 64; ecall; li a0, 0; li a7, 93; ecall
        .data; .balign 8; input: .incbin \"input\"
        .bss; .balign 8; .skip 2048; scratch: .skip 2056; output: .skip 1 << 27\n"
    );
    fs::write(&source, text).unwrap();
    let executable = compile(&source, &["-static", "-nostdlib"], &directory);
    let (_, theirs) = under_qemu(&executable, &[]);
    let ours = emulate(&Program::load(executable).unwrap(), &capturing()).unwrap().output;
    assert!(!theirs.is_empty() && ours.len() == theirs.len());
    for (index, (ours, theirs)) in ours.as_chunks().0.iter().zip(theirs.as_chunks().0).enumerate() {
        let [ours, theirs] = [*ours, *theirs].map(u64::from_le_bytes);
        assert!(ours == theirs, "{}: {ours:#x}, but QEMU has {theirs:#x}", explain(index));
    }
}

#[test]
#[ignore = "needs qemu-user and gcc-riscv64-linux-gnu"]
fn every_float_operation_gives_qemus_result_and_flags_in_every_mode() {
    const CASES: usize = 6000;
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    // Each operation once, in the dynamic mode, from registers 10, 11 and 12 to register 13.
    let mut operations = std::collections::BTreeMap::new();
    for _ in 0..20_000 {
        let mut bits = random_encoding(&mut rng) & !0x000f_8f80 | 10 << 15 | 13 << 7;
        let inst = isa::decode(bits);
        if let Op::Float(op) = inst.op {
            for (used, shift, mask, value) in
                [(inst.rs2, 20, 31, 11), (inst.rs3, 27, 31, 12), (inst.mode, 12, 7, 7)]
            {
                if used != 0 && !(shift == 12 && op == FloatOp::ToI32Modular) {
                    bits = bits & !(mask << shift) | value << shift;
                }
            }
            if inst.mode != 0 || isa::decode(bits | 7 << 12).op != inst.op {
                operations.insert(format!("{op:?} {}", inst.double), bits);
            }
        }
    }
    assert_eq!(operations.len(), 77);

    let (mut body, mut input, mut names) = (String::new(), Vec::new(), Vec::new());
    for &bits in operations.values() {
        let inst = isa::decode(bits);
        let store = if inst.rd >= isa::FIRST_FLOAT { "fsd fa3" } else { "sd a3" };
        let count = if inst.mode == 0 { CASES } else { 5 * CASES };
        writeln!(
            body,
            "li s0, {count}
            1: ld a0, 0(gp); fld fa0, 0(gp); fld fa1, 8(gp); fld fa2, 16(gp); ld t0, 24(gp); fscsr t0
            .insn {bits:#x}
            {store}, 0(tp); frflags t0; sd t0, 8(tp)
            addi gp, gp, 32; addi tp, tp, 16; addi s0, s0, -1; bnez s0, 1b"
        )
        .unwrap();
        for _ in 0..count {
            input.extend(operands::for_float(inst, &mut rng));
            input.push(rng.random_range(0..5) << 5 | u64::from(rng.random_ratio(1, 4)));
            names.push(inst);
        }
    }
    compare(&body, &input, |index| {
        let (case, what) = (index / 2, ["result", "flags"][index % 2]);
        format!("{what} of {} on {:x?}", names[case].disassemble(0), &input[4 * case..][..4])
    });
}

/// A random instruction that leaves `gp` and `tp` alone, and what must precede it.
fn random_instruction(rng: &mut ChaCha8Rng) -> Option<(String, u32)> {
    let bits =
        if rng.random_ratio(1, 4) { rng.random::<u16>().into() } else { random_encoding(rng) };
    let inst = isa::decode(bits);
    if [inst.rd, inst.rs1].iter().any(|number| matches!(number, 3 | 4)) {
        return None;
    }
    Some(match inst.class() {
        Class::Load | Class::Store | Class::FloatStore | Class::Atomic if inst.rs1 == 0 => {
            return None;
        }
        Class::Load | Class::Store | Class::FloatStore => {
            (format!("lla x{}, scratch", inst.rs1), bits)
        }
        // A reservation is made afresh, as QEMU's `sc` also fails if the value has changed.
        Class::Atomic => {
            let (base, offset) = (inst.rs1, rng.random_range(0..2) * 8);
            let size = if inst.double { 'd' } else { 'w' };
            (
                format!(
                    "lla x{base}, scratch; lr.{size} zero, (x{base}); addi x{base}, x{base}, {offset}"
                ),
                bits,
            )
        }
        // QEMU has these only for whole systems.
        _ if matches!(inst.op, Op::CboInval | Op::CboClean | Op::CboFlush) => return None,
        // Only `fflags` takes any value; the rounding mode changes between sequences.
        Class::Csr => (String::new(), bits & 0xf_ffff | 1 << 20),
        // The branch skips an increment of `ra`.
        Class::Branch if inst.len() == 4 => {
            (format!(".insn {:#x}", bits & 0x01ff_f07f | 8 << 7), 0x0010_8093)
        }
        Class::Branch | Class::Jump | Class::Call | Class::IndirectJump | Class::IndirectCall => {
            return None;
        }
        Class::Return | Class::Fence | Class::CodeFence | Class::SystemCall | Class::Illegal => {
            return None;
        }
        _ => (String::new(), bits),
    })
}

#[test]
#[ignore = "needs qemu-user and gcc-riscv64-linux-gnu"]
fn random_sequences_leave_the_registers_and_memory_that_qemu_does() {
    let mut rng = ChaCha8Rng::seed_from_u64(3);
    let (mut body, mut input, mut meanings) = (String::new(), Vec::new(), Vec::new());
    for _ in 0..400 {
        let (mut sequence, mut recorded) = (String::new(), Vec::new());
        let mut record = |sequence: &mut String, register: u8, meaning: String| {
            let (store, number) =
                if register < 32 { ("sd x", register) } else { ("fsd f", register - 32) };
            writeln!(sequence, "{store}{number}, 0(tp); addi tp, tp, 8").unwrap();
            recorded.push(meaning);
        };
        for _ in 0..40 {
            let Some((setup, bits)) = random_instruction(&mut rng) else { continue };
            let inst = isa::decode(bits);
            writeln!(sequence, "{setup}\n.insn {bits:#x}").unwrap();
            record(&mut sequence, inst.rd, format!("{setup} {}", inst.disassemble(0)));
        }
        sequence += "frcsr ra\n";
        record(&mut sequence, 1, "fcsr".into());

        // Each sequence runs on several sets of register values, until `gp` points at a zero.
        body += "2:";
        for number in (1..32).filter(|number| !matches!(number, 3 | 4)) {
            write!(body, "ld x{number}, {}(gp);", 8 * number).unwrap();
        }
        (0..32).for_each(|n| write!(body, "fld f{n}, {}(gp);", 256 + 8 * n).unwrap());
        let mode = [0, 0, 1, 2, 3, 4].choose(&mut rng).unwrap();
        writeln!(
            body,
            "fsrmi {mode}; fsflagsi 0\n{sequence} ld ra, 0(gp); addi gp, gp, 512; bnez ra, 2b"
        )
        .unwrap();
        for remaining in (0..20).rev() {
            input.push(remaining);
            input.extend((1..32).map(|_| operands::integer(&mut rng)));
            input.extend((0..32).map(|_| operands::float(rng.random(), &mut rng)));
            meanings.extend_from_slice(&recorded);
        }
    }
    body += "lla a0, scratch - 2048; li a1, 513
        1: ld a2, 0(a0); sd a2, 0(tp); addi a0, a0, 8; addi tp, tp, 8; addi a1, a1, -1; bnez a1, 1b";
    compare(&body, &input, |index| meanings.get(index).map_or("memory", String::as_str).into());
}

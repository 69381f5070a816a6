//! The decoder and disassembler, by example and against `objdump` and LLVM.

use std::process::Command;

use rand::{Rng, SeedableRng, seq::IteratorRandom};
use rand_chacha::ChaCha8Rng;

use super::*;
use crate::micro_op::Class;

/// The bits of a random 32-bit instruction; all are equally likely.
pub(crate) fn random_encoding(rng: &mut impl Rng) -> u32 {
    let encoding = encodings().choose(rng).unwrap();
    encoding.fixed_bits | rng.random::<u32>() & !encoding.fixed_mask
}

#[test]
fn no_word_matches_two_encodings() {
    for (index, a) in encodings().enumerate() {
        for b in encodings().skip(index + 1) {
            let differ = (a.fixed_bits ^ b.fixed_bits) & a.fixed_mask & b.fixed_mask;
            assert_ne!(differ, 0, "{} and {}", a.mnemonic, b.mnemonic);
        }
    }
}

#[test]
fn instructions_have_their_text_class_and_registers() {
    for (bits, text, class, registers) in [
        (0x8082, "ret", Class::Return, "zero ra zero zero"),
        (0x9782, "jalr a5", Class::IndirectCall, "ra a5 zero zero"),
        (0x8d6d, "and a0, a0, a1", Class::Alu, "a0 a0 a1 zero"),
        (0x1502, "slli a0, a0, 32", Class::Alu, "a0 a0 zero zero"),
        (0xe406, "sd ra, 8(sp)", Class::Store, "zero sp ra zero"),
        (0xfe05_1ee3, "bnez a0, 0xffc", Class::Branch, "zero a0 zero zero"),
        (0x0100_00ef, "jal 0x1010", Class::Call, "ra zero zero zero"),
        (0xc205_1553, "fcvt.w.d a0, fa0, rtz", Class::FloatToInt, "a0 fa0 zero zero"),
        (0x0cb6_352f, "amoswap.d.aq a0, a1, (a2)", Class::Atomic, "a0 a2 a1 zero"),
        (0x0000, ".insn 0x0000", Class::Illegal, "zero zero zero zero"),
    ] {
        let inst = decode(bits);
        assert_eq!(inst.disassemble(0x1000), text);
        assert_eq!(inst.class(), class, "{text}");
        let op = inst.step(0x1000).op;
        let used = op.destinations[..1].iter().chain(&op.sources[..3]);
        let names: Vec<_> = used.map(|register| super::reg::NAMES[register.index()]).collect();
        assert_eq!(names.join(" "), registers, "{text}");
    }
}

/// Whether we read it as an instruction that is newer than Debian 12's `objdump`.
fn is_of_rva23(bits: u32) -> bool {
    let is_new = match is_compressed(bits) {
        true => bits & 0xe003 == 0x8000 || bits & 0xfc43 == 0x9c41 || bits & 0xf8ff == 0x6081,
        false => rva23::ENCODINGS.iter().any(|encoding| encoding.decode(bits).is_some()),
    };
    is_new && decode(bits).op != Op::Illegal
}

/// The encoding that LLVM gives each line.
fn assemble_with_llvm(extensions: &str, lines: &[String]) -> Vec<u32> {
    let source = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&source, lines.join("\n")).unwrap();
    let mut llvm = Command::new("llvm-mc-19");
    llvm.args(["-triple=riscv64", "-show-encoding", "-mattr", extensions]).arg(source.path());
    let output = llvm.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let encoding = |line: &str| {
        let bytes = line.split_once("encoding: [")?.1.trim_end_matches(']').rsplit(',');
        u32::from_str_radix(&bytes.map(|byte| &byte[2..]).collect::<String>(), 16).ok()
    };
    String::from_utf8(output.stdout).unwrap().lines().filter_map(encoding).collect()
}

#[test]
#[ignore = "needs llvm-19"]
fn llvm_assembles_our_text_for_the_extensions_of_rva23_into_the_same_bits() {
    let mut rng = ChaCha8Rng::seed_from_u64(7);
    let mut words: Vec<_> = (0..40_000).map(|_| random_encoding(&mut rng)).collect();
    words.retain(|&bits| is_of_rva23(bits));
    // Where no rounding mode is named, LLVM gives an exact conversion `rne`.
    words.retain(|&bits| decode(bits).op != Op::Float(FloatOp::FromHalf) || decode(bits).mode != 7);
    // `prefetch.i`, `prefetch.r` and `prefetch.w`.
    words.extend([0xfe05_6013, 0x0215_e013, 0x7e36_6013]);
    let (mops, zcb): (Vec<_>, Vec<_>) = (0..=0xffff)
        .filter(|&bits| is_compressed(bits) && is_of_rva23(bits))
        .partition(|&bits| decode(bits).disassemble(0) == "nop");
    assert_eq!(zcb.len(), 1008);
    for (extensions, encodings) in [
        ("+d,+zicond,+zicbom,+zicbop,+zicboz,+zawrs,+zimop,+zfa,+zfhmin", words),
        ("+c,+m,+zba,+zbb,+zcb", zcb),
    ] {
        let lines: Vec<_> = encodings.iter().map(|&bits| decode(bits).disassemble(0)).collect();
        let assembled = assemble_with_llvm(extensions, &lines);
        assert_eq!(assembled.len(), lines.len());
        for ((bits, theirs), line) in encodings.into_iter().zip(assembled).zip(lines) {
            assert_eq!(bits, theirs, "{line}");
        }
    }
    let lines: Vec<_> = (1..16).step_by(2).map(|number| format!("c.mop.{number}")).collect();
    assert_eq!(assemble_with_llvm("+c,+zcmop", &lines), mops);
}

#[test]
#[ignore = "needs llvm-19"]
fn an_instruction_that_is_not_executed_is_named_by_its_extension() {
    let cases = [
        ("vsetivli zero, 4, e32, m1, ta, ma", "(V)"),
        ("vle8.v v1, (a0)", "(V)"),
        ("vse64.v v1, (a0)", "(V)"),
        ("csrr a0, vlenb", "(V)"),
        ("fadd.h fa0, fa1, fa2", "Zfh"),
        ("fmadd.h fa0, fa1, fa2, fa3", "Zfh"),
        ("fcvt.s.bf16 fa0, fa1", "Zfbfmin"),
        ("amocas.d a0, a1, (a2)", "Zacas"),
        ("amoadd.b a0, a1, (a2)", "Zabha"),
        ("clmulh a0, a1, a2", "Zbc"),
        ("pack a0, a1, a2", "Zbkb"),
        ("xperm8 a0, a1, a2", "Zbkx"),
        ("aes64es a0, a1, a2", "Zkn"),
        ("sha256sig0 a0, a1", "Zkn"),
        ("th.addsl a0, a1, a2, 1", "vendor"),
    ];
    let extensions = "+v,+zfh,+zfbfmin,+a,+experimental-zacas,+zabha,+zbc,+zkn,+xtheadba";
    let assembled = assemble_with_llvm(extensions, &cases.map(|(line, _)| line.into()));
    assert_eq!(assembled.len(), cases.len());
    for (bits, (line, name)) in assembled.into_iter().zip(cases) {
        assert!(extension_of(bits).is_some_and(|found| found.contains(name)), "{line}");
    }
}

/// Checks our text for each encoding against `objdump`'s, as `rewrite` restates that.
fn compare_with_objdump(encodings: &[u32], rewrite: impl Fn(u32, &str, &[&str]) -> Option<String>) {
    let directory = tempfile::tempdir().unwrap();
    let source: String = encodings.iter().map(|bits| format!(".insn {bits:#x}\n")).collect();
    std::fs::write(directory.path().join("all.s"), source).unwrap();
    let script = "riscv64-linux-gnu-as -march=rv64gc_zba_zbb_zbs all.s -o all.o &&
        riscv64-linux-gnu-objdump -dz -M no-aliases --adjust-vma=0x200000 --no-show-raw-insn all.o";
    let output = Command::new("sh").args(["-c", script]).current_dir(&directory).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let listing = String::from_utf8(output.stdout).unwrap();
    let lines: Vec<_> = listing.lines().filter_map(|line| line.split_once(":\t")).collect();
    assert_eq!(lines.len(), encodings.len());

    for (&bits, (address, text)) in encodings.iter().zip(lines) {
        let (mnemonic, operands) = text.split_once('\t').unwrap_or((text, ""));
        let mut operands = operands.split(" #").next().unwrap().to_string();
        if let Some((before, _symbol)) = operands.split_once(" <") {
            let (registers, target) =
                before.split_at(before.rfind(',').map_or(0, |comma| comma + 1));
            operands = format!("{registers}0x{target}");
        }
        let operands: Vec<_> = operands.split(',').filter(|operand| !operand.is_empty()).collect();
        let inst = decode(bits);
        if is_of_rva23(bits) {
            assert!(mnemonic.starts_with('.'), "{bits:#x} is {text}");
            continue;
        }
        let pc = u64::from_str_radix(address.trim(), 16).unwrap();
        let ours = (inst.op != Op::Illegal).then(|| inst.disassemble_plainly(pc));
        assert_eq!(ours, rewrite(bits, mnemonic, &operands), "{bits:#x} is {text}");
    }
}

/// Our notation: spaces after commas, and shift amounts in decimal.
fn restate(mnemonic: &str, operands: &[&str]) -> String {
    let decimal = |operand: &&str| match operand.strip_prefix("0x") {
        Some(hex) if mnemonic.contains('i') && !mnemonic.contains("ui") => {
            u64::from_str_radix(hex, 16).unwrap().to_string()
        }
        _ => operand.to_string(),
    };
    let operands: Vec<_> = operands.iter().map(decimal).collect();
    format!("{mnemonic} {}", operands.join(", ")).trim_end().into()
}

#[test]
#[ignore = "needs binutils-riscv64-linux-gnu"]
fn every_compressed_encoding_expands_as_objdump_reads_it() {
    let encodings: Vec<_> = (0..=0xffff).filter(|&bits| is_compressed(bits)).collect();
    compare_with_objdump(&encodings, |_, mnemonic, operands| {
        Some(match (mnemonic.strip_prefix("c.")?, operands) {
            // objdump accepts this one, though the specification reserves it.
            ("unimp", _) | ("addi16sp", [_, "0"]) => return None,
            ("addi4spn", _) => restate("addi", operands),
            ("addi16sp", &[sp, imm]) => restate("addi", &[sp, sp, imm]),
            ("li", &[rd, imm]) => restate("addi", &[rd, "zero", imm]),
            ("mv", &[rd, rs]) => restate("add", &[rd, "zero", rs]),
            ("j", [target]) => format!("jal zero, {target}"),
            ("jr", [rs]) => format!("jalr zero, 0({rs})"),
            ("jalr", [rs]) => format!("jalr ra, 0({rs})"),
            (branch @ ("beqz" | "bnez"), &[rs, target]) => {
                restate(&branch[..3], &[rs, "zero", target])
            }
            (shift @ ("slli64" | "srli64" | "srai64"), &[rd]) => {
                restate(&shift[..4], &[rd, rd, "0"])
            }
            (name, &[rd, other]) if name != "lui" && !other.contains('(') => {
                restate(name, &[rd, rd, other])
            }
            (name, _) => restate(name.trim_end_matches("sp"), operands),
        })
    });
}

#[test]
#[ignore = "needs binutils-riscv64-linux-gnu"]
fn full_size_encodings_decode_as_objdump_reads_them() {
    let mut rng = ChaCha8Rng::seed_from_u64(1);
    let mut words: Vec<_> = (0..20_000).map(|_| random_encoding(&mut rng)).collect();
    // Every opcode with every function code, to find an instruction that the tables lack.
    for (opcode, function) in (0..32).flat_map(|opcode| (0..1024).map(move |f| (opcode, f))) {
        let fixed = (function >> 3) << 25 | (function & 7) << 12 | opcode << 2 | 3;
        words.extend([0, 1, 2, 3, 4, 5, 7, 24].map(|rs2| fixed | rs2 << 20 | 11 << 15 | 10 << 7));
    }
    // Longer instructions, then fences and system instructions, whose fields we name differently.
    words.retain(|bits| bits & 0x1f != 0x1f && !matches!(bits & 0x7f, 0x0f | 0x73));
    // objdump knows the conversions that are always exact in one rounding mode only.
    let is_exact =
        |bits: u32| matches!(bits & 0xffe0_007f, 0x4200_0053 | 0xd200_0053 | 0xd210_0053);
    words.retain(|&bits| !is_exact(bits) || bits >> 12 & 7 == 0);
    compare_with_objdump(&words, |bits, mnemonic, operands| {
        let is_known = !mnemonic.starts_with('.') && !operands.contains(&"unknown");
        is_known.then(|| restate(mnemonic, operands) + if is_exact(bits) { ", rne" } else { "" })
    });
}

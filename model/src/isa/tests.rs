//! The decoder and disassembler, by example and against `objdump`.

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

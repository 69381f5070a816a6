//! The code that the emulator's kernel adds to a program: a vDSO, in one page.

use std::{ops::Range, sync::LazyLock};

use cyclestack_spec::{Function, Pc};
use object::elf;

use super::Program;
use crate::assembler::{Assembler, If, Imm, Op, Size, X};
use crate::emulator::MAPPINGS_END;

/// The page. It starts with an ELF header, by which a program finds the functions.
pub(crate) const VDSO: Range<u64> = MAPPINGS_END..MAPPINGS_END + 0x1000;
/// Where a signal handler returns to. Unwinders know this code by its bytes.
pub(crate) const SIGNAL_RETURN: u64 = VDSO.start + 0x200;
/// An `ecall` that stands for the kernel's taking over unasked, to change threads or to start a
/// signal handler. Its flush is thus charged to no instruction of the program.
pub(crate) const CONTEXT_SWITCH: u64 = SIGNAL_RETURN + 8;
/// A word for each clock, from which the vDSO loads its nanoseconds, or 0 if it is to make the system
/// call. Nothing is mapped there: the emulator answers the load.
pub(crate) const CLOCKS: Range<u64> = VDSO.end..VDSO.end + 8 * 16;

const A1: X = X(11);
const SECONDS: X = X(12);
const NANOSECONDS: X = X(13);
const TEMPORARY: X = X(14);

pub(crate) static CODE: LazyLock<Program> = LazyLock::new(|| {
    let (mut asm, mut functions) = (Assembler::default(), Vec::new());
    let mut function = |name: &str, body: fn(&mut Assembler)| {
        let start = Pc(SIGNAL_RETURN + asm.offset());
        body(&mut asm);
        functions.push(Function::new(name.into(), start..Pc(SIGNAL_RETURN + asm.offset())));
    };
    function("[signal return]", |asm| call(asm, 139));
    function("[context switch]", Assembler::ecall);
    function("__vdso_clock_gettime", clock_gettime);
    function("__vdso_gettimeofday", gettimeofday);
    let image = headers([&functions[2], &functions[3]]).into_iter().chain(asm.finish());
    Program::from_image("[kernel]", VDSO.start, image.collect(), Vec::new(), functions)
});

fn call(asm: &mut Assembler, number: i64) {
    asm.li(X::A7, number);
    asm.ecall();
}

fn clock_gettime(asm: &mut Assembler) {
    let slow = asm.label();
    asm.li(TEMPORARY, (CLOCKS.end - CLOCKS.start) as i64 / 8);
    asm.branch(If::Geu, X::A0, TEMPORARY, slow);
    asm.imm(Imm::Sll, NANOSECONDS, X::A0, 3);
    asm.li(TEMPORARY, CLOCKS.start as i64);
    asm.op(Op::Add, TEMPORARY, TEMPORARY, NANOSECONDS);
    asm.load(Size::Double, NANOSECONDS, TEMPORARY, 0);
    asm.branch(If::Eq, NANOSECONDS, X::ZERO, slow);
    split(asm);
    store_and_return(asm, A1);
    asm.bind(slow);
    call(asm, 113);
    asm.jalr(X::ZERO, X::RA);
}

fn gettimeofday(asm: &mut Assembler) {
    let slow = asm.label();
    asm.branch(If::Eq, X::A0, X::ZERO, slow);
    asm.li(TEMPORARY, CLOCKS.start as i64);
    asm.load(Size::Double, NANOSECONDS, TEMPORARY, 0);
    asm.branch(If::Eq, NANOSECONDS, X::ZERO, slow);
    let without_zone = asm.label();
    asm.branch(If::Eq, A1, X::ZERO, without_zone);
    asm.store(Size::Double, X::ZERO, A1, 0);
    asm.bind(without_zone);
    split(asm);
    // Divides by 1,000.
    asm.li(TEMPORARY, (1u64 << 38).div_ceil(1000) as i64);
    asm.op(Op::Mul, NANOSECONDS, NANOSECONDS, TEMPORARY);
    asm.imm(Imm::Srl, NANOSECONDS, NANOSECONDS, 38);
    store_and_return(asm, X::A0);
    asm.bind(slow);
    call(asm, 169);
    asm.jalr(X::ZERO, X::RA);
}

/// Takes the whole seconds out of the nanoseconds. 10^9 is 2^9 times 5^9.
fn split(asm: &mut Assembler) {
    asm.imm(Imm::Srl, SECONDS, NANOSECONDS, 9);
    asm.li(TEMPORARY, (1u128 << 75).div_ceil(5u128.pow(9)) as i64);
    asm.op(Op::Mulhu, SECONDS, SECONDS, TEMPORARY);
    asm.imm(Imm::Srl, SECONDS, SECONDS, 11);
    asm.li(TEMPORARY, 1_000_000_000);
    asm.op(Op::Mul, TEMPORARY, TEMPORARY, SECONDS);
    asm.op(Op::Sub, NANOSECONDS, NANOSECONDS, TEMPORARY);
}

fn store_and_return(asm: &mut Assembler, result: X) {
    asm.store(Size::Double, SECONDS, result, 0);
    asm.store(Size::Double, NANOSECONDS, result, 8);
    asm.li(X::A0, 0);
    asm.jalr(X::ZERO, X::RA);
}

/// What a dynamic linker reads of a library that exports these functions, up to the code.
fn headers(exported: [&Function; 2]) -> Vec<u8> {
    let [dynamic, hash, symbols, versions, definition, strings] = [176, 304, 328, 400, 408, 440];
    let (mut names, version) = (String::from("\0linux-vdso.so.1\0"), "LINUX_4.15");
    let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
    let segment = |kind, flags, at, size| [pair(kind, flags), at, at, at, size, size, 8];
    let mut words = vec![u64::from_le_bytes(*b"\x7fELF\x02\x01\x01\0"), 0];
    let kind = u32::from(elf::ET_DYN) | u32::from(elf::EM_RISCV) << 16;
    words.extend([pair(kind, 1), 0, 64, 0, pair(elf::EF_RISCV_FLOAT_ABI_DOUBLE, 64 | 56 << 16), 2]);
    words.extend(segment(elf::PT_LOAD, elf::PF_R | elf::PF_X, 0, VDSO.end - VDSO.start));
    words.extend(segment(elf::PT_DYNAMIC, elf::PF_R, dynamic, hash - dynamic));
    let tables = [(elf::DT_HASH, hash), (elf::DT_SYMTAB, symbols), (elf::DT_STRTAB, strings)];
    let versioning = [(elf::DT_VERSYM, versions), (elf::DT_VERDEF, definition)];
    let rest = [(elf::DT_SONAME, 1), (elf::DT_SYMENT, 24), (elf::DT_NULL, 0)];
    let entries = tables.into_iter().chain(versioning).chain(rest);
    words.extend(entries.flat_map(|(tag, value)| [tag.into(), value]));
    // One bucket, whose chain has symbols 1 and 2; then the null symbol.
    words.extend([pair(1, 3), pair(1, 0), pair(2, 0), 0, 0, 0]);
    for Function { name, range, .. } in exported {
        let defined = u32::from(elf::STB_GLOBAL << 4 | elf::STT_FUNC) | 1 << 16;
        let [start, end] = [range.start.0, range.end.0];
        words.extend([pair(names.len() as u32, defined), start - VDSO.start, end - start]);
        names += &format!("{name}\0");
    }
    // Both symbols have version 2, whose definition follows.
    words.extend([pair(2 << 16, 2), pair(1, 2 | 1 << 16), pair(elf::hash(version.as_bytes()), 20)]);
    words.extend([pair(0, names.len() as u32), 0]);
    names += version;
    let mut bytes: Vec<_> = words.into_iter().flat_map(u64::to_le_bytes).collect();
    bytes.extend(names.bytes());
    bytes.resize((SIGNAL_RETURN - VDSO.start) as usize, 0);
    bytes
}

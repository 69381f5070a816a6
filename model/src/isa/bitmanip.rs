//! Zba, Zbb and Zbs: address generation, basic bit manipulation and single bits.

use super::Op::*;
use super::encoding::{Encoding, Operand::*, REGISTERS, row};

pub(super) const ENCODINGS: &[Encoding] = &[
    // Zba
    row("add.uw", 0x0800_003b, AddUw, REGISTERS),
    row("sh1add", 0x2000_2033, Sh1add, REGISTERS),
    row("sh2add", 0x2000_4033, Sh2add, REGISTERS),
    row("sh3add", 0x2000_6033, Sh3add, REGISTERS),
    row("sh1add.uw", 0x2000_203b, Sh1addUw, REGISTERS),
    row("sh2add.uw", 0x2000_403b, Sh2addUw, REGISTERS),
    row("sh3add.uw", 0x2000_603b, Sh3addUw, REGISTERS),
    row("slli.uw", 0x0800_101b, SlliUw, &[Xd, Xs1, Shift]),
    // Zbb
    row("xnor", 0x4000_4033, Xnor, REGISTERS),
    row("orn", 0x4000_6033, Orn, REGISTERS),
    row("andn", 0x4000_7033, Andn, REGISTERS),
    row("clz", 0x6000_1013, Clz, &[Xd, Xs1]),
    row("clzw", 0x6000_101b, Clzw, &[Xd, Xs1]),
    row("ctz", 0x6010_1013, Ctz, &[Xd, Xs1]),
    row("ctzw", 0x6010_101b, Ctzw, &[Xd, Xs1]),
    row("cpop", 0x6020_1013, Cpop, &[Xd, Xs1]),
    row("cpopw", 0x6020_101b, Cpopw, &[Xd, Xs1]),
    row("min", 0x0a00_4033, Min, REGISTERS),
    row("minu", 0x0a00_5033, Minu, REGISTERS),
    row("max", 0x0a00_6033, Max, REGISTERS),
    row("maxu", 0x0a00_7033, Maxu, REGISTERS),
    row("sext.b", 0x6040_1013, SextB, &[Xd, Xs1]),
    row("sext.h", 0x6050_1013, SextH, &[Xd, Xs1]),
    row("zext.h", 0x0800_403b, ZextH, &[Xd, Xs1]),
    row("rol", 0x6000_1033, Rol, REGISTERS),
    row("ror", 0x6000_5033, Ror, REGISTERS),
    row("rolw", 0x6000_103b, Rolw, REGISTERS),
    row("rorw", 0x6000_503b, Rorw, REGISTERS),
    row("rori", 0x6000_5013, Rori, &[Xd, Xs1, Shift]),
    row("roriw", 0x6000_501b, Roriw, &[Xd, Xs1, WordShift]),
    row("orc.b", 0x2870_5013, OrcB, &[Xd, Xs1]),
    row("rev8", 0x6b80_5013, Rev8, &[Xd, Xs1]),
    // Zbs
    row("bclr", 0x4800_1033, Bclr, REGISTERS),
    row("bclri", 0x4800_1013, Bclri, &[Xd, Xs1, Shift]),
    row("bext", 0x4800_5033, Bext, REGISTERS),
    row("bexti", 0x4800_5013, Bexti, &[Xd, Xs1, Shift]),
    row("binv", 0x6800_1033, Binv, REGISTERS),
    row("binvi", 0x6800_1013, Binvi, &[Xd, Xs1, Shift]),
    row("bset", 0x2800_1033, Bset, REGISTERS),
    row("bseti", 0x2800_1013, Bseti, &[Xd, Xs1, Shift]),
];

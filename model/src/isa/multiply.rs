//! The M extension: integer multiplication and division.

use super::Op::*;
use super::encoding::{Encoding, REGISTERS, row};

pub(super) const ENCODINGS: &[Encoding] = &[
    row("mul", 0x0200_0033, Mul, REGISTERS),
    row("mulh", 0x0200_1033, Mulh, REGISTERS),
    row("mulhsu", 0x0200_2033, Mulhsu, REGISTERS),
    row("mulhu", 0x0200_3033, Mulhu, REGISTERS),
    row("div", 0x0200_4033, Div, REGISTERS),
    row("divu", 0x0200_5033, Divu, REGISTERS),
    row("rem", 0x0200_6033, Rem, REGISTERS),
    row("remu", 0x0200_7033, Remu, REGISTERS),
    row("mulw", 0x0200_003b, Mulw, REGISTERS),
    row("divw", 0x0200_403b, Divw, REGISTERS),
    row("divuw", 0x0200_503b, Divuw, REGISTERS),
    row("remw", 0x0200_603b, Remw, REGISTERS),
    row("remuw", 0x0200_703b, Remuw, REGISTERS),
];

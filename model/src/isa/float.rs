//! The F and D extensions: single and double precision.

use super::FloatOp::*;
use super::Op::{Fld, Float, Flw, Fsd, Fsw};
use super::encoding::{Encoding, Operand::*, row};

pub(super) const ENCODINGS: &[Encoding] = &[
    row("flw", 0x0000_2007, Flw, &[Fd, LoadAddress]),
    row("fld", 0x0000_3007, Fld, &[Fd, LoadAddress]),
    row("fsw", 0x0000_2027, Fsw, &[Fs2, StoreAddress]),
    row("fsd", 0x0000_3027, Fsd, &[Fs2, StoreAddress]),
    row("fadd.#", 0x0000_0053, Float(Add), &[Precision, Fd, Fs1, Fs2, Rounding]),
    row("fsub.#", 0x0800_0053, Float(Sub), &[Precision, Fd, Fs1, Fs2, Rounding]),
    row("fmul.#", 0x1000_0053, Float(Mul), &[Precision, Fd, Fs1, Fs2, Rounding]),
    row("fdiv.#", 0x1800_0053, Float(Div), &[Precision, Fd, Fs1, Fs2, Rounding]),
    row("fsqrt.#", 0x5800_0053, Float(Sqrt), &[Precision, Fd, Fs1, Rounding]),
    row("fmadd.#", 0x0000_0043, Float(Madd), &[Precision, Fd, Fs1, Fs2, Fs3, Rounding]),
    row("fmsub.#", 0x0000_0047, Float(Msub), &[Precision, Fd, Fs1, Fs2, Fs3, Rounding]),
    row("fnmsub.#", 0x0000_004b, Float(Nmsub), &[Precision, Fd, Fs1, Fs2, Fs3, Rounding]),
    row("fnmadd.#", 0x0000_004f, Float(Nmadd), &[Precision, Fd, Fs1, Fs2, Fs3, Rounding]),
    row("fsgnj.#", 0x2000_0053, Float(Sgnj), &[Precision, Fd, Fs1, Fs2]),
    row("fsgnjn.#", 0x2000_1053, Float(Sgnjn), &[Precision, Fd, Fs1, Fs2]),
    row("fsgnjx.#", 0x2000_2053, Float(Sgnjx), &[Precision, Fd, Fs1, Fs2]),
    row("fmin.#", 0x2800_0053, Float(Min), &[Precision, Fd, Fs1, Fs2]),
    row("fmax.#", 0x2800_1053, Float(Max), &[Precision, Fd, Fs1, Fs2]),
    row("fle.#", 0xa000_0053, Float(Le), &[Precision, Xd, Fs1, Fs2]),
    row("flt.#", 0xa000_1053, Float(Lt), &[Precision, Xd, Fs1, Fs2]),
    row("feq.#", 0xa000_2053, Float(Eq), &[Precision, Xd, Fs1, Fs2]),
    row("fclass.#", 0xe000_1053, Float(Classify), &[Precision, Xd, Fs1]),
    row("fcvt.w.#", 0xc000_0053, Float(ToI32), &[Precision, Xd, Fs1, Rounding]),
    row("fcvt.wu.#", 0xc010_0053, Float(ToU32), &[Precision, Xd, Fs1, Rounding]),
    row("fcvt.l.#", 0xc020_0053, Float(ToI64), &[Precision, Xd, Fs1, Rounding]),
    row("fcvt.lu.#", 0xc030_0053, Float(ToU64), &[Precision, Xd, Fs1, Rounding]),
    row("fcvt.#.w", 0xd000_0053, Float(FromI32), &[Precision, Fd, Xs1, Rounding]),
    row("fcvt.#.wu", 0xd010_0053, Float(FromU32), &[Precision, Fd, Xs1, Rounding]),
    row("fcvt.#.l", 0xd020_0053, Float(FromI64), &[Precision, Fd, Xs1, Rounding]),
    row("fcvt.#.lu", 0xd030_0053, Float(FromU64), &[Precision, Fd, Xs1, Rounding]),
    row("fmv.x.@", 0xe000_0053, Float(ToBits), &[Precision, Xd, Fs1]),
    row("fmv.@.x", 0xf000_0053, Float(FromBits), &[Precision, Fd, Xs1]),
    row("fcvt.s.d", 0x4010_0053, Float(Narrow), &[Fd, Fs1, Rounding]),
    row("fcvt.d.s", 0x4200_0053, Float(Widen), &[Fd, Fs1, Rounding]),
];

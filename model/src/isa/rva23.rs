//! The scalar extensions that the RVA23 profile adds, apart from the compressed Zcb and Zcmop.
//! Zicbop's prefetches are forms of `ori`.

use super::FloatOp::*;
use super::Op::{self, Float};
use super::encoding::{Encoding, Operand::*, REGISTERS, row};

/// The size of a cache block, in bytes.
pub(crate) const BLOCK_BYTES: u64 = 64;

pub(super) const ENCODINGS: &[Encoding] = &[
    // Zicond
    row("czero.eqz", 0x0e00_5033, Op::CzeroEqz, REGISTERS),
    row("czero.nez", 0x0e00_7033, Op::CzeroNez, REGISTERS),
    // Zicbom and Zicboz
    row("cbo.inval", 0x0000_200f, Op::CboInval, &[BlockAddress]),
    row("cbo.clean", 0x0010_200f, Op::CboClean, &[BlockAddress]),
    row("cbo.flush", 0x0020_200f, Op::CboFlush, &[BlockAddress]),
    row("cbo.zero", 0x0040_200f, Op::CboZero, &[BlockAddress]),
    // Zawrs
    row("wrs.nto", 0x00d0_0073, Op::WrsNto, &[]),
    row("wrs.sto", 0x01d0_0073, Op::WrsSto, &[]),
    // Zimop
    row("mop.r.%", 0x81c0_4073, Op::MopR, &[MopNumber, Xd, Xs1]),
    row("mop.rr.%", 0x8200_4073, Op::MopRr, &[MopPairNumber, Xd, Xs1, Xs2]),
    // Zfa
    row("fli.#", 0xf010_0053, Op::Fli, &[Precision, Fd, Constant]),
    row("fminm.#", 0x2800_2053, Float(Minimum), &[Precision, Fd, Fs1, Fs2]),
    row("fmaxm.#", 0x2800_3053, Float(Maximum), &[Precision, Fd, Fs1, Fs2]),
    row("fround.#", 0x4040_0053, Float(Integral), &[Precision, Fd, Fs1, Rounding]),
    row("froundnx.#", 0x4050_0053, Float(IntegralExact), &[Precision, Fd, Fs1, Rounding]),
    row("fcvtmod.w.d", 0xc280_1053, Float(ToI32Modular), &[Xd, Fs1, TowardZero]),
    row("fleq.#", 0xa000_4053, Float(LeQuiet), &[Precision, Xd, Fs1, Fs2]),
    row("fltq.#", 0xa000_5053, Float(LtQuiet), &[Precision, Xd, Fs1, Fs2]),
    // Zfhmin
    row("flh", 0x0000_1007, Op::Flh, &[Fd, LoadAddress]),
    row("fsh", 0x0000_1027, Op::Fsh, &[Fs2, StoreAddress]),
    row("fmv.x.h", 0xe400_0053, Float(HalfToBits), &[Xd, Fs1]),
    row("fmv.h.x", 0xf400_0053, Float(HalfFromBits), &[Fd, Xs1]),
    row("fcvt.#.h", 0x4020_0053, Float(FromHalf), &[Precision, Fd, Fs1, Rounding]),
    row("fcvt.h.s", 0x4400_0053, Float(SingleToHalf), &[Fd, Fs1, Rounding]),
    row("fcvt.h.d", 0x4410_0053, Float(DoubleToHalf), &[Fd, Fs1, Rounding]),
];

/// What `fli` loads. The second stands for the smallest normal number of either precision.
#[rustfmt::skip]
pub(crate) const CONSTANTS: [f64; 32] = [
    -1.0, f64::MIN_POSITIVE, 1.0 / 65536.0, 1.0 / 32768.0, 1.0 / 256.0, 1.0 / 128.0, 0.0625, 0.125,
    0.25, 0.3125, 0.375, 0.4375, 0.5, 0.625, 0.75, 0.875, 1.0, 1.25, 1.5, 1.75, 2.0, 2.5, 3.0, 4.0,
    8.0, 16.0, 128.0, 256.0, 32768.0, 65536.0, f64::INFINITY, f64::NAN,
];

//! The F, D, Zfa and Zfhmin extensions, with every rounding mode and flag.
//!
//! The host computes wherever its result and flags are provably right, and `soft` does the rest.

mod convert;
mod format;
mod host;
mod soft;

use std::num::FpCategory;

use rustc_apfloat::Round;

use super::execute::word;
use crate::emulator::fault::{Trap, Trapping};
use crate::isa::{CONSTANTS, FloatOp};
use format::Format;

/// The upper half of a register that holds a single.
pub(crate) const NAN_BOX: u64 = 0xffff_ffff_0000_0000;
/// The rest of one that holds a half.
pub(crate) const HALF_BOX: u64 = !0xffff;

const INEXACT: u8 = 1;
const UNDERFLOW: u8 = 2;
const OVERFLOW: u8 = 4;
const DIVIDE_BY_ZERO: u8 = 8;
const INVALID: u8 = 16;

/// The two fields of `fcsr`.
#[derive(Clone, Copy, Default)]
pub(crate) struct Status {
    pub(super) rounding: u8,
    pub(crate) flags: u8,
}

impl Status {
    /// As `fcsr` holds it.
    pub(crate) fn bits(self) -> u8 {
        self.rounding << 5 | self.flags
    }

    pub(crate) fn from_bits(bits: u8) -> Self {
        Self { rounding: bits >> 5, flags: bits & 0x1f }
    }
}

/// An operation that rounds. Subtraction and the negated multiply-adds flip their operands' signs.
#[derive(Clone, Copy, Debug)]
enum Arithmetic<F> {
    Add(F, F),
    Mul(F, F),
    Div(F, F),
    MulAdd(F, F, F),
}

impl<F: Format> Arithmetic<F> {
    #[inline(always)]
    fn evaluate(self, round: Round, flags: &mut u8) -> F {
        if round == Round::NearestTiesToEven
            && let Some(result) = host::arithmetic(self, flags)
        {
            return result;
        }
        soft::arithmetic(self, round, flags)
    }
}

/// Returns the value for the destination register, from those of the source registers.
#[inline(always)]
pub(super) fn execute(
    op: FloatOp,
    double: bool,
    mode: u8,
    [a, b, c]: [u64; 3],
    status: &mut Status,
) -> Trapping<u64> {
    const DYNAMIC: u8 = 7;
    let round = match if mode == DYNAMIC { status.rounding } else { mode } {
        0 => Round::NearestTiesToEven,
        1 => Round::TowardZero,
        2 => Round::TowardNegative,
        3 => Round::TowardPositive,
        4 => Round::NearestTiesToAway,
        reserved => return Trap::Rounding(reserved).raise(),
    };
    Ok(match double {
        true => execute_as::<f64>(op, round, a, b, c, &mut status.flags),
        false => execute_as::<f32>(op, round, a, b, c, &mut status.flags),
    })
}

#[inline(always)]
fn execute_as<F: Format>(op: FloatOp, round: Round, a: u64, b: u64, c: u64, flags: &mut u8) -> u64 {
    use FloatOp::*;
    let (x, y, z) = (F::from_register(a), F::from_register(b), F::from_register(c));
    let with_sign = |sign: u64| F::with_bits(x.bits() & !F::SIGN | sign & F::SIGN);
    let result = match op {
        Add => Arithmetic::Add(x, y).evaluate(round, flags),
        Sub => Arithmetic::Add(x, -y).evaluate(round, flags),
        Mul => Arithmetic::Mul(x, y).evaluate(round, flags),
        Div => Arithmetic::Div(x, y).evaluate(round, flags),
        Madd => Arithmetic::MulAdd(x, y, z).evaluate(round, flags),
        Msub => Arithmetic::MulAdd(x, y, -z).evaluate(round, flags),
        Nmsub => Arithmetic::MulAdd(-x, y, z).evaluate(round, flags),
        Nmadd => Arithmetic::MulAdd(-x, y, -z).evaluate(round, flags),
        Sqrt => host::square_root(x, round, flags),
        Sgnj => with_sign(y.bits()),
        Sgnjn => with_sign(!y.bits()),
        Sgnjx => with_sign(x.bits() ^ y.bits()),
        Minimum | Maximum if x.is_nan() || y.is_nan() => {
            signal(&[x, y], flags);
            F::CANONICAL_NAN
        }
        // Of two zeros, the negative one is the smaller.
        Min | Minimum => choose(x, y, x < y || x == y && x.is_negative(), flags),
        Max | Maximum => choose(x, y, x > y || x == y && y.is_negative(), flags),
        Eq | LtQuiet | LeQuiet => {
            signal(&[x, y], flags);
            return u64::from(x == y && op != LtQuiet || x < y && op != Eq);
        }
        Lt | Le => {
            *flags |= INVALID * u8::from(x.is_nan() || y.is_nan());
            return u64::from(x < y || op == Le && x == y);
        }
        Classify => return 1 << class(x),
        ToI32 => return word(convert::to_integer(x, i32::MIN.into(), 32, round, flags)),
        ToU32 => return word(convert::to_integer(x, 0, 32, round, flags)),
        ToI64 => return convert::to_integer(x, i64::MIN, 64, round, flags),
        ToU64 => return convert::to_integer(x, 0, 64, round, flags),
        FromI32 => convert::from_integer((a as i32).into(), round, flags),
        FromU32 => convert::from_integer((a as u32).into(), round, flags),
        FromI64 => convert::from_integer((a as i64).into(), round, flags),
        FromU64 => convert::from_integer(a.into(), round, flags),
        // The moves copy bits, boxed or not.
        ToBits => return if F::BOX == 0 { a } else { word(a) },
        FromBits => return a | F::BOX,
        Narrow => return convert::narrow(f64::from_register(a), round, flags).to_register(),
        Widen => return convert::widen(f32::from_register(a), flags).to_register(),
        Integral | IntegralExact => convert::to_integral(x, round, op == IntegralExact, flags),
        ToI32Modular => return word(convert::modular(f64::from_register(a), flags)),
        HalfToBits => return a as i16 as u64,
        HalfFromBits => return a | HALF_BOX,
        FromHalf => soft::from_half(a, flags),
        SingleToHalf => return soft::to_half(f32::from_register(a), round, flags),
        DoubleToHalf => return soft::to_half(f64::from_register(a), round, flags),
    };
    result.to_register()
}

/// The entry of `fli`'s table, as a register holds it.
pub(super) fn constant(index: u8, double: bool) -> u64 {
    fn entry<F: Format>(index: u8) -> u64 {
        let x = F::narrowed(CONSTANTS[usize::from(index)]);
        let x = if x.is_nan() { F::CANONICAL_NAN } else { x };
        if index == 1 { F::SMALLEST_NORMAL } else { x }.to_register()
    }
    if double { entry::<f64>(index) } else { entry::<f32>(index) }
}

/// Raises the invalid flag if an operand is a signalling NaN.
fn signal<F: Format>(operands: &[F], flags: &mut u8) {
    *flags |= INVALID * u8::from(operands.iter().any(|operand| operand.is_signalling()));
}

/// The minimum or maximum, which prefer a number to a NaN.
fn choose<F: Format>(x: F, y: F, x_wins: bool, flags: &mut u8) -> F {
    signal(&[x, y], flags);
    match (x.is_nan(), y.is_nan()) {
        (true, true) => F::CANONICAL_NAN,
        (false, y_is_nan) if x_wins || y_is_nan => x,
        _ => y,
    }
}

/// The bit that `fclass` sets.
fn class<F: Format>(x: F) -> u32 {
    let steps_from_zero = match x.category() {
        FpCategory::Nan => return if x.is_signalling() { 8 } else { 9 },
        FpCategory::Zero => 0,
        FpCategory::Subnormal => 1,
        FpCategory::Normal => 2,
        FpCategory::Infinite => 3,
    };
    if x.is_negative() { 3 - steps_from_zero } else { 4 + steps_from_zero }
}

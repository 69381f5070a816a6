//! Arithmetic in software, by `rustc_apfloat`, with its NaNs and flags put right for RISC-V.

use rustc_apfloat::ieee::{Half, HalfS, IeeeFloat, Semantics};
use rustc_apfloat::{Float, FloatConvert, Round, Status, StatusAnd};

use super::format::WideExponent;
use super::{Arithmetic, Format, HALF_BOX, signal};
use super::{DIVIDE_BY_ZERO, INEXACT, INVALID, OVERFLOW, UNDERFLOW};

#[cold]
#[inline(never)]
pub(super) fn arithmetic<F: Format>(operation: Arithmetic<F>, round: Round, flags: &mut u8) -> F {
    let operands = match operation {
        Arithmetic::Add(x, y) | Arithmetic::Mul(x, y) | Arithmetic::Div(x, y) => [x, y, F::ZERO],
        Arithmetic::MulAdd(x, y, z) => [x, y, z],
    };
    if operands.iter().any(|operand| operand.is_nan()) {
        signal(&operands, flags);
        // Zero times infinity is invalid even if the addend is a quiet NaN.
        let [x, y, _] = operands;
        *flags |= INVALID * u8::from(!x.is_nan() && !y.is_nan() && (x * y).is_nan());
        return F::CANONICAL_NAN;
    }
    let unbounded = || apply::<F, F::Unbounded>(operation, round).value;
    F::with_bits(finish(apply::<F, F::Soft>(operation, round), unbounded, flags))
}

/// Rounds a double that is not a NaN to a single.
#[cold]
pub(super) fn narrow(x: f64, round: Round, flags: &mut u8) -> f32 {
    let bits = rounded::<_, <f32 as Format>::Soft, <f32 as Format>::Unbounded>(x, round, flags);
    f32::with_bits(bits)
}

/// Returns the value for a register.
#[cold]
pub(super) fn to_half<F: Format>(x: F, round: Round, flags: &mut u8) -> u64 {
    signal(&[x], flags);
    let x = if x.is_nan() { F::CANONICAL_NAN } else { x };
    rounded::<F, HalfS, WideExponent<11>>(x, round, flags) | HALF_BOX
}

#[cold]
pub(super) fn from_half<F: Format>(register: u64, flags: &mut u8) -> F {
    let half = Half::from_bits((register & !HALF_BOX).into());
    let is_boxed = register & HALF_BOX == HALF_BOX;
    *flags |= INVALID * u8::from(is_boxed && half.is_signaling());
    let wide: IeeeFloat<F::Soft> = half.convert(&mut false).value;
    if is_boxed && !half.is_nan() { F::with_bits(wide.to_bits() as u64) } else { F::CANONICAL_NAN }
}

fn rounded<F: Format, S: Semantics, U: Semantics>(x: F, round: Round, flags: &mut u8) -> u64 {
    finish(convert::<F, S>(x, round), || convert::<F, U>(x, round).value, flags)
}

#[cold]
pub(super) fn from_integer<F: Format>(integer: i128, round: Round) -> F {
    F::with_bits(IeeeFloat::<F::Soft>::from_i128_r(integer, round).value.to_bits() as u64)
}

fn convert<F: Format, S: Semantics>(x: F, round: Round) -> StatusAnd<IeeeFloat<S>> {
    IeeeFloat::<F::Soft>::from_bits(x.bits().into()).convert_r(round, &mut false)
}

fn apply<F: Format, S: Semantics>(
    operation: Arithmetic<F>,
    round: Round,
) -> StatusAnd<IeeeFloat<S>> {
    let soft = |x| convert::<F, S>(x, round).value;
    match operation {
        Arithmetic::Add(x, y) => soft(x).add_r(soft(y), round),
        Arithmetic::Mul(x, y) => soft(x).mul_r(soft(y), round),
        Arithmetic::Div(x, y) => soft(x).div_r(soft(y), round),
        Arithmetic::MulAdd(x, y, z) => soft(x).mul_add_r(soft(y), soft(z), round),
    }
}

/// Overflow and underflow are defined by the result as if the exponent had no bounds. The library
/// misses both where rounding lands on the edge of the normal range, so there that result decides.
fn finish<S: Semantics, U: Semantics>(
    StatusAnd { status, value }: StatusAnd<IeeeFloat<S>>,
    unbounded: impl Fn() -> IeeeFloat<U>,
    flags: &mut u8,
) -> u64 {
    let (size, inexact) = (value.abs(), status.contains(Status::INEXACT));
    let (largest, smallest) = (IeeeFloat::largest(), IeeeFloat::smallest_normalized());
    let edge = || -> IeeeFloat<U> { size.convert(&mut false).value };
    let overflows = size > largest || size == largest && unbounded().abs() > edge();
    let is_tiny = size < smallest || size == smallest && unbounded().abs() < edge();
    for (flag, raised) in [
        (INVALID, status.contains(Status::INVALID_OP)),
        (DIVIDE_BY_ZERO, status.contains(Status::DIV_BY_ZERO)),
        (OVERFLOW, inexact && overflows),
        (UNDERFLOW, inexact && is_tiny),
        (INEXACT, inexact),
    ] {
        *flags |= flag * u8::from(raised);
    }
    if value.is_nan() { IeeeFloat::NAN } else { value }.to_bits() as u64
}

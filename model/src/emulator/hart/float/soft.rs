//! Arithmetic in software, by `rustc_apfloat`, with its NaNs and flags put right for RISC-V.

use rustc_apfloat::ieee::{IeeeFloat, Semantics};
use rustc_apfloat::{Float, FloatConvert, Round, Status, StatusAnd};

use super::{Arithmetic, DIVIDE_BY_ZERO, Format, INEXACT, INVALID, OVERFLOW, UNDERFLOW, signal};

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
    finish(apply(operation, round), || apply(operation, round).value, flags)
}

/// Rounds a double that is not a NaN to a single.
#[cold]
pub(super) fn narrow(x: f64, round: Round, flags: &mut u8) -> f32 {
    finish(convert(x, round), || convert(x, round).value, flags)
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
fn finish<F: Format>(
    StatusAnd { status, value }: StatusAnd<IeeeFloat<F::Soft>>,
    unbounded: impl Fn() -> IeeeFloat<F::Unbounded>,
    flags: &mut u8,
) -> F {
    let result = F::with_bits(value.to_bits() as u64);
    let edge = |edge: F| convert(edge, Round::TowardZero).value;
    let (size, inexact) = (result.abs(), status.contains(Status::INEXACT));
    let overflows = size > F::LARGEST || size == F::LARGEST && unbounded().abs() > edge(size);
    let is_tiny =
        size < F::SMALLEST_NORMAL || size == F::SMALLEST_NORMAL && unbounded().abs() < edge(size);
    for (flag, raised) in [
        (INVALID, status.contains(Status::INVALID_OP)),
        (DIVIDE_BY_ZERO, status.contains(Status::DIV_BY_ZERO)),
        (OVERFLOW, inexact && overflows),
        (UNDERFLOW, inexact && is_tiny),
        (INEXACT, inexact),
    ] {
        *flags |= flag * u8::from(raised);
    }
    if result.is_nan() { F::CANONICAL_NAN } else { result }
}

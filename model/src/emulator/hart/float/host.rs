//! Arithmetic on the host's floats, which round to nearest, ties to even, and report no flags.

use rustc_apfloat::{Round, ieee::Semantics};

use super::{Arithmetic, Format, INEXACT, INVALID, signal};

/// The result to nearest, if it is certain which flags it raises.
///
/// A finite result above the smallest normal number was neither invalid, nor a division by zero,
/// nor out of range, so only the inexact flag is in question. That flag is sticky, and in most
/// programs already set; if not, the rounding error is computed exactly.
#[inline(always)]
pub(super) fn arithmetic<F: Format>(operation: Arithmetic<F>, flags: &mut u8) -> Option<F> {
    let is_zero = |x: F| x == F::ZERO;
    // A sum cannot underflow, and neither can a product with zero.
    let (result, cannot_underflow) = match operation {
        Arithmetic::Add(x, y) => (x + y, true),
        Arithmetic::Mul(x, y) => (x * y, is_zero(x) || is_zero(y)),
        Arithmetic::Div(x, y) => (x / y, is_zero(x)),
        Arithmetic::MulAdd(x, y, z) => (x.mul_add(y, z), is_zero(x) || is_zero(y)),
    };
    if !(result.abs() <= F::LARGEST && (result.abs() > F::SMALLEST_NORMAL || cannot_underflow)) {
        return None;
    }
    if *flags & INEXACT == 0 {
        let exact = match operation {
            Arithmetic::Add(x, y) => sum_is_exact(x, y),
            _ if cannot_underflow => true,
            Arithmetic::Mul(x, y) => product_equals(x, y, result)?,
            Arithmetic::Div(x, y) => product_equals(result, y, x)?,
            Arithmetic::MulAdd(x, y, z) if product_equals(x, y, x * y)? => sum_is_exact(x * y, z),
            Arithmetic::MulAdd(..) => return None,
        };
        *flags |= INEXACT * u8::from(!exact);
    }
    Some(result)
}

/// Taking the larger operand from a rounded sum is exact, so it leaves the other only if the sum was.
fn sum_is_exact<F: Format>(x: F, y: F) -> bool {
    let sum = x + y;
    sum - x == y && sum - y == x
}

/// Whether `x * y` is exactly `product`; `None` where their difference could underflow to zero.
fn product_equals<F: Format>(x: F, y: F, product: F) -> Option<bool> {
    let safe = F::SMALLEST_NORMAL * F::nearest(2 << F::Soft::PRECISION);
    (product.abs() >= safe).then(|| x.mul_add(y, -product) == F::ZERO)
}

/// A square root is never out of range and never a tie, so any mode gives the nearest value or,
/// according to the sign of its error, a neighbour.
pub(super) fn square_root<F: Format>(x: F, round: Round, flags: &mut u8) -> F {
    if x.is_nan() || x < F::ZERO {
        signal(&[x], flags);
        *flags |= INVALID * u8::from(x < F::ZERO);
        return F::CANONICAL_NAN;
    }
    let root = x.sqrt();
    if x > F::LARGEST {
        return root;
    }
    // Scaling by a power of two is exact, and keeps the error from underflowing.
    let scale = if x.into() < 1.0 { (1u128 << 100) as f64 } else { 1.0 };
    let scaled_root = root.into() * scale;
    let excess = scaled_root.mul_add(scaled_root, -x.into() * scale * scale);
    *flags |= INEXACT * u8::from(excess != 0.0);
    match round {
        Round::TowardZero | Round::TowardNegative if excess > 0.0 => F::with_bits(root.bits() - 1),
        Round::TowardPositive if excess < 0.0 => F::with_bits(root.bits() + 1),
        _ => root,
    }
}

//! Conversions between integers, singles and doubles.

use rustc_apfloat::{Round, ieee::Semantics};

use super::{Format, INEXACT, INVALID, signal, soft};

/// Rounds to an integer type of `bits` bits that starts at `min`, saturating outside it.
#[inline(always)]
pub(super) fn to_integer<F: Format>(
    x: F,
    min: i64,
    bits: u32,
    round: Round,
    flags: &mut u8,
) -> u64 {
    let x: f64 = x.into();
    let rounded = integral(x, round);
    // Both ends are zero or powers of two, and so exact as doubles.
    let end = i128::from(min) + (1 << bits);
    if !(min as f64..end as f64).contains(&rounded) {
        *flags |= INVALID;
        return if x < 0.0 { min as u64 } else { (end - 1) as u64 };
    }
    *flags |= INEXACT * u8::from(rounded != x);
    if min < 0 { rounded as i64 as u64 } else { rounded as u64 }
}

#[inline(always)]
fn integral(x: f64, round: Round) -> f64 {
    match round {
        Round::NearestTiesToEven => x.round_ties_even(),
        Round::TowardZero => x.trunc(),
        Round::TowardNegative => x.floor(),
        Round::TowardPositive => x.ceil(),
        Round::NearestTiesToAway => x.round(),
    }
}

/// Rounds to a whole number of the same format. Only if it is to be `exact` can it be inexact.
pub(super) fn to_integral<F: Format>(x: F, round: Round, exact: bool, flags: &mut u8) -> F {
    if x.is_nan() {
        signal(&[x], flags);
        return F::CANONICAL_NAN;
    }
    let rounded = F::narrowed(integral(x.into(), round));
    *flags |= INEXACT * u8::from(exact && rounded != x);
    rounded
}

/// The whole part modulo 2^32, with the flags of a conversion to 32 bits.
pub(super) fn modular(x: f64, flags: &mut u8) -> u64 {
    to_integer(x, i32::MIN.into(), 32, Round::TowardZero, flags);
    (x % (1u64 << 32) as f64) as i64 as u64
}

/// Rounds a signed or unsigned integer of at most 64 bits.
#[inline(always)]
pub(super) fn from_integer<F: Format>(integer: i128, round: Round, flags: &mut u8) -> F {
    let magnitude = integer.unsigned_abs() as u64;
    let significant_bits =
        64u32.saturating_sub(magnitude.leading_zeros() + magnitude.trailing_zeros());
    if significant_bits as usize > F::Soft::PRECISION {
        *flags |= INEXACT;
        if round != Round::NearestTiesToEven {
            return soft::from_integer(integer, round);
        }
    }
    if integer < 0 { -F::nearest(magnitude) } else { F::nearest(magnitude) }
}

pub(super) fn narrow(x: f64, round: Round, flags: &mut u8) -> f32 {
    let nearest = x as f32;
    let in_range = nearest.is_finite() && nearest.abs() > f32::MIN_POSITIVE;
    if x.is_nan() {
        signal(&[x], flags);
        f32::CANONICAL_NAN
    } else if f64::from(nearest) == x {
        nearest
    } else if in_range && round == Round::NearestTiesToEven {
        *flags |= INEXACT;
        nearest
    } else {
        soft::narrow(x, round, flags)
    }
}

pub(super) fn widen(x: f32, flags: &mut u8) -> f64 {
    signal(&[x], flags);
    if x.is_nan() { f64::CANONICAL_NAN } else { x.into() }
}

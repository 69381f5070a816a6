//! What single and double precision have in common, so that each operation is written once.

use std::num::FpCategory;
use std::ops::{Add, Div, Mul, Neg, Sub};

use rustc_apfloat::ieee::{DoubleS, Semantics, SingleS};

pub(super) trait Format:
    Copy
    + PartialOrd
    + Into<f64>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// This format in software.
    type Soft: Semantics;
    /// The same precision, with so large an exponent that no operation leaves its range.
    type Unbounded: Semantics;

    /// The bits that are set above it in a register.
    const BOX: u64;
    const CANONICAL_NAN: Self;
    const ZERO: Self;
    const SMALLEST_NORMAL: Self;
    const LARGEST: Self;
    const SIGN: u64 = 1 << (Self::Soft::BITS - 1);

    fn bits(self) -> u64;
    fn with_bits(bits: u64) -> Self;
    /// The nearest value, ties to even.
    fn nearest(integer: u64) -> Self;
    fn narrowed(x: f64) -> Self;
    fn category(self) -> FpCategory;
    fn is_nan(self) -> bool;
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    fn mul_add(self, factor: Self, addend: Self) -> Self;

    /// A value that is not properly boxed reads as the canonical NaN.
    fn from_register(register: u64) -> Self {
        if register & Self::BOX == Self::BOX {
            Self::with_bits(register)
        } else {
            Self::CANONICAL_NAN
        }
    }

    fn to_register(self) -> u64 {
        self.bits() | Self::BOX
    }

    fn is_negative(self) -> bool {
        self.bits() & Self::SIGN != 0
    }

    fn is_signalling(self) -> bool {
        self.is_nan() && self.bits() & 1 << (Self::Soft::PRECISION - 2) == 0
    }
}

/// A software format with a 15-bit exponent.
pub(super) struct WideExponent<const PRECISION: usize>;

impl<const PRECISION: usize> Semantics for WideExponent<PRECISION> {
    const BITS: usize = PRECISION + Self::EXP_BITS;
    const EXP_BITS: usize = 15;
}

macro_rules! format_of {
    ($float:ident, $soft:ty, boxed_by: $box:expr, canonical_nan: $nan:expr) => {
        impl Format for $float {
            type Soft = $soft;
            type Unbounded = WideExponent<{ $float::MANTISSA_DIGITS as usize }>;

            const BOX: u64 = $box;
            const CANONICAL_NAN: Self = $float::from_bits($nan);
            const ZERO: Self = 0.0;
            const SMALLEST_NORMAL: Self = $float::MIN_POSITIVE;
            const LARGEST: Self = $float::MAX;

            fn bits(self) -> u64 {
                self.to_bits().into()
            }
            fn with_bits(bits: u64) -> Self {
                $float::from_bits(bits as _)
            }
            fn nearest(integer: u64) -> Self {
                integer as Self
            }
            fn narrowed(x: f64) -> Self {
                x as Self
            }
            fn category(self) -> FpCategory {
                self.classify()
            }
            fn is_nan(self) -> bool {
                $float::is_nan(self)
            }
            fn abs(self) -> Self {
                $float::abs(self)
            }
            fn sqrt(self) -> Self {
                $float::sqrt(self)
            }
            fn mul_add(self, factor: Self, addend: Self) -> Self {
                $float::mul_add(self, factor, addend)
            }
        }
    };
}

format_of!(f32, SingleS, boxed_by: super::NAN_BOX, canonical_nan: 0x7fc0_0000);
format_of!(f64, DoubleS, boxed_by: 0, canonical_nan: 0x7ff8_0000_0000_0000);

//! Architectural registers, the integer and floating-point files in one numbering.

use std::{fmt, num::NonZeroU8};

/// The number of `f0`.
pub(super) const FIRST_FLOAT: u8 = 32;

#[rustfmt::skip]
pub(super) const NAMES: [&str; Reg::COUNT] = [
    "zero", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0", "a1", "a2", "a3", "a4", "a5",
    "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
    "ft0", "ft1", "ft2", "ft3", "ft4", "ft5", "ft6", "ft7", "fs0", "fs1", "fa0", "fa1", "fa2", "fa3", "fa4", "fa5",
    "fa6", "fa7", "fs2", "fs3", "fs4", "fs5", "fs6", "fs7", "fs8", "fs9", "fs10", "fs11", "ft8", "ft9", "ft10", "ft11",
];

/// A register that can carry a dependence: any but `x0`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Reg(NonZeroU8);

impl Reg {
    /// One more than the largest [`Reg::index`].
    pub(crate) const COUNT: usize = 64;

    /// The length of a table that any register indexes with no check of bounds.
    pub(crate) const INDICES: usize = 1 << u8::BITS;

    #[inline]
    pub(super) fn new(number: u8) -> Option<Self> {
        NonZeroU8::new(number).map(Self)
    }

    /// 1 to 31 for `x1` to `x31`, then 32 to 63 for `f0` to `f31`.
    #[inline]
    pub(crate) fn index(self) -> usize {
        self.0.get().into()
    }

    #[cfg(test)]
    pub(crate) fn is_float(self) -> bool {
        self.0.get() >= FIRST_FLOAT
    }

    /// As [`Reg::index`], and 0 for none.
    #[inline]
    pub(crate) fn index_of(register: Option<Reg>) -> usize {
        register.map_or(0, Reg::index)
    }
}

impl fmt::Debug for Reg {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NAMES[self.index()])
    }
}

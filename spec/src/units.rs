//! Addresses and points in time.

use std::fmt;
use std::ops::{Add, Sub};

use serde::{Deserialize, Serialize};

/// The address of an instruction. It prints as `0x` and lower-case hex.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Pc(pub u64);

impl fmt::Display for Pc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{:#x}", self.0))
    }
}

impl fmt::Debug for Pc {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// One clock cycle, by its number.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Cycle(pub u64);

impl Cycle {
    /// The time of what does not happen. It is later than every cycle.
    pub const NEVER: Cycle = Cycle(u64::MAX);
    /// The last cycle that an execution may name.
    pub const LAST: Cycle = Cycle(1 << 62);

    /// This cycle, unless it is [`Cycle::NEVER`].
    #[inline]
    pub fn known(self) -> Option<Cycle> {
        (self != Cycle::NEVER).then_some(self)
    }
}

/// A number of cycles later. [`Cycle::NEVER`] stays never.
impl Add<u64> for Cycle {
    type Output = Cycle;

    #[inline]
    fn add(self, cycles: u64) -> Cycle {
        Cycle(self.0.saturating_add(cycles))
    }
}

/// The cycles since an earlier one; none if that one is not earlier.
impl Sub for Cycle {
    type Output = u64;

    #[inline]
    fn sub(self, earlier: Cycle) -> u64 {
        self.0.saturating_sub(earlier.0)
    }
}

impl fmt::Display for Cycle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.known() {
            Some(Cycle(number)) => number.fmt(f),
            None => f.pad("never"),
        }
    }
}

impl fmt::Debug for Cycle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

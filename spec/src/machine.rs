//! The little that the rule and the policies need to know about a processor.

use serde::{Deserialize, Serialize};

use crate::Causes;

/// The shape of the processor that ran an execution, and what its source records.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Machine {
    /// W, the dispatch slots in a cycle: 1 to [`Machine::MAX_WIDTH`].
    pub width: u32,
    /// The most instructions that commit in one cycle.
    pub commit_width: u32,
    /// The most instructions in the window after a cycle's dispatches and before its commits.
    pub window: u32,
    /// The bits of an instruction address.
    pub address_bits: u32,
    /// The causes that the source records. Any other is reported as `unknown`.
    pub records: Causes,
}

impl Machine {
    /// The widest dispatch stage.
    pub const MAX_WIDTH: u32 = 256;
    /// The most records in flight, and the most squashed ones between two that commit.
    pub const MAX_IN_FLIGHT: u32 = 1 << 20;

    /// A machine of which only the dispatch width is known, and whose source records no cause.
    pub fn of_width(width: u32) -> Machine {
        Machine {
            width,
            commit_width: Machine::MAX_IN_FLIGHT,
            window: Machine::MAX_IN_FLIGHT,
            address_bits: u64::BITS,
            records: Causes::NONE,
        }
    }

    /// The bits of a window position: enough to tell a full window from an empty one.
    #[inline]
    pub fn position_bits(&self) -> u32 {
        u32::BITS - self.window.leading_zeros()
    }
}

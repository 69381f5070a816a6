//! Where the core gets its micro-ops.

use std::collections::VecDeque;
use std::ops::Range;

use cyclestack_spec::{Cycle, Pc, SourceError};

use crate::micro_op::Step;

/// The most steps of a wrong path that a feed looks up at a time, but for the rest of an instruction.
pub(crate) const PIECE: usize = 12;

/// A program or an instruction trace, as the core sees it.
pub(crate) trait Feed: Send {
    /// Lets the correct path go on for so many instructions.
    fn allow(&mut self, instructions: u64);

    /// Fills `steps` with the next ones of the correct path, and returns how many: fewer only if
    /// the feed [has ended](Feed::has_ended).
    fn advance(&mut self, steps: &mut [Step]) -> Result<usize, SourceError>;

    /// Whether it has given all that it has, or all that it is allowed to.
    fn has_ended(&self) -> bool;

    /// For a wrong path: appends some of the instructions from `pc` on, whole, and none after the
    /// first control transfer. It appends nothing if there is no code at `pc`.
    fn code_at(&mut self, pc: u64, steps: &mut Vec<Step>);
}

/// The interrupts of a run.
pub(crate) struct Interrupts {
    /// When each that is yet to be taken is raised, in cycles since the start of the run.
    pub raised: VecDeque<Cycle>,
    /// Each time that it is allowed to go on, it gives the steps of the next one's handler.
    pub handler: Box<dyn Feed>,
    /// Where the handler's code lies. No other code does.
    pub code: Range<Pc>,
}

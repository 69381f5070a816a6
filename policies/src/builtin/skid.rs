//! An interrupt that is taken only after some more instructions have committed.

use cyclestack_spec::{Bits, Parameters, Pc, Signals, Wait};

const MAX_SKID: u32 = 1000;

/// The setting for how many instructions commit first.
pub(super) fn parameter(parameters: &mut Parameters, skid: &mut u32) {
    parameters.number(
        "skid",
        "instructions that commit before the interrupt is taken",
        skid,
        0..=MAX_SKID,
    );
}

/// An interrupt on its way, and then the address at which the program will resume.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Skid {
    remaining: u32,
    pub resumes_at: Option<Pc>,
}

impl Skid {
    /// So many instructions commit first, counting from this cycle's oldest.
    #[inline]
    pub fn of(instructions: u32) -> Skid {
        Skid { remaining: instructions, resumes_at: None }
    }

    #[inline]
    pub fn advance(&mut self, signals: &Signals) -> Wait {
        self.resumes_at = signals.committed.get(self.remaining as usize).map(|op| op.pc);
        self.remaining = self.remaining.saturating_sub(signals.committed.len() as u32);
        if self.resumes_at.is_some() { Wait::Done } else { Wait::Commit }
    }

    /// `skid` is the most that can remain after a cycle.
    pub fn declare(&mut self, bits: &mut Bits, skid: u32) {
        bits.keep("skid", (&mut self.remaining, u32::BITS - skid.leading_zeros()));
        bits.report("address", &mut self.resumes_at);
    }
}

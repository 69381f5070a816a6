//! What the emulator alone finds out about a span.

use std::ops::Range;

use cyclestack_spec::{Pc, SourceError};

use super::Span;
use crate::emulator::{Emulator, Environment};
use crate::program::{OpenedFiles, Program};

/// A run up to the end of a span.
#[non_exhaustive]
pub struct Survey {
    /// The instructions that are measured, counted from the program's first. There is one stretch,
    /// unless they lie between markers.
    pub stretches: Vec<Range<u64>>,
    /// Their addresses, in ascending order.
    pub addresses: Vec<Pc>,
    /// If the program exited within the span.
    pub exit_status: Option<u8>,
    /// What it printed, if that is captured.
    pub output: Vec<u8>,
    /// What it read and loaded.
    pub files: OpenedFiles,
}

impl Survey {
    /// Runs the program up to the end of the span.
    pub fn of(
        program: &Program,
        environment: &Environment,
        span: Span,
    ) -> Result<Survey, SourceError> {
        let mut stretches = span.locate(Some((program, environment)))?.stretches;
        let mut emulator = Emulator::new(program, environment)?;
        let addresses = emulator.addresses_in(&stretches)?;
        let (exit_status, outcome) = (emulator.exit_status(), emulator.outcome());
        for stretch in &mut stretches {
            *stretch =
                stretch.start.min(outcome.instructions)..stretch.end.min(outcome.instructions);
        }
        Ok(Survey {
            stretches,
            addresses,
            exit_status,
            output: outcome.output,
            files: outcome.files,
        })
    }
}

//! Standard output and standard error.

use std::io::{self, IsTerminal, Write};

use super::{Environment, Memory, Trap, Trapping, stream::Device};
use crate::emulator::environment::Output;

/// One instruction can print any number of bytes, so the instruction limit alone would not end a
/// program that prints for ever.
const MAX_PRINTED: u64 = 256 << 20;

#[derive(Clone)]
pub struct Console {
    output: Output,
    captured: Vec<u8>,
    printed: u64,
    /// Whether the user is yet to be told that standard input is empty.
    input_missing: bool,
    guards_input: bool,
}

impl Console {
    pub(super) fn new(environment: &Environment) -> Self {
        let (output, input_missing) = (environment.output, environment.input.is_none());
        let guards_input = environment.guards_input;
        Self { output, captured: Vec::new(), printed: 0, input_missing, guards_input }
    }

    pub(super) fn silence(&mut self) {
        self.output = Output::Discard;
    }

    pub fn take_captured(&mut self) -> Vec<u8> {
        std::mem::take(&mut self.captured)
    }

    pub(super) fn print(
        &mut self,
        device: Device,
        bytes: &[u8],
        memory: &mut Memory,
    ) -> Trapping<()> {
        self.printed += bytes.len() as u64;
        if self.printed > MAX_PRINTED {
            return Trap::OutputLimit(MAX_PRINTED).raise();
        }
        match (self.output, device) {
            // The program must not learn that our standard error is closed or full.
            (Output::Stderr, _) => drop(io::stderr().write_all(bytes)),
            (Output::Capture, _) | (Output::CaptureStdout, Device::Stdout) => {
                memory.charge(0, bytes.len() as u64)?;
                self.captured.try_reserve(bytes.len()).map_err(|_| memory.exhausted())?;
                self.captured.extend(bytes);
            }
            _ => {}
        }
        Ok(())
    }

    /// `cyclestack eval program < file` would otherwise profile a run without its input.
    pub(super) fn check_input(&mut self) -> Trapping<()> {
        if !std::mem::take(&mut self.input_missing) {
            return Ok(());
        }
        let waits = |ours: io::Stdin| {
            !ours.is_terminal() && rustix::io::ioctl_fionread(ours).is_ok_and(|it| it > 0)
        };
        if self.guards_input && waits(io::stdin()) {
            return Trap::UnnamedInput.raise();
        }
        if self.output == Output::Stderr {
            let warning =
                "the program reads standard input, which is empty; give it a file with --stdin";
            drop(writeln!(io::stderr(), "warning: {warning}"));
        }
        Ok(())
    }
}

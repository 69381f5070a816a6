//! gem5's pseudo-instructions, with which a benchmark marks the part that is to be measured.

use std::ops::Range;

use super::blocks::Observer;
use super::fault::{Fault, Trap, Trapping};
use super::{A0, Emulator, Environment, Executed};
use crate::isa::Op;
use crate::program::Program;

// The function codes of gem5's `m5ops.h`.
const NANOSECONDS: i32 = 0x07;
const EXIT: i32 = 0x21;
const FAIL: i32 = 0x22;
const RESET_STATS: i32 = 0x40;
const DUMP_STATS: i32 = 0x41;
const DUMP_RESET_STATS: i32 = 0x42;
const CHECKPOINT: i32 = 0x43;
const SWITCH_CPU: i32 = 0x52;
const WORK_BEGIN: i32 = 0x5a;
const WORK_END: i32 = 0x5b;

impl Emulator {
    /// Returns the value for `a0`.
    #[cold]
    pub(super) fn m5(&mut self, function: i32) -> Trapping<u64> {
        match function {
            NANOSECONDS => return Ok(self.instructions),
            EXIT | FAIL => {
                let status = if function == FAIL { self.registers[A0 + 1] as u8 } else { 0 };
                self.linux.exit(status, &mut self.memory)?;
                self.update_stop();
            }
            RESET_STATS..=CHECKPOINT | SWITCH_CPU | WORK_BEGIN | WORK_END => {}
            _ => return Trap::M5(function).raise(),
        }
        Ok(0)
    }
}

/// The instructions between a program's first pair of gem5 markers, counted from its start. They
/// begin after `m5_work_begin` and end before `m5_work_end`, or begin after a reset of the
/// statistics and end before a dump. Without the second marker they end at the exit.
pub fn marked_instructions(
    program: &Program,
    environment: &Environment,
) -> Result<Range<u64>, Fault> {
    let mut emulator = Emulator::new(program, environment)?.isolated();
    let mut markers = Markers::default();
    emulator.run_until(u64::MAX, &mut markers)?;
    match markers.begin {
        Some((start, _)) => Ok(start..markers.end.unwrap_or(emulator.instructions)),
        None => Trap::Unmarked.raise().map_err(Fault::at(emulator.pc)),
    }
}

#[derive(Default)]
struct Markers {
    /// The first marked instruction, and the function that began the part.
    begin: Option<(u64, i32)>,
    end: Option<u64>,
}

impl Observer for Markers {
    fn instruction(&mut self, step: &Executed, executed: u64) {
        match (self.begin, step.inst.imm) {
            _ if step.inst.op != Op::M5 => {}
            (None, function @ (WORK_BEGIN | RESET_STATS | DUMP_RESET_STATS)) => {
                self.begin = Some((executed, function));
            }
            (Some((_, WORK_BEGIN)), WORK_END)
            | (Some((_, RESET_STATS | DUMP_RESET_STATS)), DUMP_STATS | DUMP_RESET_STATS) => {
                self.end = Some(executed - 1);
            }
            _ => {}
        }
    }

    fn is_done(&self) -> bool {
        self.end.is_some()
    }
}

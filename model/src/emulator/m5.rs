//! gem5's pseudo-instructions, with which a benchmark marks the part that is to be measured.

use std::ops::Range;

use super::blocks::Observer;
use super::fault::{Fault, Trap, Trapping};
use super::hart::A0;
use super::{Emulator, Environment, Executed};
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

/// The most stretches between markers.
const MAX_STRETCHES: usize = 1 << 24;

impl Emulator {
    /// Returns the value for `a0`.
    #[cold]
    pub(super) fn m5(&mut self, function: i32) -> Trapping<u64> {
        match function {
            NANOSECONDS => return Ok(self.hart.instructions),
            EXIT | FAIL => {
                let status = if function == FAIL { self.hart.registers[A0 + 1] as u8 } else { 0 };
                self.linux.exit(status, &mut self.hart.memory)?;
                self.update_stop();
            }
            RESET_STATS..=CHECKPOINT | SWITCH_CPU | WORK_BEGIN | WORK_END => {}
            _ => return Trap::M5(function).raise(),
        }
        Ok(0)
    }
}

/// The stretches between a program's gem5 markers, counted from its start, as far as they are needed
/// to hold `enough` instructions.
///
/// A stretch ends before a dump of the statistics or `m5_work_end`, and begins after the last reset
/// or `m5_work_begin` before that. If no marker ends one, the program's exit does.
pub(crate) fn marked_instructions(
    program: &Program,
    environment: &Environment,
    enough: u64,
) -> Result<Vec<Range<u64>>, Fault> {
    let mut emulator = Emulator::new(program, environment)?.isolated();
    let mut markers = Markers::default();
    while emulator.exit_status().is_none() && markers.marked < enough {
        // The search for a further stretch must end, even where the run has no limit.
        let further = !markers.stretches.is_empty();
        let patience = if further { Environment::DEFAULT_INSTRUCTION_LIMIT } else { u64::MAX };
        markers.found = false;
        let end = emulator.hart.instructions.saturating_add(patience);
        emulator.allow_up_to(end);
        emulator.run_until(end, &mut markers)?;
        if emulator.hart.instructions == end || markers.stretches.len() > MAX_STRETCHES {
            return Trap::MarkedSoFar(markers.marked).raise().map_err(Fault::at(emulator.hart.pc));
        }
    }
    if markers.stretches.is_empty() {
        markers.end_before(emulator.hart.instructions);
    }
    match markers.begin {
        Some(_) => Ok(markers.stretches),
        None => Trap::Unmarked.raise().map_err(Fault::at(emulator.hart.pc)),
    }
}

#[derive(Default)]
struct Markers {
    /// The instruction after the last reset.
    begin: Option<u64>,
    stretches: Vec<Range<u64>>,
    /// How many instructions those hold.
    marked: u64,
    /// Whether a marker has run.
    found: bool,
}

impl Markers {
    fn end(&self) -> Option<u64> {
        self.stretches.last().map(|last| last.end)
    }

    /// A second dump after one reset adds only what has come since the first.
    fn end_before(&mut self, end: u64) {
        let start = self.begin.max(self.end().map(|marker| marker + 1));
        if let Some(start) = start.filter(|&start| start < end) {
            self.stretches.push(start..end);
            self.marked += end - start;
        }
    }
}

impl Observer for Markers {
    fn instruction(&mut self, step: &Executed, executed: u64) {
        if step.inst.op != Op::M5 {
            return;
        }
        if matches!(step.inst.imm, WORK_END | DUMP_STATS | DUMP_RESET_STATS) {
            self.end_before(executed - 1);
            self.found = true;
        }
        if matches!(step.inst.imm, WORK_BEGIN | RESET_STATS | DUMP_RESET_STATS) {
            (self.begin, self.found) = (Some(executed), true);
        }
    }

    fn is_done(&self) -> bool {
        self.found
    }
}

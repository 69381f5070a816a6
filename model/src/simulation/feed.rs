//! The emulator as a feed of the core.

use cyclestack_spec::SourceError;

use crate::core::Feed;
use crate::emulator::Emulator;
use crate::micro_op::Step;

/// The most instructions of a wrong path that are looked up at a time.
const PIECE: usize = 12;

pub(super) struct ProgramFeed {
    pub emulator: Emulator,
    /// How many more instructions the program may execute.
    allowance: u64,
}

impl ProgramFeed {
    pub fn new(emulator: Emulator) -> ProgramFeed {
        ProgramFeed { emulator, allowance: 0 }
    }

    /// Lets the program go on up to the instruction of this number, as [`Emulator::run_to`] does.
    pub fn allow_up_to(&mut self, instruction: u64) {
        self.emulator.allow_up_to(instruction);
        self.allow(instruction.saturating_sub(self.emulator.instructions()));
    }
}

impl Feed for ProgramFeed {
    fn allow(&mut self, instructions: u64) {
        self.allowance = instructions;
    }

    fn advance(&mut self, steps: &mut [Step]) -> Result<usize, SourceError> {
        let room = self.allowance.min(steps.len() as u64) as usize;
        let filled = self.emulator.steps_into(&mut steps[..room])?;
        self.allowance -= filled as u64;
        Ok(filled)
    }

    fn has_ended(&self) -> bool {
        self.allowance == 0 || self.emulator.exit_status().is_some()
    }

    fn code_at(&mut self, mut pc: u64, steps: &mut Vec<Step>) {
        while steps.len() < PIECE
            && let Some(inst) = self.emulator.inst_at(pc)
        {
            steps.push(inst.step(pc));
            if inst.class().transfers_control() {
                break;
            }
            pc = pc.wrapping_add(inst.len());
        }
    }
}

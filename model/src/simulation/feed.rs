//! The emulator as a feed of the core.

use cyclestack_spec::SourceError;

use super::Unrunnable;
use crate::core::{Feed, PIECE};
use crate::emulator::Emulator;
use crate::micro_op::Step;

/// A feed that counts its instructions from the first, and can pass over some.
pub(crate) trait Seek: Feed {
    /// How many it has given or passed over.
    fn instructions(&self) -> u64;

    /// Passes over all before the instruction of this number.
    fn run_to(&mut self, instruction: u64) -> Result<(), SourceError>;

    /// Lets it go on up to the instruction of this number.
    fn allow_up_to(&mut self, instruction: u64) {
        self.allow(instruction.saturating_sub(self.instructions()));
    }

    /// Measuring starts here, which should be at instruction `start`. Refuses if none is left.
    fn start_measuring(&mut self, start: u64) -> Result<(), SourceError>;
}

pub(super) struct ProgramFeed {
    pub emulator: Emulator,
    /// How many more instructions the program may execute.
    allowance: u64,
}

impl ProgramFeed {
    pub fn new(emulator: Emulator) -> ProgramFeed {
        ProgramFeed { emulator, allowance: 0 }
    }
}

impl Seek for ProgramFeed {
    fn instructions(&self) -> u64 {
        self.emulator.instructions()
    }

    fn run_to(&mut self, instruction: u64) -> Result<(), SourceError> {
        Ok(self.emulator.run_to(instruction)?)
    }

    fn allow_up_to(&mut self, instruction: u64) {
        self.emulator.allow_up_to(instruction);
        self.allow(instruction.saturating_sub(self.instructions()));
    }

    fn start_measuring(&mut self, start: u64) -> Result<(), SourceError> {
        let past = Unrunnable::PastTheEnd { executed: self.instructions(), start };
        self.emulator.exit_status().map_or(Ok(()), |_| Err(past.into()))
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

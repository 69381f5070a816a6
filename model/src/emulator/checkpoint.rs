//! The whole state of a run at one instruction, from which any number of runs can go on.

use std::{fmt, sync::Arc};

use super::footprint::{Footprint, WINDOW};
use super::memory::{Memory, Snapshot};
use super::{Context, Emulator, Environment, Executed, Fault, linux::Linux};
use crate::program::Program;

/// A program part of the way through its run. Clones share one copy.
///
/// A run from here executes exactly what the uninterrupted run does. It prints nothing and writes
/// nothing to the disk. The files that the program has written so far, and its place in each open
/// file, standard input included, are part of the checkpoint. The host's files are not: they must
/// stay as they are, unless a run in the same [`Environment`] changes them.
#[derive(Clone)]
pub struct Checkpoint(Arc<State>);

struct State {
    program: Program,
    context: Context,
    reservation: Option<u64>,
    slice_ended: bool,
    memory: Snapshot,
    linux: Linux,
    instructions: u64,
    instruction_limit: u64,
    footprint: Box<[u64]>,
}

impl Checkpoint {
    /// How many instructions came before it.
    pub fn instructions(&self) -> u64 {
        self.0.instructions
    }

    /// The program that it is a state of.
    pub fn program(&self) -> &Program {
        &self.0.program
    }

    /// The numbers of the cache lines that were used shortly before it, the least recently used first.
    pub(crate) fn footprint(&self) -> &[u64] {
        &self.0.footprint
    }

    /// The instruction limit counts afresh from here.
    pub(crate) fn resume(&self) -> Emulator {
        let State { context, memory, linux, instruction_limit, .. } = &*self.0;
        let memory = Memory::restore(memory);
        let mut emulator = Emulator::assemble(memory, linux.clone(), *instruction_limit);
        (emulator.instructions, emulator.reservation) = (self.0.instructions, self.0.reservation);
        emulator.slice_ended = self.0.slice_ended;
        emulator.switch_to(context);
        emulator.allow(self.0.instructions);
        emulator
    }

    #[cfg(test)]
    pub(super) fn pages_in_common(&self, other: &Self) -> usize {
        self.0.memory.pages_in_common(&other.0.memory)
    }
}

impl fmt::Debug for Checkpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Checkpoint").field(self.program()).field(&self.instructions()).finish()
    }
}

/// One run in the emulator alone, which leaves checkpoints on its way. It prints nothing and
/// writes nothing to the disk.
pub struct FastForward {
    program: Program,
    emulator: Emulator,
    footprint: Footprint,
}

impl FastForward {
    /// Stands before the program's first instruction.
    pub fn new(program: &Program, environment: &Environment) -> Result<Self, Fault> {
        let emulator = Emulator::new(program, environment)?.isolated();
        Ok(Self { program: program.clone(), emulator, footprint: Footprint::default() })
    }

    /// Runs on until `instructions` have been executed since the program's start, whatever the
    /// instruction limit is. [`Checkpoint::instructions`] differs from that if the program exits
    /// earlier, or is already further.
    pub fn checkpoint_at(&mut self, instructions: u64) -> Result<Checkpoint, Fault> {
        let emulator = &mut self.emulator;
        emulator.run(instructions.saturating_sub(WINDOW).saturating_sub(emulator.instructions))?;
        emulator.allow(instructions.saturating_sub(emulator.instructions));
        let mut step = Executed::BLANK;
        while emulator.instructions < instructions && emulator.step_into(&mut step)? {
            self.footprint.record(&step, emulator.instructions - 1);
        }
        Ok(Checkpoint(Arc::new(State {
            program: self.program.clone(),
            context: emulator.context(),
            reservation: emulator.reservation,
            slice_ended: emulator.slice_ended,
            memory: emulator.memory.snapshot(),
            linux: emulator.linux.clone(),
            instructions: emulator.instructions,
            instruction_limit: emulator.instruction_limit,
            footprint: self.footprint.lines(emulator.instructions),
        })))
    }
}

//! The whole state of a run at one instruction, from which any number of runs can go on.

use std::sync::Arc;

use super::hart::Context;
use super::memory::{Memory, Snapshot};
use super::{Emulator, linux::Linux};

/// A program part of the way through its run. Clones share one copy.
///
/// A run from here executes exactly what the uninterrupted run does. The files that the program has
/// written so far, and its place in each open file, are part of the checkpoint.
#[derive(Clone)]
pub(crate) struct Checkpoint(Arc<State>);

struct State {
    context: Context,
    reservation: Option<u64>,
    slice_ended: bool,
    memory: Snapshot,
    linux: Linux,
    instructions: u64,
    instruction_limit: u64,
}

impl Checkpoint {
    /// The instruction limit counts afresh from here.
    pub fn resume(&self) -> Emulator {
        let State { context, memory, linux, instruction_limit, .. } = &*self.0;
        let memory = Memory::restore(memory);
        let mut emulator = Emulator::assemble(memory, linux.clone(), *instruction_limit);
        (emulator.hart.instructions, emulator.hart.reservation) =
            (self.0.instructions, self.0.reservation);
        emulator.slice_ended = self.0.slice_ended;
        emulator.hart.switch_to(context);
        emulator.allow(self.0.instructions);
        emulator
    }

    #[cfg(test)]
    pub(super) fn pages_in_common(&self, other: &Self) -> usize {
        self.0.memory.pages_in_common(&other.0.memory)
    }
}

impl Emulator {
    pub(crate) fn checkpoint(&mut self) -> Checkpoint {
        Checkpoint(Arc::new(State {
            context: self.hart.context(),
            reservation: self.hart.reservation,
            slice_ended: self.slice_ended,
            memory: self.hart.memory.snapshot(),
            linux: self.linux.clone(),
            instructions: self.hart.instructions,
            instruction_limit: self.instruction_limit,
        }))
    }
}

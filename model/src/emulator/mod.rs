//! Runs a program in user mode, one instruction at a time and without timing.

mod blocks;
mod checkpoint;
mod code;
mod counts;
mod environment;
mod fault;
mod hart;
mod linux;
mod m5;
mod memory;
#[cfg(test)]
mod tests;
mod traps;

use crate::isa::{Inst, Op};
use crate::micro_op::{Class, Step};
use crate::program::{OpenedFiles, Program, kernel};
use blocks::{Block, Blocks, Observer};
pub(crate) use checkpoint::Checkpoint;
pub use counts::{BlockVector, block_vectors};
pub use environment::{Environment, Output};
pub use fault::Fault;
use fault::{Access, Trap};
use hart::Hart;
use linux::Linux;
pub(crate) use m5::marked_instructions;
use memory::Memory;
pub(crate) use memory::{MAPPINGS_END, STACK_BOTTOM};

/// One instruction of the correct path.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Executed {
    pub(crate) pc: u64,
    pub(crate) next_pc: u64,
    /// Where a load, store or atomic accessed memory; meaningless for other instructions.
    pub(crate) address: u64,
    pub(crate) inst: Inst,
}

impl Executed {
    /// What fills storage that holds no step yet.
    pub(crate) const BLANK: Executed =
        Executed { pc: 0, inst: Inst::BLANK, next_pc: 0, address: 0 };

    /// What it is to the core.
    pub(crate) fn step(&self) -> Step {
        Step { next_pc: self.next_pc, address: self.address, ..self.inst.step(self.pc) }
    }
}

/// How a program ended.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcome {
    /// Its exit status, as a shell would report it.
    pub exit_status: u8,
    /// How many instructions it executed, the exiting `ecall` included.
    pub instructions: u64,
    /// Its standard output and standard error, interleaved, under [`Output::Capture`].
    pub output: Vec<u8>,
    /// The files that it read and loaded.
    #[doc(hidden)]
    pub files: OpenedFiles,
}

/// Runs a program to its end in the emulator alone, without a core.
pub fn emulate(program: &Program, environment: &Environment) -> Result<Outcome, Fault> {
    Emulator::new(program, environment)?.finish(&mut ())
}

/// One hart, its memory and its operating system.
pub(crate) struct Emulator {
    hart: Hart,
    blocks: Blocks,
    linux: Linux,
    /// The instruction count from which steps take the slow path: the limit or the end of the time
    /// slice, or zero once the program has exited.
    stop_at: u64,
    /// The instruction count at which the limit is reached.
    limit_at: u64,
    /// Whether the running thread is to be preempted before the next instruction.
    slice_ended: bool,
    instruction_limit: u64,
}

impl Emulator {
    /// Loads the program. This fails if it exceeds the memory limit or a named path is unusable.
    pub(crate) fn new(program: &Program, environment: &Environment) -> Result<Self, Fault> {
        let mut memory = Memory::new(environment.memory_limit);
        let (linux, context) = Linux::start(program, environment, &mut memory)
            .map_err(Fault::at(program.layout().entry & !1))?;
        let mut emulator = Self::assemble(memory, linux, environment.instruction_limit);
        emulator.hart.switch_to(&context);
        emulator.update_stop();
        Ok(emulator)
    }

    fn assemble(memory: Memory, linux: Linux, instruction_limit: u64) -> Self {
        Self {
            hart: Hart::new(memory),
            blocks: Blocks::default(),
            stop_at: 0,
            limit_at: instruction_limit,
            slice_ended: false,
            linux,
            instruction_limit,
        }
    }

    /// The same run, but it prints nothing and writes nothing to the disk.
    pub(crate) fn isolated(mut self) -> Self {
        self.linux.files.isolate();
        self
    }

    /// Executes one instruction; `None` once the program has exited.
    pub(crate) fn step(&mut self) -> Result<Option<Executed>, Fault> {
        let mut step = Executed::BLANK;
        Ok(self.step_into(&mut step)?.then_some(step))
    }

    /// As [`Emulator::step`], in place: to return a step stalls the host on its own stores.
    #[inline(always)]
    fn step_into(&mut self, step: &mut Executed) -> Result<bool, Fault> {
        if self.hart.instructions >= self.stop_at {
            return self.step_slowly(step);
        }
        self.execute_into(step)
    }

    /// Fills `steps` with the next instructions, and returns how many: fewer if the program exits.
    pub(crate) fn steps_into(&mut self, steps: &mut [Step]) -> Result<usize, Fault> {
        let mut done = self.plain_steps_into(steps);
        while done < steps.len() {
            let divides =
                self.inst_at(self.hart.pc).copied().filter(|inst| inst.class() == Class::Div);
            let operands =
                |inst: Inst| [inst.rs1, inst.rs2].map(|it| self.hart.registers[usize::from(it)]);
            let division_steps = divides.map_or(0, |inst| inst.division_steps(operands(inst)));
            let Some(executed) = self.step()? else { break };
            steps[done] = executed.step();
            steps[done].op.division_steps = division_steps;
            done += 1 + self.plain_steps_into(&mut steps[done + 1..]);
        }
        Ok(done)
    }

    /// Stops before an instruction that has yet to be decoded, involves the system, faults, or
    /// divides integers: the time of that depends on its operands.
    #[inline(never)]
    fn plain_steps_into(&mut self, steps: &mut [Step]) -> usize {
        let room = self.stop_at.saturating_sub(self.hart.instructions).min(steps.len() as u64);
        let (code, mut pc, mut done) = (std::mem::take(&mut self.hart.code), self.hart.pc, 0);
        let decoded = code.decoded();
        for step in &mut steps[..room as usize] {
            let plain = |inst: &&Inst| !inst.class().is_system() && inst.class() != Class::Div;
            let Some(inst) = decoded.at(pc).filter(plain) else { break };
            *step = Step { address: self.hart.address(inst), ..inst.step(pc) };
            let Ok(target) = self.hart.execute(pc, inst) else { break };
            pc = target.unwrap_or(pc + inst.len());
            step.next_pc = pc;
            done += 1;
        }
        (self.hart.code, self.hart.pc) = (code, pc);
        self.hart.instructions += done as u64;
        done
    }

    #[inline(always)]
    fn execute_into(&mut self, step: &mut Executed) -> Result<bool, Fault> {
        let pc = self.hart.pc;
        let Some(inst) = self.hart.code.at(pc, &self.hart.memory) else {
            return self.handle(Trap::Wild(Access::Execute, pc).into(), step);
        };
        (step.pc, step.inst) = (pc, *inst);
        let inst = &step.inst;
        step.address = self.hart.address(inst);
        let target = match inst.op {
            Op::Ecall => self.system_call(pc).map(Some),
            Op::M5 => self.m5(inst.imm).map(|it| self.hart.write_back(inst, it)).map(|()| None),
            Op::Ld if kernel::CLOCKS.contains(&step.address) && kernel::VDSO.contains(&pc) => {
                let time = self.linux.read_clock(step.address, self.hart.instructions);
                self.hart.write_back(inst, time);
                Ok(None)
            }
            _ => self.hart.execute(pc, inst),
        };
        self.hart.pc = match target {
            Ok(target) => target.unwrap_or(pc + inst.len()),
            Err(trap) => return self.handle(trap, step),
        };
        step.next_pc = self.hart.pc;
        self.hart.instructions += 1;
        Ok(true)
    }

    /// Adds `count` to the instruction limit. That limit is for runs of unknown length, and must
    /// not cut short what was asked for by number.
    fn allow(&mut self, count: u64) {
        self.limit_at = self.limit_at.saturating_add(count);
        self.update_stop();
    }

    /// Fast-forwards to the instruction of this number, or to the program's exit. That does not use
    /// up the limit, unless the number is the largest, which asks for a run of unknown length.
    pub(crate) fn run_to(&mut self, instruction: u64) -> Result<(), Fault> {
        self.allow_up_to(instruction);
        self.run_until(instruction, &mut ())
    }

    pub(crate) fn allow_up_to(&mut self, instruction: u64) {
        if instruction < u64::MAX {
            self.allow(instruction.saturating_sub(self.hart.instructions));
        }
    }

    pub(crate) fn has_limit(&self) -> bool {
        self.instruction_limit < u64::MAX
    }

    /// Runs on alone, and fails only if the program would pass a limit that ends an endless run.
    pub(crate) fn check_that_it_ends(mut self) -> Result<(), Fault> {
        match self.run_until(u64::MAX, &mut ()) {
            Err(fault) if fault.is_limit() => Err(fault),
            _ => Ok(()),
        }
    }

    fn finish(mut self, observer: &mut impl Observer) -> Result<Outcome, Fault> {
        while self.exit_status().is_none() {
            self.run_until(u64::MAX, observer)?;
        }
        Ok(self.outcome())
    }

    pub(crate) fn outcome(mut self) -> Outcome {
        let (exit_status, instructions) = (self.exit_status().unwrap_or(0), self.hart.instructions);
        let (files, output) =
            (self.opened_files().clone(), self.linux.files.console.take_captured());
        Outcome { exit_status, instructions, output, files }
    }

    fn run_until(&mut self, instructions: u64, observer: &mut impl Observer) -> Result<(), Fault> {
        let mut blocks = std::mem::take(&mut self.blocks);
        while self.hart.instructions < instructions {
            let room = instructions.min(self.stop_at).saturating_sub(self.hart.instructions);
            let block = blocks.at(self.hart.pc, &mut self.hart.code, &self.hart.memory);
            if (1..=room).contains(&(block.insts.len() as u64)) {
                let Err(pc) = self.run_block(&block.insts) else {
                    observer.block(block);
                    continue;
                };
                // The instruction that faulted has had no effect, and is tried again on its own.
                let done = block.insts.iter().take_while(|(at, _)| *at != pc);
                let mut done = Block { insts: done.copied().collect(), observed: false };
                self.hart.instructions -= (block.insts.len() - done.insts.len()) as u64;
                self.hart.pc = pc;
                observer.block(&mut done);
            }
            let Some(step) = self.step()? else { break };
            observer.instruction(&step, self.hart.instructions);
            if observer.is_done() {
                break;
            }
        }
        self.blocks = blocks;
        Ok(())
    }

    /// Fails with the address of an instruction that faults. Out of line, the loop has the host's
    /// registers to itself.
    #[inline(never)]
    fn run_block(&mut self, block: &[(u64, Inst)]) -> Result<(), u64> {
        self.hart.instructions += block.len() as u64;
        for (pc, inst) in block {
            if let Some(target) = self.hart.execute(*pc, inst).map_err(|_| *pc)? {
                self.hart.pc = target;
                return Ok(());
            }
        }
        self.hart.pc = block.last().map_or(self.hart.pc, |(pc, inst)| pc + inst.len());
        Ok(())
    }

    /// The instruction at `pc`, for wrong-path fetch; `None` outside executable memory.
    #[inline(always)]
    pub(crate) fn inst_at(&mut self, pc: u64) -> Option<&Inst> {
        self.hart.code.at(pc & !1, &self.hart.memory)
    }

    pub(crate) fn exit_status(&self) -> Option<u8> {
        self.linux.exit_status()
    }

    pub(crate) fn opened_files(&self) -> &OpenedFiles {
        &self.linux.files.opened
    }

    /// How many have been executed, skipped ones included.
    pub(crate) fn instructions(&self) -> u64 {
        self.hart.instructions
    }
}

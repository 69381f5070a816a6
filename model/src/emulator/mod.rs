//! Runs a program in user mode, one instruction at a time and without timing.

mod atomic;
mod blocks;
mod checkpoint;
mod code;
mod counts;
mod csr;
mod environment;
mod execute;
mod fault;
mod float;
mod linux;
mod m5;
mod memory;
#[cfg(test)]
mod tests;
mod traps;

use crate::isa::Inst;
use crate::micro_op::{Class, Step};
use crate::program::{OpenedFiles, Program};
use blocks::{Block, Blocks, Observer};
pub(crate) use checkpoint::Checkpoint;
use code::Code;
pub use counts::{BlockVector, block_vectors};
pub use environment::{Environment, Output};
pub use fault::Fault;
use fault::{Access, Trap, Trapping};
use linux::Linux;
pub(crate) use m5::marked_instructions;
use memory::Memory;

/// The end of the user half of an Sv39 address space, and of the stack.
const ADDRESS_END: u64 = 1 << 38;
const STACK_BYTES: u64 = 256 << 20;
pub(crate) const STACK_BOTTOM: u64 = ADDRESS_END - STACK_BYTES;
/// Mappings stay this far under the stack, so that an overflow is caught.
pub(crate) const MAPPINGS_END: u64 = STACK_BOTTOM - STACK_BYTES;

const SP: usize = 2;
const A0: usize = 10;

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

/// The registers of a thread.
#[derive(Clone, Copy)]
struct Context {
    /// Indexed as in [`Inst`].
    registers: [u64; 64],
    pc: u64,
    fcsr: float::Status,
}

/// One hart, its memory and its operating system.
pub(crate) struct Emulator {
    /// Indexed as in [`Inst`]; there are 256 so that a `u8` needs no bounds check.
    registers: [u64; 256],
    pc: u64,
    fcsr: float::Status,
    /// The address of the last `lr`, until an `sc`.
    reservation: Option<u64>,
    memory: Memory,
    code: Code,
    blocks: Blocks,
    linux: Linux,
    instructions: u64,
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
        emulator.switch_to(&context);
        emulator.update_stop();
        Ok(emulator)
    }

    fn assemble(memory: Memory, linux: Linux, instruction_limit: u64) -> Self {
        Self {
            registers: [0; 256],
            pc: 0,
            fcsr: float::Status::default(),
            reservation: None,
            memory,
            code: Code::new(),
            blocks: Blocks::default(),
            stop_at: 0,
            limit_at: instruction_limit,
            slice_ended: false,
            linux,
            instructions: 0,
            instruction_limit,
        }
    }

    /// The same run, but it prints nothing and writes nothing to the disk.
    pub(crate) fn isolated(mut self) -> Self {
        self.linux.files.isolate();
        self
    }

    fn context(&self) -> Context {
        let registers = std::array::from_fn(|index| self.registers[index]);
        Context { registers, pc: self.pc, fcsr: self.fcsr }
    }

    fn switch_to(&mut self, context: &Context) {
        self.registers[..context.registers.len()].copy_from_slice(&context.registers);
        (self.pc, self.fcsr) = (context.pc, context.fcsr);
    }

    /// Executes one instruction; `None` once the program has exited.
    pub(crate) fn step(&mut self) -> Result<Option<Executed>, Fault> {
        let mut step = Executed::BLANK;
        Ok(self.step_into(&mut step)?.then_some(step))
    }

    /// As [`Emulator::step`], in place: to return a step stalls the host on its own stores.
    #[inline(always)]
    fn step_into(&mut self, step: &mut Executed) -> Result<bool, Fault> {
        if self.instructions >= self.stop_at {
            return self.step_slowly(step);
        }
        self.execute_into(step)
    }

    /// Fills `steps` with the next instructions, and returns how many: fewer if the program exits.
    pub(crate) fn steps_into(&mut self, steps: &mut [Step]) -> Result<usize, Fault> {
        let mut done = self.plain_steps_into(steps);
        while done < steps.len() {
            let divides = self.inst_at(self.pc).copied().filter(|inst| inst.class() == Class::Div);
            let operands =
                |inst: Inst| [inst.rs1, inst.rs2].map(|it| self.registers[usize::from(it)]);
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
        let room = self.stop_at.saturating_sub(self.instructions).min(steps.len() as u64);
        let (code, mut pc, mut done) = (std::mem::take(&mut self.code), self.pc, 0);
        let decoded = code.decoded();
        for step in &mut steps[..room as usize] {
            let plain = |inst: &&Inst| !inst.class().is_system() && inst.class() != Class::Div;
            let Some(inst) = decoded.at(pc).filter(plain) else { break };
            *step = Step { address: self.address(inst), ..inst.step(pc) };
            let Ok(target) = self.execute(pc, inst) else { break };
            pc = target.unwrap_or(pc + inst.len());
            step.next_pc = pc;
            done += 1;
        }
        (self.code, self.pc) = (code, pc);
        self.instructions += done as u64;
        done
    }

    /// Where `inst` accesses memory, if it does.
    #[inline(always)]
    fn address(&self, inst: &Inst) -> u64 {
        self.registers[usize::from(inst.rs1)].wrapping_add_signed(inst.imm.into())
    }

    #[inline(always)]
    fn execute_into(&mut self, step: &mut Executed) -> Result<bool, Fault> {
        let pc = self.pc;
        let Some(inst) = self.code.at(pc, &self.memory) else {
            return self.handle(Trap::Wild(Access::Execute, pc).into(), step);
        };
        (step.pc, step.inst) = (pc, *inst);
        let inst = &step.inst;
        step.address = self.address(inst);
        self.pc = match self.execute(pc, inst) {
            Ok(target) => target.unwrap_or(pc + inst.len()),
            Err(trap) => return self.handle(trap, step),
        };
        step.next_pc = self.pc;
        self.instructions += 1;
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
            self.allow(instruction.saturating_sub(self.instructions));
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
        let (exit_status, instructions) = (self.exit_status().unwrap_or(0), self.instructions);
        let (files, output) =
            (self.opened_files().clone(), self.linux.files.console.take_captured());
        Outcome { exit_status, instructions, output, files }
    }

    fn run_until(&mut self, instructions: u64, observer: &mut impl Observer) -> Result<(), Fault> {
        let mut blocks = std::mem::take(&mut self.blocks);
        while self.instructions < instructions {
            let room = instructions.min(self.stop_at).saturating_sub(self.instructions);
            let block = blocks.at(self.pc, &mut self.code, &self.memory);
            if (1..=room).contains(&(block.insts.len() as u64)) {
                let Err(pc) = self.run_block(&block.insts) else {
                    observer.block(block);
                    continue;
                };
                // The instruction that faulted has had no effect, and is tried again on its own.
                let done = block.insts.iter().take_while(|(at, _)| *at != pc);
                let mut done = Block { insts: done.copied().collect(), observed: false };
                self.instructions -= (block.insts.len() - done.insts.len()) as u64;
                self.pc = pc;
                observer.block(&mut done);
            }
            let Some(step) = self.step()? else { break };
            observer.instruction(&step, self.instructions);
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
        self.instructions += block.len() as u64;
        for (pc, inst) in block {
            if let Some(target) = self.execute(*pc, inst).map_err(|_| *pc)? {
                self.pc = target;
                return Ok(());
            }
        }
        self.pc = block.last().map_or(self.pc, |(pc, inst)| pc + inst.len());
        Ok(())
    }

    /// The instruction at `pc`, for wrong-path fetch; `None` outside executable memory.
    #[inline(always)]
    pub(crate) fn inst_at(&mut self, pc: u64) -> Option<&Inst> {
        self.code.at(pc & !1, &self.memory)
    }

    pub(crate) fn exit_status(&self) -> Option<u8> {
        self.linux.exit_status()
    }

    pub(crate) fn opened_files(&self) -> &OpenedFiles {
        &self.linux.files.opened
    }

    /// How many have been executed, skipped ones included.
    pub(crate) fn instructions(&self) -> u64 {
        self.instructions
    }
}

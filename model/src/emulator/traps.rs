//! The ways into the kernel: system calls, the end of a time slice, and faults.

use super::fault::{Fault, Trap, Trapping};
use super::hart::Context;
use super::{Emulator, Executed};
use crate::isa;
use crate::program::kernel::{CONTEXT_SWITCH, VDSO};

const ECALL: u32 = 0x73;

impl Emulator {
    /// Returns where to go on, which may be in another thread.
    #[cold]
    pub(super) fn system_call(&mut self, pc: u64) -> Trapping<u64> {
        let context = Context { pc, ..self.hart.context() };
        self.linux.files.opened.has_kernel_code |= VDSO.contains(&pc);
        let next = self.linux.call(context, self.hart.instructions, &mut self.hart.memory)?;
        self.return_to(&next);
        Ok(next.pc)
    }

    /// A step at or after `stop_at`. A time slice ends at its first control transfer from there, so
    /// that no basic block is cut in two.
    #[cold]
    #[inline(never)]
    pub(super) fn step_slowly(&mut self, step: &mut Executed) -> Result<bool, Fault> {
        if self.exit_status().is_some() {
            return Ok(false);
        }
        let stopped = Fault::at(self.hart.pc);
        if self.hart.instructions >= self.limit_at {
            return Trap::InstructionLimit(self.instruction_limit).raise().map_err(stopped);
        }
        if std::mem::take(&mut self.slice_ended) {
            let next = self.linux.preempt(
                self.hart.context(),
                self.hart.instructions,
                &mut self.hart.memory,
            );
            match next.map_err(stopped)? {
                Some(next) => return Ok(self.context_switch(&next, step)),
                None => self.update_stop(),
            }
        }
        self.execute_into(step)?;
        self.slice_ended = self.hart.instructions > self.linux.slice_end()
            && step.inst.class().transfers_control();
        Ok(true)
    }

    /// Starts the program's handler for a fault, in place of the instruction, if it has one.
    #[cold]
    #[inline(never)]
    pub(super) fn handle(&mut self, trap: Box<Trap>, step: &mut Executed) -> Result<bool, Fault> {
        let handler = self.linux.fault(&trap, self.hart.context(), &mut self.hart.memory);
        let handler = handler.ok_or(trap).map_err(Fault::at(self.hart.pc))?;
        Ok(self.context_switch(&handler, step))
    }

    fn context_switch(&mut self, next: &Context, step: &mut Executed) -> bool {
        self.linux.files.opened.has_kernel_code = true;
        self.return_to(next);
        *step =
            Executed { pc: CONTEXT_SWITCH, next_pc: next.pc, address: 0, inst: isa::decode(ECALL) };
        self.hart.instructions += 1;
        true
    }

    fn return_to(&mut self, context: &Context) {
        self.hart.switch_to(context);
        if self.linux.take_switched() {
            self.hart.reservation = None;
        }
        if std::mem::take(&mut self.hart.memory.code_changed) {
            self.hart.code.flush();
        }
        self.update_stop();
    }

    pub(super) fn update_stop(&mut self) {
        let running = self.exit_status().is_none();
        self.stop_at = if running { self.limit_at.min(self.linux.slice_end()) } else { 0 };
    }
}

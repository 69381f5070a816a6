//! The frame that Linux puts on the stack for a signal handler, and the return through it.

use std::ops::Range;

use super::Threads;
use super::signals::{Action, Origin, Signal};
use crate::emulator::fault::Trapping;
use crate::emulator::hart::{A0, SP, Status};
use crate::emulator::linux::{Errno, Linux, Reply, get, put_unless_null};
use crate::emulator::memory::Memory;
use crate::program::kernel;

// Places in the frame, in words: a `siginfo_t`, then a `ucontext_t`.
const UCONTEXT: usize = 16;
const STACK: usize = UCONTEXT + 2;
const MASK: usize = STACK + 3;
/// All 64, with `pc` in place of `x0`.
const REGISTERS: usize = UCONTEXT + 22;
const FCSR: usize = REGISTERS + 64;
/// There is room for quadruple-precision registers.
const WORDS: usize = REGISTERS + 32 + 66;

const RA: usize = 1;
const IN_USE: u64 = 1;
const DISABLED: u64 = 2;
const SMALLEST_STACK: u64 = 2048;

/// A thread's stack for signal handlers; empty if it has none.
#[derive(Clone, Default)]
pub struct AlternateStack(Range<u64>);

impl AlternateStack {
    fn is_in_use(&self, stack_pointer: u64) -> bool {
        self.0.contains(&stack_pointer.wrapping_sub(1))
    }

    /// A `stack_t`.
    fn describe(&self, stack_pointer: u64) -> [u64; 3] {
        let flags = if self.0.is_empty() { DISABLED } else { self.is_in_use(stack_pointer).into() };
        [self.0.start, flags, self.0.end - self.0.start]
    }
}

impl Threads {
    pub fn sigaltstack(&mut self, new: u64, old: u64, memory: &mut Memory) -> Reply {
        let stack = &mut self.running.signals.stack;
        let previous = stack.describe(self.running.context.registers[SP]);
        if new != 0 {
            let [start, flags, size] = get(memory, new)?;
            let flags = flags & u64::from(u32::MAX);
            Errno::NotPermitted.unless(previous[1] != IN_USE)?;
            Errno::Invalid.unless(flags <= DISABLED)?;
            Errno::NoMemory.unless(flags == DISABLED || size >= SMALLEST_STACK)?;
            let end = start.checked_add(size).ok_or(Errno::Invalid)?;
            stack.0 = if flags & DISABLED == 0 { start..end } else { 0..0 };
        }
        put_unless_null(memory, old, &previous)
    }

    pub(super) fn return_from_handler(&mut self, memory: &mut Memory) -> Trapping<()> {
        let context = &mut self.running.context;
        let mut frame = [[0; 8]; WORDS];
        memory.read(context.registers[SP], frame.as_flattened_mut())?;
        let frame = frame.map(u64::from_le_bytes);
        context.registers.copy_from_slice(&frame[REGISTERS..FCSR]);
        context.pc = std::mem::take(&mut context.registers[0]) & !1;
        context.fcsr = Status::from_bits(frame[FCSR] as u8);
        self.running.signals.set_mask(frame[MASK]);
        self.switched = true;
        Ok(())
    }
}

impl Linux {
    /// Makes the running thread call the signal's handler.
    pub(super) fn start_handler(
        &mut self,
        signal: Signal,
        origin: Origin,
        memory: &mut Memory,
    ) -> Trapping<()> {
        const ON_ALTERNATE_STACK: u64 = 0x0800_0000;
        const NO_DEFER: u64 = 0x4000_0000;
        const RESET: u64 = 0x8000_0000;
        let Action { handler, flags, mask } = self.signals.action(signal);
        let (context, signals) =
            (&mut self.threads.running.context, &mut self.threads.running.signals);
        let (stack, stack_pointer) = (&signals.stack, context.registers[SP]);

        let mut frame = [0; WORDS];
        frame[..UCONTEXT].copy_from_slice(&origin.describe(signal));
        frame[STACK..MASK].copy_from_slice(&stack.describe(stack_pointer));
        frame[MASK] = signals.saved_mask.take().unwrap_or(signals.mask);
        frame[REGISTERS..FCSR].copy_from_slice(&context.registers);
        (frame[REGISTERS], frame[FCSR]) = (context.pc, context.fcsr.bits().into());
        let moves = flags & ON_ALTERNATE_STACK != 0
            && !stack.0.is_empty()
            && !stack.is_in_use(stack_pointer);
        let top = if moves { stack.0.end } else { stack_pointer };
        let start = top.wrapping_sub(8 * WORDS as u64) & !15;
        memory.write(start, frame.map(u64::to_le_bytes).as_flattened())?;

        self.files.opened.has_kernel_code = true;
        let arguments = [signal.number(), start, start + 8 * UCONTEXT as u64];
        context.registers[A0..A0 + 3].copy_from_slice(&arguments);
        (context.registers[RA], context.registers[SP]) = (kernel::SIGNAL_RETURN, start);
        context.pc = handler & !1;
        signals
            .set_mask(signals.mask | mask | if flags & NO_DEFER == 0 { signal.bit() } else { 0 });
        if flags & RESET != 0 {
            self.signals.actions.remove(&signal);
        }
        self.threads.switched = true;
        Ok(())
    }
}

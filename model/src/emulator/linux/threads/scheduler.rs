//! Blocking, and the choice of the thread that runs next.
//!
//! A blocked call has had no effect. It is tried again in each of its thread's turns, which takes
//! no instructions. When every thread is blocked, time jumps to the next deadline.

use std::time::Duration;

use super::signals::{Origin, Signal};
use crate::emulator::fault::{Trap, Trapping};
use crate::emulator::hart::{A0, Context};
use crate::emulator::linux::{Call, Errno, Failure, Linux, Reply, put_unless_null, time};
use crate::emulator::memory::Memory;

/// What a system call waits for.
#[derive(Clone, Copy)]
pub struct Wait {
    pub reason: Reason,
    /// On the monotonic clock. That of the call's first try is the one that counts.
    pub deadline: Option<Duration>,
}

#[derive(Clone, Copy)]
pub enum Reason {
    Futex {
        address: u64,
        bits: u32,
    },
    /// Only time. If a signal ends the sleep, what is left of it is written to `remainder`.
    Sleep {
        remainder: u64,
    },
    /// Data to read, or room to write.
    Transfer,
    /// Any of several descriptors, or a signal. What is left of the timeout is written to `remainder`.
    Event {
        remainder: u64,
    },
}

impl Reason {
    pub fn until<T>(self, deadline: Option<Duration>) -> Reply<T> {
        Err(Failure::Wait(Wait { reason: self, deadline }))
    }
}

const ECALL_BYTES: u64 = 4;

impl Linux {
    /// Makes the system call at `context.pc`, and returns the thread that runs next.
    pub fn call(
        &mut self,
        context: Context,
        instructions: u64,
        memory: &mut Memory,
    ) -> Trapping<Context> {
        const EXIT: u64 = 93;
        const SCHED_YIELD: u64 = 124;
        const RT_SIGRETURN: u64 = 139;
        let (call, caller) = (Call::of(&context), self.threads.running.id);
        self.advance_to(instructions);
        self.interpreter.observe(context.pc, call, &self.files, memory)?;
        self.threads.running.context = Context { pc: context.pc + ECALL_BYTES, ..context };
        // The first turn that can end begins with the call that starts a thread or a timer.
        if self.slice_end() == u64::MAX {
            self.threads.rotate(instructions);
        }
        match call.number {
            EXIT if !self.threads.is_alone() => self.threads.exit(instructions, memory),
            RT_SIGRETURN => self.threads.return_from_handler(memory)?,
            SCHED_YIELD => {
                self.complete(Ok(0))?;
                self.threads.rotate(instructions);
            }
            _ => match self.dispatch(call, memory) {
                Err(Failure::Wait(wait)) => self.threads.running.blocked = Some((call, wait)),
                reply => self.complete(reply)?,
            },
        }
        self.files.release_unnamed(memory)?;
        if self.exit_status.is_none() {
            self.schedule(caller, instructions, memory)?;
        }
        Ok(self.threads.running.context)
    }

    /// Ends a time slice. Returns what runs next, unless the same code just goes on.
    pub fn preempt(
        &mut self,
        context: Context,
        instructions: u64,
        memory: &mut Memory,
    ) -> Trapping<Option<Context>> {
        let previous = self.threads.running.id;
        self.advance_to(instructions);
        self.threads.running.context = context;
        self.threads.rotate(instructions);
        self.schedule(previous, instructions, memory)?;
        Ok(self.threads.switched.then_some(self.threads.running.context))
    }

    /// The start of the program's handler for an instruction's fault, if it has one that can run.
    pub fn fault(&mut self, trap: &Trap, context: Context, memory: &mut Memory) -> Option<Context> {
        use Trap::{Breakpoint, Csr, Extension, Illegal, Misaligned, PastEnd};
        use Trap::{Privileged, Rounding, StackOverflow, Wild};
        let (signal, code, address) = match *trap {
            Wild(_, address) | StackOverflow(address) => {
                let is_mapped = memory.regions().at(address).is_some();
                (Signal::SEGMENTATION_FAULT, 1 + i32::from(is_mapped), address)
            }
            Illegal(_) | Extension(..) | Csr(_) | Rounding(_) | Privileged(_) => {
                (Signal::ILLEGAL_INSTRUCTION, 1, context.pc)
            }
            Breakpoint => (Signal::BREAKPOINT, 1, context.pc),
            Misaligned(address) => (Signal::BUS_ERROR, 1, address),
            PastEnd(address) => (Signal::BUS_ERROR, 2, address),
            _ => return None,
        };
        let running = &mut self.threads.running;
        running.context = context;
        self.signals.catches(signal, &running.signals).then_some(())?;
        self.start_handler(signal, Origin { code, details: [address, 0] }, memory).ok()?;
        Some(self.threads.running.context)
    }

    /// The instruction count from which the running thread is to be preempted.
    pub fn slice_end(&self) -> u64 {
        let undisturbed = self.threads.is_alone() && !self.timers.any_is_armed();
        if undisturbed { u64::MAX } else { self.threads.slice_end }
    }

    /// Whether another thread or a signal handler has taken over since the last call of this.
    pub fn take_switched(&mut self) -> bool {
        std::mem::take(&mut self.threads.switched)
    }

    /// Gives the running thread the result of its call.
    fn complete(&mut self, reply: Reply) -> Trapping<()> {
        let thread = &mut self.threads.running;
        if let Err(Failure::Errno(Errno::BrokenPipe)) = reply {
            _ = thread.signals.pending.add(Signal::BROKEN_PIPE, Origin::PROCESS);
        }
        // The handler that interrupts a call runs under the call's mask.
        if !matches!(reply, Err(Failure::Errno(Errno::Interrupted))) {
            thread.signals.restore_mask();
        }
        thread.blocked = None;
        thread.context.registers[A0] = match reply {
            Ok(value) => value,
            Err(Failure::Errno(errno)) => errno.as_result(),
            Err(Failure::Wait(_)) => Errno::Again.as_result(),
            Err(Failure::Trap(trap)) => return Err(trap),
        };
        Ok(())
    }

    /// Finds the first thread that can run, from the running one on, and delivers its signals.
    fn schedule(&mut self, previous: u64, instructions: u64, memory: &mut Memory) -> Trapping<()> {
        loop {
            self.timers.fire(&self.clock, &mut self.signals, &mut self.threads);
            for _ in 0..=self.threads.others.len() {
                if self.try_to_unblock(memory)? {
                    self.threads.switched |= self.threads.running.id != previous;
                    return self.deliver_signals(memory);
                }
                self.threads.rotate(instructions);
            }
            let deadline = self.next_deadline().ok_or_else(|| self.deadlock())?;
            self.clock.idle_until(deadline);
        }
    }

    /// Returns whether the running thread can go on.
    fn try_to_unblock(&mut self, memory: &mut Memory) -> Trapping<bool> {
        let Some((call, wait)) = self.threads.running.blocked else { return Ok(true) };
        let now = self.clock.elapsed();
        let timed_out = wait.deadline.is_some_and(|deadline| deadline <= now);
        let reply = match wait.reason {
            Reason::Futex { .. } if timed_out => Err(Errno::TimedOut.into()),
            Reason::Sleep { .. } if timed_out => Ok(0),
            Reason::Futex { .. } | Reason::Sleep { .. } => Err(Failure::Wait(wait)),
            Reason::Transfer | Reason::Event { .. } => {
                self.dispatch(Call { timed_out, ..call }, memory)
            }
        };
        let is_blocked = matches!(reply, Err(Failure::Wait(_)));
        let signal = is_blocked.then(|| self.signals.next_for(&mut self.threads)).flatten();
        match (wait.reason, wait.deadline, signal) {
            (_, _, None) if is_blocked => return Ok(false),
            (Reason::Futex { .. } | Reason::Transfer, None, Some(signal))
                if self.signals.restarts(signal) =>
            {
                self.threads.running.blocked = None;
                self.threads.running.context.pc -= ECALL_BYTES;
                return Ok(true);
            }
            (Reason::Sleep { remainder }, Some(deadline), Some(_))
            | (Reason::Event { remainder }, Some(deadline), _) => {
                let left = time::to_timespec(deadline.saturating_sub(now));
                _ = put_unless_null(memory, remainder, &left);
            }
            _ => {}
        }
        self.complete(if is_blocked { Err(Errno::Interrupted.into()) } else { reply })?;
        Ok(true)
    }

    /// The next time at which something may happen while every thread is blocked.
    fn next_deadline(&mut self) -> Option<Duration> {
        let now = self.clock.elapsed();
        let alarm = self.timers.next_signal(&self.signals, &mut self.threads);
        let timeouts = self.threads.all().filter_map(|thread| thread.blocked?.1.deadline);
        timeouts.chain(alarm).chain(self.files.timer_deadlines()).filter(|&at| at > now).min()
    }

    fn deadlock(&mut self) -> Trap {
        const MAX_NAMED: usize = 4;
        let mut threads: Vec<_> = self.threads.all().collect();
        threads.sort_by_key(|thread| thread.id);
        let describe = |thread: &&mut super::Thread| {
            let (id, pc) = (thread.id, thread.context.pc - ECALL_BYTES);
            let what = match thread.blocked?.1.reason {
                Reason::Futex { address, .. } => format!("the futex at {address:#x}"),
                Reason::Transfer => "a pipe, a lock or an event descriptor".into(),
                Reason::Sleep { .. } | Reason::Event { .. } => "a descriptor or a signal".into(),
            };
            Some(format!("thread {id} at {pc:#x} for {what}"))
        };
        let mut waits: Vec<_> = threads.iter().take(MAX_NAMED).filter_map(describe).collect();
        if threads.len() > MAX_NAMED {
            waits.push(format!("and {} more", threads.len() - MAX_NAMED));
        }
        Trap::Deadlock(waits.join(", "))
    }
}

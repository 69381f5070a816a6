//! Linux, as one process sees it.
//!
//! No answer depends on the host's clock, randomness or terminal, or on an earlier run.

mod calls;
mod errno;
mod fs;
mod loader;
mod mapping;
mod process;
mod threads;
mod time;

use super::fault::{Trap, Trapping};
use super::memory::Memory;
use crate::emulator::environment::Environment;
use crate::emulator::hart::{A0, Context, SP};
use crate::program::{Program, kernel};
use errno::{Errno, Failure, Reply};
pub(crate) use fs::Disk;
use fs::Files;
use loader::Interpreter;
use mapping::Heap;
use process::Process;
use threads::{Signals, Threads, Timers};
use time::Clock;

const USER_ID: u64 = 1000;
const PROCESS_ID: u64 = 100;

#[derive(Clone, Copy)]
pub(super) struct Call {
    number: u64,
    arguments: [u64; 6],
    /// Whether it has been blocked until its deadline, and must now give an answer.
    timed_out: bool,
}

impl Call {
    fn of(context: &Context) -> Self {
        const A7: usize = 17;
        let arguments = std::array::from_fn(|index| context.registers[A0 + index]);
        Self { number: context.registers[A7], arguments, timed_out: false }
    }
}

#[derive(Clone)]
pub(super) struct Linux {
    pub(super) files: Files,
    interpreter: Interpreter,
    heap: Heap,
    process: Process,
    threads: Threads,
    signals: Signals,
    timers: Timers,
    clock: Clock,
    exit_status: Option<u8>,
}

impl Linux {
    /// Starts a process, and returns its registers too.
    pub(super) fn start(
        program: &Program,
        environment: &Environment,
        memory: &mut Memory,
    ) -> Trapping<(Self, Context)> {
        let mut files = Files::new(program, environment)?;
        let start = loader::load(program, environment, &mut files, memory)?;
        let mut context = Context { registers: [0; 64], pc: start.pc, fcsr: Default::default() };
        context.registers[SP] = start.stack_pointer;
        let linux = Self {
            files,
            interpreter: start.interpreter,
            heap: Heap::at(start.heap),
            process: Process::new(environment.memory_limit),
            threads: Threads::new(context),
            signals: Signals::default(),
            timers: Timers::default(),
            clock: Clock::default(),
            exit_status: None,
        };
        Ok((linux, context))
    }

    /// Answers the vDSO's load from one of the [`kernel::CLOCKS`].
    pub(super) fn read_clock(&mut self, address: u64, instructions: u64) -> u64 {
        self.files.opened.has_kernel_code = true;
        self.advance_to(instructions);
        self.clock.for_vdso((address - kernel::CLOCKS.start) / 8)
    }

    fn advance_to(&mut self, instructions: u64) {
        self.threads.running.time += self.clock.advance_to(instructions);
    }

    pub(super) fn exit(&mut self, status: u8, memory: &mut Memory) -> Trapping<()> {
        self.files.write_back(0..u64::MAX, memory)?;
        self.files.tree.keep_changes();
        self.exit_status = Some(status);
        Ok(())
    }

    pub(super) fn exit_status(&self) -> Option<u8> {
        self.exit_status
    }
}

/// Writes a structure of 64-bit words for the program.
fn put(memory: &mut Memory, address: u64, words: &[u64]) -> Reply {
    for (index, &word) in (0..).zip(words) {
        memory.store::<8>(address.wrapping_add(8 * index), word)?;
    }
    Ok(0)
}

fn put_unless_null(memory: &mut Memory, address: u64, words: &[u64]) -> Reply {
    if address == 0 { Ok(0) } else { put(memory, address, words) }
}

/// Reads a structure of 64-bit words from the program.
fn get<const N: usize>(memory: &mut Memory, address: u64) -> Reply<[u64; N]> {
    let mut words = [[0; 8]; N];
    memory.read(address, words.as_flattened_mut())?;
    Ok(words.map(u64::from_le_bytes))
}

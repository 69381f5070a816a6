//! Threads, which take turns on the one hart. The order depends on instruction counts alone.

mod frame;
mod futex;
mod scheduler;
mod signals;
mod timers;

use std::{collections::VecDeque, time::Duration};

use super::{Call, Context, Errno, Memory, PROCESS_ID, Reply, Trap, get};
use crate::emulator::hart::{A0, SP};
pub(super) use scheduler::{Reason, Wait};
use signals::ThreadSignals;
pub(super) use signals::{Origin, Signals};
pub(super) use timers::Timers;

/// The instructions that a thread may execute before the next one has its turn.
const SLICE: u64 = 100_000;
const MAX_THREADS: usize = 4096;
const TP: usize = 4;

#[derive(Clone)]
pub(super) struct Thread {
    pub(super) id: u64,
    /// That of the running thread is up to date only while the kernel runs.
    context: Context,
    /// The call that it is blocked in.
    blocked: Option<(Call, Wait)>,
    pub(super) signals: ThreadSignals,
    /// The address of the word to clear when it exits, on which `pthread_join` waits.
    pub(super) id_to_clear: u64,
    /// The address of the list of robust mutexes that it holds.
    pub(super) robust_list: u64,
    /// Its processor time.
    pub(super) time: Duration,
}

#[derive(Clone)]
pub(super) struct Threads {
    pub(super) running: Thread,
    /// In the order of their turns.
    others: VecDeque<Thread>,
    last_id: u64,
    /// The instruction count at which the running thread's turn is over.
    slice_end: u64,
    /// Whether another thread or a signal handler has taken over since this was last cleared.
    switched: bool,
}

/// The arguments of `clone` and `clone3`.
pub(super) struct CloneArguments {
    pub(super) flags: u64,
    pub(super) stack: u64,
    pub(super) parent_id: u64,
    pub(super) local_storage: u64,
    pub(super) child_id: u64,
}

impl CloneArguments {
    /// Reads a `struct clone_args`.
    pub(super) fn read(address: u64, memory: &mut Memory) -> Reply<Self> {
        let [flags, _, child_id, parent_id, _, stack, size, local_storage] = get(memory, address)?;
        Ok(Self { flags, stack: stack.wrapping_add(size), parent_id, local_storage, child_id })
    }
}

impl Thread {
    fn new(id: u64, context: Context, signals: ThreadSignals) -> Self {
        Self {
            id,
            context,
            blocked: None,
            signals,
            id_to_clear: 0,
            robust_list: 0,
            time: Duration::ZERO,
        }
    }
}

impl Threads {
    pub(super) fn new(context: Context) -> Self {
        let running = Thread::new(PROCESS_ID, context, ThreadSignals::default());
        Self {
            running,
            others: VecDeque::new(),
            last_id: PROCESS_ID,
            slice_end: 0,
            switched: false,
        }
    }

    pub(super) fn is_alone(&self) -> bool {
        self.others.is_empty()
    }

    fn all(&mut self) -> impl Iterator<Item = &mut Thread> {
        std::iter::once(&mut self.running).chain(&mut self.others)
    }

    /// 0 is the running one.
    pub(super) fn by_id(&mut self, id: u64) -> Reply<&mut Thread> {
        let id = if id == 0 { self.running.id } else { id };
        Ok(self.all().find(|thread| thread.id == u64::from(id as u32)).ok_or(Errno::NoProcess)?)
    }

    /// The new thread's turn comes after those of all the others.
    pub(super) fn spawn(&mut self, arguments: CloneArguments, memory: &mut Memory) -> Reply {
        const THREAD: u64 = 0x1_0000;
        /// Memory, the working directory, descriptors and signal handlers.
        const SHARES_ALL: u64 = 0xf00;
        const SET_LOCAL_STORAGE: u64 = 0x8_0000;
        const SET_PARENT_ID: u64 = 0x10_0000;
        const CLEAR_CHILD_ID: u64 = 0x20_0000;
        const SET_CHILD_ID: u64 = 0x100_0000;
        let CloneArguments { flags, stack, parent_id, local_storage, child_id } = arguments;
        if flags & THREAD == 0 {
            return Err(Trap::Process("start another process").into());
        }
        if flags & SHARES_ALL != SHARES_ALL {
            return Err(Trap::Unmodelled("start a thread with files of its own").into());
        }
        if self.others.len() + 1 == MAX_THREADS {
            return Err(Trap::ThreadLimit(MAX_THREADS).into());
        }
        self.last_id += 1;
        let parent = &self.running;
        let mut thread = Thread::new(self.last_id, parent.context, parent.signals.inherited());
        let registers = &mut thread.context.registers;
        registers[A0] = 0;
        if stack != 0 {
            registers[SP] = stack;
        }
        if flags & SET_LOCAL_STORAGE != 0 {
            registers[TP] = local_storage;
        }
        if flags & CLEAR_CHILD_ID != 0 {
            thread.id_to_clear = child_id;
        }
        for (flag, address) in [(SET_PARENT_ID, parent_id), (SET_CHILD_ID, child_id)] {
            if flags & flag != 0 {
                memory.store::<4>(address, thread.id)?;
            }
        }
        self.others.push_back(thread);
        Ok(self.last_id)
    }

    /// Puts the running thread last, and gives the next its turn.
    fn rotate(&mut self, instructions: u64) {
        self.slice_end = instructions.saturating_add(SLICE);
        if let Some(next) = self.others.pop_front() {
            self.others.push_back(std::mem::replace(&mut self.running, next));
        }
    }

    /// Ends the running thread, which must not be the last.
    fn exit(&mut self, instructions: u64, memory: &mut Memory) {
        // As on Linux, a list that is missing or damaged is left as it is.
        _ = self.abandon_mutexes(memory);
        let address = self.running.id_to_clear;
        if address != 0 && memory.store::<4>(address, 0).is_ok() {
            self.wake(address, 1, futex::ANY);
        }
        self.rotate(instructions);
        self.others.pop_back();
    }
}

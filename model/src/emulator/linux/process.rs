//! The process's signals, limits and machine. Signal handlers are recorded but never run.

use super::time::{Clock, MONOTONIC, REALTIME};
use super::{Errno, Memory, Reply, Trap, fs::MAX_DESCRIPTORS, get, put};
use crate::emulator::STACK_BYTES;

const SIGNALS: usize = 64;

#[derive(Clone)]
pub(super) struct Process {
    /// Each signal's handler, flags and mask.
    actions: [[u64; 3]; SIGNALS + 1],
    blocked: u64,
    memory_bytes: u64,
}

impl Process {
    pub(super) fn new(memory_bytes: u64) -> Self {
        Self { actions: [[0; 3]; SIGNALS + 1], blocked: 0, memory_bytes }
    }

    pub(super) fn sigaction(
        &mut self,
        signal: u64,
        new: u64,
        old: u64,
        memory: &mut Memory,
    ) -> Reply {
        let action = self.actions.get_mut(signal as usize).ok_or(Errno::Invalid)?;
        let previous = *action;
        if new != 0 {
            *action = get(memory, new)?;
        }
        put(memory, old, &previous)
    }

    pub(super) fn sigprocmask(
        &mut self,
        how: u64,
        new: u64,
        old: u64,
        memory: &mut Memory,
    ) -> Reply {
        const BLOCK: u64 = 0;
        const UNBLOCK: u64 = 1;
        let previous = self.blocked;
        if new != 0 {
            let [set] = get(memory, new)?;
            self.blocked = match how {
                BLOCK => previous | set,
                UNBLOCK => previous & !set,
                _ => set,
            };
        }
        put(memory, old, &[previous])
    }

    pub(super) fn kill(&self, signal: u64) -> Reply {
        const ABORT: u64 = 6;
        const IGNORE: u64 = 1;
        let [handler, ..] = *self.actions.get(signal as usize).ok_or(Errno::Invalid)?;
        match (signal, handler) {
            (0, _) | (_, IGNORE) => Ok(0),
            (ABORT, _) => Err(Trap::Abort.into()),
            _ => Err(Trap::Signal(signal).into()),
        }
    }

    pub(super) fn sysinfo(&self, result: u64, memory: &mut Memory) -> Reply {
        let (bytes, processes, unit) = (self.memory_bytes, 1, 1);
        put(memory, result, &[0, 0, 0, 0, bytes, bytes, 0, 0, 0, 0, processes, 0, 0, unit])
    }
}

/// With one thread, nobody is there to wake, and a wait ends only by its timeout.
pub(super) fn futex(
    address: u64,
    operation: u64,
    expected: u64,
    timeout: u64,
    clock: &mut Clock,
    memory: &mut Memory,
) -> Reply {
    const WAIT: u64 = 0;
    const WAIT_BITSET: u64 = 9;
    const USES_REALTIME: u64 = 256;
    let command = operation & 0x7f;
    if !matches!(command, WAIT | WAIT_BITSET) {
        return Ok(0);
    }
    if memory.load::<4>(address)? as u32 != expected as u32 {
        return Err(Errno::Again.into());
    }
    match (timeout, command, operation & USES_REALTIME) {
        (0, ..) => Err(Trap::Concurrency("wait for another thread").into()),
        (_, WAIT, _) => clock.sleep(timeout, memory),
        (_, _, 0) => clock.sleep_until(MONOTONIC, timeout, memory),
        _ => clock.sleep_until(REALTIME, timeout, memory),
    }?;
    Err(Errno::TimedOut.into())
}

pub(super) fn getcpu(results: [u64; 2], memory: &mut Memory) -> Reply {
    for result in results.into_iter().filter(|&result| result != 0) {
        memory.store::<4>(result, 0)?;
    }
    Ok(0)
}

pub(super) fn getrlimit(resource: u64, result: u64, memory: &mut Memory) -> Reply {
    const STACK: u64 = 3;
    const OPEN_FILES: u64 = 7;
    let limit = match resource {
        STACK => STACK_BYTES,
        OPEN_FILES => MAX_DESCRIPTORS as u64,
        _ => u64::MAX,
    };
    put(memory, result, &[limit, limit])
}

pub(super) fn uname(result: u64, memory: &mut Memory) -> Reply {
    let fields = ["Linux", "cyclestack", "6.1.0", "#1", "riscv64", "(none)"];
    memory.write(result, fields.map(|field| format!("{field:\0<65}")).concat().as_bytes())?;
    Ok(0)
}

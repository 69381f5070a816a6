//! What the process is told about its limits and its machine.

use super::{Memory, Reply, fs::MAX_DESCRIPTORS, put};
use crate::emulator::memory::STACK_BYTES;

pub(super) fn sysinfo(memory_bytes: u64, result: u64, memory: &mut Memory) -> Reply {
    let (bytes, processes, unit) = (memory_bytes, 1, 1);
    put(memory, result, &[0, 0, 0, 0, bytes, bytes, 0, 0, 0, 0, processes, 0, 0, unit])
}

/// Writes `value` as an `int` to each of the addresses that is not null.
pub(super) fn put_integers(results: &[u64], value: u64, memory: &mut Memory) -> Reply {
    for &result in results.iter().filter(|&&result| result != 0) {
        memory.store::<4>(result, value)?;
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

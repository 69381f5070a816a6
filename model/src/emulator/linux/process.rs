//! What the process is told about its limits and its machine.

use super::{Errno, Memory, Reply, fs::MAX_DESCRIPTORS, get, put};
use crate::emulator::memory::STACK_BYTES;
use crate::isa::BLOCK_BYTES;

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

pub(super) fn riscv_hwprobe(pairs: u64, count: u64, flags: u64, memory: &mut Memory) -> Reply {
    #[rustfmt::skip]
    const EXTENSIONS: [u8; 22] = [
        0, 1, 3, 4, 5, 6,        // F and D, C, Zba, Zbb, Zbs, Zicboz
        28, 29, 32, 35, 36, 42,  // Zfhmin, Zihintntl, Zfa, Zicond, Zihintpause, Zimop
        43, 44, 45, 47, 48, 50,  // Zca, Zcb, Zcd, Zcmop, Zawrs, Zicntr
        55, 56, 57, 60,          // Zicbom, Zaamo, Zalrsc, Zicbop
    ];
    const FAST: u64 = 3;
    if flags as u32 != 0 {
        return Err(Errno::Invalid.into());
    }
    for pair in (0..count).map(|index| pairs.wrapping_add(16 * index)) {
        let [key] = get(memory, pair)?;
        let answer = match key {
            // The vendor, the design and its version; whether it has I, M and A.
            0..=2 => [key, 0],
            3 => [key, 1],
            4 => [key, EXTENSIONS.iter().map(|bit| 1 << bit).sum()],
            // Misaligned accesses; the size of a cache block; the frequency of `time`.
            5 | 9 => [key, FAST],
            6 | 12 | 15 => [key, BLOCK_BYTES],
            8 => [key, 1_000_000_000],
            _ => [u64::MAX, 0],
        };
        put(memory, pair, &answer)?;
    }
    Ok(0)
}

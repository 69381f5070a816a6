//! What the process is told about its limits and its machine.

use super::fs::{Files, MAX_DESCRIPTORS};
use super::{Errno, Memory, Reply, USER_ID, get, put, put_unless_null};
use crate::emulator::memory::STACK_BYTES;
use crate::isa::BLOCK_BYTES;

// The resources that have limits.
const CPU_TIME: usize = 0;
const FILE_SIZE: usize = 1;
const DATA: usize = 2;
const STACK: usize = 3;
const OPEN_FILES: usize = 7;
const ADDRESS_SPACE: usize = 9;

#[derive(Clone)]
pub(super) struct Process {
    memory_bytes: u64,
    /// The soft and the hard one of each resource.
    limits: [[u64; 2]; 16],
    pub(super) nice: i32,
}

impl Process {
    pub(super) fn new(memory_bytes: u64) -> Self {
        let mut limits = [[u64::MAX; 2]; 16];
        (limits[STACK], limits[OPEN_FILES]) = ([STACK_BYTES; 2], [MAX_DESCRIPTORS.into(); 2]);
        Self { memory_bytes, limits, nice: 0 }
    }

    pub(super) fn sysinfo(&self, result: u64, memory: &mut Memory) -> Reply {
        let (bytes, processes, unit) = (self.memory_bytes, 1, 1);
        put(memory, result, &[0, 0, 0, 0, bytes, bytes, 0, 0, 0, 0, processes, 0, 0, unit])
    }

    /// A limit on time, files or memory would not be enforced, and so is not permitted.
    pub(super) fn prlimit(
        &mut self,
        [resource, new, old]: [u64; 3],
        files: &mut Files,
        memory: &mut Memory,
    ) -> Reply {
        let resource = resource as u32 as usize;
        let previous = *self.limits.get(resource).ok_or(Errno::Invalid)?;
        if new != 0 {
            let [soft, hard] = get(memory, new)?;
            let is_fixed = matches!(resource, CPU_TIME | FILE_SIZE | DATA | ADDRESS_SPACE);
            Errno::Invalid.unless(soft <= hard)?;
            Errno::NotPermitted.unless(hard <= previous[1] && (!is_fixed || soft == u64::MAX))?;
            self.limits[resource] = [soft, hard];
            files.descriptors.limit = self.limits[OPEN_FILES][0] as u32;
        }
        put_unless_null(memory, old, &previous)
    }

    pub(super) fn setpriority(&mut self, nice: u64) -> Reply {
        let nice = (nice as i32).clamp(-20, 19);
        Errno::Access.unless(nice >= self.nice)?;
        self.nice = nice;
        Ok(0)
    }
}

/// Fails unless each id is that of the one user, or -1 for no change.
pub(super) fn keep_ids(ids: &[u64]) -> Reply {
    Errno::NotPermitted.unless(ids.iter().all(|&id| id as i32 == -1 || id == USER_ID))
}

/// The lowest and the highest priority of a scheduling policy.
pub(super) fn priorities(policy: u64) -> Reply<[u64; 2]> {
    match policy {
        1 | 2 => Ok([1, 99]),
        0 | 3 | 5 | 6 => Ok([0, 0]),
        _ => Err(Errno::Invalid.into()),
    }
}

/// Writes `value` as an `int` to each of the addresses that is not null.
pub(super) fn put_integers(results: &[u64], value: u64, memory: &mut Memory) -> Reply {
    for &result in results.iter().filter(|&&result| result != 0) {
        memory.store::<4>(result, value)?;
    }
    Ok(0)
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

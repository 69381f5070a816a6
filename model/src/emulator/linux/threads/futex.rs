//! Futexes, on which every lock, condition variable and join is built.

use super::{Reason, Threads, Wait};
use crate::emulator::fault::Trap;
use crate::emulator::hart::A0;
use crate::emulator::linux::time::{Clock, MONOTONIC, REALTIME};
use crate::emulator::linux::{Errno, Reply};
use crate::emulator::memory::Memory;

/// The set of bits that matches every waiter's.
pub(super) const ANY: u32 = u32::MAX;

impl Threads {
    pub fn futex(
        &mut self,
        [address, operation, value, timeout, other_address, last]: [u64; 6],
        clock: &Clock,
        memory: &mut Memory,
    ) -> Reply {
        const WAIT: u64 = 0;
        const WAKE: u64 = 1;
        const REQUEUE: u64 = 3;
        const COMPARE_REQUEUE: u64 = 4;
        const WAIT_BITSET: u64 = 9;
        const WAKE_BITSET: u64 = 10;
        const USES_REALTIME: u64 = 256;
        let (command, value, last) = (operation & 0x7f, value as u32, last as u32);
        let expected = if command == COMPARE_REQUEUE { last } else { value };
        if matches!(command, WAIT | WAIT_BITSET | COMPARE_REQUEUE)
            && memory.load::<4>(address)? as u32 != expected
        {
            return Err(Errno::Again.into());
        }
        match command {
            WAIT => Reason::Futex { address, bits: ANY }.until(clock.after(timeout, memory)?),
            WAIT_BITSET => {
                let id = if operation & USES_REALTIME == 0 { MONOTONIC } else { REALTIME };
                Reason::Futex { address, bits: last }.until(clock.at(id, timeout, memory)?)
            }
            WAKE => Ok(self.wake(address, value, ANY)),
            WAKE_BITSET => Ok(self.wake(address, value, last)),
            REQUEUE | COMPARE_REQUEUE => {
                let woken = self.wake(address, value, ANY);
                Ok(woken + self.requeue(address, other_address, timeout as u32))
            }
            _ if self.is_alone() => Ok(0),
            _ => Err(Trap::FutexOperation(command).into()),
        }
    }

    /// Returns how many threads it has woken.
    pub(super) fn wake(&mut self, futex: u64, most: u32, wanted: u32) -> u64 {
        let waiting = self.others.iter_mut().filter(|thread| {
            matches!(thread.blocked, Some((_, Wait { reason: Reason::Futex { address, bits }, .. }))
                if address == futex && bits & wanted != 0)
        });
        let mut woken = 0;
        for thread in waiting.take(most as usize) {
            (thread.blocked, thread.context.registers[A0]) = (None, 0);
            woken += 1;
        }
        woken
    }

    fn requeue(&mut self, from: u64, to: u64, most: u32) -> u64 {
        let mut moved = 0;
        for (_, wait) in self.others.iter_mut().filter_map(|thread| thread.blocked.as_mut()) {
            if let Reason::Futex { address, .. } = &mut wait.reason
                && *address == from
                && moved < most
            {
                (*address, moved) = (to, moved + 1);
            }
        }
        moved.into()
    }
}

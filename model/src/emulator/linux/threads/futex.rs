//! Futexes, on which every lock, condition variable and join is built.

use super::{Reason, Threads, Wait};
use crate::emulator::fault::Trap;
use crate::emulator::hart::A0;
use crate::emulator::linux::time::{Clock, ClockId};
use crate::emulator::linux::{Errno, Reply, get};
use crate::emulator::memory::Memory;

/// The set of bits that matches every waiter's.
pub(super) const ANY: u32 = u32::MAX;

// The parts of a futex that names its owner.
const OWNER: u64 = (1 << 30) - 1;
const OWNER_DIED: u64 = 1 << 30;
const HAS_WAITERS: u64 = 1 << 31;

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
        const WAKE_AND_CHANGE: u64 = 5;
        const LOCK_INHERITING: u64 = 6;
        const UNLOCK_INHERITING: u64 = 7;
        const TRY_INHERITING: u64 = 8;
        const WAIT_BITSET: u64 = 9;
        const WAKE_BITSET: u64 = 10;
        const USES_REALTIME: u64 = 256;
        let (command, value, last) = (operation & 0x7f, value as u32, last as u32);
        let has_bits = last != 0 || !matches!(command, WAIT_BITSET | WAKE_BITSET);
        Errno::Invalid.unless(address.is_multiple_of(4) && has_bits)?;
        let expected = if command == COMPARE_REQUEUE { last } else { value };
        if matches!(command, WAIT | WAIT_BITSET | COMPARE_REQUEUE)
            && memory.load::<4>(address)? as u32 != expected
        {
            return Err(Errno::Again.into());
        }
        match command {
            WAIT => Reason::Futex { address, bits: ANY }.until(clock.after(timeout, memory)?),
            WAIT_BITSET => {
                let id = if operation & USES_REALTIME == 0 {
                    ClockId::Monotonic
                } else {
                    ClockId::Realtime
                };
                Reason::Futex { address, bits: last }.until(clock.at(id, timeout, memory)?)
            }
            WAKE => Ok(self.wake(address, value.max(1), ANY)),
            WAKE_BITSET => Ok(self.wake(address, value.max(1), last)),
            REQUEUE | COMPARE_REQUEUE => {
                let woken = self.wake(address, value, ANY);
                Ok(woken + self.requeue(address, other_address, timeout as u32))
            }
            UNLOCK_INHERITING => {
                Errno::NotPermitted
                    .unless(memory.load::<4>(address)? & OWNER == self.running.id)?;
                Ok(memory.store::<4>(address, 0).map(|()| 0)?)
            }
            LOCK_INHERITING | TRY_INHERITING => match memory.load::<4>(address)? {
                word if word & OWNER == 0 => {
                    Ok(memory.store::<4>(address, word | self.running.id).map(|()| 0)?)
                }
                word if word & OWNER == self.running.id => Err(Errno::Deadlock.into()),
                _ if command == TRY_INHERITING => Err(Errno::Again.into()),
                _ => Err(Trap::Unmodelled("wait for a mutex with priority inheritance").into()),
            },
            WAKE_AND_CHANGE | 11 | 12 => {
                Err(Trap::Unmodelled("work on two futexes at once").into())
            }
            _ => Err(Errno::NoSystemCall.into()),
        }
    }

    /// Marks the robust mutexes that the running thread holds as it exits, and wakes a waiter of each.
    pub(super) fn abandon_mutexes(&mut self, memory: &mut Memory) -> Reply<()> {
        const MAX_ENTRIES: usize = 2048;
        let head = self.running.robust_list;
        let [mut entry, offset, _] = get(memory, head)?;
        for _ in 0..MAX_ENTRIES {
            if entry == head {
                break;
            }
            let futex = (entry & !1).wrapping_add(offset);
            [entry] = get(memory, entry & !1)?;
            let word = memory.load::<4>(futex)?;
            if word & OWNER == self.running.id {
                memory.store::<4>(futex, word & HAS_WAITERS | OWNER_DIED)?;
                self.wake(futex, 1, ANY);
            }
        }
        Ok(())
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

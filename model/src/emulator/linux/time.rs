//! Time as the program sees it: a nanosecond for each instruction, whatever the core takes.

use std::time::Duration;

use super::{Errno, Memory, Reply, get, put};

/// The start of 2020, in UTC.
pub(super) const START: Duration = Duration::from_secs(1_577_836_800);

pub(super) const REALTIME: u64 = 0;
pub(super) const MONOTONIC: u64 = 1;

#[derive(Clone, Default)]
pub(super) struct Clock {
    running: Duration,
    slept: Duration,
}

impl Clock {
    pub(super) fn advance_to(&mut self, instructions: u64) {
        self.running = Duration::from_nanos(instructions);
    }

    fn now(&self, clock: u64) -> Duration {
        const PROCESS_TIME: u64 = 2;
        const THREAD_TIME: u64 = 3;
        const REALTIME_COARSE: u64 = 5;
        let elapsed = self.running.saturating_add(self.slept);
        match clock {
            REALTIME | REALTIME_COARSE => START.saturating_add(elapsed),
            PROCESS_TIME | THREAD_TIME => self.running,
            _ => elapsed,
        }
    }

    pub(super) fn clock_gettime(&self, clock: u64, result: u64, memory: &mut Memory) -> Reply {
        let now = self.now(clock);
        put(memory, result, &[now.as_secs(), now.subsec_nanos().into()])
    }

    pub(super) fn gettimeofday(&self, result: u64, memory: &mut Memory) -> Reply {
        put(memory, result, &timeval(self.now(REALTIME)))
    }

    pub(super) fn getrusage(&self, result: u64, memory: &mut Memory) -> Reply {
        let mut usage = [0; 18];
        usage[..2].copy_from_slice(&timeval(self.running));
        put(memory, result, &usage)
    }

    pub(super) fn times(&self, result: u64, memory: &mut Memory) -> Reply {
        let ticks = |time: Duration| (time.as_millis() / 10) as u64;
        put(memory, result, &[ticks(self.running), 0, 0, 0])?;
        Ok(ticks(self.now(MONOTONIC)))
    }

    /// Moves the clocks on at once, by the `timespec` at `duration`.
    pub(super) fn sleep(&mut self, duration: u64, memory: &mut Memory) -> Reply {
        self.slept = self.slept.saturating_add(timespec(duration, memory)?);
        Ok(0)
    }

    pub(super) fn sleep_until(&mut self, clock: u64, deadline: u64, memory: &mut Memory) -> Reply {
        let remaining = timespec(deadline, memory)?.saturating_sub(self.now(clock));
        self.slept = self.slept.saturating_add(remaining);
        Ok(0)
    }

    pub(super) fn clock_nanosleep(
        &mut self,
        clock: u64,
        flags: u64,
        time: u64,
        memory: &mut Memory,
    ) -> Reply {
        const ABSOLUTE: u64 = 1;
        match flags & ABSOLUTE {
            0 => self.sleep(time, memory),
            _ => self.sleep_until(clock, time, memory),
        }
    }
}

pub(super) fn clock_getres(result: u64, memory: &mut Memory) -> Reply {
    put(memory, result, &[0, 1])
}

fn timeval(time: Duration) -> [u64; 2] {
    [time.as_secs(), time.subsec_micros().into()]
}

fn timespec(address: u64, memory: &mut Memory) -> Reply<Duration> {
    match get(memory, address)? {
        [seconds @ ..0x8000_0000_0000_0000, nanos @ ..1_000_000_000] => {
            Ok(Duration::new(seconds, nanos as u32))
        }
        _ => Err(Errno::Invalid.into()),
    }
}

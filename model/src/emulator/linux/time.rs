//! Time as the program sees it: a nanosecond for each instruction, whatever the core takes.

use std::time::Duration;

use super::{Errno, Memory, Reply, get, put, threads::Reason};

/// The start of 2020, in UTC.
pub(super) const START: Duration = Duration::from_secs(1_577_836_800);

pub(super) const REALTIME: u64 = 0;
pub(super) const MONOTONIC: u64 = 1;
/// The flag for a time that is on a clock, and not from now.
const ABSOLUTE: u64 = 1;

#[derive(Clone, Default)]
pub struct Clock {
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
            REALTIME | REALTIME_COARSE | 11 => START.saturating_add(elapsed),
            PROCESS_TIME | THREAD_TIME => self.running,
            _ => elapsed,
        }
    }

    /// What the vDSO loads for a clock. Those of processor time need a system call, as on Linux.
    pub(super) fn for_vdso(&self, clock: u64) -> u64 {
        let is_kept = matches!(clock, 0 | 1 | 4..=7 | 11);
        self.now(clock).as_nanos().try_into().ok().filter(|_| is_kept).unwrap_or(0)
    }

    pub(super) fn clock_gettime(&self, clock: u64, result: u64, memory: &mut Memory) -> Reply {
        put(memory, result, &to_timespec(self.now(clock)))
    }

    pub(super) fn gettimeofday(&self, result: u64, memory: &mut Memory) -> Reply {
        put(memory, result, &to_timeval(self.now(REALTIME)))
    }

    pub(super) fn getrusage(&self, result: u64, memory: &mut Memory) -> Reply {
        let mut usage = [0; 18];
        usage[..2].copy_from_slice(&to_timeval(self.running));
        put(memory, result, &usage)
    }

    pub(super) fn times(&self, result: u64, memory: &mut Memory) -> Reply {
        let ticks = |time: Duration| (time.as_millis() / 10) as u64;
        put(memory, result, &[ticks(self.running), 0, 0, 0])?;
        Ok(ticks(self.now(MONOTONIC)))
    }

    /// The monotonic clock, on which every deadline lies.
    pub(super) fn elapsed(&self) -> Duration {
        self.now(MONOTONIC)
    }

    /// Moves the clocks on at once.
    pub(super) fn idle_until(&mut self, deadline: Duration) {
        self.slept = self.slept.saturating_add(deadline.saturating_sub(self.elapsed()));
    }

    /// The deadline for a time on `clock`, or else for a time from now.
    fn deadline(&self, clock: Option<u64>, time: Duration) -> Duration {
        let remaining = time.saturating_sub(clock.map_or(Duration::ZERO, |clock| self.now(clock)));
        self.elapsed().saturating_add(remaining)
    }

    /// The deadline for the timeout at `address`; none if that is null.
    pub(super) fn after(&self, address: u64, memory: &mut Memory) -> Reply<Option<Duration>> {
        Ok(timespec(address, memory)?.map(|time| self.deadline(None, time)))
    }

    /// The deadline for the time on `clock` at `address`; none if that is null.
    pub(super) fn at(
        &self,
        clock: u64,
        address: u64,
        memory: &mut Memory,
    ) -> Reply<Option<Duration>> {
        Ok(timespec(address, memory)?.map(|time| self.deadline(Some(clock), time)))
    }

    pub(super) fn clock_nanosleep(
        &self,
        [clock, flags, time, remainder]: [u64; 4],
        memory: &mut Memory,
    ) -> Reply {
        let (deadline, remainder) = match flags & ABSOLUTE {
            0 => (self.after(time, memory)?, remainder),
            _ => (self.at(clock, time, memory)?, 0),
        };
        Reason::Sleep { remainder }.until(Some(deadline.ok_or(Errno::BadAddress)?))
    }
}

/// A timer that expires once, or again and again.
#[derive(Clone)]
pub struct Timer {
    clock: u64,
    /// The first expiration that has not been taken.
    pub(super) deadline: Option<Duration>,
    interval: Duration,
}

impl Timer {
    pub(super) fn new(clock: u64) -> Self {
        Self { clock, deadline: None, interval: Duration::ZERO }
    }

    /// How often it has expired since this was last asked.
    pub(super) fn take_expirations(&mut self, now: Duration) -> u64 {
        let Some(late) = self.deadline.and_then(|deadline| now.checked_sub(deadline)) else {
            return 0;
        };
        let (late, interval) = (late.as_nanos(), self.interval.as_nanos());
        let next =
            late.checked_rem(interval).map(|past| Duration::from_nanos_u128(interval - past));
        self.deadline = next.and_then(|next| now.checked_add(next));
        (late.checked_div(interval).unwrap_or(0) as u64).saturating_add(1)
    }

    /// The interval, and the time until it expires.
    pub(super) fn setting(&self, clock: &Clock) -> [Duration; 2] {
        [self.interval, self.deadline.unwrap_or_default().saturating_sub(clock.elapsed())]
    }

    pub(super) fn set(
        &mut self,
        [interval, first]: [Duration; 2],
        is_absolute: bool,
        clock: &Clock,
    ) {
        let deadline = clock.deadline(is_absolute.then_some(self.clock), first);
        (self.interval, self.deadline) = (interval, (!first.is_zero()).then_some(deadline));
    }

    /// `timer_settime` or `timerfd_settime`; with a null `new`, the call that only reads it.
    pub(super) fn settime(
        &mut self,
        flags: u64,
        new: u64,
        old: u64,
        clock: &Clock,
        memory: &mut Memory,
    ) -> Reply {
        let previous = self.setting(clock).map(to_timespec);
        if new != 0 {
            let [a, b, c, d] = get(memory, new)?;
            self.set([duration([a, b])?, duration([c, d])?], flags & ABSOLUTE != 0, clock);
        }
        put(memory, old, previous.as_flattened())
    }
}

pub(super) fn clock_getres(result: u64, memory: &mut Memory) -> Reply {
    put(memory, result, &[0, 1])
}

pub(super) fn to_timeval(time: Duration) -> [u64; 2] {
    [time.as_secs(), time.subsec_micros().into()]
}

pub(super) fn to_timespec(time: Duration) -> [u64; 2] {
    [time.as_secs(), time.subsec_nanos().into()]
}

fn timespec(address: u64, memory: &mut Memory) -> Reply<Option<Duration>> {
    (address != 0).then(|| duration(get(memory, address)?)).transpose()
}

pub(super) fn duration(timespec: [u64; 2]) -> Reply<Duration> {
    match timespec {
        [seconds @ ..0x8000_0000_0000_0000, nanos @ ..1_000_000_000] => {
            Ok(Duration::new(seconds, nanos as u32))
        }
        _ => Err(Errno::Invalid.into()),
    }
}

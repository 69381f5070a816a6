//! Time as the program sees it: a nanosecond for each instruction, whatever the core takes.

use std::time::Duration;

use super::{Errno, Memory, Reply, Trap, get, put, put_unless_null, threads::Reason};

/// The start of 2020, in UTC.
pub(super) const START: Duration = Duration::from_secs(1_577_836_800);

/// The flag for a time that is on a clock, and not from now.
const ABSOLUTE: u64 = 1;

/// The clocks of the process. Linux has more names for them, which all give the same time here.
#[derive(Clone, Copy, PartialEq)]
pub enum ClockId {
    Realtime,
    Monotonic,
    /// It stands still while every thread sleeps.
    Processor,
}

impl ClockId {
    pub(super) fn new(number: u64) -> Reply<Self> {
        match number as i32 {
            0 | 5 | 8 | 11 => Ok(Self::Realtime),
            1 | 4 | 6 | 7 | 9 => Ok(Self::Monotonic),
            _ if thread_of(number).is_some() => {
                Err(Trap::Unmodelled("set a timer on one thread's processor time").into())
            }
            2 | ..0 => Ok(Self::Processor),
            _ => Err(Errno::Invalid.into()),
        }
    }
}

/// The thread whose processor time a clock gives, if it is such a clock. 0 is the caller.
pub(super) fn thread_of(clock: u64) -> Option<u64> {
    match clock as i32 {
        3 => Some(0),
        number @ ..0 if number & 4 != 0 => Some((!number >> 3) as u64),
        _ => None,
    }
}

#[derive(Clone, Default)]
pub struct Clock {
    running: Duration,
    slept: Duration,
}

impl Clock {
    /// Returns the time that has passed.
    pub(super) fn advance_to(&mut self, instructions: u64) -> Duration {
        let earlier = std::mem::replace(&mut self.running, Duration::from_nanos(instructions));
        self.running.saturating_sub(earlier)
    }

    pub(super) fn now(&self, clock: ClockId) -> Duration {
        match clock {
            ClockId::Realtime => START.saturating_add(self.elapsed()),
            ClockId::Monotonic => self.elapsed(),
            ClockId::Processor => self.running,
        }
    }

    /// What the vDSO loads for a clock. Processor time needs a system call, as on Linux.
    pub(super) fn for_vdso(&self, clock: u64) -> u64 {
        let clock = ClockId::new(clock).ok().filter(|&clock| clock != ClockId::Processor);
        clock.and_then(|clock| self.now(clock).as_nanos().try_into().ok()).unwrap_or(0)
    }

    pub(super) fn gettimeofday(&self, result: u64, zone: u64, memory: &mut Memory) -> Reply {
        put_unless_null(memory, zone, &[0])?;
        put_unless_null(memory, result, &to_timeval(self.now(ClockId::Realtime)))
    }

    /// `own` is the caller's processor time.
    pub(super) fn getrusage(
        &self,
        who: u64,
        own: Duration,
        result: u64,
        memory: &mut Memory,
    ) -> Reply {
        // Its children's, the process's, and the thread's.
        let times = [Duration::ZERO, self.running, own];
        let time = times.get((who as u32).wrapping_add(1) as usize).ok_or(Errno::Invalid)?;
        put(memory, result, &[&to_timeval(*time)[..], &[0; 16]].concat())
    }

    pub(super) fn times(&self, result: u64, memory: &mut Memory) -> Reply {
        let ticks = |time: Duration| (time.as_millis() / 10) as u64;
        put_unless_null(memory, result, &[ticks(self.running), 0, 0, 0])?;
        Ok(ticks(self.elapsed()))
    }

    /// The monotonic clock, on which every deadline lies.
    pub(super) fn elapsed(&self) -> Duration {
        self.running.saturating_add(self.slept)
    }

    /// Moves the clocks on at once.
    pub(super) fn idle_until(&mut self, deadline: Duration) {
        self.slept = self.slept.saturating_add(deadline.saturating_sub(self.elapsed()));
    }

    /// The deadline for a time on `clock`, or else for a time from now.
    fn deadline(&self, clock: Option<ClockId>, time: Duration) -> Duration {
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
        clock: ClockId,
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
        let clock = ClockId::new(clock)?;
        if clock == ClockId::Processor {
            return Err(Trap::Unmodelled("sleep for an amount of processor time").into());
        }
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
    pub(super) clock: ClockId,
    /// The first expiration that has not been taken, on the clock that [`Timer::now`] reads.
    pub(super) deadline: Option<Duration>,
    interval: Duration,
}

impl Timer {
    pub(super) fn new(clock: ClockId) -> Self {
        Self { clock, deadline: None, interval: Duration::ZERO }
    }

    pub(super) fn now(&self, clock: &Clock) -> Duration {
        if self.clock == ClockId::Processor { clock.running } else { clock.elapsed() }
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
        let mut ahead = self.clone();
        ahead.take_expirations(self.now(clock));
        [self.interval, ahead.deadline.unwrap_or_default().saturating_sub(self.now(clock))]
    }

    pub(super) fn set(
        &mut self,
        [interval, first]: [Duration; 2],
        is_absolute: bool,
        clock: &Clock,
    ) {
        let passed = if is_absolute { clock.now(self.clock) } else { Duration::ZERO };
        let deadline = self.now(clock).saturating_add(first).saturating_sub(passed);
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
        put_unless_null(memory, old, previous.as_flattened())
    }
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

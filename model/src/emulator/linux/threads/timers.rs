//! Timers that send signals: those of `alarm` and `setitimer`, and those of `timer_create`.

use std::{collections::BTreeMap, time::Duration};

use super::Threads;
use super::signals::{Origin, Signal, Signals};
use crate::emulator::linux::time::{self, Clock, ClockId, Timer};
use crate::emulator::linux::{Errno, Reply, get, put_unless_null};
use crate::emulator::memory::Memory;

/// The ids of `setitimer`'s timers follow those of `timer_create`.
const MAX_TIMERS: u32 = 1024;

#[derive(Clone)]
struct SignalTimer {
    timer: Timer,
    signal: Option<Signal>,
    origin: Origin,
    /// The thread that gets the signal, if it is not for the whole process.
    thread: Option<u64>,
    /// The expirations that its latest signal stands for, beyond the first.
    overrun: u64,
}

#[derive(Clone, Default)]
pub struct Timers(BTreeMap<u32, SignalTimer>);

impl Timers {
    pub(super) fn any_is_armed(&self) -> bool {
        self.0.values().any(|entry| entry.timer.deadline.is_some())
    }

    /// Sends the signals that are due.
    pub(super) fn fire(&mut self, clock: &Clock, signals: &mut Signals, threads: &mut Threads) {
        for SignalTimer { timer, signal, origin, thread, overrun } in self.0.values_mut() {
            let count = timer.take_expirations(timer.now(clock));
            let Some(signal) = signal.filter(|_| count > 0) else { continue };
            let pending = match thread.map(|id| threads.by_id(id)) {
                Some(Ok(thread)) => &mut thread.signals.pending,
                _ => &mut signals.pending,
            };
            // A timer has one signal queued at most. Its overrun stands above its id.
            let name = |it: &Origin| (it.code, it.details[0] as u32);
            let mut queue = pending.0.get_mut(&signal).into_iter().flatten();
            let queued = queue.find(|it| name(it) == name(origin));
            let total = if queued.is_some() { overrun.saturating_add(count) } else { count - 1 };
            *overrun = total.min(i32::MAX as u64);
            let sent = Origin {
                details: [origin.details[0] | *overrun << 32, origin.details[1]],
                ..*origin
            };
            match queued {
                Some(queued) => *queued = sent,
                None => _ = pending.add(signal, sent),
            }
        }
    }

    /// When the next signal is due that can make a difference. Without that condition, a periodic
    /// timer would hide a deadlock for ever.
    pub(super) fn next_signal(&self, signals: &Signals, threads: &mut Threads) -> Option<Duration> {
        let mut matters = |signal: Signal| {
            let mut all = threads.all().map(|thread| &thread.signals);
            let is_kept = !signals.ignores(signal) || all.all(|thread| thread.blocks(signal));
            drop(all);
            is_kept
                && !signals.pending.0.contains_key(&signal)
                && !threads.all().any(|thread| thread.signals.pending.0.contains_key(&signal))
        };
        let ticking = self.0.values().filter(|entry| entry.timer.clock != ClockId::Processor);
        let relevant = ticking.filter(|entry| entry.signal.is_some_and(&mut matters));
        relevant.filter_map(|entry| entry.timer.deadline).min()
    }

    /// Also `getitimer`, with a null `new`.
    pub fn setitimer(
        &mut self,
        which: u64,
        new: u64,
        old: u64,
        clock: &Clock,
        memory: &mut Memory,
    ) -> Reply {
        // Each with its signal: `SIGALRM`, `SIGVTALRM` and `SIGPROF`.
        let kinds = [(ClockId::Monotonic, 14), (ClockId::Processor, 26), (ClockId::Processor, 27)];
        let &(id, signal) = kinds.get(which as usize).ok_or(Errno::Invalid)?;
        let unarmed = SignalTimer {
            timer: Timer::new(id),
            signal: Some(Signal::new(signal)?),
            origin: Origin::KERNEL,
            thread: None,
            overrun: 0,
        };
        let timer = &mut self.0.entry(MAX_TIMERS + which as u32).or_insert(unarmed).timer;
        let previous = timer.setting(clock).map(time::to_timeval);
        if new != 0 {
            let [a, b, c, d] = get(memory, new)?;
            let duration =
                |seconds, micros: u64| time::duration([seconds, micros.saturating_mul(1000)]);
            timer.set([duration(a, b)?, duration(c, d)?], false, clock);
        }
        put_unless_null(memory, old, previous.as_flattened())
    }

    pub fn create(&mut self, clock: u64, event: u64, result: u64, memory: &mut Memory) -> Reply {
        const NO_SIGNAL: u64 = 1;
        const TO_THREAD: u64 = 4;
        let id = (0..MAX_TIMERS).find(|id| !self.0.contains_key(id)).ok_or(Errno::Again)?;
        let default = [id.into(), Signal::ALARM.number(), 0];
        let [value, how, thread] = if event == 0 { default } else { get(memory, event)? };
        let (number, notification) = (how & u64::from(u32::MAX), how >> 32);
        Errno::Invalid.unless(matches!(notification, 0..=2 | TO_THREAD))?;
        let entry = SignalTimer {
            timer: Timer::new(ClockId::new(clock)?),
            signal: (notification != NO_SIGNAL).then(|| Signal::new(number)).transpose()?,
            origin: Origin { code: -2, details: [id.into(), value] },
            thread: (notification == TO_THREAD).then_some(thread),
            overrun: 0,
        };
        memory.store::<4>(result, id.into())?;
        self.0.insert(id, entry);
        Ok(0)
    }

    pub fn get(&mut self, id: u64) -> Reply<&mut Timer> {
        Ok(&mut self.0.get_mut(&(id as u32)).ok_or(Errno::Invalid)?.timer)
    }

    pub fn overrun(&self, id: u64) -> Reply {
        Ok(self.0.get(&(id as u32)).ok_or(Errno::Invalid)?.overrun)
    }

    pub fn delete(&mut self, id: u64) -> Reply {
        Ok(self.0.remove(&(id as u32)).map(|_| 0).ok_or(Errno::Invalid)?)
    }
}

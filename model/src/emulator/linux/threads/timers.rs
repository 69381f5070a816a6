//! Timers that send signals: that of `alarm` and `setitimer`, and those of `timer_create`.

use std::{collections::BTreeMap, time::Duration};

use super::Threads;
use super::signals::{Origin, Signal, Signals};
use crate::emulator::linux::time::{self, Clock, MONOTONIC, Timer};
use crate::emulator::linux::{Errno, Reply, get, put};
use crate::emulator::memory::Memory;

/// The id of `setitimer`'s timer, which `timer_create` never gives.
const ALARM: u32 = u32::MAX;
const MAX_TIMERS: u32 = 1024;

#[derive(Clone)]
struct SignalTimer {
    timer: Timer,
    signal: Option<Signal>,
    origin: Origin,
    /// The thread that gets the signal, if it is not for the whole process.
    thread: Option<u64>,
}

#[derive(Clone, Default)]
pub struct Timers(BTreeMap<u32, SignalTimer>);

impl Timers {
    pub(super) fn any_is_armed(&self) -> bool {
        self.0.values().any(|entry| entry.timer.deadline.is_some())
    }

    /// Sends the signals that are due.
    pub(super) fn fire(&mut self, now: Duration, signals: &mut Signals, threads: &mut Threads) {
        for entry in self.0.values_mut() {
            if entry.timer.take_expirations(now) > 0
                && let Some(signal) = entry.signal
            {
                match entry.thread.map(|id| threads.by_id(id)) {
                    Some(Ok(thread)) => thread.signals.pending.insert(signal, entry.origin),
                    _ => signals.pending.insert(signal, entry.origin),
                };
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
                && !signals.pending.contains_key(&signal)
                && !threads.all().any(|thread| thread.signals.pending.contains_key(&signal))
        };
        let relevant = self.0.values().filter(|entry| entry.signal.is_some_and(&mut matters));
        relevant.filter_map(|entry| entry.timer.deadline).min()
    }

    /// Also `getitimer`, with a null `new`. The timers of processor time serve profilers, which
    /// would only disturb a run, so they never fire.
    pub fn setitimer(
        &mut self,
        which: u64,
        new: u64,
        old: u64,
        clock: &Clock,
        memory: &mut Memory,
    ) -> Reply {
        const REAL: u64 = 0;
        if which != REAL {
            return put(memory, old, &[0; 4]);
        }
        let alarm = || SignalTimer {
            timer: Timer::new(MONOTONIC),
            signal: Some(Signal::ALARM),
            origin: Origin::Process,
            thread: None,
        };
        let timer = &mut self.0.entry(ALARM).or_insert_with(alarm).timer;
        let previous = timer.setting(clock).map(time::to_timeval);
        if new != 0 {
            let [a, b, c, d] = get(memory, new)?;
            let duration =
                |seconds, micros: u64| time::duration([seconds, micros.saturating_mul(1000)]);
            timer.set([duration(a, b)?, duration(c, d)?], false, clock);
        }
        put(memory, old, previous.as_flattened())
    }

    pub fn create(&mut self, clock: u64, event: u64, result: u64, memory: &mut Memory) -> Reply {
        const NO_SIGNAL: u64 = 1;
        const TO_THREAD: u64 = 4;
        let id = (0..MAX_TIMERS).find(|id| !self.0.contains_key(id)).ok_or(Errno::Again)?;
        let default = [id.into(), Signal::ALARM.number(), 0];
        let [value, how, thread] = if event == 0 { default } else { get(memory, event)? };
        let (number, notification) = (how & u64::from(u32::MAX), how >> 32);
        let entry = SignalTimer {
            timer: Timer::new(clock),
            signal: (notification != NO_SIGNAL).then(|| Signal::new(number)).transpose()?,
            origin: Origin::Timer { id, value },
            thread: (notification == TO_THREAD).then_some(thread),
        };
        memory.store::<4>(result, id.into())?;
        self.0.insert(id, entry);
        Ok(0)
    }

    pub fn get(&mut self, id: u64) -> Reply<&mut Timer> {
        Ok(&mut self.0.get_mut(&(id as u32)).ok_or(Errno::Invalid)?.timer)
    }

    pub fn delete(&mut self, id: u64) -> Reply {
        Ok(self.0.remove(&(id as u32)).map(|_| 0).ok_or(Errno::Invalid)?)
    }
}

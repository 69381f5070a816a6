//! Signals: their actions, masks and sending. One that is sent twice before it is delivered
//! arrives once.

use std::collections::BTreeMap;

use super::frame::AlternateStack;
use super::{Reason, Threads};
use crate::emulator::fault::{Trap, Trapping};
use crate::emulator::linux::time::Clock;
use crate::emulator::linux::{Call, Errno, Linux, PROCESS_ID, Reply, USER_ID, get, put};
use crate::emulator::memory::Memory;

const SIGNALS: u64 = 64;
const DEFAULT: u64 = 0;
const IGNORE: u64 = 1;

/// A signal's number, from 1 to 64.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Signal(u8);

impl Signal {
    pub(super) const ILLEGAL_INSTRUCTION: Self = Self(4);
    pub(super) const BREAKPOINT: Self = Self(5);
    const ABORT: Self = Self(6);
    pub(super) const BUS_ERROR: Self = Self(7);
    const KILL: Self = Self(9);
    pub(super) const SEGMENTATION_FAULT: Self = Self(11);
    pub(super) const BROKEN_PIPE: Self = Self(13);
    pub(super) const ALARM: Self = Self(14);
    /// `SIGCHLD`, `SIGCONT`, `SIGURG` and `SIGWINCH`.
    const IGNORED_BY_DEFAULT: [Self; 4] = [Self(17), Self(18), Self(23), Self(28)];

    pub(super) fn new(number: u64) -> Reply<Self> {
        match number {
            1..=SIGNALS => Ok(Self(number as u8)),
            _ => Err(Errno::Invalid.into()),
        }
    }

    pub(super) fn number(self) -> u64 {
        self.0.into()
    }

    pub(super) fn bit(self) -> u64 {
        1 << (self.0 - 1)
    }
}

/// Where a signal came from.
#[derive(Clone, Copy)]
pub(super) enum Origin {
    Process,
    Thread,
    Timer { id: u32, value: u64 },
    Fault { code: i32, address: u64 },
}

impl Origin {
    /// A `siginfo_t`.
    pub(super) fn describe(self, signal: Signal) -> [u64; 16] {
        let sender = [PROCESS_ID | USER_ID << 32, 0];
        let (code, details): (i32, _) = match self {
            Self::Process => (0, sender),
            Self::Thread => (-6, sender),
            Self::Timer { id, value } => (-2, [id.into(), value]),
            Self::Fault { code, address } => (code, [address, 0]),
        };
        let mut info = [0; 16];
        info[..4].copy_from_slice(&[signal.number(), (code as u32).into(), details[0], details[1]]);
        info
    }
}

pub(super) type Pending = BTreeMap<Signal, Origin>;

#[derive(Clone, Copy, Default)]
pub(super) struct Action {
    pub(super) handler: u64,
    pub(super) flags: u64,
    pub(super) mask: u64,
}

/// What all threads have in common.
#[derive(Clone, Default)]
pub struct Signals {
    pub(super) actions: BTreeMap<Signal, Action>,
    /// For whichever thread first runs without blocking them.
    pub(super) pending: Pending,
}

#[derive(Clone, Default)]
pub struct ThreadSignals {
    pub(super) mask: u64,
    /// The thread's own mask, while that of a call such as `sigsuspend` stands in for it.
    pub(super) saved_mask: Option<u64>,
    pub(super) pending: Pending,
    pub stack: AlternateStack,
}

impl ThreadSignals {
    pub(super) fn inherited(&self) -> Self {
        Self { mask: self.mask, ..Self::default() }
    }

    pub(super) fn blocks(&self, signal: Signal) -> bool {
        self.mask & signal.bit() != 0 && signal != Signal::KILL
    }

    /// Uses the mask at `address`, unless that is null, until the call completes.
    pub fn mask_during_call(&mut self, address: u64, memory: &mut Memory) -> Reply<()> {
        if address != 0 && self.saved_mask.is_none() {
            let [mask] = get(memory, address)?;
            self.saved_mask = Some(std::mem::replace(&mut self.mask, mask));
        }
        Ok(())
    }

    pub(super) fn restore_mask(&mut self) {
        self.mask = self.saved_mask.take().unwrap_or(self.mask);
    }

    pub fn sigprocmask(&mut self, how: u64, new: u64, old: u64, memory: &mut Memory) -> Reply {
        const BLOCK: u64 = 0;
        const UNBLOCK: u64 = 1;
        let previous = self.mask;
        if new != 0 {
            let [set] = get(memory, new)?;
            self.mask = match how {
                BLOCK => previous | set,
                UNBLOCK => previous & !set,
                _ => set,
            };
        }
        put(memory, old, &[previous])
    }
}

impl Signals {
    pub(super) fn action(&self, signal: Signal) -> Action {
        self.actions.get(&signal).filter(|_| signal != Signal::KILL).copied().unwrap_or_default()
    }

    pub(super) fn ignores(&self, signal: Signal) -> bool {
        let handler = self.action(signal).handler;
        handler == IGNORE || handler == DEFAULT && Signal::IGNORED_BY_DEFAULT.contains(&signal)
    }

    pub(super) fn catches(&self, signal: Signal, thread: &ThreadSignals) -> bool {
        self.action(signal).handler > IGNORE && !thread.blocks(signal)
    }

    pub(super) fn restarts(&self, signal: Signal) -> bool {
        const RESTART: u64 = 0x1000_0000;
        self.action(signal).flags & RESTART != 0
    }

    /// The next signal that the thread must act on. Those that it ignores are dropped.
    pub(super) fn next_for(&mut self, thread: &mut ThreadSignals) -> Option<Signal> {
        loop {
            let mut pending = thread.pending.keys().chain(self.pending.keys());
            let signal = *pending.find(|&&signal| !thread.blocks(signal))?;
            if !self.ignores(signal) {
                return Some(signal);
            }
            self.take(signal, thread);
        }
    }

    fn take(&mut self, signal: Signal, thread: &mut ThreadSignals) -> Origin {
        let origin = thread.pending.remove(&signal).or_else(|| self.pending.remove(&signal));
        origin.unwrap_or(Origin::Process)
    }

    pub fn sigaction(&mut self, number: u64, new: u64, old: u64, memory: &mut Memory) -> Reply {
        let action = self.actions.entry(Signal::new(number)?).or_default();
        let previous = [action.handler, action.flags, action.mask];
        if new != 0 {
            let [handler, flags, mask] = get(memory, new)?;
            *action = Action { handler, flags, mask };
        }
        put(memory, old, &previous)
    }

    pub fn sigpending(&self, thread: &ThreadSignals, result: u64, memory: &mut Memory) -> Reply {
        let pending = thread.pending.keys().chain(self.pending.keys());
        put(memory, result, &[pending.fold(0, |set, signal| set | signal.bit())])
    }

    pub fn sigtimedwait(
        &mut self,
        thread: &mut ThreadSignals,
        call: Call,
        clock: &Clock,
        memory: &mut Memory,
    ) -> Reply {
        let [set, result, timeout, ..] = call.arguments;
        let [set] = get(memory, set)?;
        let mut pending = thread.pending.keys().chain(self.pending.keys()).copied();
        match pending.find(|signal| set & signal.bit() != 0) {
            Some(signal) => {
                put(memory, result, &self.take(signal, thread).describe(signal))?;
                Ok(signal.number())
            }
            None if call.timed_out => Err(Errno::Again.into()),
            None => Reason::Event.until(clock.after(timeout, memory)?),
        }
    }

    /// Sends a signal to the process, which is the only one.
    pub fn kill(&mut self, number: u64) -> Reply {
        if number != 0 {
            self.pending.insert(Signal::new(number)?, Origin::Process);
        }
        Ok(0)
    }
}

impl Threads {
    pub fn kill(&mut self, id: u64, number: u64) -> Reply {
        let thread = self.by_id(id)?;
        if number != 0 {
            thread.signals.pending.insert(Signal::new(number)?, Origin::Thread);
        }
        Ok(0)
    }
}

impl Linux {
    /// Starts the handlers of the running thread's signals. One without a handler stops the program.
    pub(super) fn deliver_signals(&mut self, memory: &mut Memory) -> Trapping<()> {
        while let Some(signal) = self.signals.next_for(&mut self.threads.running.signals) {
            let origin = self.signals.take(signal, &mut self.threads.running.signals);
            match (self.signals.action(signal).handler, signal) {
                (DEFAULT, Signal::ABORT) => return Trap::Abort.raise(),
                (DEFAULT, _) => return Trap::Signal(signal.number()).raise(),
                _ => self.start_handler(signal, origin, memory)?,
            }
        }
        Ok(())
    }
}

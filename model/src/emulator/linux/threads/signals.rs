//! Signals: their actions, masks and sending.

use std::collections::{BTreeMap, VecDeque};

use super::frame::AlternateStack;
use super::{Reason, Threads};
use crate::emulator::fault::{Trap, Trapping};
use crate::emulator::linux::time::Clock;
use crate::emulator::linux::{Call, Errno, Linux, PROCESS_ID, Reply, USER_ID};
use crate::emulator::linux::{get, put, put_unless_null};
use crate::emulator::memory::Memory;

const SIGNALS: u64 = 64;
const DEFAULT: u64 = 0;
const IGNORE: u64 = 1;
/// The set of `SIGKILL` and `SIGSTOP`, which cannot be blocked or handled.
const UNSTOPPABLE: u64 = 1 << 8 | 1 << 18;
const MAX_QUEUED: usize = 1 << 16;

/// A signal's number, from 1 to 64.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Signal(u8);

impl Signal {
    pub(super) const ILLEGAL_INSTRUCTION: Self = Self(4);
    pub(super) const BREAKPOINT: Self = Self(5);
    const ABORT: Self = Self(6);
    pub(super) const BUS_ERROR: Self = Self(7);
    pub(super) const SEGMENTATION_FAULT: Self = Self(11);
    pub(super) const BROKEN_PIPE: Self = Self(13);
    pub(super) const ALARM: Self = Self(14);
    const FIRST_REAL_TIME: Self = Self(32);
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

/// Where a signal came from: the fields of a `siginfo_t` after its number.
#[derive(Clone, Copy)]
pub struct Origin {
    pub(super) code: i32,
    pub(super) details: [u64; 2],
}

impl Origin {
    pub const PROCESS: Self = Self { code: 0, details: [PROCESS_ID | USER_ID << 32, 0] };
    pub const THREAD: Self = Self { code: -6, ..Self::PROCESS };
    pub(super) const KERNEL: Self = Self { code: 0x80, details: [0; 2] };

    /// Reads the `siginfo_t` of `sigqueue`.
    pub fn read(address: u64, memory: &mut Memory) -> Reply<Self> {
        let [_, code, sender, value] = get(memory, address)?;
        Ok(Self { code: code as i32, details: [sender, value] })
    }

    /// A `siginfo_t`.
    pub(super) fn describe(self, signal: Signal) -> [u64; 16] {
        let (Self { code, details }, mut info) = (self, [0; 16]);
        info[..4].copy_from_slice(&[signal.number(), (code as u32).into(), details[0], details[1]]);
        info
    }
}

/// Signals that have been sent and not delivered. No queue is empty.
#[derive(Clone, Default)]
pub(super) struct Pending(pub(super) BTreeMap<Signal, VecDeque<Origin>>);

impl Pending {
    pub(super) fn set(&self) -> u64 {
        self.0.keys().fold(0, |set, signal| set | signal.bit())
    }

    /// The lowest of those in `set`.
    fn first(&self, set: u64) -> Option<Signal> {
        self.0.keys().copied().find(|signal| set & signal.bit() != 0)
    }

    /// A real-time signal arrives as often as it is sent, and any other once.
    pub(super) fn add(&mut self, signal: Signal, origin: Origin) -> Reply {
        let queue = self.0.entry(signal).or_default();
        Errno::Again.unless(queue.len() < MAX_QUEUED)?;
        queue.extend((queue.is_empty() || signal >= Signal::FIRST_REAL_TIME).then_some(origin));
        Ok(0)
    }

    fn take(&mut self, signal: Signal) -> Option<Origin> {
        let origin = self.0.get_mut(&signal)?.pop_front();
        self.0.retain(|_, queue| !queue.is_empty());
        origin
    }

    /// Signal 0 only asks whether the receiver exists.
    fn send(&mut self, number: u64, origin: Origin) -> Reply {
        if number == 0 { Ok(0) } else { self.add(Signal::new(number)?, origin) }
    }
}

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
    /// For the main thread, or else for whichever first runs without blocking them.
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
        self.mask & signal.bit() != 0
    }

    pub(super) fn set_mask(&mut self, mask: u64) {
        self.mask = mask & !UNSTOPPABLE;
    }

    /// Uses the mask at `address`, unless that is null, until the call completes.
    pub fn mask_during_call(&mut self, address: u64, memory: &mut Memory) -> Reply<()> {
        if address != 0 && self.saved_mask.is_none() {
            let [mask] = get(memory, address)?;
            self.saved_mask = Some(std::mem::replace(&mut self.mask, mask & !UNSTOPPABLE));
        }
        Ok(())
    }

    pub(super) fn restore_mask(&mut self) {
        self.mask = self.saved_mask.take().unwrap_or(self.mask);
    }

    pub fn sigprocmask(&mut self, how: u64, new: u64, old: u64, memory: &mut Memory) -> Reply {
        const BLOCK: u64 = 0;
        const UNBLOCK: u64 = 1;
        const REPLACE: u64 = 2;
        let previous = self.mask;
        if new != 0 {
            let [set] = get(memory, new)?;
            self.set_mask(match how {
                BLOCK => previous | set,
                UNBLOCK => previous & !set,
                REPLACE => set,
                _ => return Err(Errno::Invalid.into()),
            });
        }
        put_unless_null(memory, old, &[previous])
    }
}

impl Signals {
    pub(super) fn action(&self, signal: Signal) -> Action {
        self.actions.get(&signal).copied().unwrap_or_default()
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

    /// The next signal that the running thread must act on. Those that it ignores are dropped.
    pub(super) fn next_for(&mut self, threads: &mut Threads) -> Option<Signal> {
        let thread = &mut threads.running.signals;
        let left_by_main = || {
            let main = threads.others.iter().find(|other| other.id == PROCESS_ID);
            main.map_or(u64::MAX, |main| main.signals.mask)
        };
        let left = if self.pending.set() == 0 { 0 } else { left_by_main() };
        loop {
            let own = thread.pending.first(!thread.mask);
            let signal = own.or_else(|| self.pending.first(!thread.mask & left))?;
            if !self.ignores(signal) {
                return Some(signal);
            }
            self.take(signal, thread);
        }
    }

    fn take(&mut self, signal: Signal, thread: &mut ThreadSignals) -> Origin {
        thread.pending.take(signal).or_else(|| self.pending.take(signal)).unwrap_or(Origin::KERNEL)
    }

    pub fn sigaction(
        &mut self,
        [number, new, old]: [u64; 3],
        threads: &mut Threads,
        memory: &mut Memory,
    ) -> Reply {
        let signal = Signal::new(number)?;
        let previous = self.action(signal);
        if new != 0 {
            Errno::Invalid.unless(signal.bit() & UNSTOPPABLE == 0)?;
            let [handler, flags, mask] = get(memory, new)?;
            self.actions.insert(signal, Action { handler, flags, mask: mask & !UNSTOPPABLE });
            if self.ignores(signal) {
                let own = threads.all().map(|thread| &mut thread.signals.pending);
                own.chain([&mut self.pending]).for_each(|pending| _ = pending.0.remove(&signal));
            }
        }
        put_unless_null(memory, old, &[previous.handler, previous.flags, previous.mask])
    }

    pub fn sigpending(&self, thread: &ThreadSignals, result: u64, memory: &mut Memory) -> Reply {
        put(memory, result, &[(thread.pending.set() | self.pending.set()) & thread.mask])
    }

    pub fn sigtimedwait(
        &mut self,
        thread: &mut ThreadSignals,
        call: Call,
        clock: &Clock,
        memory: &mut Memory,
    ) -> Reply {
        let [set, result, timeout, ..] = call.arguments;
        let [set] = get(memory, set)?.map(|set| set & !UNSTOPPABLE);
        match thread.pending.first(set).or_else(|| self.pending.first(set)) {
            Some(signal) => {
                put_unless_null(memory, result, &self.take(signal, thread).describe(signal))?;
                Ok(signal.number())
            }
            None if call.timed_out => Err(Errno::Again.into()),
            None => Reason::Event { remainder: 0 }.until(clock.after(timeout, memory)?),
        }
    }

    /// Sends a signal to a process or its group. There is only the one.
    pub fn kill(&mut self, id: u64, number: u64, origin: Origin) -> Reply {
        Errno::NoProcess.unless([0, PROCESS_ID].contains(&(id as i32).unsigned_abs().into()))?;
        self.pending.send(number, origin)
    }
}

impl Threads {
    pub fn kill(&mut self, [process, id, number]: [u64; 3], origin: Origin) -> Reply {
        Errno::Invalid.unless(process as i32 > 0 && id as i32 > 0)?;
        Errno::NoProcess.unless(process == PROCESS_ID)?;
        self.by_id(id)?.signals.pending.send(number, origin)
    }
}

impl Linux {
    /// Starts the handlers of the running thread's signals. One without a handler stops the program.
    pub(super) fn deliver_signals(&mut self, memory: &mut Memory) -> Trapping<()> {
        while let Some(signal) = self.signals.next_for(&mut self.threads) {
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

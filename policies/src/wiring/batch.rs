//! Signals as they are stored and handed on: many cycles at a time, and identical ones only once.

use std::hint::select_unpredictable;
use std::ops::Range;

use cyclestack_spec::{
    Announced, Committed, Cycle, Dispatched, Fetched, Held, Machine, Pc, Position, Signals, Stage,
};

use super::queue::Past;

/// One cycle, or several identical ones in which nothing moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stretch<'a> {
    /// The wires in the last of the cycles.
    pub signals: Signals<'a>,
    /// How many cycles.
    pub cycles: u64,
    /// How many instructions have committed by their end. No wire carries this.
    pub(crate) commits: u64,
    pub(crate) timed: [bool; 2],
}

impl<'a> Stretch<'a> {
    /// The first of the cycles.
    #[inline(always)]
    pub fn first(&self) -> Cycle {
        Cycle(self.signals.now.0 + 1 - self.cycles)
    }

    /// The wires in one of the cycles. Those of any but the last are kept in `idle`.
    #[inline(always)]
    pub(crate) fn signals_in<'s>(
        &'s self,
        cycle: Cycle,
        idle: &'s mut Option<Signals<'a>>,
    ) -> &'s Signals<'a> {
        // Inlined, `idle` would take up the caller's registers.
        #[cold]
        #[inline(never)]
        fn copy<'s, 'a>(
            signals: Signals<'a>,
            idle: &'s mut Option<Signals<'a>>,
        ) -> &'s Signals<'a> {
            idle.insert(signals)
        }
        if cycle == self.signals.now { &self.signals } else { copy(self.signals.at(cycle), idle) }
    }

    /// Whether the cycles are part of a stage's time, so that triggers may fire in them.
    #[inline]
    pub fn within(&self, stage: Stage) -> bool {
        self.timed[stage as usize]
    }

    /// Splits the cycles into the parts that a policy with this [`timer`](cyclestack_spec::About::timer)
    /// can tell apart: the first and last `timer` cycles stand alone, and those between are one
    /// part. Calls `each` with the signals of each part's last cycle, and the part's length.
    #[inline(always)]
    pub(crate) fn split(&self, timer: u32, mut each: impl FnMut(&Signals, u64)) {
        if self.cycles == 1 {
            return each(&self.signals, 1);
        }
        let (timer, mut done) = (u64::from(timer), 0);
        while done < self.cycles {
            let cycles =
                if done == timer { (self.cycles - done).saturating_sub(timer).max(1) } else { 1 };
            done += cycles;
            each(&self.signals.at(Cycle(self.first().0 + done - 1)), cycles);
        }
    }
}

/// The signals of consecutive cycles, as lists of what happens in them.
#[derive(Clone, Debug)]
pub struct SignalBatch {
    pub(super) machine: Machine,
    pub(super) segments: Vec<Segment>,
    pub(super) fetched: Past<Fetched>,
    pub(super) dispatched: Past<Dispatched>,
    pub(super) committed: Past<Committed>,
    /// The last is [`Hold::NONE`].
    pub(super) holds: Vec<Hold>,
}

/// Consecutive cycles that lie alike in each stage's time, and of which only the last can have a flush.
#[derive(Clone, Debug)]
pub(super) struct Segment {
    pub cycles: Range<Cycle>,
    pub timed: [bool; 2],
    /// The window before the first of them.
    pub window: Window,
    pub next_squashed: Option<Squashed>,
    pub flush: Option<Announced>,
}

/// How many instructions have committed, and how many have dispatched and are not squashed.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Window {
    pub head: u64,
    pub tail: u64,
}

/// An instruction that dispatches, and is the oldest to be squashed at the end of cycle `left`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Squashed {
    pub pc: Pc,
    /// How many instructions commit before it.
    pub older: u64,
    pub left: Cycle,
}

/// The cycles `from..until`, in which one set of resources holds one instruction.
#[derive(Clone, Copy, Debug)]
pub(super) struct Hold {
    pub from: Cycle,
    pub until: Cycle,
    pub held: Option<Held>,
}

impl Hold {
    pub const NONE: Hold = Hold { from: Cycle::NEVER, until: Cycle::NEVER, held: None };
}

impl SignalBatch {
    /// About as many as it has stretches.
    pub(super) fn expected_stretches(&self) -> usize {
        let cycles: u64 = self.segments.iter().map(|it| it.cycles.end - it.cycles.start).sum();
        cycles.min(self.fetched.len() as u64) as usize
    }

    /// Merges the lists by time.
    pub(super) fn append_to<'a>(&'a self, stretches: &mut Vec<Stretch<'a>>) {
        let (mut fetched, mut dispatched) = (self.fetched.cursor(), self.dispatched.cursor());
        let (mut committed, mut holds) = (self.committed.cursor(), &self.holds[..]);
        let (blank, stride) = (Signals::blank(&self.machine), Position::new(1, &self.machine));
        for segment in &self.segments {
            let (Range { start: mut now, end }, mut window) =
                (segment.cycles.clone(), segment.window);
            let idle_end = Cycle(end.0 - u64::from(segment.flush.is_some()));
            while now < end {
                let (mut signals, hold, mut next) = (blank, &holds[0], Cycle(now.0 + 1));
                signals.fetched = fetched.take(now);
                signals.dispatched = dispatched.take(now);
                signals.committed = committed.take(now);
                window.tail += signals.dispatched.len() as u64;
                window.head += signals.committed.len() as u64;
                (signals.tail, signals.head) =
                    (stride.times(window.tail), stride.times(window.head));
                let oldest = match segment.next_squashed {
                    Some(squashed) if squashed.older == window.head => Some(squashed.pc),
                    _ => committed.next_item().map(|op| op.pc),
                };
                signals.oldest = select_unpredictable(window.head < window.tail, oldest, None);
                signals.held = select_unpredictable(hold.from <= now, hold, &Hold::NONE).held;
                if signals.is_idle() {
                    let change = if hold.from <= now { hold.until } else { hold.from };
                    let moves =
                        [fetched.next_cycle(), dispatched.next_cycle(), committed.next_cycle()];
                    next = next.max(moves.into_iter().fold(idle_end.min(change), Cycle::min));
                }
                holds = &holds[usize::from(hold.until == next)..];
                signals.now = Cycle(next.0 - 1);
                let (cycles, commits, timed) = (next.0 - now.0, window.head, segment.timed);
                stretches.push(Stretch { signals, cycles, commits, timed });
                now = next;
            }
            if let Some(last) = stretches.last_mut() {
                last.signals.flush = segment.flush;
            }
        }
    }
}

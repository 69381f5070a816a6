//! Signals as they are stored and handed on: many cycles at a time, and identical ones only once.

use cyclestack_spec::{
    Announced, Committed, Cycle, Dispatched, Fetched, Held, Machine, Pc, Position, Signals, Stage,
};

/// One cycle, or several identical ones in which nothing moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stretch<'a> {
    /// The wires in the first of the cycles.
    pub signals: Signals<'a>,
    /// How many cycles.
    pub cycles: u64,
    /// How many instructions have committed by their end. No wire carries this.
    pub(crate) commits: u64,
    timed: [bool; 2],
}

impl<'a> Stretch<'a> {
    #[inline(always)]
    pub(crate) fn last(&self) -> Cycle {
        Cycle(self.signals.now.0 + self.cycles - 1)
    }

    /// The wires in one of the cycles. Those of any but the first are kept in `idle`.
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
            each(&self.signals.at(Cycle(self.signals.now.0 + done - 1)), cycles);
        }
    }
}

/// The signals of consecutive cycles.
#[derive(Clone, Debug)]
pub struct SignalBatch {
    pub(super) machine: Machine,
    pub(super) stretches: Vec<StoredStretch>,
    pub(super) fetched: Vec<Fetched>,
    pub(super) dispatched: Vec<Dispatched>,
    pub(super) committed: Vec<Committed>,
    /// Each with the place of its stretch.
    pub(super) flushes: Vec<(usize, Announced)>,
}

/// A stretch, with counts in place of the lists that the batch holds.
#[derive(Clone, Copy, Debug)]
pub(super) struct StoredStretch {
    pub(super) now: Cycle,
    pub(super) cycles: u64,
    pub(super) commits: u64,
    pub(super) held: Option<Held>,
    pub(super) oldest: Option<Pc>,
    pub(super) tail: Position,
    pub(super) head: Position,
    pub(super) fetched: u32,
    pub(super) dispatched: u32,
    pub(super) committed: u32,
    pub(super) timed: [bool; 2],
}

impl SignalBatch {
    pub(super) fn append_to<'a>(&'a self, stretches: &mut Vec<Stretch<'a>>) {
        let first = stretches.len();
        stretches.extend(self.stretches());
        for &(place, flush) in &self.flushes {
            stretches[first + place].signals.flush = Some(flush);
        }
    }

    /// The cycles in order, without their flushes.
    #[inline]
    fn stretches(&self) -> impl Iterator<Item = Stretch<'_>> {
        fn take<'a, T>(rest: &mut &'a [T], count: u32) -> &'a [T] {
            let taken;
            (taken, *rest) = rest.split_at(count as usize);
            taken
        }
        let (mut fetched, mut dispatched) = (&self.fetched[..], &self.dispatched[..]);
        let (mut committed, blank) = (&self.committed[..], Signals::blank(&self.machine));
        self.stretches.iter().map(move |stored| {
            let mut signals = blank;
            signals.now = stored.now;
            signals.fetched = take(&mut fetched, stored.fetched);
            signals.dispatched = take(&mut dispatched, stored.dispatched);
            signals.committed = take(&mut committed, stored.committed);
            (signals.held, signals.oldest) = (stored.held, stored.oldest);
            (signals.tail, signals.head) = (stored.tail, stored.head);
            Stretch { signals, cycles: stored.cycles, commits: stored.commits, timed: stored.timed }
        })
    }
}

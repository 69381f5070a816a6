//! Derives signals from lifetimes: the same facts, sorted by time and stripped of hindsight.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use crate::{
    Announced, Causes, Committed, Cycle, Dispatched, FetchTag, Fetched, Flush, FlushKind, Held,
    Lifetime, Machine, Pc, Position, Signals, Stage,
};

/// One cycle, or several identical ones in which nothing moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Run<'a> {
    /// The wires in the first of the cycles.
    pub signals: Signals<'a>,
    /// How many cycles.
    pub cycles: u64,
    timed: [bool; 2],
}

impl Run<'_> {
    /// The cycles of these batches, in order.
    pub fn all(batches: &[SignalBatch]) -> Vec<Run<'_>> {
        let mut runs = Vec::with_capacity(batches.iter().map(|batch| batch.runs.len()).sum());
        batches.iter().for_each(|batch| runs.extend(batch.runs()));
        runs
    }

    /// Whether the cycles are part of a stage's time, so that triggers may fire in them.
    #[inline]
    pub fn within(&self, stage: Stage) -> bool {
        self.timed[stage as usize]
    }
}

/// The signals of consecutive cycles.
#[derive(Clone, Debug)]
pub struct SignalBatch {
    machine: Machine,
    runs: Vec<StoredRun>,
    fetched: Vec<Fetched>,
    dispatched: Vec<Dispatched>,
    committed: Vec<Committed>,
    flushes: Vec<Announced>,
}

/// A run, with counts in place of the lists that the batch holds.
#[derive(Clone, Copy, Debug)]
struct StoredRun {
    now: Cycle,
    cycles: u64,
    held: Option<Held>,
    oldest: Option<Pc>,
    tail: Position,
    head: Position,
    fetched: u32,
    dispatched: u32,
    committed: u32,
    flush: bool,
    timed: [bool; 2],
}

impl SignalBatch {
    /// The cycles, in order.
    #[inline]
    pub fn runs(&self) -> impl Iterator<Item = Run<'_>> {
        fn take<'a, T>(rest: &mut &'a [T], count: u32) -> &'a [T] {
            rest.split_off(..count as usize).unwrap_or_default()
        }
        let (mut fetched, mut dispatched) = (&self.fetched[..], &self.dispatched[..]);
        let (mut committed, mut flushes) = (&self.committed[..], self.flushes.iter());
        let unused_bits = u32::BITS - self.machine.position_bits();
        self.runs.iter().map(move |run| Run {
            signals: Signals {
                machine: &self.machine,
                now: run.now,
                fetched: take(&mut fetched, run.fetched),
                dispatched: take(&mut dispatched, run.dispatched),
                held: run.held,
                tail: run.tail,
                committed: take(&mut committed, run.committed),
                head: run.head,
                oldest: run.oldest,
                flush: if run.flush { flushes.next().copied() } else { None },
                unused_bits,
            },
            cycles: run.cycles,
            timed: run.timed,
        })
    }
}

/// Things that happen in order of time, each with its cycle.
struct Queue<T> {
    cycles: Vec<Cycle>,
    items: Vec<T>,
    /// How many are past.
    past: usize,
}

impl<T: Copy> Queue<T> {
    fn new() -> Queue<T> {
        Queue { cycles: Vec::new(), items: Vec::new(), past: 0 }
    }

    #[inline]
    fn push(&mut self, cycle: Cycle, item: T) {
        self.cycles.push(cycle);
        self.items.push(item);
    }

    #[inline]
    fn next_cycle(&self) -> Cycle {
        self.cycles.get(self.past).copied().unwrap_or(Cycle::NEVER)
    }

    /// Moves past the things of cycle `now`, and gives them.
    #[inline]
    fn advance(&mut self, now: Cycle) -> &[T] {
        let first = self.past;
        self.past += self.cycles[first..].iter().take_while(|&&cycle| cycle == now).count();
        &self.items[first..self.past]
    }

    fn take_past(&mut self) -> Vec<T> {
        let past = std::mem::take(&mut self.past);
        self.cycles.drain(..past);
        let mut rest = Vec::with_capacity(self.items.capacity());
        rest.extend_from_slice(&self.items[past..]);
        self.items.truncate(past);
        std::mem::replace(&mut self.items, rest)
    }
}

/// The cycles `from..until`, in which one set of resources holds one instruction.
struct Hold {
    from: Cycle,
    until: Cycle,
    held: Held,
}

/// A flush that is yet to be announced. The order puts the oldest of a cycle first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Pending {
    at: Cycle,
    /// The number of its cause's record.
    record: u64,
    front_end: bool,
    /// How many instructions stand before its cause, committed ones included.
    older: u64,
    kind: FlushKind,
    pc: Pc,
    events: Causes,
}

/// Turns the records of a well-formed execution into [`Signals`].
pub struct Wiring {
    machine: Machine,
    /// The second position.
    stride: Position,
    // What is known of the records so far.
    records: u64,
    commits: u64,
    /// When each squashed record that may still be in the window leaves it.
    doomed: Vec<Cycle>,
    /// Flushes that may still remove later records, with the events that a replay carries over.
    removing: Vec<(Cycle, Causes)>,
    /// From when the next record to arrive is the first in line at dispatch.
    first_in_line: Cycle,
    /// No later record can change a cycle before this one.
    settled: Cycle,
    /// The number of the latest committed record, and when it passes each stage.
    last: (u64, [Cycle; 2]),
    first: [Cycle; 2],
    // What is yet to be put on the wires.
    fetches: Queue<Fetched>,
    dispatches: Queue<Dispatched>,
    commit_queue: Queue<Committed>,
    holds: VecDeque<Hold>,
    flushes: BinaryHeap<Reverse<Pending>>,
    // The processor at `now`.
    now: Cycle,
    /// The addresses of the instructions that have dispatched and are not squashed, but for the
    /// first so many that are `forgotten`.
    window: Vec<Pc>,
    forgotten: u64,
    committed: u64,
}

impl Wiring {
    /// Starts on an execution of `machine`.
    pub fn new(machine: &Machine) -> Wiring {
        Wiring {
            machine: *machine,
            stride: Position::new(1, machine),
            records: 0,
            commits: 0,
            doomed: Vec::new(),
            removing: Vec::new(),
            first_in_line: Cycle(0),
            settled: Cycle(0),
            last: (0, [Cycle(0); 2]),
            first: [Cycle::NEVER; 2],
            fetches: Queue::new(),
            dispatches: Queue::new(),
            commit_queue: Queue::new(),
            holds: VecDeque::new(),
            flushes: BinaryHeap::new(),
            now: Cycle::NEVER,
            window: Vec::new(),
            forgotten: 0,
            committed: 0,
        }
    }

    /// Takes the next records, and gives the signals of the cycles that no later record can change.
    pub fn accept(&mut self, lifetimes: &[Lifetime]) -> SignalBatch {
        lifetimes.iter().for_each(|life| self.push(life));
        self.emit_until(self.settled)
    }

    /// Gives the signals of the remaining cycles. The last record's flushes are not among them.
    pub fn finish(mut self) -> SignalBatch {
        let (last, [_, committed]) = self.last;
        self.flushes.retain(|Reverse(flush)| flush.record != last);
        self.emit_until(committed + 1)
    }

    /// As [`Position::new`].
    #[inline]
    fn position(&self, older: u64) -> Position {
        Position(self.stride.0.wrapping_mul(older as u32))
    }

    #[inline]
    fn push(&mut self, life: &Lifetime) {
        let (record, pc) = (self.records, life.pc);
        self.records += 1;
        if record == 0 {
            (self.now, self.first) = (life.fetched, [life.dispatched, life.left]);
        }
        let tag = FetchTag::new(record);
        self.fetches.push(life.fetched, Fetched { pc, tag });
        if life.arrived == Cycle::NEVER {
            return;
        }
        let mut carried = Causes::NONE;
        while let Some((_, events)) = self.removing.pop_if(|(at, _)| *at < life.arrived) {
            carried = events;
        }
        self.hold(life);
        if life.dispatched == Cycle::NEVER {
            return;
        }
        while self.doomed.pop_if(|left| *left < life.dispatched).is_some() {}
        let older = self.commits + self.doomed.len() as u64;
        let position = self.position(older);
        self.dispatches.push(life.dispatched, Dispatched { pc, tag, position, kind: life.kind });
        let events = life.all_events() | carried;
        if life.committed() {
            self.commit_queue.push(life.left, Committed { pc, position, events });
            self.commits += 1;
            self.settled = life.fetched;
            self.last = (record, [life.dispatched, life.left]);
        } else {
            self.doomed.push(life.left);
        }
        let mut announce = |at, kind, front_end| {
            self.flushes.push(Reverse(Pending { at, record, front_end, older, kind, pc, events }));
        };
        if let Some(kind) = life.redirect {
            announce(life.dispatched, kind, true);
        }
        if let Some(Flush { kind, at }) = life.flush {
            announce(at, kind, false);
            self.removing.push((at, if kind == FlushKind::Replay { events } else { Causes::NONE }));
        }
    }

    /// Notes the cycles in which `life` is first in line at dispatch and does not pass.
    #[inline]
    fn hold(&mut self, life: &Lifetime) {
        let end = life.dispatched.known().unwrap_or(life.left + 1);
        let mut from = life.arrived.max(self.first_in_line);
        while from < end {
            let (by, change) = life.refused_in(from);
            let until = change.min(end);
            self.holds.push_back(Hold { from, until, held: Held { pc: life.pc, by } });
            from = until;
        }
        self.first_in_line = self.first_in_line.max(end);
    }

    fn emit_until(&mut self, end: Cycle) -> SignalBatch {
        let expected = (end - self.now).min(self.fetches.items.len() as u64 * 2) as usize;
        let (mut runs, mut flushes) = (Vec::with_capacity(expected), Vec::new());
        while self.now < end {
            let run = self.step(end, &mut flushes);
            self.now = self.now + run.cycles;
            runs.push(run);
        }
        self.window.drain(..(self.committed - self.forgotten) as usize);
        self.forgotten = self.committed;
        SignalBatch {
            machine: self.machine,
            runs,
            fetched: self.fetches.take_past(),
            dispatched: self.dispatches.take_past(),
            committed: self.commit_queue.take_past(),
            flushes,
        }
    }

    #[inline]
    fn step(&mut self, end: Cycle, flushes: &mut Vec<Announced>) -> StoredRun {
        let now = self.now;
        let fetched = self.fetches.advance(now).len() as u32;
        let entering = self.dispatches.advance(now);
        let dispatched = entering.len() as u32;
        self.window.extend(entering.iter().map(|op| op.pc));
        let committed = self.commit_queue.advance(now).len() as u32;
        self.committed += u64::from(committed);

        while self.holds.pop_front_if(|hold| hold.until <= now).is_some() {}
        let (held, hold_changes) = match self.holds.front() {
            Some(hold) if hold.from <= now => (Some(hold.held), hold.until),
            Some(hold) => (None, hold.from),
            None => (None, Cycle::NEVER),
        };
        let mut run = StoredRun {
            now,
            cycles: 1,
            held: held.filter(|_| dispatched < self.machine.width),
            oldest: self.window.get((self.committed - self.forgotten) as usize).copied(),
            tail: self.position(self.forgotten + self.window.len() as u64),
            head: self.position(self.committed),
            fetched,
            dispatched,
            committed,
            flush: false,
            timed: [0, 1].map(|stage| (self.first[stage]..=self.last.1[stage]).contains(&now)),
        };
        let next_flush = self.flushes.peek().map_or(Cycle::NEVER, |Reverse(flush)| flush.at);
        if next_flush <= now {
            let flush = self.announce();
            run.flush = flush.is_some();
            flushes.extend(flush);
        } else if fetched + dispatched + committed == 0 {
            let moves = [
                self.fetches.next_cycle(),
                self.dispatches.next_cycle(),
                self.commit_queue.next_cycle(),
            ];
            run.cycles =
                moves.into_iter().fold(end.min(next_flush).min(hold_changes), Cycle::min) - now;
        }
        run
    }

    /// Takes this cycle's flushes, and carries out the oldest.
    fn announce(&mut self) -> Option<Announced> {
        let in_flight = self.forgotten + self.window.len() as u64;
        let mut oldest = None;
        while let Some(&Reverse(flush)) = self.flushes.peek().filter(|Reverse(f)| f.at <= self.now)
        {
            self.flushes.pop();
            // Where the redirected path dispatches right behind its cause, nothing was lost.
            let overtaken = flush.front_end && flush.older + 1 < in_flight;
            oldest = oldest.or((!overtaken).then_some(flush));
        }
        let Pending { older, kind, pc, events, front_end, .. } = oldest?;
        let kept = older + u64::from(kind != FlushKind::Replay);
        self.window.truncate((kept.max(self.committed) - self.forgotten) as usize);
        let cause = (older >= self.committed).then(|| self.position(older));
        Some(Announced {
            kind,
            first_removed: self.position(kept),
            cause,
            pc,
            events: if cause.is_some() { Causes::EVENTS & kind.cause() } else { events },
            front_end,
        })
    }
}

//! Derives signals from a stream of lifetimes: the same facts, sorted by time and stripped of
//! hindsight. [`signals_at`](cyclestack_spec::signals_at) defines them, and a law holds this equal to it.

mod batch;
mod queue;
mod stretches;

use std::cmp::Reverse;
use std::collections::{BinaryHeap, VecDeque};

use cyclestack_spec::{
    Announced, Attempts, Causes, Committed, Cycle, Dispatched, Execution, FetchTag, Fetched, Flush,
    FlushKind, Held, Lifetime, Machine, Pc, Position,
};

use batch::{Hold, Segment, Squashed, Window};
pub use batch::{SignalBatch, Stretch};
use queue::Queue;
pub(crate) use stretches::Awaited;
pub use stretches::Stretches;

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

/// Turns the records of a well-formed execution into signals.
pub struct Wiring {
    machine: Machine,
    /// The second position.
    stride: Position,
    // What is known of the records so far.
    records: u64,
    commits: u64,
    /// When each squashed record that may still be in the window leaves it.
    doomed: Vec<Cycle>,
    attempts: Attempts,
    /// From when the next record to arrive is held, unless it dispatches.
    first_in_line: Cycle,
    /// The number of the latest committed record, and when it passes each stage.
    last: (u64, [Cycle; 2]),
    first: [Cycle; 2],
    // What is yet to be put on the wires.
    fetches: Queue<Fetched>,
    dispatches: Queue<Dispatched>,
    commit_queue: Queue<Committed>,
    holds: Vec<Hold>,
    squashed: VecDeque<Squashed>,
    flushes: BinaryHeap<Reverse<Pending>>,
    // The processor at `now`.
    now: Cycle,
    window: Window,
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
            attempts: Attempts::default(),
            first_in_line: Cycle(0),
            last: (0, [Cycle(0); 2]),
            first: [Cycle::NEVER; 2],
            fetches: Queue::new(),
            dispatches: Queue::new(),
            commit_queue: Queue::new(),
            holds: Vec::new(),
            squashed: VecDeque::new(),
            flushes: BinaryHeap::new(),
            now: Cycle::NEVER,
            window: Window::default(),
        }
    }

    /// The signals of a whole execution, whose records are taken `batch` at a time.
    pub fn batches(execution: &Execution, batch: usize) -> Vec<SignalBatch> {
        let mut wiring = Wiring::new(&execution.machine);
        let mut batches: Vec<_> =
            execution.lifetimes.chunks(batch).map(|records| wiring.accept(records)).collect();
        batches.push(wiring.finish());
        batches
    }

    /// Takes the next records, and gives the signals of the cycles that no later record can change.
    pub fn accept(&mut self, lifetimes: &[Lifetime]) -> SignalBatch {
        self.fetches.reserve(lifetimes.len());
        self.dispatches.reserve(lifetimes.len());
        self.commit_queue.reserve(lifetimes.len());
        if let (0, Some(first)) = (self.records, lifetimes.first()) {
            (self.now, self.first) = (first.fetched, [first.dispatched, first.left]);
        }
        let earlier = self.records;
        self.records += lifetimes.len() as u64;
        let records = lifetimes.iter().enumerate().map(move |(i, life)| (earlier + i as u64, life));
        self.fetches.extend(
            records
                .clone()
                .map(|(record, life)| (life.fetched, Fetched::new(life.pc, FetchTag::new(record)))),
        );
        for (record, life) in records.clone().filter(|(_, life)| life.arrived != Cycle::NEVER) {
            self.push(record, life);
        }
        let Some((record, last)) = records.rev().find(|(_, life)| life.committed()) else {
            return self.emit_until(Cycle(0));
        };
        self.last = (record, [last.dispatched, last.left]);
        self.emit_until(last.fetched)
    }

    /// Gives the signals of the remaining cycles. The last record's flushes are not among them.
    pub fn finish(mut self) -> SignalBatch {
        let (last, [_, committed]) = self.last;
        self.flushes.retain(|Reverse(flush)| flush.record != last);
        self.emit_until(committed + 1)
    }

    #[inline]
    fn position(&self, older: u64) -> Position {
        self.stride.times(older)
    }

    /// Takes a record that has arrived at dispatch, and whose number is `record`.
    #[inline]
    fn push(&mut self, record: u64, life: &Lifetime) {
        let Some(dispatched) = life.dispatched.known() else {
            self.hold(life, life.left + 1);
            return self.first_in_line = self.first_in_line.max(life.left + 1);
        };
        self.hold(life, dispatched);
        while self.doomed.pop_if(|left| *left < dispatched).is_some() {}
        let (pc, older) = (life.pc, self.commits + self.doomed.len() as u64);
        let (tag, position) = (FetchTag::new(record), self.position(older));
        let slots = self.dispatches.push(dispatched, Dispatched::new(pc, tag, position, life.kind));
        // In a cycle whose slots are all taken, the next is not held.
        self.first_in_line = Cycle(dispatched.0 + u64::from(slots == self.machine.width as usize));
        let mut events = life.events | self.attempts.events;
        if life.flush_kind().is_some() {
            events |= life.all_events();
            self.expect_flushes(record, life, older, events);
        }
        if life.committed() {
            self.commit_queue.push(life.left, Committed::new(pc, position, events));
            self.commits += 1;
            self.attempts = Attempts::after(life);
        } else {
            if self.doomed.is_empty() {
                self.squashed.push_back(Squashed { pc, older, left: life.left });
            }
            self.doomed.push(life.left);
            self.attempts.note(life);
        }
    }

    #[inline(never)]
    fn expect_flushes(&mut self, record: u64, life: &Lifetime, older: u64, events: Causes) {
        let redirect = life.redirect.map(|kind| (Flush::new(kind, life.dispatched), true));
        let flushes = redirect.into_iter().chain(life.flush.map(|flush| (flush, false)));
        self.flushes.extend(flushes.map(|(Flush { kind, at, .. }, front_end)| {
            Reverse(Pending { at, record, front_end, older, kind, pc: life.pc, events })
        }));
    }

    /// Notes the cycles before `end` in which `life` is first in line at dispatch.
    #[inline(always)]
    fn hold(&mut self, life: &Lifetime, end: Cycle) {
        let mut from = life.arrived.max(self.first_in_line);
        while from < end {
            let (by, change) = life.refused_in(from);
            let until = change.min(end);
            self.holds.push(Hold { from, until, held: Some(Held::new(life.pc, by)) });
            from = until;
        }
    }

    fn emit_until(&mut self, end: Cycle) -> SignalBatch {
        let segments = std::iter::from_fn(|| (self.now < end).then(|| self.segment(end))).collect();
        self.fetches.pass(end);
        let holds = &self.holds[..self.holds.partition_point(|hold| hold.from < end)];
        let holds = [holds, &[Hold::NONE]].concat();
        self.holds.drain(..self.holds.partition_point(|hold| hold.until <= end));
        SignalBatch {
            machine: self.machine,
            segments,
            fetched: self.fetches.take_past(),
            dispatched: self.dispatches.take_past(),
            committed: self.commit_queue.take_past(),
            holds,
        }
    }

    /// Moves past the next segment, which ends by `end`.
    fn segment(&mut self, end: Cycle) -> Segment {
        let (now, window) = (self.now, self.window);
        let times = [0, 1].map(|stage| self.first[stage]..self.last.1[stage] + 1);
        let flushed = self.flushes.peek().map(|Reverse(flush)| flush.at + 1);
        let edges = times.iter().flat_map(|time| [time.start, time.end]).chain(flushed);
        self.now = edges.filter(|&edge| edge > now).fold(end, Cycle::min);
        self.window.tail += self.dispatches.pass(self.now);
        self.window.head += self.commit_queue.pass(self.now);
        while self.squashed.pop_front_if(|squashed| squashed.left < now).is_some() {}
        Segment {
            cycles: now..self.now,
            timed: times.map(|time| time.contains(&now)),
            window,
            next_squashed: self.squashed.front().copied(),
            flush: self.announce(),
        }
    }

    /// Takes the flushes of the cycle that has just passed, and carries out the oldest.
    fn announce(&mut self) -> Option<Announced> {
        let Window { head, tail } = self.window;
        let mut oldest = None;
        while let Some(&Reverse(flush)) = self.flushes.peek().filter(|Reverse(f)| f.at < self.now) {
            self.flushes.pop();
            // Where the redirected path dispatches right behind its cause, nothing was lost.
            let overtaken = flush.front_end && flush.older + 1 < tail;
            oldest = oldest.or((!overtaken).then_some(flush));
        }
        let Pending { older, kind, pc, events, front_end, .. } = oldest?;
        let kept = older + u64::from(kind != FlushKind::Replay);
        self.window.tail = tail.min(kept.max(head));
        let cause = (older >= head).then(|| self.position(older));
        let events = if cause.is_some() { Causes::EVENTS & kind.cause() } else { events };
        Some(Announced::new(kind, self.position(kept), cause, pc, events, front_end))
    }
}

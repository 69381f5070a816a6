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

use batch::StoredStretch;
pub use batch::{SignalBatch, Stretch};
use queue::Queue;
pub(crate) use stretches::Awaited;
pub use stretches::Stretches;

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
            attempts: Attempts::default(),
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
        lifetimes.iter().for_each(|life| self.push(life));
        self.emit_until(self.settled)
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

    #[inline]
    fn push(&mut self, life: &Lifetime) {
        let (record, pc) = (self.records, life.pc);
        self.records += 1;
        if record == 0 {
            (self.now, self.first) = (life.fetched, [life.dispatched, life.left]);
        }
        let tag = FetchTag::new(record);
        self.fetches.push(life.fetched, Fetched::new(pc, tag));
        if life.arrived == Cycle::NEVER {
            return;
        }
        self.hold(life);
        if life.dispatched == Cycle::NEVER {
            return;
        }
        while self.doomed.pop_if(|left| *left < life.dispatched).is_some() {}
        let older = self.commits + self.doomed.len() as u64;
        let position = self.position(older);
        self.dispatches.push(life.dispatched, Dispatched::new(pc, tag, position, life.kind));
        let events = life.all_events() | self.attempts.events;
        if life.committed() {
            self.commit_queue.push(life.left, Committed::new(pc, position, events));
            self.commits += 1;
            self.attempts = Attempts::after(life);
            self.settled = life.fetched;
            self.last = (record, [life.dispatched, life.left]);
        } else {
            self.doomed.push(life.left);
            self.attempts.note(life);
        }
        let mut announce = |at, kind, front_end| {
            self.flushes.push(Reverse(Pending { at, record, front_end, older, kind, pc, events }));
        };
        if let Some(kind) = life.redirect {
            announce(life.dispatched, kind, true);
        }
        if let Some(Flush { kind, at, .. }) = life.flush {
            announce(at, kind, false);
        }
    }

    /// Notes the cycles in which `life` is first in line at dispatch and does not pass.
    #[inline]
    fn hold(&mut self, life: &Lifetime) {
        let end = life.dispatched.known().unwrap_or(life.left + 1);
        let from = life.arrived.max(self.first_in_line);
        // In a cycle whose slots are all taken, it is not held.
        let mut from =
            Cycle(from.0 + u64::from(self.dispatches.size_in(from) == self.machine.width));
        while from < end {
            let (by, change) = life.refused_in(from);
            let until = change.min(end);
            self.holds.push_back(Hold { from, until, held: Held::new(life.pc, by) });
            from = until;
        }
        self.first_in_line = self.first_in_line.max(end);
    }

    fn emit_until(&mut self, end: Cycle) -> SignalBatch {
        let expected = (end - self.now).min(self.fetches.len() as u64 * 2) as usize;
        let (mut stretches, mut flushes) = (Vec::with_capacity(expected), Vec::new());
        while self.now < end {
            let stretch = self.step(end, |flush| flushes.push((stretches.len(), flush)));
            self.now = self.now + stretch.cycles;
            stretches.push(stretch);
        }
        self.window.drain(..(self.committed - self.forgotten) as usize);
        self.forgotten = self.committed;
        SignalBatch {
            machine: self.machine,
            stretches,
            fetched: self.fetches.take_past(),
            dispatched: self.dispatches.take_past(),
            committed: self.commit_queue.take_past(),
            flushes,
        }
    }

    #[inline]
    fn step(&mut self, end: Cycle, announced: impl FnOnce(Announced)) -> StoredStretch {
        let now = self.now;
        let fetched = self.fetches.advance(now).len() as u32;
        let entering = self.dispatches.advance(now);
        let dispatched = entering.len() as u32;
        // `extend` would set up a vector loop, for these few.
        entering.iter().for_each(|op| self.window.push(op.pc));
        let committed = self.commit_queue.advance(now).len() as u32;
        self.committed += u64::from(committed);

        while self.holds.pop_front_if(|hold| hold.until <= now).is_some() {}
        let (held, hold_changes) = match self.holds.front() {
            Some(hold) if hold.from <= now => (Some(hold.held), hold.until),
            Some(hold) => (None, hold.from),
            None => (None, Cycle::NEVER),
        };
        let mut stretch = StoredStretch {
            now,
            cycles: 1,
            commits: self.committed,
            held,
            oldest: self.window.get((self.committed - self.forgotten) as usize).copied(),
            tail: self.position(self.forgotten + self.window.len() as u64),
            head: self.position(self.committed),
            fetched,
            dispatched,
            committed,
            timed: [0, 1].map(|stage| (self.first[stage]..=self.last.1[stage]).contains(&now)),
        };
        let next_flush = self.flushes.peek().map_or(Cycle::NEVER, |Reverse(flush)| flush.at);
        if next_flush <= now {
            if let Some(flush) = self.announce() {
                announced(flush)
            }
        } else if fetched + dispatched + committed == 0 {
            let moves = [
                self.fetches.next_cycle(),
                self.dispatches.next_cycle(),
                self.commit_queue.next_cycle(),
            ];
            stretch.cycles =
                moves.into_iter().fold(end.min(next_flush).min(hold_changes), Cycle::min) - now;
        }
        stretch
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
        let events = if cause.is_some() { Causes::EVENTS & kind.cause() } else { events };
        Some(Announced::new(kind, self.position(kept), cause, pc, events, front_end))
    }
}

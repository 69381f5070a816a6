//! The attribution rule as a stream: constant work for each record, however long it waited,
//! and memory that follows the number of static instructions.

use std::ops::RangeInclusive;

use crate::code_map::Flow;
use crate::ledger::{Index, Ledger};
use crate::{
    Attempts, Cause, Causes, Checker, CodeMap, Cycle, Flaw, FlushKind, IllFormed, Lifetime,
    Machine, Profile, Sink, Source, SourceError, Stage, State, TICKS_PER_COMMIT_CYCLE,
    commit_share,
};

/// The exact cycle stacks of an execution, at both stages.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Stacks {
    pub(crate) machine: Machine,
    pub(crate) profiles: [Profile; 2],
    pub(crate) times: [RangeInclusive<Cycle>; 2],
    pub(crate) flow: Flow,
    code: CodeMap,
    pub(crate) instructions: u64,
}

impl Stacks {
    pub(crate) fn new(
        machine: Machine,
        profiles: [Profile; 2],
        times: [RangeInclusive<Cycle>; 2],
        flow: Flow,
        instructions: u64,
    ) -> Stacks {
        // Every committed instruction has `base` time.
        let mut statics: Vec<_> = profiles[0].ticks().map(|(component, _)| component.pc).collect();
        statics.dedup();
        let code = CodeMap::from_flow(&statics, &flow);
        Stacks { machine, profiles, times, flow, code, instructions }
    }

    /// Plays `source` and attributes all of its time.
    pub fn of(source: &mut dyn Source) -> Result<Stacks, SourceError> {
        let mut reference = Reference::for_source(source);
        source.play(&mut reference)?;
        Ok(reference.finish()?)
    }

    /// The machine that ran the execution.
    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// The stacks at one stage.
    pub fn at(&self, stage: Stage) -> &Profile {
        &self.profiles[stage as usize]
    }

    /// The first and the last cycle of a stage's time.
    pub fn time(&self, stage: Stage) -> RangeInclusive<Cycle> {
        self.times[stage as usize].clone()
    }

    /// The basic blocks that the execution shows. It knows no functions.
    pub fn code(&self) -> &CodeMap {
        &self.code
    }

    /// The committed instructions; later micro-ops are not counted.
    pub fn instructions(&self) -> u64 {
        self.instructions
    }
}

/// A [`Sink`] that checks an execution and computes its [`Stacks`].
#[derive(Default)]
pub struct Reference {
    stream: Option<Box<Stream>>,
    checker: Option<Checker>,
    trusting: bool,
}

impl Reference {
    /// One that leaves out the check where `source` needs none. A debug build always checks.
    #[doc(hidden)]
    pub fn for_source(source: &dyn Source) -> Reference {
        let trusting = source.is_well_formed() && !cfg!(debug_assertions);
        Reference { trusting, ..Reference::default() }
    }

    /// For each committed record of the last batch, the number of its address. Addresses are
    /// numbered from 0, in the order in which they first commit.
    #[doc(hidden)]
    pub fn indices(&self) -> &[u32] {
        self.stream.as_ref().map_or(&[], |stream| &stream.indices)
    }

    /// The stacks of all that was played.
    pub fn finish(self) -> Result<Stacks, IllFormed> {
        self.checker.iter().try_for_each(Checker::finish)?;
        self.stream.ok_or(Flaw::NoCommit)?.finish()
    }
}

impl Sink for Reference {
    fn start(&mut self, machine: &Machine) -> Result<(), SourceError> {
        self.checker = (!self.trusting).then(|| Checker::new(machine)).transpose()?;
        self.stream = Some(Box::new(Stream {
            machine: *machine,
            first: None,
            prev: Prev::default(),
            attempts: Attempts::default(),
            group: Vec::new(),
            ledger: Ledger::default(),
            indices: Vec::new(),
            instructions: 0,
        }));
        Ok(())
    }

    fn accept(&mut self, lifetimes: &[Lifetime]) -> Result<(), SourceError> {
        let stream = self.stream.as_mut().ok_or("records came before the machine was named")?;
        if let Some(checker) = &mut self.checker {
            lifetimes.iter().try_for_each(|life| checker.check(life))?;
        }
        stream.indices.clear();
        lifetimes.iter().for_each(|life| stream.push(life));
        Ok(())
    }
}

struct Stream {
    machine: Machine,
    /// When the first instruction dispatched and committed.
    first: Option<[Cycle; 2]>,
    prev: Prev,
    attempts: Attempts,
    /// The index in the ledger and the events of each instruction that commits in `prev`'s cycle.
    group: Vec<(Index, Causes)>,
    ledger: Ledger,
    indices: Vec<Index>,
    instructions: u64,
}

/// The latest committed instruction.
#[derive(Clone, Copy, Default)]
struct Prev {
    index: Index,
    events: Causes,
    flush: Option<FlushKind>,
    dispatched: Cycle,
    /// The slots of that cycle up to and including its own.
    slots: u32,
    committed: Cycle,
}

/// The time lost at one stage between two committed instructions: part of one cycle, then whole
/// ones. It is handed out from its start.
struct Gap {
    from: Cycle,
    /// The ticks of cycle `from` that are already charged.
    taken: u64,
    end: Cycle,
    ticks_per_cycle: u64,
}

impl Gap {
    /// The ticks that are left before `cycle`.
    #[inline]
    fn take_until(&mut self, cycle: Cycle) -> u128 {
        let cycles = cycle.min(self.end) - self.from;
        if cycles == 0 {
            return 0;
        }
        self.from = self.from + cycles;
        u128::from(cycles) * u128::from(self.ticks_per_cycle)
            - u128::from(std::mem::take(&mut self.taken))
    }
}

impl Stream {
    #[inline]
    fn push(&mut self, life: &Lifetime) {
        if life.committed() {
            self.commit(life);
        } else {
            self.attempts.note(life);
        }
    }

    #[inline]
    fn commit(&mut self, next: &Lifetime) {
        let events = next.all_events() | self.attempts.events;
        let index = self.ledger.index_after(self.prev.index, next);
        self.indices.push(index);
        let mut slots = 1;
        if self.first.is_none() {
            self.first = Some([next.dispatched, next.left]);
        } else {
            if next.dispatched == self.prev.dispatched {
                slots += self.prev.slots;
            } else if self.prev.slots < self.machine.width
                || next.dispatched > self.prev.dispatched + 1
            {
                self.lost_at_dispatch(next, index, events);
            }
            if next.left > self.prev.committed {
                self.close_group();
                self.lost_at_commit(next, index, events);
            }
        }
        self.ledger.at(index).dispatch_base += 1;
        self.instructions += u64::from(!next.continues);
        self.group.push((index, events));
        self.prev = Prev {
            index,
            events,
            flush: next.flush_kind(),
            dispatched: next.dispatched,
            slots,
            committed: next.left,
        };
        self.attempts = Attempts::after(next);
    }

    /// When `prev`'s flush stops owning the time before `next` arrives, and the state after that.
    #[inline]
    fn refill(&self, stage: Stage, arrival: Cycle) -> (Cycle, State) {
        match self.attempts.first {
            Some(attempt) => (attempt[stage as usize].min(arrival), State::Flush),
            None => (arrival, State::Starved),
        }
    }

    fn lost_at_dispatch(&mut self, next: &Lifetime, index: Index, events: Causes) {
        let (stage, prev) = (Stage::Dispatch, self.prev);
        let mut gap = Gap {
            from: prev.dispatched,
            taken: prev.slots.into(),
            end: next.dispatched,
            ticks_per_cycle: self.machine.width.into(),
        };
        let (refilled, state) = self.refill(stage, next.arrived);
        if let Some(kind) = prev.flush {
            self.ledger.charge(
                stage,
                prev.index,
                State::Flush,
                kind.cause().into(),
                gap.take_until(refilled),
            );
        }
        let causes = match state {
            State::Flush => Cause::Replay.into(),
            _ => (events & Causes::FETCH_MISSES).or(Cause::Bubble),
        };
        self.ledger.charge(stage, index, state, causes, gap.take_until(next.arrived));
        while gap.from < gap.end {
            let (causes, change) = next.refused_in(gap.from);
            self.ledger.charge(stage, index, State::Stall, causes, gap.take_until(change));
        }
    }

    #[inline]
    fn lost_at_commit(&mut self, next: &Lifetime, index: Index, events: Causes) {
        let (stage, prev) = (Stage::Commit, self.prev);
        let mut gap = Gap {
            from: prev.committed + 1,
            taken: 0,
            end: next.left,
            ticks_per_cycle: TICKS_PER_COMMIT_CYCLE,
        };
        if next.dispatched > gap.from {
            let (refilled, state) = self.refill(stage, next.dispatched);
            if prev.flush.is_some() {
                self.ledger.charge(
                    stage,
                    prev.index,
                    State::Flush,
                    prev.events,
                    gap.take_until(refilled),
                );
            }
            self.ledger.charge(stage, index, state, events, gap.take_until(next.dispatched));
        }
        let stalled = gap.take_until(next.left);
        if events.is_empty() {
            self.ledger.at(index).commit_stall += stalled;
        } else {
            self.ledger.charge(stage, index, State::Stall, events, stalled);
        }
    }

    #[inline]
    fn close_group(&mut self) {
        let size = self.group.len();
        for (rank, (index, events)) in self.group.drain(..).enumerate() {
            let ticks = commit_share(rank, size).into();
            if events.is_empty() {
                self.ledger.at(index).commit_base += ticks;
            } else {
                self.ledger.charge(Stage::Commit, index, State::Base, events, ticks);
            }
        }
    }

    fn finish(mut self) -> Result<Stacks, IllFormed> {
        self.close_group();
        let [dispatched, committed] = self.first.ok_or(Flaw::NoCommit)?;
        let (profiles, flow) = self.ledger.finish(&self.machine);
        let times = [dispatched..=self.prev.dispatched, committed..=self.prev.committed];
        Ok(Stacks::new(self.machine, profiles, times, flow, self.instructions))
    }
}

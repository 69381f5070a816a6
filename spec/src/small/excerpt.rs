//! The owners of one cycle of a run that has no bound on its length.
//!
//! For a cycle c, the rule reads only the committed instructions that pass in c, `prev`, `next`, and
//! the first attempt at `next`. Of their times it asks only whether they are before c, in it or
//! after it. An excerpt gathers that much as the run goes on, and hands it to [`rule::owners`].

use crate::{
    Causes, Component, Cycle, Execution, Fate, Flush, FlushKind, Lifetime, Machine, Pc, Signals,
    Stage, Table, rule,
};

const BEFORE: Cycle = Cycle(0);
const C: Cycle = Cycle(1);
const AFTER: Cycle = Cycle(2);

/// The address and events of a committed instruction.
type Record = (Pc, Causes);

/// What is known so far of the records that decide the owners of cycle c at a stage. It starts
/// before the first cycle of a run.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Excerpt {
    stage: Stage,
    /// Whether an instruction has passed the stage by c.
    begun: bool,
    /// How many in the window passed the stage by c, and how many of those did so in c.
    passed: usize,
    passed_in_c: usize,
    /// Those that passed in c and have committed.
    passing: Table<Record>,
    /// The flush or redirect that `prev` made, and `prev` once that has committed.
    prev: Option<(FlushKind, Record)>,
    /// When the first attempt at `next` arrived.
    attempt: Option<Cycle>,
    /// If the instruction that stands to be `next` had arrived by c: the resources that refused it.
    arrived: Option<Causes>,
    next: Option<Record>,
}

impl Excerpt {
    /// Before a run.
    pub fn new(stage: Stage) -> Excerpt {
        Excerpt {
            stage,
            begun: false,
            passed: 0,
            passed_in_c: 0,
            passing: Table::new(),
            prev: None,
            attempt: None,
            arrived: None,
            next: None,
        }
    }

    /// The stage whose owners it gives.
    pub fn stage(&self) -> Stage {
        self.stage
    }

    /// One cycle later, while c is yet to come. Only what befell the youngest records is kept.
    pub fn skip(&self, signals: &Signals) -> Excerpt {
        let Excerpt { begun, prev, attempt, .. } = self.cut(Stage::Dispatch, signals);
        Excerpt { begun, prev, attempt: attempt.map(|_| C), ..Excerpt::new(self.stage) }
    }

    /// Takes this cycle as c, after all earlier ones were skipped. None before the stage's time.
    pub fn open(&self, signals: &Signals) -> Option<Excerpt> {
        Some(self.cut(self.stage, signals)).filter(|excerpt| excerpt.begun)
    }

    /// Divides the records into those that have passed `stage` by this cycle, and the others.
    fn cut(&self, stage: Stage, signals: &Signals) -> Excerpt {
        let (dispatched, committed) = (signals.dispatched.len(), signals.committed.len());
        let window = committed + signals.commits_before(signals.tail);
        let mut excerpt = self.clone();
        excerpt.begun |= if self.stage == Stage::Dispatch { dispatched } else { committed } > 0;
        (excerpt.passed, excerpt.passed_in_c, excerpt.arrived) = match stage {
            Stage::Dispatch => (window, dispatched, signals.held.map(|held| held.by)),
            Stage::Commit => (committed, committed, signals.oldest.map(|_| Causes::NONE)),
        };
        // What was kept is about the youngest record, which may no longer be `prev`.
        if dispatched > 0 || excerpt.passed < window {
            (excerpt.prev, excerpt.attempt) = (None, None);
        }
        excerpt.follow(signals);
        excerpt
    }

    /// Takes in a cycle after c.
    pub fn follow(&mut self, signals: &Signals) {
        // At dispatch the rule reads no events but `next`'s.
        let read = if self.stage == Stage::Commit { Causes::EVENTS } else { Causes::NONE };
        for op in signals.committed {
            if self.passed == 0 {
                self.next.get_or_insert((op.pc, op.events));
                return;
            }
            if self.passed == self.passed_in_c {
                self.passing.push((op.pc, op.events & read));
                self.passed_in_c -= 1;
            }
            self.passed -= 1;
            if let Some((_, prev)) = self.prev.as_mut().filter(|_| self.passed == 0) {
                *prev = (op.pc, op.events & read);
            }
        }
        let Some(flush) = signals.flush.filter(|_| self.next.is_none()) else { return };
        // A flush that spares `next` is none of this cycle's business.
        let Some(removed) = self.passed.checked_sub(signals.commits_before(flush.first_removed))
        else {
            return;
        };
        (self.prev, self.attempt) = match flush.kind {
            FlushKind::Replay if removed > 0 => (None, Some(C)),
            FlushKind::Replay if self.arrived.is_some() => (self.prev, Some(C)),
            FlushKind::Replay => (self.prev, self.attempt.or(Some(AFTER))),
            kind => (Some((kind, (flush.pc, flush.events & read))), None),
        };
        self.arrived = self.arrived.filter(|_| flush.front_end);
        self.passed -= removed;
        self.passed_in_c = self.passed_in_c.saturating_sub(removed);
    }

    /// The owners of c with their ticks, once they are certain and have all committed. If the run
    /// has `ended`, they are certain, and there are none if c lay after the stage's time.
    pub fn owners(&self, machine: &Machine, ended: bool) -> Option<Vec<(Component, u64)>> {
        let record = |(pc, events): Record, arrives, passes| {
            let life = match self.stage {
                Stage::Dispatch => Lifetime::committing(pc, arrives, passes, AFTER),
                Stage::Commit => Lifetime::committing(pc, BEFORE, arrives, passes),
            };
            Lifetime { events, ..life }
        };
        let (redirect, prev) = self.prev.unzip();
        let mut lifetimes = vec![record(prev.unwrap_or_default(), BEFORE, BEFORE)];
        lifetimes.extend(self.passing.iter().map(|&it| record(it, C, C)));
        lifetimes[self.passing.len()].redirect = redirect;
        lifetimes.extend(self.attempt.map(|arrives| Lifetime {
            fate: Fate::Squashed,
            flush: Some(Flush::new(FlushKind::Replay, AFTER)),
            ..record(Record::default(), arrives, AFTER)
        }));
        // Until `next` commits, a blank record stands for it.
        let blank = self.next.is_none().then_some(lifetimes.len());
        if !ended || blank.is_none() {
            let arrives = if self.arrived.is_some() { C } else { AFTER };
            let mut next = record(self.next.unwrap_or_default(), arrives, AFTER);
            self.arrived.unwrap_or_default().iter().for_each(|by| next.refuse(by, AFTER));
            lifetimes.push(next);
        }
        let owners = rule::owners(&Execution { machine: *machine, lifetimes }, self.stage, C);
        let certain = self.passed == 0 && owners.iter().all(|owner| Some(owner.record) != blank);
        certain.then(|| owners.iter().map(|owner| (owner.component, owner.ticks)).collect())
    }
}

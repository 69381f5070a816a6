//! A pipeline that does as a script says, as far as that is possible. Any script gives a
//! well-formed execution, so shrinking a script shrinks its execution.

use std::collections::VecDeque;

use crate::{Cause, Causes, Cycle, Execution, Fate, Flush, FlushKind, Lifetime, Machine, Pc};

/// What happens in one cycle.
#[derive(Clone, Debug, Default)]
pub(super) struct Step {
    /// Cycles of nothing before it.
    pub idle: u64,
    pub fetch: Vec<Instruction>,
    /// How many of the youngest in the front end are not yet offered to dispatch.
    pub withhold: usize,
    /// How many of the dispatches that are possible do not happen.
    pub refuse: usize,
    pub commit: usize,
    /// Each flush's cause, counted back from the youngest in the window, and its kind.
    pub flushes: Vec<(usize, FlushKind)>,
}

/// What is known of an instruction when it is fetched.
#[derive(Clone, Debug)]
pub(super) struct Instruction {
    pub pc: Pc,
    pub events: Causes,
    /// For how many cycles from its arrival each resource refuses it, if it waits so long.
    pub refusals: Vec<(Cause, u64)>,
    /// A front-end redirect after it, with the number of records that this drops.
    pub redirect: Option<(FlushKind, u64)>,
}

struct Pipeline {
    machine: Machine,
    now: Cycle,
    records: Vec<Lifetime>,
    front_end: VecDeque<(usize, Vec<(Cause, u64)>)>,
    window: VecDeque<usize>,
    last_committed: Option<usize>,
}

/// Runs `script`, after one instruction that is sure to commit, and then lets the pipeline drain.
pub(super) fn run(machine: Machine, script: &[Step]) -> Execution {
    let mut pipeline = Pipeline {
        machine,
        now: Cycle(0),
        records: vec![Lifetime::new(Pc(0x100), Cycle(0))],
        front_end: VecDeque::from([(0, Vec::new())]),
        window: VecDeque::new(),
        last_committed: None,
    };
    script.iter().for_each(|step| pipeline.cycle(step));
    while !(pipeline.front_end.is_empty() && pipeline.window.is_empty()) {
        pipeline.cycle(&Step { commit: usize::MAX, ..Step::default() });
    }
    pipeline.records.truncate(pipeline.last_committed.map_or(0, |last| last + 1));
    Execution { machine, lifetimes: pipeline.records }
}

impl Pipeline {
    fn cycle(&mut self, step: &Step) {
        self.now = self.now + step.idle;
        step.fetch.iter().for_each(|instruction| self.fetch(instruction));
        self.dispatch(step.withhold, step.refuse);
        for record in self
            .window
            .drain(..self.window.len().min(step.commit).min(self.machine.commit_width as usize))
        {
            (self.records[record].fate, self.records[record].left) = (Fate::Committed, self.now);
            self.last_committed = Some(record);
        }
        step.flushes.iter().for_each(|&(back, kind)| self.flush(back, kind));
        self.now = self.now + 1;
    }

    fn fetch(&mut self, instruction: &Instruction) {
        let (redirect, dropped) = instruction.redirect.unzip();
        self.front_end.push_back((self.records.len(), instruction.refusals.clone()));
        self.records.push(Lifetime {
            events: instruction.events,
            redirect,
            ..Lifetime::new(instruction.pc, self.now)
        });
        let wrong_path = (1..=dropped.unwrap_or(0)).map(|i| Pc(instruction.pc.0 + 4 * i));
        self.records.extend(wrong_path.map(|pc| Lifetime::new(pc, self.now)));
    }

    fn dispatch(&mut self, withhold: usize, refuse: usize) {
        for (record, refusals) in
            self.front_end.iter().take(self.front_end.len().saturating_sub(withhold))
        {
            let life = &mut self.records[*record];
            life.arrived = life.arrived.min(self.now);
            for &(resource, cycles) in refusals {
                life.refuse(resource, (life.arrived + cycles).min(self.now + 1));
            }
        }
        let offered = self
            .front_end
            .iter()
            .filter(|(record, _)| self.records[*record].arrived <= self.now)
            .count();
        let room =
            (self.machine.window as usize - self.window.len()).min(self.machine.width as usize);
        for (record, _) in self.front_end.drain(..offered.min(room).saturating_sub(refuse)) {
            let life = &mut self.records[record];
            life.dispatched = self.now;
            let refusals: Vec<_> = life.refused_until().collect();
            refusals
                .into_iter()
                .for_each(|(resource, until)| life.refuse(resource, until.min(self.now)));
            self.window.push_back(record);
        }
    }

    fn flush(&mut self, back: usize, kind: FlushKind) {
        // The latest instruction to commit may still flush, as it does in traces.
        let causes: Vec<usize> =
            self.last_committed.into_iter().chain(self.window.iter().copied()).collect();
        let Some(&cause) = causes.iter().rev().nth(back % causes.len().max(1)) else { return };
        let life = &mut self.records[cause];
        let replay = kind == FlushKind::Replay;
        if life.flush.is_some() || replay && (life.committed() || cause == 0) {
            return;
        }
        life.flush =
            Some(Flush { kind: life.redirect.filter(|_| !replay).unwrap_or(kind), at: self.now });
        let kept = self.window.partition_point(|&record| record < cause + usize::from(!replay));
        for record in
            self.window.drain(kept..).chain(self.front_end.drain(..).map(|(record, _)| record))
        {
            self.records[record].left = self.now;
        }
    }
}

//! Writes a run of the small machine down as an execution.

use std::collections::VecDeque;

use crate::{Cycle, Execution, Fate, Flush, Lifetime, Machine, Pc, Signals};

/// The records of a run so far. Each instruction is fetched as it arrives.
#[derive(Clone, Debug, Default)]
pub struct Transcript {
    now: Cycle,
    records: Vec<Lifetime>,
    /// The records in the window, and then the one that is held.
    in_flight: VecDeque<usize>,
    last_committed: usize,
}

impl Transcript {
    /// Adds the next cycle.
    pub fn push(&mut self, signals: &Signals) {
        let now = self.now;
        for op in signals.dispatched {
            self.first_in_line(op.pc).dispatched = now;
        }
        if let Some(held) = signals.held {
            let life = self.first_in_line(held.pc);
            held.by.iter().for_each(|resource| life.refuse(resource, now + 1));
        }
        for (op, record) in
            signals.committed.iter().zip(self.in_flight.drain(..signals.committed.len()))
        {
            let life = &mut self.records[record];
            (life.fate, life.left, life.events) = (Fate::Committed, now, op.events);
            self.last_committed = record;
        }
        if let Some(flush) = signals.flush {
            let in_window = flush.cause.map(|cause| self.in_flight[signals.commits_before(cause)]);
            let cause = &mut self.records[in_window.unwrap_or(self.last_committed)];
            if flush.front_end {
                cause.redirect = Some(flush.kind);
            } else {
                cause.flush = Some(Flush::new(flush.kind, now));
                let removed = self.in_flight.drain(signals.commits_before(flush.first_removed)..);
                removed.for_each(|record| self.records[record].left = now);
            }
        }
        self.now = now + 1;
    }

    /// The record that is held, or else one that arrives now.
    fn first_in_line(&mut self, pc: Pc) -> &mut Lifetime {
        if self.in_flight.back().is_none_or(|&last| self.records[last].dispatched != Cycle::NEVER) {
            self.in_flight.push_back(self.records.len());
            self.records.push(Lifetime { arrived: self.now, ..Lifetime::new(pc, self.now) });
        }
        let youngest = self.records.len() - 1;
        &mut self.records[youngest]
    }

    /// The execution. The last cycle must be one with which it may end.
    pub fn finish(self, machine: &Machine) -> Execution {
        Execution { machine: *machine, lifetimes: self.records }
    }
}

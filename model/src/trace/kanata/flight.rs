//! The instructions of a Kanata log about which more may yet be said.

use std::collections::VecDeque;

use cyclestack_spec::{Cycle, Fate, Machine};
use rustc_hash::FxHashMap;

use super::dialect::{Dialect, Role};
use super::label::{self, EventLabels};
use super::stated;
use crate::trace::error::{Fault, Stop};
use crate::trace::listing::{Listing, MAX_TEXT};
use crate::trace::pass::Pass;
use crate::trace::raw::{NEVER, RawLifetime, Tick};

/// Labels may follow `R`, so an instruction stays until this many younger ones have begun.
const GRACE: usize = 1 << 12;
/// One that lacks its `R` or its address stays for this many, if a younger one has retired.
const PATIENCE: usize = 1 << 16;

/// A lane-0 stage.
#[derive(Clone, Copy)]
pub(super) struct Stage {
    pub number: usize,
    pub role: Role,
}

/// One instruction. Until it is released, `record.committed` is the start of its commit stage.
pub(super) struct Live {
    id: u64,
    record: RawLifetime,
    title: Vec<u8>,
    /// Its lane-0 stage, and when it entered it.
    stage: Option<(usize, Tick)>,
    /// What its `R` says, and when.
    end: Option<(Fate, Tick)>,
}

impl Live {
    pub fn enter(&mut self, stage: Stage, now: Tick) {
        if self.stage.is_some_and(|(number, _)| number == stage.number) {
            return;
        }
        let record = &mut self.record;
        if stage.role.dispatch && record.dispatched == NEVER {
            record.arrived = self.stage.map_or(now, |(_, entered)| now.min(entered + 1));
            record.dispatched = now;
        }
        if stage.role.issue {
            record.issued = record.issued.min(now);
        }
        if stage.role.commit {
            record.committed = record.committed.min(now);
        }
        self.stage = Some((stage.number, now));
    }

    pub fn label(
        &mut self,
        title: bool,
        text: &[u8],
        labels: &EventLabels,
        exported: bool,
    ) -> Result<(), String> {
        self.record.events |= labels.events(text);
        if title {
            self.title.extend(text.iter().take(MAX_TEXT - self.title.len()));
        } else if exported && let Some(facts) = text.strip_prefix(stated::LIFETIME.as_bytes()) {
            self.record.stated = Some(Box::new(stated::lifetime(facts)?));
        }
        Ok(())
    }

    /// Gives its record to the pass, or counts why there is none.
    fn release(
        self,
        dialect: &Dialect,
        listing: &mut Listing,
        pass: &mut Pass,
    ) -> Result<(), Stop> {
        let Live { id, mut record, title, end: Some((fate, left)), .. } = self else {
            pass.summary.counts.unfinished += 1;
            return Ok(());
        };
        record.committed = match fate {
            Fate::Squashed => NEVER,
            Fate::Committed if dialect.commit.is_some() => record.committed,
            Fate::Committed => left,
        };
        if let Some((pc, disassembly)) = label::title(&title) {
            listing.describe(&mut record, pc, disassembly)?;
        }
        let lack = if record.commits() && record.dispatched == NEVER {
            let stage = &dialect.dispatch;
            Some(format!("retires without starting stage `{stage}`; check --dispatch-stage"))
        } else if record.commits() && record.pc.is_none() {
            Some("retires, but has no type-0 label that starts with its address in hex".to_owned())
        } else if pass.stated.is_some() && record.stated.is_none() {
            Some(format!("lacks the `{}` label that an exported log gives each", stated::LIFETIME))
        } else {
            None
        };
        if let Some(lack) = lack {
            return Err(Fault::at(record.line, format!("instruction {id} {lack}")).into());
        }
        if let Some(life) = &mut record.stated {
            (life.pc, life.fate) = (record.pc.unwrap_or_default(), fate);
            [life.fetched, life.dispatched, life.left] =
                [record.fetched, record.dispatched, left].map(Cycle);
        }
        pass.push(record)
    }
}

/// The instructions in the order of their `I` lines.
#[derive(Default)]
pub(super) struct Flight {
    queue: VecDeque<Live>,
    /// Each id's place, counted from the log's first instruction.
    places: FxHashMap<u64, usize>,
    released: usize,
    /// The place of the youngest instruction that has retired.
    retired: usize,
    /// The unfinished instructions after the last retired one, and those between retired ones.
    trailing: u64,
    overtaken: u64,
    first_cycle: Option<Tick>,
}

impl Flight {
    pub fn get(&mut self, id: u64) -> Option<&mut Live> {
        self.queue.get_mut(self.places.get(&id)? - self.released)
    }

    pub fn begin(&mut self, id: u64, now: Tick, line: u64) -> Result<(), Fault> {
        if let Some(earlier) = self.get(id).filter(|earlier| earlier.end.is_none()) {
            let message = format!(
                "id {id} is still in use from line {}: two cores wrote into one log, or an `R` is \
                 missing",
                earlier.record.line
            );
            return Err(Fault::at(line, message));
        }
        if self.queue.len() >= Machine::MAX_IN_FLIGHT as usize {
            let limit = Machine::MAX_IN_FLIGHT;
            return Err(Fault::at(line, format!("more than {limit} records are in flight")));
        }
        self.first_cycle.get_or_insert(now);
        self.places.insert(id, self.released + self.queue.len());
        let record = RawLifetime::new(line, now);
        self.queue.push_back(Live { id, record, title: Vec::new(), stage: None, end: None });
        Ok(())
    }

    /// From now on `id` names an instruction of another thread.
    pub fn disown(&mut self, id: u64) {
        self.places.remove(&id);
    }

    /// Ends an instruction, and says whether one of that id was in flight.
    pub fn retire(&mut self, id: u64, squashed: bool, now: Tick, line: u64) -> Result<bool, Fault> {
        let Some(live) = self.get(id) else {
            return Ok(false);
        };
        let fate = if squashed { Fate::Squashed } else { Fate::Committed };
        if live.end.get_or_insert((fate, now)).0 != fate {
            return Err(Fault::at(line, format!("instruction {id} is both retired and flushed")));
        }
        if !squashed {
            self.retired = self.retired.max(self.places[&id]);
        }
        Ok(true)
    }

    /// Passes on the instructions about which nothing more is expected.
    pub fn release(
        &mut self,
        dialect: &Dialect,
        listing: &mut Listing,
        pass: &mut Pass,
    ) -> Result<(), Stop> {
        while self.queue.len() > GRACE {
            let overdue = self.queue.len() > PATIENCE && self.retired >= self.released;
            let complete = |live: &Live| match live.end {
                Some((fate, _)) => fate == Fate::Squashed || !live.title.is_empty(),
                None => false,
            };
            let Some(live) = self.queue.pop_front_if(|live| overdue || complete(live)) else {
                break;
            };
            if self.places.get(&live.id) == Some(&self.released) {
                self.places.remove(&live.id);
            }
            self.released += 1;
            self.release_one(live, dialect, listing, pass)?;
        }
        Ok(())
    }

    /// Passes on all that are left when the log ends in cycle `now`.
    pub fn finish(
        mut self,
        now: Tick,
        dialect: &Dialect,
        listing: &mut Listing,
        pass: &mut Pass,
    ) -> Result<(), Stop> {
        while let Some(mut live) = self.queue.pop_front() {
            // The log may have been cut between an `R` and the label that follows it.
            if live.title.is_empty() && live.end == Some((Fate::Committed, now)) && pass.begun() {
                live.end = None;
            }
            self.release_one(live, dialect, listing, pass)?;
        }
        if self.overtaken > 0 {
            pass.warn(format!(
                "{} instructions have no `R` though younger ones retire, and are left out; if they \
                 were flushed, no flush is seen without an `R` of type 1",
                self.overtaken
            ));
        }
        Ok(())
    }

    fn release_one(
        &mut self,
        live: Live,
        dialect: &Dialect,
        listing: &mut Listing,
        pass: &mut Pass,
    ) -> Result<(), Stop> {
        // A log that starts in the middle of a run may introduce what is already past dispatch.
        let underway = !pass.begun()
            && Some(live.record.fetched) == self.first_cycle
            && live.record.dispatched == NEVER;
        if underway && live.end.is_some() {
            pass.summary.counts.dropped += 1;
            return Ok(());
        }
        match live.end {
            None if pass.begun() => self.trailing += 1,
            Some((Fate::Committed, _)) => self.overtaken += std::mem::take(&mut self.trailing),
            _ => {}
        }
        live.release(dialect, listing, pass)
    }
}

//! The instructions of a Kanata log about which more may yet be said. They leave in program order.

use std::collections::VecDeque;

use cyclestack_spec::{Fate, Machine};
use rustc_hash::FxHashMap;

use super::dialect::{Dialect, MAX_STAGES};
use super::instruction::{Instruction, Stage};
use super::sequence::Sequence;
use crate::trace::Producer;
use crate::trace::error::{Fault, Stop};
use crate::trace::pass::Pass;
use crate::trace::raw::{NEVER, RawLifetime, Tick};

/// Labels may follow `R`, so an instruction stays until this many younger ones have begun.
const GRACE: usize = 1 << 12;
/// One that lacks its `R` or its address stays for this many, if a younger one has retired.
const PATIENCE: usize = 1 << 16;
/// The most instructions that begin between a micro-op and its parent.
const FURTHEST_PARENT: usize = 256;

struct Slot {
    instruction: Instruction,
    /// The place of what may be its next micro-op.
    micro_op: Option<usize>,
    /// Whether it may be a micro-op itself, and whether it has left with its parent.
    has_parent: bool,
    gone: bool,
}

/// The instructions in the order of their `I` lines.
pub(super) struct Flight<'a> {
    queue: VecDeque<Slot>,
    /// Each id's place, counted from the log's first instruction.
    places: FxHashMap<u64, usize>,
    released: usize,
    /// The place of the youngest instruction that has retired.
    retired: usize,
    /// For each stage, the place of the last instruction that came to it from another.
    entrants: [Option<usize>; MAX_STAGES],
    /// Where a micro-op is logged before its parent: those that began in the latest cycle.
    orphans: Option<(Tick, Vec<usize>)>,
    has_retire_lines: bool,
    sequence: Sequence<'a>,
}

impl<'a> Flight<'a> {
    pub fn new(sequence: Sequence<'a>, micro_ops_lead: bool) -> Flight<'a> {
        Flight {
            queue: VecDeque::new(),
            places: FxHashMap::default(),
            released: 0,
            retired: 0,
            entrants: [None; MAX_STAGES],
            orphans: micro_ops_lead.then(Default::default),
            has_retire_lines: false,
            sequence,
        }
    }

    pub fn place(&self, id: u64) -> Option<usize> {
        self.places.get(&id).copied()
    }

    fn slot(&mut self, place: usize) -> Option<&mut Slot> {
        self.queue.get_mut(place.checked_sub(self.released)?)
    }

    pub fn get(&mut self, id: u64) -> Option<&mut Instruction> {
        self.slot(self.place(id)?).map(|slot| &mut slot.instruction)
    }

    pub fn begin(&mut self, id: u64, now: Tick, line: u64) -> Result<(), Fault> {
        let is_in_use = |it: &&mut Instruction| it.end.is_none() && !it.record.commits();
        if let Some(earlier) = self.get(id).filter(is_in_use) {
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
        self.places.insert(id, self.released + self.queue.len());
        let instruction = Instruction::new(id, line, now);
        self.queue.push_back(Slot { instruction, micro_op: None, has_parent: false, gone: false });
        Ok(())
    }

    pub fn enter(&mut self, place: usize, stage: Stage, now: Tick) {
        let instruction = &mut self.queue[place - self.released].instruction;
        if instruction.is_in(stage) {
            return;
        }
        let first = instruction.stage.is_none();
        let dispatches = stage.role.dispatch && instruction.record.dispatched == NEVER;
        instruction.enter(stage, now);
        if dispatches {
            self.sequence.slots.measure(&instruction.record);
        }
        if stage.role.commit {
            self.retired = self.retired.max(place);
        }
        if let Some((cycle, orphans)) = &mut self.orphans {
            if std::mem::replace(cycle, now) != now || orphans.len() == FURTHEST_PARENT {
                orphans.clear();
            }
            if first { orphans.push(place) } else { self.adopt(place, stage) }
        } else if !first || self.find_parent(place, stage).is_some() {
            self.entrants[usize::from(stage.number)] = Some(place);
        }
    }

    /// Gives an instruction the micro-ops that began in its stage just before it came there.
    fn adopt(&mut self, parent: usize, stage: Stage) {
        let Self { orphans: Some((_, orphans)), queue, released, .. } = self else { return };
        let (mut last, address) = (parent, queue[parent - *released].instruction.address());
        orphans.retain(|&place| {
            let is_own = place > last && {
                let orphan = &queue[place - *released].instruction;
                orphan.is_in(stage) && orphan.address().is_none_or(|own| Some(own) == address)
            };
            if is_own {
                queue[std::mem::replace(&mut last, place) - *released].micro_op = Some(place);
                queue[place - *released].has_parent = true;
            }
            !is_own
        });
    }

    /// What starts in a stage that others come to from an earlier one was split off there: from the
    /// last to come, or else from the youngest in that stage with its address.
    fn find_parent(&mut self, place: usize, stage: Stage) -> Option<()> {
        let entrant = self.entrants[usize::from(stage.number)]?.checked_sub(self.released)?;
        let own = place - self.released;
        let address = self.queue[own].instruction.address();
        let instruction = |index: usize| &self.queue[index].instruction;
        let others =
            (0..own).rev().take(FURTHEST_PARENT).filter(|&it| instruction(it).is_in(stage));
        let parent = ([entrant].into_iter().chain(others))
            .find(|&it| it < own && (address.is_none() || instruction(it).address() == address))?;
        self.queue[parent].micro_op.get_or_insert(place);
        self.queue[own].has_parent = true;
        Some(())
    }

    /// From now on `id` names an instruction of another thread.
    pub fn disown(&mut self, id: u64) {
        self.places.remove(&id);
    }

    /// Ends an instruction, and says whether one of that id was in flight.
    pub fn retire(&mut self, id: u64, squashed: bool, now: Tick, line: u64) -> Result<bool, Fault> {
        let Some(place) = self.place(id) else {
            return Ok(false);
        };
        self.has_retire_lines = true;
        let fate = if squashed { Fate::Squashed } else { Fate::Committed };
        if self.queue[place - self.released].instruction.end.get_or_insert((fate, now)).0 != fate {
            return Err(Fault::at(line, format!("instruction {id} is both retired and flushed")));
        }
        if !squashed {
            self.retired = self.retired.max(place);
        }
        Ok(true)
    }

    /// Passes on the instructions about which nothing more is expected.
    pub fn release(&mut self, dialect: &Dialect, pass: &mut Pass) -> Result<(), Stop> {
        while self.queue.len() > GRACE {
            self.end_by_stage(dialect);
            let overdue = self.queue.len() > PATIENCE && self.retired >= self.released;
            let Slot { instruction, has_parent, .. } = &self.queue[0];
            let complete = instruction.end.is_some_and(|(fate, _)| {
                fate == Fate::Squashed || *has_parent || !instruction.title.is_empty()
            });
            if !(overdue || complete) {
                break;
            }
            self.release_oldest(dialect, pass)?;
        }
        Ok(())
    }

    /// In a log without `R` lines, the commit stage ends the oldest instruction: it commits there, or
    /// is squashed if a younger one has come there first.
    fn end_by_stage(&mut self, dialect: &Dialect) {
        let oldest = self.queue.front_mut().filter(|_| !self.has_retire_lines);
        let Some(Slot { instruction, .. }) = oldest else { return };
        let RawLifetime { fetched, committed, .. } = instruction.record;
        if committed != NEVER {
            instruction.end.get_or_insert((Fate::Committed, committed));
        } else if dialect.commit.is_some() && self.retired > self.released {
            instruction.end.get_or_insert((Fate::Squashed, fetched));
        }
    }

    /// Passes on all that are left when the log ends in cycle `now`.
    pub fn finish(
        mut self,
        now: Tick,
        dialect: &Dialect,
        pass: &mut Pass,
    ) -> Result<Sequence<'a>, Stop> {
        // ChampSim retires all that is in flight when it exits, finished or not.
        if dialect.producer == Some(Producer::Champsim) {
            let is_sound = |it: &Instruction| it.is_done || it.end.is_some_and(|end| end.1 < now);
            let left = self.queue.iter_mut().map(|slot| &mut slot.instruction);
            left.skip_while(|it| is_sound(it)).for_each(|instruction| instruction.end = None);
        }
        while let Some(Slot { instruction, .. }) = self.queue.front_mut() {
            // The log may have been cut between an `R` and the label that follows it.
            let unlabelled = instruction.title.is_empty() && pass.begun();
            instruction.end.take_if(|end| unlabelled && *end == (Fate::Committed, now));
            self.end_by_stage(dialect);
            self.release_oldest(dialect, pass)?;
        }
        Ok(self.sequence)
    }

    /// Passes on the oldest instruction, and its micro-ops wherever they stand.
    fn release_oldest(&mut self, dialect: &Dialect, pass: &mut Pass) -> Result<(), Stop> {
        let Some(Slot { instruction, mut micro_op, gone, .. }) = self.queue.pop_front() else {
            return Ok(());
        };
        if self.place(instruction.id) == Some(self.released) {
            self.places.remove(&instruction.id);
        }
        self.released += 1;
        if gone {
            return Ok(());
        }
        let address = micro_op.and_then(|_| instruction.address());
        let (fetched, commits) = (instruction.record.fetched, instruction.commit(dialect) != NEVER);
        self.sequence.push(instruction, false, dialect, pass)?;
        while let Some(slot) = micro_op.and_then(|place| self.slot(place))
            && slot.instruction.address().is_none_or(|own| Some(own) == address)
            && (commits || slot.instruction.commit(dialect) == NEVER)
        {
            (micro_op, slot.gone) = (slot.micro_op, true);
            let mut part = slot.instruction.clone();
            part.record.fetched = fetched;
            self.sequence.push(part, true, dialect, pass)?;
        }
        Ok(())
    }
}

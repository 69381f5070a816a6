//! What a Kanata log has said so far about one instruction or micro-op.

use cyclestack_spec::{Fate, Pc};

use super::dialect::{Dialect, Role};
use super::label::{self, EventLabels};
use super::stated;
use crate::trace::listing::MAX_TEXT;
use crate::trace::raw::{NEVER, RawLifetime, Tick};

/// A lane-0 stage.
#[derive(Clone, Copy)]
pub(super) struct Stage {
    pub number: u8,
    pub role: Role,
}

#[derive(Clone)]
pub(super) struct Instruction {
    pub id: u64,
    /// Its `committed` is the start of the commit stage, if any: see [`Instruction::commit`].
    pub record: RawLifetime,
    /// Its type-0 labels, joined.
    pub title: Vec<u8>,
    /// How much of the title stood before remarks were added to its disassembly; 0 if none were.
    pub remarks_from: u16,
    /// Its lane-0 stage, and when it entered it.
    pub stage: Option<(u8, Tick)>,
    /// The same for the stage that it entered after dispatch.
    pub after_dispatch: Option<(u8, Tick)>,
    /// Whether it has entered the stage whose role is [`Role::last`].
    pub is_done: bool,
    /// What its `R` says, and when.
    pub end: Option<(Fate, Tick)>,
}

impl Instruction {
    pub fn new(id: u64, line: u64, now: Tick) -> Instruction {
        Instruction {
            id,
            record: RawLifetime::new(line, now),
            title: Vec::new(),
            remarks_from: 0,
            stage: None,
            after_dispatch: None,
            is_done: false,
            end: None,
        }
    }

    pub fn is_in(&self, stage: Stage) -> bool {
        self.stage.is_some_and(|(number, _)| number == stage.number)
    }

    /// Enters a stage other than the one that it is in.
    pub fn enter(&mut self, stage: Stage, now: Tick) {
        let record = &mut self.record;
        if record.dispatched != NEVER {
            self.after_dispatch.get_or_insert((stage.number, now));
        } else if stage.role.dispatch {
            (record.front_stage, record.entered) = self.stage.unwrap_or((0, NEVER));
            record.dispatched = now;
        }
        if stage.role.issue {
            record.issued = record.issued.min(now);
        }
        if stage.role.commit {
            record.committed = record.committed.min(now);
        }
        self.is_done |= stage.role.last;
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
            self.extend_title(text);
        } else if exported && let Some(facts) = text.strip_prefix(stated::LIFETIME.as_bytes()) {
            self.record.stated = Some(Box::new(stated::lifetime(facts)?));
        }
        Ok(())
    }

    fn extend_title(&mut self, piece: &[u8]) {
        if !self.title.is_empty() {
            if self.remarks_from == 0 && label::has_whole_address(&self.title) {
                self.remarks_from = self.title.len() as u16;
            }
            if self.title.len() < MAX_TEXT && !label::continues(&self.title, piece) {
                self.title.push(b' ');
            }
        }
        self.title.extend_from_slice(&piece[..piece.len().min(MAX_TEXT - self.title.len())]);
    }

    pub fn address(&self) -> Option<Pc> {
        label::title(&self.title).map(|(pc, _)| pc)
    }

    /// When it commits; never, if it is squashed or unfinished.
    pub fn commit(&self, dialect: &Dialect) -> Tick {
        match self.end {
            Some((Fate::Committed, _)) if dialect.commit.is_some() => self.record.committed,
            Some((Fate::Committed, left)) => left,
            _ => NEVER,
        }
    }
}

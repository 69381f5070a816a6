//! Makes a record of each finished instruction, in program order, and fills in what its log omits.

use cyclestack_spec::{Caveat, Cycle, Fate, Pc};

use super::dialect::Dialect;
use super::dispatch::{NextStage, Slots};
use super::instruction::Instruction;
use super::{label, stated};
use crate::trace::error::{Fault, Stop};
use crate::trace::listing::{self, Listing};
use crate::trace::pass::Pass;
use crate::trace::raw::{NEVER, RawLifetime, Tick};

/// If most instructions skip the dispatch stage, and at least so many, it is the wrong stage.
const TOO_MANY_SKIP: u64 = 16;
/// One instruction in this many may lack its `R` without a caveat.
const TOLERATED_UNFINISHED: u64 = 100;

pub(super) struct Sequence<'a> {
    listing: &'a mut Listing,
    pub slots: Slots,
    pub next_stage: NextStage,
    first_cycle: Option<Tick>,
    /// The last record's address and micro-op number, and whether it commits.
    previous: (Option<Pc>, u32, bool),
    last_commit: Tick,
    committed: u64,
    /// The committed records that skip dispatch, have no address, or retire before an older one.
    skipped: u64,
    unlabelled: u64,
    early: u64,
    /// The unfinished instructions after the last retired one, and those between retired ones.
    trailing: u64,
    overtaken: u64,
}

impl<'a> Sequence<'a> {
    pub fn new(listing: &'a mut Listing) -> Sequence<'a> {
        Sequence {
            listing,
            slots: Slots::default(),
            next_stage: NextStage::default(),
            first_cycle: None,
            previous: (None, 0, false),
            last_commit: 0,
            committed: 0,
            skipped: 0,
            unlabelled: 0,
            early: 0,
            trailing: 0,
            overtaken: 0,
        }
    }

    /// Gives the pass an instruction's record, or counts why there is none. `split_off` says that
    /// it is a micro-op of the one before it.
    #[inline]
    pub fn push(
        &mut self,
        instruction: Instruction,
        split_off: bool,
        dialect: &Dialect,
        pass: &mut Pass,
    ) -> Result<(), Stop> {
        let first_cycle = *self.first_cycle.get_or_insert(instruction.record.fetched);
        let Some((fate, left)) = instruction.end else {
            self.trailing += u64::from(pass.begun());
            pass.summary.counts.unfinished += 1;
            return Ok(());
        };
        // A log that starts in the middle of a run may introduce what is already past dispatch, or
        // a micro-op without its parent.
        let RawLifetime { fetched, entered, dispatched, .. } = instruction.record;
        let orphan = entered == NEVER && instruction.title.is_empty();
        if !pass.begun() && fetched == first_cycle && (dispatched == NEVER || orphan) {
            pass.summary.counts.dropped += 1;
            return Ok(());
        }
        if fate == Fate::Committed {
            self.overtaken += std::mem::take(&mut self.trailing);
        }
        let committed = instruction.commit(dialect);
        if dialect.producer.is_none() && committed != NEVER && dispatched != NEVER {
            self.next_stage.observe(&instruction);
        }
        let Instruction { id, mut record, title, remarks_from, .. } = instruction;
        record.committed = committed;
        let (exported, line) = (pass.stated.is_some(), record.line);
        let refusal = |lack: &str| Stop::from(Fault::at(line, format!("instruction {id} {lack}")));

        let (parent, number, parent_commits) = self.previous;
        let continues =
            split_off || title.is_empty() && record.commits() && parent_commits && !exported;
        record.micro_op = if continues { number.saturating_add(1) } else { 0 };
        if let Some((pc, text)) = label::title(&title) {
            self.listing.describe(&mut record, pc, text)?;
            // An attempt that is squashed early has fewer remarks than the one that commits.
            if let Some((_, text)) = label::title(&title[..remarks_from.into()]) {
                record.text = listing::hash(text);
            }
        } else if let Some(pc) = parent.filter(|_| continues) {
            self.listing.describe(&mut record, pc, b"")?;
            self.unlabelled += u64::from(record.commits());
        } else if record.commits() {
            return Err(refusal(
                "retires, but has no type-0 label that starts with its address in hex",
            ));
        }
        self.previous = (record.pc, record.micro_op, record.commits());

        if let Some(life) = &mut record.stated {
            (life.pc, life.fate) = (record.pc.unwrap_or_default(), fate);
            [life.fetched, life.dispatched, life.left] = [fetched, dispatched, left].map(Cycle);
            if fate == Fate::Committed && dispatched == NEVER {
                return Err(refusal(
                    "retires without the dispatch that an exported log gives each",
                ));
            }
        } else if exported {
            let tag = stated::LIFETIME;
            return Err(refusal(&format!(
                "lacks the `{tag}` label that an exported log gives each"
            )));
        } else {
            self.put_in_order(&mut record);
        }
        pass.push(record)
    }

    #[inline]
    fn put_in_order(&mut self, record: &mut RawLifetime) {
        if record.commits() {
            self.committed += 1;
            self.skipped += u64::from(record.dispatched == NEVER);
            // One that skips the back end may well be done before an older one.
            self.early +=
                u64::from(record.committed < self.last_commit && record.dispatched != NEVER);
            self.last_commit = self.last_commit.max(record.committed);
            record.committed = self.last_commit;
        }
        if record.commits() || record.dispatched != NEVER {
            record.dispatched = self.slots.take(record);
        }
    }

    /// Says what was filled in.
    pub fn finish(&self, dialect: &Dialect, pass: &mut Pass) -> Result<(), Fault> {
        let Sequence { committed, skipped, unlabelled, early, overtaken, .. } = *self;
        let skipping = format!(
            "{skipped} of {committed} instructions retire without starting stage `{}`",
            dialect.dispatch
        );
        if skipped >= TOO_MANY_SKIP && skipped > committed / 2 {
            return Err(Fault::new(format!("{skipping}; check --dispatch-stage")));
        }
        let summary = &mut pass.summary;
        if skipped > 0 {
            summary.warn(None, format!("{skipping}; each is given the first free dispatch slot"));
        }
        if unlabelled > 0 {
            summary.warn(
                None,
                format!("{unlabelled} records have no address, and are taken as micro-ops of the instruction beside them"),
            );
        }
        if early > 0 {
            summary.warn(
                pass.options.commit_stage.is_none().then_some(Caveat::Ambiguous),
                format!(
                    "{early} instructions retire before an older one, as when `R` is printed at \
                     writeback; each is assumed to commit as soon as all older ones have; if a \
                     stage marks the commit, give it with --commit-stage"
                ),
            );
        }
        if overtaken > 0 {
            summary.warn(
                (overtaken > committed / TOLERATED_UNFINISHED).then_some(Caveat::Ambiguous),
                format!(
                    "{overtaken} instructions have no `R` though younger ones retire, and are left \
                     out; if they were flushed, no flush is seen without an `R` of type 1"
                ),
            );
        }
        Ok(())
    }
}

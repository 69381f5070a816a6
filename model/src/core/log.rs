//! What the stages note of each instruction, in fetch order. It is kept small, since the core sets the
//! pace of a run; a [`Scribe`](super::scribe::Scribe) makes lifetimes of it.

use std::ops::{Index, IndexMut};

use cyclestack_spec::{Causes, Cycle, Flush, Kind, Pc};

use super::window::Slot;

/// A record's number in fetch order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RecordId(pub u64);

impl RecordId {
    pub const FIRST: RecordId = RecordId(0);
}

/// What every instruction has. It fills one line of the host's cache.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct Record {
    pub pc: Pc,
    pub fetched: Cycle,
    pub dispatched: Cycle,
    pub issued: Cycle,
    /// As planned at issue: a squash may come first.
    pub completed: Cycle,
    /// Never, while it is in flight.
    pub left: Cycle,
    pub events: Causes,
    /// Its own slot; none if decode drops it.
    pub slot: Slot,
    /// The slot of the producer of its last operand, if it waited for one.
    pub feeder: Slot,
    pub kind: Kind,
    pub committed: bool,
    /// Whether decode redirected fetch after it.
    pub redirected: bool,
}

impl Record {
    #[inline]
    pub fn new(pc: u64, kind: Kind, slot: Slot, fetched: Cycle, events: Causes) -> Record {
        Record {
            pc: Pc(pc),
            fetched,
            dispatched: Cycle::NEVER,
            issued: Cycle::NEVER,
            completed: Cycle::NEVER,
            left: Cycle::NEVER,
            events,
            slot,
            feeder: Slot::NONE,
            kind,
            committed: false,
            redirected: false,
        }
    }
}

/// What only some instructions have.
#[derive(Clone, Copy)]
pub(super) enum Note {
    /// These resources refused it until that cycle.
    Refused(Causes, Cycle),
    Holder(Pc),
    Flush(Flush),
}

/// Consecutive records, and their notes in the order in which those were made.
#[derive(Default)]
pub(super) struct Page {
    /// The number of the first record.
    pub first: u64,
    pub records: Vec<Record>,
    pub notes: Vec<(RecordId, Note)>,
}

#[derive(Default)]
pub(super) struct Log {
    page: Page,
    /// How many of its records are final: those up to the last that committed.
    settled: usize,
}

impl Log {
    #[inline]
    pub fn push(&mut self, record: Record) -> RecordId {
        let id = RecordId(self.page.first + self.page.records.len() as u64);
        self.page.records.push(record);
        id
    }

    #[inline]
    pub fn note(&mut self, id: RecordId, note: Note) {
        self.page.notes.push((id, note));
    }

    #[inline]
    fn offset(&self, id: RecordId) -> usize {
        (id.0 - self.page.first) as usize
    }

    /// Notes that a record commits. It is then final, as are all before it.
    #[inline]
    pub fn commit(&mut self, id: RecordId, now: Cycle) {
        (self[id].committed, self[id].left) = (true, now);
        self.settled = self.offset(id) + 1;
    }

    /// Notes that the records from `first` on leave in cycle `now`, unless they are gone already.
    pub fn squash(&mut self, first: RecordId, now: Cycle) {
        let first = self.offset(first);
        self.page.records[first..].iter_mut().for_each(|record| record.left = record.left.min(now));
    }

    #[inline]
    pub fn settled(&self) -> usize {
        self.settled
    }

    /// Gives the final records, and goes on in the storage of `spare`.
    pub fn turn_page(&mut self, mut spare: Page) -> Page {
        let settled = std::mem::take(&mut self.settled);
        spare.first = self.page.first + settled as u64;
        spare.records.clear();
        spare.records.extend(self.page.records.drain(settled..));
        spare.notes.clear();
        spare.notes.extend(self.page.notes.extract_if(.., |(id, _)| id.0 >= spare.first));
        std::mem::replace(&mut self.page, spare)
    }
}

impl Index<RecordId> for Log {
    type Output = Record;

    #[inline]
    fn index(&self, id: RecordId) -> &Record {
        &self.page.records[self.offset(id)]
    }
}

impl IndexMut<RecordId> for Log {
    #[inline]
    fn index_mut(&mut self, id: RecordId) -> &mut Record {
        let offset = self.offset(id);
        &mut self.page.records[offset]
    }
}

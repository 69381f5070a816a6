//! What the stages note of each instruction, in fetch order. It is kept small, since the core sets the
//! pace of a run; a [`LogReader`](super::log_reader::LogReader) makes lifetimes of it.

use cyclestack_spec::{Causes, Cycle, Flush, Pc};
use prefetch_index::prefetch_index;

use super::window::{Slot, Stamp};
use crate::isa::{Inst, Shape};

/// A record's number in fetch order.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RecordId(pub u64);

impl RecordId {
    pub const FIRST: RecordId = RecordId(0);
}

/// What every instruction has. It fills one line of the host's cache.
#[derive(Clone, Copy)]
#[repr(align(64))]
pub(super) struct LogEntry {
    pub pc: Pc,
    pub fetched: Cycle,
    pub dispatched: Cycle,
    /// As scheduled, like the next two: a squash may come first.
    pub issued: Cycle,
    /// When its last operand comes, and from whom.
    pub ready: Stamp,
    /// When its result is ready, and its own slot: none if decode drops it.
    pub done: Stamp,
    pub left: Cycle,
    pub events: Causes,
    pub shape: Shape,
    pub committed: bool,
    /// Whether decode redirected fetch after it.
    pub redirected: bool,
}

impl LogEntry {
    /// An instruction that gets no further than decode.
    pub const BLANK: LogEntry = LogEntry {
        pc: Pc(0),
        fetched: Cycle(0),
        dispatched: Cycle::NEVER,
        issued: Cycle::NEVER,
        ready: Stamp::READY,
        done: Stamp::unknown(Slot::NONE),
        left: Cycle(0),
        events: Causes::NONE,
        shape: Inst::BLANK.shape(),
        committed: false,
        redirected: false,
    };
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
    /// It is never cleared: a record is written over whatever stands in its place.
    storage: Vec<LogEntry>,
    /// How many records are final: those up to the last that committed.
    settled: usize,
    pub notes: Vec<(RecordId, Note)>,
}

impl Page {
    pub fn records(&self) -> &[LogEntry] {
        &self.storage[..self.settled]
    }

    /// Makes room for the records before `end`.
    #[cold]
    fn grow(&mut self, end: usize) {
        self.storage.resize(self.storage.len().max(end), LogEntry::BLANK);
    }
}

/// The places of a page's records, lent to a loop.
pub(super) struct Records<'a> {
    first: u64,
    storage: &'a mut [LogEntry],
    settled: &'a mut usize,
}

impl Records<'_> {
    #[inline(always)]
    fn offset(&self, id: RecordId) -> usize {
        (id.0 - self.first) as usize
    }

    /// Starts to bring a record's place into the host's cache. Another thread may have used it last.
    #[inline(always)]
    pub fn prefetch(&self, id: RecordId) {
        prefetch_index(&*self.storage, self.offset(id));
    }

    /// Copies a record to its place, where the caller completes it.
    #[inline(always)]
    pub fn write(&mut self, id: RecordId, record: &LogEntry) -> &mut LogEntry {
        let written = &mut self.storage[self.offset(id)];
        *written = *record;
        written
    }

    /// As [`Records::write`], for one that commits in cycle `now`. It is final, as are all before it.
    #[inline(always)]
    pub fn commit(&mut self, id: RecordId, record: &LogEntry, now: Cycle) -> &mut LogEntry {
        *self.settled = self.offset(id) + 1;
        let written = self.write(id, record);
        (written.left, written.committed) = (now, true);
        written
    }
}

/// An instruction gets its number when it is fetched, and its record when it leaves.
#[derive(Default)]
pub(super) struct Log {
    page: Page,
    /// The number of the next instruction to be fetched.
    pub next: RecordId,
}

impl Log {
    /// Gives the instructions that were numbered so far a place for their records.
    #[inline]
    pub fn reserve(&mut self) {
        let end = self.offset(self.next);
        if end > self.page.storage.len() {
            self.page.grow(end);
        }
    }

    #[inline(always)]
    pub fn records(&mut self) -> Records<'_> {
        let Page { first, storage, settled, .. } = &mut self.page;
        Records { first: *first, storage, settled }
    }

    #[inline]
    pub fn note(&mut self, id: RecordId, note: Note) {
        self.page.notes.push((id, note));
    }

    #[inline]
    fn offset(&self, id: RecordId) -> usize {
        (id.0 - self.page.first) as usize
    }

    /// Notes that the records after `youngest`, which are all written, leave by cycle `now`.
    pub fn cut_short(&mut self, youngest: RecordId, now: Cycle) {
        let later = self.offset(youngest) + 1..self.offset(self.next);
        self.page.storage[later].iter_mut().for_each(|record| record.left = record.left.min(now));
    }

    #[inline]
    pub fn settled(&self) -> usize {
        self.page.settled
    }

    /// Gives the final records, and goes on in the storage of `spare`.
    pub fn turn_page(&mut self, mut spare: Page) -> Page {
        let open = &self.page.storage[self.page.settled..self.offset(self.next)];
        (spare.first, spare.settled) = (self.page.first + self.page.settled as u64, 0);
        spare.grow(open.len());
        spare.storage[..open.len()].copy_from_slice(open);
        spare.notes.clear();
        spare.notes.extend(self.page.notes.extract_if(.., |(id, _)| id.0 >= spare.first));
        std::mem::replace(&mut self.page, spare)
    }
}

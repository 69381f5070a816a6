//! Reads a trace in stretches. It needs nothing from the core, so it can have a thread of its own.

use super::champsim::{self, Tracer};
use super::code::{Id, News};
use super::dialect::{Dialect, recognise};
use super::learner::Learner;
use super::record::{ADDRESSES, Unread};
use crate::trace::error::Fault;
use crate::trace::input::Text;

/// The instructions of a stretch: enough that waking another thread costs next to nothing.
pub(super) const STRETCH: usize = 1 << 13;
/// More bytes than the records of any instruction have.
const ROOM: usize = 4096;

/// One execution of an instruction.
#[derive(Clone, Copy)]
pub(super) struct Executed {
    pub id: Id,
    pub taken: bool,
    /// Whether an exception follows it.
    pub traps: bool,
    /// The address of the next instruction, or 0 at the end.
    pub next: u64,
}

/// Why nothing more is read. A fault counts only if the run comes to it.
pub(super) enum End {
    Whole,
    Cut,
    Fault(Fault),
}

/// Some instructions, and the addresses that they load and store.
#[derive(Default)]
pub(super) struct Stretch {
    pub executed: Vec<Executed>,
    pub addresses: Vec<u64>,
}

pub(super) struct Reader<'a> {
    text: Text<'a>,
    learner: Learner,
    records: u64,
    /// What has been read, and not handed over. None after the end.
    open: Option<Stretch>,
}

/// A stretch, what it shows of the code, and why it is the last if it is.
pub(super) type Read = (Stretch, News, Option<End>);

impl<'a> Reader<'a> {
    pub fn new(text: Text<'a>) -> Result<Reader<'a>, Fault> {
        let learner = Learner::new(recognise(text.head())?);
        Ok(Reader { text, learner, records: 0, open: Some(Stretch::default()) })
    }

    pub fn dialect(&self) -> Dialect {
        self.learner.dialect
    }

    /// Reads an instruction, which shows where the one before it leads.
    #[inline(always)]
    fn read(&mut self, Stretch { executed, addresses }: &mut Stretch) -> Result<(), End> {
        if self.text.head().len() < ROOM {
            self.text.fill().map_err(End::Fault)?;
        }
        let Dialect { layout, tracer } = self.dialect();
        let (mut record, size) = layout.parse(self.text.head()).map_err(|why| self.end(why))?;
        self.text.consume(size);
        self.records += 1;
        if tracer == Some(Tracer::Converter)
            && self.text.head().starts_with(&(record.pc + 2).to_le_bytes())
            && let Ok((second, size)) = layout.parse(self.text.head())
            && let Some(whole) = champsim::folded(&record, &second)
        {
            self.text.consume(size);
            (record, self.records) = (whole, self.records + 1);
        }
        let last = executed.last_mut();
        let id = self.learner.find(&record, last.as_ref().map(|it| it.id)).map_err(End::Fault)?;
        if let Some(last) = last {
            (last.traps, last.next) =
                (!self.learner.follow(last.id, last.taken, record.pc), record.pc);
        }
        // Where there are more accesses than the record has addresses, its last one serves again.
        for access in 0..self.learner.accesses(id) {
            let address = record.addresses[access.min(record.form.accesses() - 1)];
            addresses.push(address.min(ADDRESSES.end));
        }
        executed.push(Executed { id, taken: record.taken, traps: false, next: 0 });
        Ok(())
    }

    #[cold]
    fn end(&self, unread: Unread) -> End {
        match unread {
            Unread::Short if self.text.head().is_empty() && !self.text.truncated() => End::Whole,
            Unread::Short => End::Cut,
            Unread::Wrong(why) => End::Fault(Fault::new(format!(
                "record {}: {why}, so the file is out of step with {}'s layout after {} good \
                 records; fetch or make it again, or measure only those with --instructions",
                self.records + 1,
                self.dialect().layout.name(),
                self.records,
            ))),
        }
    }
}

impl Iterator for Reader<'_> {
    type Item = Read;

    fn next(&mut self) -> Option<Read> {
        let mut stretch = self.open.take()?;
        let mut end = None;
        while end.is_none() && stretch.executed.len() <= STRETCH {
            end = self.read(&mut stretch).err();
        }
        // The last has yet to show where it leads, so it starts the next stretch.
        if let Some(last) = stretch.executed.pop_if(|_| end.is_none()) {
            let open = self.open.insert(Stretch::default());
            open.executed.reserve(STRETCH + 1);
            open.executed.push(last);
            open.addresses = stretch
                .addresses
                .split_off(stretch.addresses.len() - self.learner.accesses(last.id));
        }
        Some((stretch, self.learner.news(), end))
    }
}

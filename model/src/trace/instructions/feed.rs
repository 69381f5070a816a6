//! A trace as a feed of the core. It reads ahead, so that it knows an instruction's size and target,
//! and the code around it, by the time that the core fetches it.

use std::collections::VecDeque;

use cyclestack_spec::SourceError;

use super::champsim::{self, Tracer};
use super::code::{self, Code, Id};
use super::contents::Contents;
use super::crack::plain;
use super::dialect::{Dialect, recognise};
use super::record::{ADDRESSES, Unread};
use crate::core::Feed;
use crate::micro_op::{Class, MicroOp, Step, Writes};
use crate::simulation::Seek;
use crate::trace::error::Fault;
use crate::trace::input::Text;

/// The instructions that are read before the core gets them.
const LOOK_AHEAD: usize = 1 << 16;
/// Those that are read at a stretch, which keeps the reader's code hot on the host.
const STRIDE: usize = 1 << 10;
/// More bytes than the records of any instruction have.
const ROOM: usize = 4096;

const TRAP: MicroOp = plain(Class::Trap, Writes { integers: 0, floats: 0 });

/// One execution of an instruction.
#[derive(Clone, Copy)]
struct Executed {
    id: Id,
    taken: bool,
    /// Whether an exception follows it.
    traps: bool,
    /// The address of the next instruction, or 0 at the end.
    next: u64,
}

/// Why nothing more is read. A fault counts only if the run comes to it.
enum End {
    Whole,
    Cut,
    Fault(Fault),
}

pub(crate) struct TraceFeed<'a> {
    name: &'a str,
    text: Text<'a>,
    code: Code,
    records: u64,
    end: Option<End>,
    /// What has been read ahead, and the addresses that it loads and stores.
    ahead: VecDeque<Executed>,
    addresses: VecDeque<u64>,
    /// The steps of the present instruction that the core has yet to get.
    steps: VecDeque<Step>,
    given: u64,
    allowance: u64,
    /// Since measuring started.
    taken: u64,
    exceptions: u64,
}

impl<'a> TraceFeed<'a> {
    pub(super) fn new(name: &'a str, text: Text<'a>) -> Result<TraceFeed<'a>, Fault> {
        let code = Code::new(recognise(text.head())?);
        let (end, ahead, addresses, steps) = Default::default();
        let [records, given, allowance, taken, exceptions] = [0; _];
        #[rustfmt::skip]
        let mut feed = TraceFeed {
            name, text, code, records, end, ahead, addresses, steps, given, allowance, taken, exceptions,
        };
        feed.read_ahead();
        Ok(feed)
    }

    #[inline(never)]
    fn read_ahead(&mut self) {
        while self.end.is_none() && self.ahead.len() < LOOK_AHEAD + STRIDE {
            if let Err(end) = self.read() {
                self.end = Some(end);
            }
        }
    }

    /// Reads an instruction, which shows where the one before it leads.
    #[inline(always)]
    fn read(&mut self) -> Result<(), End> {
        if self.text.head().len() < ROOM {
            self.text.fill().map_err(End::Fault)?;
        }
        let Dialect { layout, tracer } = self.code.dialect;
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
        let last = self.ahead.back_mut();
        let id = self.code.find(&record, last.as_ref().map(|it| it.id)).map_err(End::Fault)?;
        if let Some(last) = last {
            (last.traps, last.next) =
                (!self.code.follow(last.id, last.taken, record.pc), record.pc);
        }
        // Where there are more accesses than the record has addresses, its last one serves again.
        for access in 0..self.code.at(id).ops.iter().filter(|op| accesses(op)).count() {
            let address = record.addresses[access.min(record.form.accesses() - 1)];
            self.addresses.push_back(address.min(ADDRESSES.end));
        }
        self.ahead.push_back(Executed { id, taken: record.taken, traps: false, next: 0 });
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
                self.code.dialect.layout.name(),
                self.records,
            ))),
        }
    }

    /// Cracks the next instruction into `steps`. Returns false if there is none.
    #[inline]
    fn crack_next(&mut self) -> Result<bool, SourceError> {
        let Some(Executed { id, taken, traps, next }) = self.ahead.pop_front() else {
            return self.fault().map(|()| false);
        };
        for step in self.code.steps(id) {
            let address = if accesses(&step.op) { self.addresses.pop_front() } else { None };
            self.steps.push_back(Step { next_pc: step.pc, address: address.unwrap_or(0), ..step });
        }
        if let Some(last) = self.steps.back_mut() {
            // Decode knows the target of this execution, even where the code changes later.
            last.op.offset =
                code::offset(last.pc, next).filter(|_| taken).unwrap_or(last.op.offset);
            last.next_pc = match (taken, traps || next == 0) {
                (true, false) => next,
                (true, true) => last.target().unwrap_or(last.end()),
                (false, _) => last.end(),
            };
            if traps {
                let op = MicroOp { length: last.op.length, continues: true, ..TRAP };
                let trap = Step { next_pc: next, op, ..*last };
                self.steps.push_back(trap);
            }
        }
        self.code.at(id).executions += 1;
        self.given += 1;
        self.taken += u64::from(taken);
        self.exceptions += u64::from(traps);
        if self.ahead.len() < LOOK_AHEAD {
            self.read_ahead();
        }
        Ok(true)
    }

    fn fault(&self) -> Result<(), SourceError> {
        match &self.end {
            Some(End::Fault(fault)) => Err(fault.clone().of(self.name).into()),
            _ => Ok(()),
        }
    }

    /// What it has given since measuring started.
    pub(super) fn contents(&self) -> Contents {
        Contents {
            taken: self.taken,
            exceptions: self.exceptions,
            truncated: self.ahead.is_empty() && matches!(self.end, Some(End::Cut)),
            ..Contents::of(&self.code, self.text.compression())
        }
    }
}

fn accesses(op: &MicroOp) -> bool {
    op.class.loads() || op.class.stores()
}

impl Feed for TraceFeed<'_> {
    fn allow(&mut self, instructions: u64) {
        self.allowance = instructions;
    }

    fn advance(&mut self, steps: &mut [Step]) -> Result<usize, SourceError> {
        for (filled, step) in steps.iter_mut().enumerate() {
            if self.steps.is_empty() && self.allowance > 0 && self.crack_next()? {
                self.allowance -= 1;
            }
            let Some(next) = self.steps.pop_front() else { return Ok(filled) };
            *step = next;
        }
        Ok(steps.len())
    }

    fn has_ended(&self) -> bool {
        let exhausted = self.ahead.is_empty() && !matches!(self.end, Some(End::Fault(_)));
        self.steps.is_empty() && (self.allowance == 0 || exhausted)
    }

    fn code_at(&mut self, pc: u64, steps: &mut Vec<Step>) {
        self.code.walk(pc, steps);
    }
}

impl Seek for TraceFeed<'_> {
    fn instructions(&self) -> u64 {
        self.given
    }

    fn run_to(&mut self, instruction: u64) -> Result<(), SourceError> {
        while self.given < instruction && self.crack_next()? {
            self.steps.clear();
        }
        Ok(())
    }

    fn start_measuring(&mut self, start: u64) -> Result<(), SourceError> {
        if self.ahead.is_empty() {
            self.fault()?;
            let cut = if matches!(self.end, Some(End::Cut)) { "is cut short" } else { "ends" };
            let cause = format!(
                "the trace {cut} after {} instructions, so none is left to measure after the first \
                 {start}; make --skip or --warmup smaller",
                self.given
            );
            return Err(Fault::new(cause).of(self.name).into());
        }
        self.code.instructions.iter_mut().for_each(|it| it.executions = 0);
        (self.taken, self.exceptions) = (0, 0);
        Ok(())
    }
}

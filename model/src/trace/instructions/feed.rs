//! A trace as a feed of the core. It reads ahead, so that it knows an instruction's size and target,
//! and the code around it, by the time that the core fetches it.

use std::collections::VecDeque;
use std::vec::IntoIter;

use cyclestack_spec::SourceError;

use super::code::{self, Code};
use super::crack::plain;
use super::reader::{End, Executed, Read, STRETCH, Stretch};
use crate::core::Feed;
use crate::micro_op::{Class, MicroOp, Step, Writes};
use crate::simulation::Seek;
use crate::trace::error::Fault;

/// The instructions that are read before the core gets them.
const LOOK_AHEAD: usize = 1 << 16;

const TRAP: MicroOp = plain(Class::Trap, Writes { integers: 0, floats: 0 });

pub(crate) struct TraceFeed<'a> {
    name: &'a str,
    reader: &'a mut (dyn Iterator<Item = Read> + Send),
    pub(super) code: Code,
    end: Option<End>,
    /// The rest of the present stretch, and those that have been read ahead.
    executed: IntoIter<Executed>,
    addresses: IntoIter<u64>,
    ahead: VecDeque<Stretch>,
    /// The steps that the core has yet to get.
    steps: Vec<Step>,
    given: u64,
    allowance: u64,
    /// Since measuring started.
    pub(super) taken: u64,
    pub(super) exceptions: u64,
}

impl<'a> TraceFeed<'a> {
    pub(super) fn new(name: &'a str, reader: &'a mut (dyn Iterator<Item = Read> + Send)) -> Self {
        let (code, end, executed, addresses, ahead, steps) = Default::default();
        let [given, allowance, taken, exceptions] = [0; _];
        #[rustfmt::skip]
        let mut feed = TraceFeed {
            name, reader, code, end, executed, addresses, ahead, steps, given, allowance, taken, exceptions,
        };
        feed.next_stretch();
        feed
    }

    #[inline(never)]
    fn next_stretch(&mut self) {
        while self.ahead.len() <= LOOK_AHEAD / STRETCH
            && let Some((stretch, news, end)) = self.reader.next()
        {
            self.ahead.push_back(stretch);
            self.code.update(news);
            self.end = end;
        }
        let Stretch { executed, addresses } = self.ahead.pop_front().unwrap_or_default();
        (self.executed, self.addresses) = (executed.into_iter(), addresses.into_iter());
    }

    /// Adds the next instruction to `steps`. Returns false if there is none.
    #[inline(always)]
    fn crack_next(&mut self) -> bool {
        let Some(Executed { id, taken, traps, next }) = self.executed.next() else { return false };
        let instruction = &mut self.code.instructions[id.index()];
        instruction.executions += 1;
        for step in instruction.steps() {
            let address = if step.op.class.accesses() { self.addresses.next() } else { None };
            self.steps.push(Step { next_pc: step.pc, address: address.unwrap_or(0), ..step });
        }
        if let Some(last) = self.steps.last_mut() {
            last.next_pc = last.end();
            if taken {
                // Decode knows the target of this execution, even where the code changes later.
                last.op.offset = code::offset(last.pc, next).unwrap_or(last.op.offset);
                last.next_pc =
                    if traps || next == 0 { last.target().unwrap_or(last.end()) } else { next };
            }
            if traps {
                let op = MicroOp { length: last.op.length, continues: true, ..TRAP };
                let trap = Step { next_pc: next, op, ..*last };
                self.steps.push(trap);
            }
        }
        self.given += 1;
        self.taken += u64::from(taken);
        self.exceptions += u64::from(traps);
        if self.is_exhausted() {
            self.next_stretch();
        }
        true
    }

    #[inline]
    fn is_exhausted(&self) -> bool {
        self.executed.as_slice().is_empty()
    }

    /// Whether the run has come to where the trace is cut short.
    pub(super) fn is_truncated(&self) -> bool {
        self.is_exhausted() && matches!(self.end, Some(End::Cut))
    }

    fn fault(&self) -> Result<(), SourceError> {
        match &self.end {
            Some(End::Fault(fault)) => Err(fault.clone().of(self.name).into()),
            _ => Ok(()),
        }
    }
}

impl Feed for TraceFeed<'_> {
    fn allow(&mut self, instructions: u64) {
        self.allowance = instructions;
    }

    fn advance(&mut self, steps: &mut [Step]) -> Result<usize, SourceError> {
        while self.steps.len() < steps.len() && self.allowance > 0 {
            if !self.crack_next() {
                self.fault()?;
                break;
            }
            self.allowance -= 1;
        }
        let filled = self.steps.len().min(steps.len());
        steps[..filled].copy_from_slice(&self.steps[..filled]);
        self.steps.drain(..filled);
        Ok(filled)
    }

    fn has_ended(&self) -> bool {
        let exhausted = self.is_exhausted() && !matches!(self.end, Some(End::Fault(_)));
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
        while self.given < instruction {
            if !self.crack_next() {
                return self.fault();
            }
            self.steps.clear();
        }
        Ok(())
    }

    fn start_measuring(&mut self, start: u64) -> Result<(), SourceError> {
        if self.is_exhausted() {
            self.fault()?;
            let cut = if self.is_truncated() { "is cut short" } else { "ends" };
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

//! Learns the code from a trace. No record gives an instruction's size, and only a taken branch shows
//! its target, so both are learnt from where control goes.

use rustc_hash::FxHashMap;

use super::champsim::Tracer;
use super::code::{Id, Instruction, News, USUAL_LENGTH, offset};
use super::crack::MicroOps;
use super::dialect::Dialect;
use super::record::{Form, LONGEST, Record};
use crate::micro_op::{Class, MicroOp};
use crate::trace::error::Fault;

/// The most static instructions. Memory follows their number, here and in every profile.
const MAX_INSTRUCTIONS: usize = 1 << 22;
/// The calls that are remembered until they return.
const CALL_DEPTH: usize = 64;
/// How far ahead a branch is assumed to lead until it has been taken, in bytes.
const ASSUMED_OFFSET: i32 = 64;

struct Seen {
    pc: u64,
    form: Form,
    /// Without their length and offset. There is at least one.
    ops: MicroOps,
    length: Option<u8>,
    offset: i32,
    /// What came after it last time. That spares most records a search.
    successor: Id,
}

pub(super) struct Learner {
    pub dialect: Dialect,
    instructions: Vec<Seen>,
    /// What ran last at each address, and all that ever has.
    latest: FxHashMap<u64, Id>,
    known: FxHashMap<(u64, Form), Id>,
    /// Whether every address so far is a multiple of 4, so that this is each instruction's size.
    fixed: bool,
    /// Those that have yet to return.
    calls: Vec<Id>,
    /// Those of which there is news.
    changed: Vec<Id>,
}

impl Seen {
    /// That of its last micro-op, where a transfer stands.
    fn class(&self) -> Class {
        self.ops.last().map_or(Class::Alu, |op| op.class)
    }
}

impl Learner {
    pub fn new(dialect: Dialect) -> Learner {
        let (instructions, latest, known, calls, changed) = Default::default();
        Learner { dialect, instructions, latest, known, fixed: true, calls, changed }
    }

    #[inline]
    fn at(&mut self, id: Id) -> &mut Seen {
        &mut self.instructions[id.index()]
    }

    /// How many of an instruction's micro-ops need an address.
    #[inline]
    pub fn accesses(&self, id: Id) -> usize {
        self.instructions[id.index()].ops.iter().filter(|op| op.class.accesses()).count()
    }

    /// The instruction of this record, which comes after the `last` one.
    #[inline(always)]
    pub fn find(&mut self, record: &Record, last: Option<Id>) -> Result<Id, Fault> {
        let Some(last) = last else { return self.add(record.pc, record.form) };
        let mut id = self.at(last).successor;
        if self.at(id).pc != record.pc {
            id = self.latest.get(&record.pc).copied().unwrap_or(id);
        }
        if (self.at(id).pc, &self.at(id).form) != (record.pc, &record.form) {
            id = self.add(record.pc, record.form)?;
        }
        self.at(last).successor = id;
        Ok(id)
    }

    #[cold]
    fn add(&mut self, pc: u64, form: Form) -> Result<Id, Fault> {
        if self.instructions.len() >= MAX_INSTRUCTIONS {
            let advice = "measure fewer with --instructions";
            return Err(Fault::new(format!(
                "more than {MAX_INSTRUCTIONS} different instructions; {advice}"
            )));
        }
        let id = *self.known.entry((pc, form)).or_insert_with(|| {
            let (ops, offset) = (self.dialect.operation(&form).micro_ops(), ASSUMED_OFFSET);
            self.instructions.push(Seen { pc, form, ops, length: None, offset, successor: Id(0) });
            Id(self.instructions.len() as u32 - 1)
        });
        self.latest.insert(pc, id);
        self.changed.push(id);
        self.fixed &= pc.is_multiple_of(USUAL_LENGTH.into());
        Ok(id)
    }

    /// The size of an instruction at `pc` that `next` comes straight after, if one can have it.
    #[inline]
    fn length(&self, pc: u64, next: u64) -> Option<u8> {
        let lengths =
            if self.fixed { USUAL_LENGTH.into()..=USUAL_LENGTH.into() } else { 1..=LONGEST };
        Some(next.wrapping_sub(pc)).filter(|step| lengths.contains(step)).map(|step| step as u8)
    }

    /// Learns that control went from an instruction to `next`, which has been [found](Learner::find).
    /// Returns false if only an exception can have sent it there.
    #[inline]
    pub fn follow(&mut self, id: Id, taken: bool, next: u64) -> bool {
        let (pc, class) = (self.at(id).pc, self.at(id).class());
        if !taken {
            let length = self.length(pc, next).inspect(|&it| self.learn_length(id, it));
            // Each round of x86's `rep` is a record.
            let repeats = next == pc && !self.fixed && !class.transfers_control();
            return length.is_some() || repeats || class == Class::SystemCall;
        }
        let may_call = match class {
            Class::Return => {
                !self.returns_to(next) && self.dialect.tracer == Some(Tracer::Converter)
            }
            _ => matches!(class, Class::Call | Class::IndirectCall),
        };
        if may_call {
            if self.calls.len() == 2 * CALL_DEPTH {
                self.calls.drain(..CALL_DEPTH);
            }
            self.calls.push(id);
        }
        !class.is_direct() || offset(pc, next).inspect(|&it| self.learn_offset(id, it)).is_some()
    }

    #[inline]
    fn learn_length(&mut self, id: Id, length: u8) {
        if self.at(id).length.replace(length) != Some(length) {
            self.changed.push(id);
        }
    }

    #[inline]
    fn learn_offset(&mut self, id: Id, offset: i32) {
        if std::mem::replace(&mut self.at(id).offset, offset) != offset {
            self.changed.push(id);
        }
    }

    /// Whether a return to `next` ends a call that is known. That shows the call's size. It also
    /// shows up `blr x30`, which the converter takes for a return.
    fn returns_to(&mut self, next: u64) -> bool {
        let length = |id: &Id| {
            let call = &self.instructions[id.index()];
            self.length(call.pc, next).filter(|&length| call.length.is_none_or(|it| it == length))
        };
        let mut calls = self.calls.iter().enumerate().rev();
        let Some((depth, length)) = calls.find_map(|(depth, id)| Some((depth, length(id)?))) else {
            return false;
        };
        let (dialect, id) = (self.dialect, self.calls[depth]);
        self.calls.truncate(depth);
        self.learn_length(id, length);
        let call = self.at(id);
        if call.class() == Class::Return {
            call.ops =
                dialect.operation(&Form { class: Class::IndirectCall, ..call.form }).micro_ops();
            self.changed.push(id);
        }
        true
    }

    /// What it has learnt since it was last asked.
    pub fn news(&mut self) -> News {
        let mut changed = std::mem::take(&mut self.changed);
        changed.sort_unstable();
        changed.dedup();
        let instructions = changed.into_iter().map(|id| (id, self.describe(id))).collect();
        News { instructions, fixed: self.fixed }
    }

    fn describe(&self, id: Id) -> Instruction {
        let it @ &Seen { pc, form, offset, .. } = &self.instructions[id.index()];
        let length = it.length.unwrap_or_else(|| self.usual_length(it));
        let ops = it.ops.iter().map(|&op| MicroOp { length, offset, ..op }).collect();
        Instruction { pc, form, ops, latest: self.latest.get(&pc) == Some(&id), executions: 0 }
    }

    /// For an instruction that has never fallen through: x86's encodings of jumps, calls and returns.
    fn usual_length(&self, it: &Seen) -> u8 {
        match it.class() {
            _ if self.dialect.tracer != Some(Tracer::Pin) => USUAL_LENGTH,
            Class::Return => 1,
            Class::Branch | Class::Jump if (-126..130).contains(&it.offset) => 2,
            Class::Branch => 6,
            Class::Jump | Class::Call => 5,
            _ => 2,
        }
    }
}

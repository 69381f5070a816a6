//! The code that a trace has shown, by address. No record gives an instruction's size, and only a
//! taken branch shows its target, so both are learnt from where control goes.

use rustc_hash::FxHashMap;

use super::champsim::Tracer;
use super::crack::{MicroOps, plain};
use super::dialect::Dialect;
use super::record::{ADDRESSES, Form, LONGEST, Record};
use crate::core::PIECE;
use crate::micro_op::{Class, MicroOp, Step, Writes};
use crate::trace::error::Fault;

/// The most static instructions. Memory follows their number, here and in every profile.
const MAX_INSTRUCTIONS: usize = 1 << 22;
/// The calls that are remembered until they return.
const CALL_DEPTH: usize = 64;
/// How far ahead a branch is assumed to lead until it has been taken, in bytes.
const ASSUMED_OFFSET: i32 = 64;
/// The size of an instruction of AArch64, and that which is assumed for any other.
const USUAL_LENGTH: u8 = 4;

const FILLER: MicroOp = plain(Class::Filler, Writes { integers: 1, floats: 0 });

/// An instruction's place in [`Code::instructions`].
#[derive(Clone, Copy)]
pub(super) struct Id(u32);

pub(super) struct Instruction {
    pub pc: u64,
    pub form: Form,
    /// Without their length and offset. There is at least one.
    pub ops: MicroOps,
    length: Option<u8>,
    offset: i32,
    /// What came after it last time. That spares most records a search.
    successor: Id,
    /// How often it has been measured.
    pub executions: u64,
}

pub(super) struct Code {
    pub dialect: Dialect,
    pub instructions: Vec<Instruction>,
    /// What ran last at each address, and all that ever has.
    latest: FxHashMap<u64, Id>,
    known: FxHashMap<(u64, Form), Id>,
    /// Whether every address so far is a multiple of 4, so that this is each instruction's size.
    fixed: bool,
    /// Those that have yet to return.
    calls: Vec<Id>,
}

impl Instruction {
    /// That of its last micro-op, where a transfer stands.
    fn class(&self) -> Class {
        self.ops.last().map_or(Class::Alu, |op| op.class)
    }
}

impl Code {
    pub fn new(dialect: Dialect) -> Code {
        let (instructions, latest, known, calls) = Default::default();
        Code { dialect, instructions, latest, known, fixed: true, calls }
    }

    #[inline]
    pub fn at(&mut self, Id(index): Id) -> &mut Instruction {
        &mut self.instructions[index as usize]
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
            self.instructions.push(Instruction {
                pc,
                form,
                ops,
                length: None,
                offset,
                successor: Id(0),
                executions: 0,
            });
            Id(self.instructions.len() as u32 - 1)
        });
        self.latest.insert(pc, id);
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

    /// Learns that control went from an instruction to `next`, which has been [found](Code::find).
    /// Returns false if only an exception can have sent it there.
    #[inline]
    pub fn follow(&mut self, id: Id, taken: bool, next: u64) -> bool {
        let (pc, class) = (self.at(id).pc, self.at(id).class());
        if !taken {
            let length = self.length(pc, next);
            self.at(id).length = length.or(self.at(id).length);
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
        !class.is_direct() || offset(pc, next).inspect(|&it| self.at(id).offset = it).is_some()
    }

    /// Whether a return to `next` ends a call that is known. That shows the call's size. It also
    /// shows up `blr x30`, which the converter takes for a return.
    fn returns_to(&mut self, next: u64) -> bool {
        let length = |&Id(index): &Id| {
            let call = &self.instructions[index as usize];
            self.length(call.pc, next).filter(|&length| call.length.is_none_or(|it| it == length))
        };
        let mut calls = self.calls.iter().enumerate().rev();
        let Some((depth, length)) = calls.find_map(|(depth, id)| Some((depth, length(id)?))) else {
            return false;
        };
        let (dialect, id) = (self.dialect, self.calls[depth]);
        self.calls.truncate(depth);
        let call = self.at(id);
        call.length = Some(length);
        if call.class() == Class::Return {
            call.ops =
                dialect.operation(&Form { class: Class::IndirectCall, ..call.form }).micro_ops();
        }
        true
    }

    /// The steps of an instruction, as if it fell through and had no addresses.
    #[inline]
    pub fn steps(&self, Id(index): Id) -> impl Iterator<Item = Step> {
        let it = &self.instructions[index as usize];
        let length = it.length.unwrap_or_else(|| self.usual_length(it));
        let (pc, offset, next_pc) = (it.pc, it.offset, it.pc + u64::from(length));
        it.ops.iter().map(move |&op| Step {
            pc,
            next_pc,
            address: 0,
            op: MicroOp { length, offset, ..op },
        })
    }

    /// For an instruction that has never fallen through: x86's encodings of jumps, calls and returns.
    fn usual_length(&self, it: &Instruction) -> u8 {
        match it.class() {
            _ if self.dialect.tracer != Some(Tracer::Pin) => USUAL_LENGTH,
            Class::Return => 1,
            Class::Branch | Class::Jump if (-126..130).contains(&it.offset) => 2,
            Class::Branch => 6,
            Class::Jump | Class::Call => 5,
            _ => 2,
        }
    }

    /// As [`Feed::code_at`](crate::core::Feed::code_at), with filler up to the next known instruction.
    pub fn walk(&self, mut pc: u64, steps: &mut Vec<Step>) {
        while steps.len() < PIECE && ADDRESSES.contains(&pc) {
            if let Some(&id) = self.latest.get(&pc) {
                steps.extend(self.steps(id));
            } else {
                let known = |&length: &u8| self.latest.contains_key(&(pc + u64::from(length)));
                let shorter = if self.fixed { None } else { (1..USUAL_LENGTH).find(known) };
                let op = MicroOp { length: shorter.unwrap_or(USUAL_LENGTH), ..FILLER };
                steps.push(Step { pc, next_pc: pc + u64::from(op.length), address: 0, op });
            }
            match steps.last() {
                Some(last) if !last.op.class.transfers_control() => pc = last.end(),
                _ => break,
            }
        }
    }
}

/// From a direct branch to its target, if an encoding can hold that.
#[inline]
pub(super) fn offset(pc: u64, target: u64) -> Option<i32> {
    target.wrapping_sub(pc).cast_signed().try_into().ok()
}

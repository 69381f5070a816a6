//! The code that a trace has shown so far, by address. Wrong paths run through it.

use rustc_hash::FxHashMap;

use super::crack::{MicroOps, plain};
use super::record::{ADDRESSES, Form};
use crate::core::PIECE;
use crate::micro_op::{Class, MicroOp, Step, Writes};

/// The size of an instruction of AArch64, and that which is assumed for any other.
pub(super) const USUAL_LENGTH: u8 = 4;

const FILLER: MicroOp = plain(Class::Filler, Writes { integers: 1, floats: 0 });

/// An instruction's number, in the order in which they first run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Id(pub u32);

impl Id {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub(super) struct Instruction {
    pub pc: u64,
    pub form: Form,
    /// There is at least one.
    pub ops: MicroOps,
    /// Whether it is the last to have run at its address.
    pub latest: bool,
    /// How often it has been measured.
    pub executions: u64,
}

impl Instruction {
    /// As if it fell through and had no addresses.
    #[inline]
    pub fn steps(&self) -> impl Iterator<Item = Step> {
        let (pc, address) = (self.pc, 0);
        self.ops.iter().map(move |&op| Step { pc, next_pc: pc + u64::from(op.length), address, op })
    }
}

/// What a stretch of the trace adds to the code.
#[derive(Default)]
pub(super) struct News {
    /// Those that are new or better known, in order.
    pub instructions: Vec<(Id, Instruction)>,
    /// Whether all so far have the [`USUAL_LENGTH`].
    pub fixed: bool,
}

#[derive(Default)]
pub(super) struct Code {
    pub instructions: Vec<Instruction>,
    latest: FxHashMap<u64, Id>,
    fixed: bool,
}

impl Code {
    pub fn update(&mut self, news: News) {
        self.fixed = news.fixed;
        for (id, it) in news.instructions {
            if let Some(earlier) = it.latest.then(|| self.latest.insert(it.pc, id)).flatten() {
                self.instructions[earlier.index()].latest = false;
            }
            match self.instructions.get_mut(id.index()) {
                Some(known) => *known = Instruction { executions: known.executions, ..it },
                None => self.instructions.push(it),
            }
        }
    }

    /// As [`Feed::code_at`](crate::core::Feed::code_at), with filler up to the next known instruction.
    pub fn walk(&self, mut pc: u64, steps: &mut Vec<Step>) {
        // Straight code mostly has consecutive numbers, which spares a search.
        let mut next = usize::MAX;
        while steps.len() < PIECE && ADDRESSES.contains(&pc) {
            let follows = self.instructions.get(next).is_some_and(|it| it.pc == pc && it.latest);
            let index =
                if follows { Some(next) } else { self.latest.get(&pc).map(|id| id.index()) };
            if let Some(index) = index {
                steps.extend(self.instructions[index].steps());
                next = index + 1;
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

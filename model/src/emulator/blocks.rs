//! Straight runs of decoded instructions, which fast-forwarding looks up and counts as one.

use rustc_hash::FxHashMap;

use super::{Executed, code::Code, memory::Memory};
use crate::isa::Inst;
use crate::micro_op::Class;

const MAX_LENGTH: usize = 32;
const MAX_BLOCKS: usize = 1 << 18;

pub(super) struct Block {
    /// Each instruction with its address.
    pub(super) insts: Box<[(u64, Inst)]>,
    /// For an [`Observer`] that needs to see a block only once.
    pub(super) observed: bool,
}

/// Is told what fast-forwarding has executed.
pub(super) trait Observer {
    fn block(&mut self, _: &mut Block) {}

    /// One that was executed on its own, and how many have been executed with it.
    fn instruction(&mut self, _: &Executed, _executed: u64) {}

    /// Whether to stop after that instruction.
    fn is_done(&self) -> bool {
        false
    }
}

impl Observer for () {}

#[derive(Default)]
pub(super) struct Blocks {
    by_start: FxHashMap<u64, Block>,
    /// The value of [`Code::flushes`] for which they hold.
    flushes: u64,
}

impl Blocks {
    /// The block that starts at `pc`, in which only the last instruction can jump. It is empty if
    /// the instruction there needs the exact instruction count or may change the code.
    #[inline(always)]
    pub(super) fn at(&mut self, pc: u64, code: &mut Code, memory: &Memory) -> &mut Block {
        if self.flushes != code.flushes() || self.by_start.len() > MAX_BLOCKS {
            *self = Self { by_start: FxHashMap::default(), flushes: code.flushes() };
        }
        self.by_start.entry(pc).or_insert_with(|| collect(pc, code, memory))
    }
}

#[cold]
fn collect(mut pc: u64, code: &mut Code, memory: &Memory) -> Block {
    use Class::*;
    let mut block = Vec::new();
    while block.len() < MAX_LENGTH
        && let Some(&inst) = code.at(pc, memory)
        && !matches!(inst.class(), Csr | SystemCall | CodeFence | Illegal)
    {
        block.push((pc, inst));
        if inst.class().transfers_control() {
            break;
        }
        pc += inst.len();
    }
    Block { insts: block.into(), observed: false }
}

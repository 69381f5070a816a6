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
    /// In the order in which they first ran, which keeps those of one loop close in the host's cache.
    all: Vec<Linked>,
    by_start: FxHashMap<u64, u32>,
    /// The index of the last one that was asked for.
    last: usize,
    /// The value of [`Code::flushes`] for which they hold.
    flushes: u64,
}

struct Linked {
    block: Block,
    /// The starts and indices of the last two blocks to have followed it, the latest first.
    next: [Option<(u64, u32)>; 2],
}

impl Blocks {
    /// The block that starts at `pc`, in which only the last instruction can jump. It is empty if
    /// the instruction there needs the exact instruction count or may change the code.
    #[inline(always)]
    pub(super) fn at(&mut self, pc: u64, code: &mut Code, memory: &Memory) -> &mut Block {
        if self.flushes != code.flushes() || self.all.len() > MAX_BLOCKS {
            *self = Self { flushes: code.flushes(), ..Self::default() };
        }
        let index = match self.all.get(self.last).map(|last| &last.next) {
            Some(&[Some((start, index)), _]) if start == pc => index,
            Some(&[_, Some((start, index))]) if start == pc => index,
            _ => self.link(pc, code, memory),
        };
        self.last = index as usize;
        &mut self.all[self.last].block
    }

    /// Finds or makes the block at `pc`, and notes that it followed the last one.
    fn link(&mut self, pc: u64, code: &mut Code, memory: &Memory) -> u32 {
        let index = *self.by_start.entry(pc).or_insert_with(|| {
            self.all.push(Linked { block: collect(pc, code, memory), next: [None; 2] });
            self.all.len() as u32 - 1
        });
        let next = &mut self.all[self.last].next;
        *next = [Some((pc, index)), next[0]];
        index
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

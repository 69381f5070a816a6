//! Straight runs of decoded instructions, which fast-forwarding looks up and counts as one.

use rustc_hash::FxHashMap;

use super::{code::Code, memory::Memory};
use crate::isa::{Class, Inst};

const MAX_LENGTH: usize = 32;
const MAX_BLOCKS: usize = 1 << 18;

#[derive(Default)]
pub(super) struct Blocks {
    /// Each instruction with its address, under the address of the first.
    by_start: FxHashMap<u64, Box<[(u64, Inst)]>>,
    /// The value of [`Code::flushes`] for which they hold.
    flushes: u64,
}

impl Blocks {
    /// The block that starts at `pc`, in which only the last instruction can jump. It is empty if
    /// the instruction there needs the exact instruction count or may change the code.
    #[inline(always)]
    pub(super) fn at(&mut self, pc: u64, code: &mut Code, memory: &Memory) -> &[(u64, Inst)] {
        if self.flushes != code.flushes() || self.by_start.len() > MAX_BLOCKS {
            *self = Self { by_start: FxHashMap::default(), flushes: code.flushes() };
        }
        self.by_start.entry(pc).or_insert_with(|| collect(pc, code, memory))
    }
}

#[cold]
fn collect(mut pc: u64, code: &mut Code, memory: &Memory) -> Box<[(u64, Inst)]> {
    use Class::*;
    let mut block = Vec::new();
    while block.len() < MAX_LENGTH
        && let Some(&inst) = code.at(pc, memory)
        && !matches!(inst.class(), Csr | Ecall | FenceI | Illegal)
    {
        block.push((pc, inst));
        if inst.class().transfers_control() {
            break;
        }
        pc += inst.len();
    }
    block.into()
}

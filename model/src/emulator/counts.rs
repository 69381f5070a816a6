//! Which code a whole run executes, and how often, at the speed of the emulator.

use std::{collections::BTreeMap, num::NonZeroU64, ops::Range};

use cyclestack_spec::Pc;
use rustc_hash::{FxHashMap, FxHashSet};

use super::blocks::{Block, Observer};
use super::{Emulator, Environment, Executed, Fault, Outcome};
use crate::{micro_op::Class, program::Program};

impl Emulator {
    /// Runs to the end of the last stretch, and gives the addresses in all, in ascending order.
    pub(crate) fn addresses_in(&mut self, stretches: &[Range<u64>]) -> Result<Vec<Pc>, Fault> {
        let mut addresses = Addresses::default();
        for stretch in stretches {
            self.run_to(stretch.start)?;
            self.allow_up_to(stretch.end);
            self.run_until(stretch.end, &mut addresses)?;
        }
        let mut addresses: Vec<_> = addresses.0.into_iter().map(Pc).collect();
        addresses.sort_unstable();
        Ok(addresses)
    }
}

#[derive(Default)]
struct Addresses(FxHashSet<u64>);

impl Observer for Addresses {
    #[inline(always)]
    fn block(&mut self, block: &mut Block) {
        if !std::mem::replace(&mut block.observed, true) {
            self.0.extend(block.insts.iter().map(|&(pc, _)| pc));
        }
    }

    fn instruction(&mut self, step: &Executed, _: u64) {
        self.0.insert(step.pc);
    }
}

/// For each basic block, by the address at which it was entered, the instructions executed in it.
pub type BlockVector = BTreeMap<Pc, u64>;

/// As [`emulate`](super::emulate), and hands on the basic-block vector of every `interval`
/// instructions. Those that are left over get none, since SimPoint weighs all intervals the same.
/// A block ends with a control transfer or a system call.
pub fn block_vectors(
    program: &Program,
    environment: &Environment,
    interval: NonZeroU64,
    mut each: impl FnMut(BlockVector),
) -> Result<Outcome, Fault> {
    let mut emulator = Emulator::new(program, environment)?;
    let mut counts = BlockCounts::default();
    while emulator.exit_status().is_none() {
        let end = emulator.hart.instructions.saturating_add(interval.get());
        emulator.run_until(end, &mut counts)?;
        if emulator.hart.instructions == end {
            each(counts.by_entry.drain().map(|(pc, count)| (Pc(pc), count)).collect());
        }
    }
    emulator.finish(&mut ())
}

#[derive(Default)]
struct BlockCounts {
    by_entry: FxHashMap<u64, u64>,
    /// Where the block was entered that has not ended yet.
    entry: Option<u64>,
}

impl BlockCounts {
    #[inline(always)]
    fn count(&mut self, pc: u64, instructions: u64, ends: bool) {
        let entry = self.entry.unwrap_or(pc);
        *self.by_entry.entry(entry).or_default() += instructions;
        self.entry = (!ends).then_some(entry);
    }
}

impl Observer for BlockCounts {
    #[inline(always)]
    fn block(&mut self, block: &mut Block) {
        if let (Some((pc, _)), Some((_, last))) = (block.insts.first(), block.insts.last()) {
            self.count(*pc, block.insts.len() as u64, last.class().transfers_control());
        }
    }

    fn instruction(&mut self, step: &Executed, _: u64) {
        let class = step.inst.class();
        self.count(step.pc, 1, class.transfers_control() || class == Class::SystemCall);
    }
}

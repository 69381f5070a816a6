//! The early predictors of a front end like BOOM's (`ifu/frontend.scala`), and what it costs to overrule them.
//!
//! The micro-BTB says where a fetch group leads after one cycle, and the BTB with the bimodal table
//! after two. TAGE, the return stack and decode have the last word. An answer that differs from the one
//! before it, in its target or in what it adds to the history, starts fetch again.

use super::banked::Banked;
use crate::core::config::parameters;
use crate::micro_op::{Class, Step};

/// Both BTBs keep a target as an offset of so many bits.
const OFFSET_BITS: u32 = 13;

/// What one stage makes of a fetch group, so far.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Answer {
    target: Option<u64>,
    /// For each bank, whether it saw a branch that is not taken, and one that is.
    branches: u8,
}

impl Answer {
    /// Adds a transfer in the first or `second` bank, which goes to `target` or falls through.
    #[inline(always)]
    fn add(&mut self, is_branch: bool, second: bool, target: Option<u64>) {
        if self.target.is_none() {
            self.branches |=
                u8::from(is_branch) << (2 * u8::from(second) + u8::from(target.is_some()));
            self.target = target;
        }
    }
}

#[derive(Clone, Copy, Default)]
struct MicroEntry {
    offset: i16,
    /// 0 to 3; taken from 2 up.
    counter: u8,
}

/// What the early predictors know of a transfer.
#[derive(Clone, Copy)]
pub(super) struct Known {
    /// The micro-BTB's target and direction.
    micro: Option<(u64, bool)>,
    /// The BTB's target, or else the micro-BTB's.
    pub target: Option<u64>,
}

#[derive(Clone)]
pub(super) struct Overrides {
    micro: Option<Banked<MicroEntry>>,
    /// An offset; none for a target that is too far.
    btb: Banked<Option<i16>>,
    /// Those targets: one for all the transfers of a set.
    far: Box<[u64]>,
    answers: [Answer; 3],
}

/// The low bits of the way from a transfer to its target, with their sign.
#[inline]
fn short_offset(step: &Step) -> i16 {
    (step.next_pc.wrapping_sub(step.pc) as i16) << (i16::BITS - OFFSET_BITS)
        >> (i16::BITS - OFFSET_BITS)
}

impl Overrides {
    pub fn new(predictor: &parameters::Predictor) -> Overrides {
        let (rows, sets) =
            (predictor.micro_btb_entries, predictor.btb_entries / predictor.btb_ways);
        Overrides {
            micro: (rows > 0).then(|| Banked::fully_associative(rows)),
            btb: Banked::new(predictor.btb_entries, predictor.btb_ways),
            far: vec![0; sets.div_ceil(4) as usize].into(),
            answers: Default::default(),
        }
    }

    #[inline]
    fn far_index(&self, address: u64) -> usize {
        (address / 4) as usize & (self.far.len() - 1)
    }

    #[inline(always)]
    pub fn look_up(&self, address: u64, step: &Step) -> Known {
        let near = |offset: i16| step.pc.wrapping_add_signed(offset.into());
        let micro = self.micro.as_ref().and_then(|micro| micro.get(address));
        let micro = micro.map(|entry| (near(entry.offset), entry.counter >= 2));
        let btb =
            self.btb.get(address).map(|it| it.map_or(self.far[self.far_index(address)], near));
        Known { micro, target: btb.or(micro.map(|(target, _)| target)) }
    }

    /// Adds a transfer to the group, with the direction of the `bimodal` table and the `last` word on it.
    #[inline(always)]
    pub fn add(
        &mut self,
        step: &Step,
        known: Known,
        second_bank: bool,
        bimodal: bool,
        last: Option<u64>,
    ) {
        let is_branch = step.op.class == Class::Branch;
        let [micro, btb, decode] = &mut self.answers;
        if let Some((target, taken)) = known.micro {
            micro.add(is_branch, second_bank, (taken || !is_branch).then_some(target));
        }
        if let Some(target) = known.target {
            btb.add(is_branch, second_bank, (bimodal || !is_branch).then_some(target));
        }
        decode.add(is_branch, second_bank, last);
    }

    /// Ends the group. Gives the cycles that fetch loses, if the last word takes `decode_depth`.
    #[inline(always)]
    pub fn end_group(&mut self, decode_depth: u32) -> u32 {
        let [micro, btb, decode] = std::mem::take(&mut self.answers);
        if decode != btb {
            decode_depth - 1
        } else {
            u32::from(btb != micro && self.micro.is_some())
        }
    }

    /// Enters a transfer in both tables, taken or not.
    #[inline(always)]
    pub fn learn(&mut self, address: u64, step: &Step, taken: bool) {
        let offset = short_offset(step);
        if let Some(micro) = &mut self.micro {
            let (entry, known) = micro.entry(address);
            entry.counter = match (known, taken) {
                (true, true) => (entry.counter + 1).min(3),
                (true, false) => entry.counter.saturating_sub(1),
                (false, taken) => 3 * u8::from(taken),
            };
            entry.offset = if taken { offset } else { entry.offset };
        }
        let (entry, _) = self.btb.entry(address);
        if taken {
            *entry = (step.pc.wrapping_add_signed(offset.into()) == step.next_pc).then_some(offset);
            if entry.is_none() {
                self.far[self.far_index(address)] = step.next_pc;
            }
        }
    }
}

//! A program's code as a profiling tool reads it from the executable. Nothing here comes from a run.

use serde::{Deserialize, Serialize};

use crate::{Kind, Pc};

/// One instruction of an executable.
// Recordings hold these fields, and `later_micro_ops` in a frame of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StaticInstruction {
    /// Its address.
    pub pc: Pc,
    /// Its length in bytes.
    pub bytes: u8,
    /// Its sort.
    pub kind: Kind,
    /// Whether a basic block starts with it, as far as the executable shows.
    pub starts_block: bool,
    /// The micro-ops that it has after its first. Each takes a slot of its own.
    #[serde(skip)]
    pub later_micro_ops: u8,
    /// Whether it has a target, and if so the bytes to that. An `Option` would take more room.
    direct: bool,
    reach: i32,
}

impl StaticInstruction {
    /// An instruction that is not yet known to start a block.
    pub fn new(pc: Pc, bytes: u8, kind: Kind) -> StaticInstruction {
        let (starts_block, later_micro_ops, direct, reach) = Default::default();
        StaticInstruction { pc, bytes, kind, starts_block, later_micro_ops, direct, reach }
    }

    /// The same instruction as a direct branch, jump or call to `target`, if that is within 2 GB.
    pub fn with_target(self, target: Pc) -> StaticInstruction {
        let reach = i32::try_from(target.0.wrapping_sub(self.pc.0).cast_signed());
        reach.map_or(self, |reach| StaticInstruction { direct: true, reach, ..self })
    }

    /// Where a direct branch, jump or call goes when it is taken.
    pub fn target(&self) -> Option<Pc> {
        self.direct.then(|| Pc(self.pc.0.wrapping_add_signed(self.reach.into())))
    }
}

/// The instructions of a program and its libraries, in basic blocks.
///
/// The targets of indirect jumps are not known, so a run may enter one of these blocks in its middle.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StaticCode(Vec<StaticInstruction>);

impl StaticCode {
    /// A block starts at each of `entries`, such as functions, and at each [target](StaticInstruction::target);
    /// after a control transfer or a system instruction; and after a gap.
    pub fn new(
        mut instructions: Vec<StaticInstruction>,
        entries: impl IntoIterator<Item = Pc>,
    ) -> StaticCode {
        instructions.sort_unstable_by_key(|instruction| instruction.pc);
        instructions.dedup_by_key(|instruction| instruction.pc);
        let mut entries: Vec<Pc> = entries.into_iter().collect();
        entries.extend(instructions.iter().filter_map(StaticInstruction::target));
        entries.sort_unstable();
        let (mut entries, mut straight_on) = (entries.into_iter().peekable(), None);
        for StaticInstruction { pc, bytes, kind, starts_block, .. } in &mut instructions {
            while entries.next_if(|entry| entry < pc).is_some() {}
            *starts_block = straight_on != Some(pc.0) || entries.peek() == Some(pc);
            let ends_block = kind.transfers_control() || *kind == Kind::System;
            straight_on = pc.0.checked_add((*bytes).into()).filter(|_| !ends_block);
        }
        StaticCode(instructions)
    }

    /// Its instructions, each with the step from the one before in place of its address. They compress well.
    #[doc(hidden)]
    pub fn into_steps(mut self) -> Vec<StaticInstruction> {
        let mut last = 0;
        for StaticInstruction { pc: Pc(pc), .. } in &mut self.0 {
            *pc = pc.wrapping_sub(std::mem::replace(&mut last, *pc));
        }
        self.0
    }

    /// The reverse of [`StaticCode::into_steps`].
    #[doc(hidden)]
    pub fn from_steps(mut steps: Vec<StaticInstruction>) -> StaticCode {
        let mut last = 0u64;
        for StaticInstruction { pc: Pc(pc), .. } in &mut steps {
            last = last.saturating_add(*pc);
            *pc = last;
        }
        StaticCode(steps)
    }

    /// Every instruction, in order of address.
    pub fn instructions(&self) -> &[StaticInstruction] {
        &self.0
    }

    /// The basic block that holds the instruction at `pc`; none if no instruction starts there.
    pub fn block(&self, pc: Pc) -> Option<&[StaticInstruction]> {
        let index = self.0.binary_search_by_key(&pc, |instruction| instruction.pc).ok()?;
        let first = self.0[..=index].iter().rposition(|instruction| instruction.starts_block)?;
        let later = self.0[index + 1..].iter().take_while(|next| !next.starts_block).count();
        Some(&self.0[first..=index + later])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_starts_at_an_entry_after_a_transfer_and_after_a_gap() {
        let kind = |pc| if pc == 12 { Kind::Branch } else { Kind::Integer };
        let instructions =
            [0, 4, 8, 12, 16, 20, 40].map(|pc| StaticInstruction::new(Pc(pc), 4, kind(pc)));
        let code = StaticCode::new(instructions.into(), [Pc(8), Pc(2)]);
        let block = |pc| Some(code.block(Pc(pc))?.iter().map(|it| it.pc.0).collect::<Vec<_>>());
        let expected =
            [Some(vec![0, 4]), Some(vec![8, 12]), Some(vec![16, 20]), Some(vec![40]), None];
        assert_eq!([4, 8, 20, 40, 6].map(block), expected);
    }
}

//! A program's code as a profiling tool reads it from the executable. Nothing here comes from a run.

use crate::{Kind, Pc};

/// One instruction of an executable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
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
}

impl StaticInstruction {
    /// An instruction that is not yet known to start a block.
    pub fn new(pc: Pc, bytes: u8, kind: Kind) -> StaticInstruction {
        StaticInstruction { pc, bytes, kind, starts_block: false }
    }
}

/// The instructions of a program and its libraries, in basic blocks.
///
/// The targets of indirect jumps are not known, so a run may enter one of these blocks in its middle.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct StaticCode(Vec<StaticInstruction>);

impl StaticCode {
    /// A block starts at each of `entries` (functions, and the targets of direct branches), after
    /// a control transfer or a system instruction, and after a gap.
    pub fn new(
        mut instructions: Vec<StaticInstruction>,
        entries: impl IntoIterator<Item = Pc>,
    ) -> StaticCode {
        instructions.sort_unstable_by_key(|instruction| instruction.pc);
        instructions.dedup_by_key(|instruction| instruction.pc);
        let mut entries: Vec<Pc> = entries.into_iter().collect();
        entries.sort_unstable();
        let (mut entries, mut straight_on) = (entries.into_iter().peekable(), None);
        for StaticInstruction { pc, bytes, kind, starts_block } in &mut instructions {
            while entries.next_if(|entry| entry < pc).is_some() {}
            *starts_block = straight_on != Some(pc.0) || entries.peek() == Some(pc);
            let ends_block = kind.transfers_control() || *kind == Kind::System;
            straight_on = pc.0.checked_add((*bytes).into()).filter(|_| !ends_block);
        }
        StaticCode(instructions)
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

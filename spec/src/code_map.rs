//! From an address to its basic block and its function.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::{Kind, Pc};

/// A named range of code.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Function {
    /// Its name, demangled.
    pub name: String,
    /// Its addresses.
    pub range: Range<Pc>,
}

impl Function {
    /// The function with these fields.
    pub fn new(name: String, range: Range<Pc>) -> Function {
        Function { name, range }
    }
}

/// The basic blocks of an execution and, where symbols are at hand, its functions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct CodeMap {
    /// The first address of each block, ascending.
    leaders: Vec<Pc>,
    /// Ascending by start.
    functions: Vec<Function>,
}

/// No instruction set has a longer instruction, in bytes.
const LONGEST_INSTRUCTION: u64 = 15;

impl CodeMap {
    /// A block starts at the target of a committed control transfer, and after one. Where the
    /// source does not give kinds, a transfer shows as a step to anywhere but the next address.
    pub(crate) fn from_flow(
        mut statics: Vec<(Pc, Kind)>,
        edges: impl IntoIterator<Item = (Pc, Pc)>,
    ) -> CodeMap {
        statics.sort_by_key(|&(pc, _)| pc);
        let index = |pc: Pc| statics.partition_point(|&(other, _)| other < pc);
        let mut leaders: BTreeSet<Pc> = statics.first().map(|&(pc, _)| pc).into_iter().collect();
        // A step to the same address is the next micro-op, or a loop that is a block already.
        for (from, to) in edges.into_iter().filter(|(from, to)| from != to) {
            let after = statics.get(index(from) + 1).map(|&(pc, _)| pc);
            if after != Some(to) || to.0 - from.0 > LONGEST_INSTRUCTION {
                leaders.extend(after.into_iter().chain([to]));
            }
        }
        let after_transfers = statics.windows(2).filter(|pair| pair[0].1.transfers_control());
        leaders.extend(after_transfers.map(|pair| pair[1].0));
        CodeMap { leaders: leaders.into_iter().collect(), functions: Vec::new() }
    }

    /// The same blocks, with these functions.
    pub fn with_functions(mut self, functions: impl IntoIterator<Item = Function>) -> CodeMap {
        self.functions = functions.into_iter().filter(|f| !f.range.is_empty()).collect();
        self.functions.sort_by_key(|function| (function.range.start, function.range.end));
        self
    }

    /// Whether any function is known.
    pub fn has_functions(&self) -> bool {
        !self.functions.is_empty()
    }

    /// The first address of the block that holds `pc`.
    pub fn block(&self, pc: Pc) -> Pc {
        let before = self.leaders.partition_point(|&leader| leader <= pc);
        self.leaders[..before].last().copied().unwrap_or(pc)
    }

    /// The function that holds `pc`: the last to start at or before it, if that reaches so far.
    pub fn function(&self, pc: Pc) -> Option<&Function> {
        let before = self.functions.partition_point(|function| function.range.start <= pc);
        self.functions[..before].last().filter(|function| function.range.contains(&pc))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn blocks(path: &[(u64, Kind)]) -> Vec<u64> {
        let mut statics: Vec<_> = path.iter().map(|&(pc, kind)| (Pc(pc), kind)).collect();
        statics.sort_by_key(|&(pc, _)| pc);
        statics.dedup();
        let edges = path.windows(2).map(|pair| (Pc(pair[0].0), Pc(pair[1].0)));
        CodeMap::from_flow(statics, edges).leaders.iter().map(|pc| pc.0).collect()
    }

    #[test]
    fn a_block_starts_at_a_target_and_after_a_transfer() {
        let path = [0, 4, 8, 12, 4, 8, 12, 16, 20].map(|pc| (pc, Kind::Unknown));
        assert_eq!(blocks(&path), [0, 4, 16]);
    }

    #[test]
    fn a_branch_that_is_never_taken_still_ends_its_block() {
        assert_eq!(blocks(&[(0, Kind::Integer), (4, Kind::Branch), (8, Kind::Integer)]), [0, 8]);
    }

    #[test]
    fn micro_ops_do_not_split_a_block() {
        assert_eq!(blocks(&[0, 3, 3, 3, 9].map(|pc| (pc, Kind::Unknown))), [0]);
    }
}

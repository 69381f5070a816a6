//! From an address to its basic block and its function.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::Pc;

/// A named range of code.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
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

/// Where an execution's control went, other than straight on. Unlike blocks, those of several
/// regions can be merged. Both lists are of addresses, ascending.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Flow {
    /// The instructions that are known to transfer control.
    transfers: Vec<u64>,
    /// The steps to anywhere but the next address. They show transfers where kinds are not known.
    jumps: Vec<(u64, u64)>,
}

/// The address after `pc` among `statics`, which ascend.
fn after(statics: &[Pc], pc: Pc) -> Option<Pc> {
    statics.get(statics.partition_point(|&other| other <= pc)).copied()
}

fn ascending<T: Ord>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut items: Vec<T> = items.into_iter().collect();
    items.sort_unstable();
    items.dedup();
    items
}

impl Flow {
    /// From the committed addresses, ascending, and each pair that committed one after the other.
    pub fn new(
        statics: &[Pc],
        transfers: impl Iterator<Item = Pc>,
        edges: impl Iterator<Item = (Pc, Pc)>,
    ) -> Flow {
        // A step to the same address is the next micro-op, or a loop that is a block already.
        let jumps = edges.filter(|&(from, to)| {
            from != to && (after(statics, from) != Some(to) || to.0 - from.0 > LONGEST_INSTRUCTION)
        });
        Flow {
            transfers: ascending(transfers.map(|pc| pc.0)),
            jumps: ascending(jumps.map(|(from, to)| (from.0, to.0))),
        }
    }

    pub fn merge(&mut self, other: Flow) {
        self.transfers = ascending(self.transfers.drain(..).chain(other.transfers));
        self.jumps = ascending(self.jumps.drain(..).chain(other.jumps));
    }
}

impl CodeMap {
    /// A block starts at the target of a committed control transfer, and after one. `statics` are
    /// the committed addresses, ascending.
    pub(crate) fn from_flow(statics: &[Pc], flow: &Flow) -> CodeMap {
        let ends = flow.transfers.iter().chain(flow.jumps.iter().map(|(from, _)| from));
        let leaders = (ends.filter_map(|&end| after(statics, Pc(end))))
            .chain(flow.jumps.iter().map(|&(_, to)| Pc(to)))
            .chain(statics.first().copied());
        CodeMap { leaders: ascending(leaders), functions: Vec::new() }
    }

    /// The same blocks, with these functions.
    pub fn with_functions(mut self, functions: impl IntoIterator<Item = Function>) -> CodeMap {
        self.functions = functions.into_iter().filter(|f| !f.range.is_empty()).collect();
        self.functions.sort_by_key(|function| (function.range.start, function.range.end));
        self
    }

    /// In order of address.
    pub fn functions(&self) -> &[Function] {
        &self.functions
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
    use crate::Kind;

    fn blocks(path: &[(u64, Kind)]) -> Vec<u64> {
        let statics = ascending(path.iter().map(|&(pc, _)| Pc(pc)));
        let transfers = path.iter().filter(|(_, kind)| kind.transfers_control());
        let edges = path.windows(2).map(|pair| (Pc(pair[0].0), Pc(pair[1].0)));
        let flow = Flow::new(&statics, transfers.map(|&(pc, _)| Pc(pc)), edges);
        CodeMap::from_flow(&statics, &flow).leaders.iter().map(|pc| pc.0).collect()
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

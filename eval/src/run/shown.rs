//! The code that a trace shows, for the policies that read a program's code and have no executable.

use cyclestack_spec::{
    Kind, Lifetime, Machine, Pc, Sink, SourceError, StaticCode, StaticInstruction,
};
use rustc_hash::FxHashSet;

/// What a report says of it.
pub(crate) const SHOWN_CODE: &str = "With no executable, a policy that reads the code gets the \
    instructions that the trace shows, without counts. That is a little more than a disassembler \
    knows: no code that never ran, and the targets of indirect jumps.";

/// No instruction is longer, and most are this long, in bytes.
const LONGEST: u64 = 15;
const USUAL: u64 = 4;

/// A committed instruction, and the address of the next.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Edge {
    from: Pc,
    to: Pc,
    kind: Kind,
    later_micro_ops: u8,
}

/// Which instructions committed and where each led. It keeps no count.
#[derive(Default)]
pub(super) struct Shown {
    edges: FxHashSet<Edge>,
    /// That of the latest instruction, which leads to itself until the next one comes.
    last: Option<Edge>,
}

/// A sink, and where the code that goes into it is noted, if anywhere.
pub(super) struct Showing<'a>(pub &'a mut dyn Sink, pub Option<&'a mut Shown>);

impl Sink for Showing<'_> {
    fn start(&mut self, machine: &Machine) -> Result<(), SourceError> {
        self.1.iter_mut().for_each(|shown| **shown = Shown::default());
        self.0.start(machine)
    }

    fn accept(&mut self, lifetimes: &[Lifetime]) -> Result<(), SourceError> {
        self.1.iter_mut().for_each(|shown| shown.add(lifetimes));
        self.0.accept(lifetimes)
    }
}

impl Shown {
    fn add(&mut self, lifetimes: &[Lifetime]) {
        for &Lifetime { pc, kind, continues, .. } in lifetimes.iter().filter(|it| it.committed()) {
            if let Some(last) = self.last.as_mut().filter(|_| continues) {
                last.later_micro_ops = last.later_micro_ops.saturating_add(1);
                last.kind = if kind.transfers_control() { kind } else { last.kind };
            } else {
                let last = self.last.replace(Edge { from: pc, to: pc, kind, later_micro_ops: 0 });
                self.edges.extend(last.map(|last| Edge { to: pc, ..last }));
            }
        }
    }

    /// Adds another part of the same program's run.
    pub fn merge(&mut self, other: Shown) {
        self.edges.extend(other.edges.into_iter().chain(other.last));
    }

    /// None if it has been shown nothing.
    pub fn code(&self) -> Option<StaticCode> {
        let mut edges = Vec::from_iter(self.edges.iter().chain(&self.last));
        edges.sort_unstable_by_key(|it| (it.from, it.later_micro_ops, it.kind as u8, it.to));
        let each = Vec::from_iter(edges.chunk_by(|a, b| a.from == b.from));
        let (mut instructions, mut entries) = (Vec::new(), Vec::new());
        for (index, edges) in each.iter().enumerate() {
            let Edge { from: pc, kind, later_micro_ops, .. } = *edges[0];
            let after = each.get(index + 1).map(|next| next[0].from);
            let gap = after.map_or(u64::MAX, |after| after.0 - pc.0);
            let may_fall_through = kind == Kind::Branch || !kind.transfers_control();
            let is_straight = |to| may_fall_through && Some(to) == after && gap <= LONGEST;
            let jumps = Vec::from_iter(edges.iter().map(|it| it.to).filter(|&to| !is_straight(to)));
            let bytes = if jumps.len() < edges.len() { gap } else { gap.min(USUAL) };
            let mut instruction = StaticInstruction::new(pc, bytes as u8, kind);
            instruction.later_micro_ops = later_micro_ops;
            // The last instruction of a run leads nowhere.
            let target = jumps.iter().find(|&&to| to != pc);
            instructions.push(match (kind, target) {
                (Kind::Branch | Kind::Jump, Some(&target)) => instruction.with_target(target),
                _ => instruction,
            });
            entries.extend(after.filter(|_| !jumps.is_empty()).into_iter().chain(jumps));
        }
        (!instructions.is_empty()).then(|| StaticCode::new(instructions, entries))
    }
}

#[cfg(test)]
mod tests {
    use cyclestack_spec::Cycle;

    use super::*;

    #[test]
    fn blocks_sizes_and_micro_ops_follow_from_the_path_whether_kinds_are_known_or_not() {
        let path = [0, 3, 9, 9, 11, 3, 9, 9, 11, 13, 40];
        for branch in [Kind::Branch, Kind::Unknown] {
            let lifetimes = path.iter().enumerate().map(|(at, &pc)| {
                let mut life = Lifetime::committing(Pc(pc), Cycle(0), Cycle(0), Cycle(0));
                life.continues = at > 0 && path[at - 1] == pc;
                life.kind = if pc == 11 { branch } else { Kind::Unknown };
                life
            });
            let mut shown = Shown::default();
            shown.add(&Vec::from_iter(lifetimes));
            let code = shown.code().unwrap();
            let all = code.instructions().iter();
            assert_eq!(
                Vec::from_iter(all.map(|it| (
                    it.pc.0,
                    it.bytes,
                    it.later_micro_ops,
                    it.starts_block
                ))),
                [
                    (0, 3, 0, true),
                    (3, 6, 0, true),
                    (9, 2, 1, false),
                    (11, 2, 0, false),
                    (13, 4, 0, true),
                    (40, 4, 0, true)
                ]
            );
            assert_eq!(code.instructions()[3].target(), (branch == Kind::Branch).then_some(Pc(3)));
        }
    }
}

//! What the measured part of a trace held, and what it lacked.

use std::fmt;

use cyclestack_spec::Caveat;
use rustc_hash::FxHashSet;

use super::champsim::Tracer;
use super::cvp::OWN_CLASSES;
use super::dialect::{Dialect, Layout};
use super::feed::TraceFeed;
use super::record::{FLAGS, Form};
use crate::micro_op::{Class, Reg};
use crate::trace::Compression;

/// No real run has an exception in so few instructions. A trace with delay slots or gaps seems to.
const FEWEST_BETWEEN_EXCEPTIONS: u64 = 100;

/// The kinds of branch, as a trace's own simulator counts them.
const BRANCHES: [(Class, &str); 7] = [
    (Class::Branch, "conditional"),
    (Class::Jump, "direct jumps"),
    (Class::IndirectJump, "indirect jumps"),
    (Class::Call, "direct calls"),
    (Class::IndirectCall, "indirect calls"),
    (Class::Return, "returns"),
    (Class::SystemCall, "other"),
];

/// The counts of a span of an instruction trace. It prints as a few lines.
#[derive(Clone, Debug)]
pub struct Contents {
    pub(super) dialect: Dialect,
    pub(super) compression: Compression,
    pub(super) instructions: u64,
    pub(super) addresses: u64,
    /// The instructions that load, and those that store.
    pub(super) loads: u64,
    pub(super) stores: u64,
    /// For each of [`BRANCHES`].
    pub(super) branches: [u64; 7],
    pub(super) taken: u64,
    pub(super) exceptions: u64,
    pub(super) writes_flags: bool,
    pub(super) has_own_classes: bool,
    pub(super) truncated: bool,
    /// The instructions that the core fetched and threw away.
    pub squashed: u64,
    /// Those of them that stood in for code that the trace had not shown.
    pub filler: u64,
}

impl Contents {
    /// Of what a feed has given since measuring started.
    pub(super) fn of(feed: &TraceFeed, dialect: Dialect, compression: Compression) -> Contents {
        let code = &feed.code;
        let measured = || code.instructions.iter().filter(|it| it.executions > 0);
        let count = |counts: &dyn Fn(&Form) -> bool| {
            measured().filter(|it| counts(&it.form)).map(|it| it.executions).sum()
        };
        let mut ops = code.instructions.iter().flat_map(|it| &it.ops);
        Contents {
            dialect,
            compression,
            instructions: count(&|_| true),
            addresses: FxHashSet::from_iter(measured().map(|it| it.pc)).len() as u64,
            loads: count(&|form| form.loads > 0),
            stores: count(&|form| form.stores > 0),
            branches: BRANCHES.map(|(class, _)| count(&|form| form.class == class)),
            writes_flags: ops.any(|op| op.destinations.contains(&Reg(FLAGS))),
            has_own_classes: count(&|form| OWN_CLASSES.contains(&form.class)) > 0,
            taken: feed.taken,
            exceptions: feed.exceptions,
            truncated: feed.is_truncated(),
            squashed: 0,
            filler: 0,
        }
    }

    fn jumps_too_often(&self) -> bool {
        self.exceptions > 1 && self.exceptions * FEWEST_BETWEEN_EXCEPTIONS > self.instructions
    }

    /// What makes any figure from it doubtful.
    pub fn caveats(&self) -> impl Iterator<Item = Caveat> {
        let ambiguous = self.jumps_too_often().then_some(Caveat::Ambiguous);
        self.truncated.then_some(Caveat::Truncated).into_iter().chain(ambiguous)
    }

    /// What its records do not say, a sentence each.
    pub fn lacks(&self) -> impl Iterator<Item = &'static str> {
        let Dialect { layout, tracer } = self.dialect;
        #[rustfmt::skip]
        let all = [
            (tracer.is_some(), "ChampSim traces name no operation, so every operation has the latency of an addition."),
            (tracer.is_none() && !self.has_own_classes, "CVP-1 and CBP2025 traces have one class for floating point and one for slow integer work, so a division takes no longer than a multiplication."),
            (layout == Layout::Cvp1, "CVP-1 traces record no flags, so only the dependence of a branch on a compare is restored."),
            (tracer == Some(Tracer::Converter) && !self.writes_flags, "In traces from the old CVP-1 converter, such as IPC-1's, branches depend on nothing, so mispredictions are too cheap. A compare seems to write x0, and a load keeps only its first result."),
            (self.jumps_too_often(), "Control moves without a branch in over 1% of a trace's instructions. Each time counts as an exception, which is wrong if the trace has delay slots or gaps."),
        ];
        all.into_iter().filter_map(|(applies, sentence)| applies.then_some(sentence))
    }
}

impl fmt::Display for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Contents { compression, instructions, addresses, loads, stores, taken, .. } = self;
        let tracer = match self.dialect.tracer {
            Some(Tracer::Pin) => ", from Pin on x86",
            Some(Tracer::Converter) => ", converted from AArch64",
            _ => "",
        };
        writeln!(f, "format: {} ({compression}){tracer}", self.dialect.layout.name())?;
        writeln!(
            f,
            "{instructions} instructions at {addresses} addresses: {loads} loads, {stores} stores"
        )?;
        let kinds = self.branches.iter().zip(BRANCHES).map(|(n, (_, kind))| format!("{n} {kind}"));
        let (all, kinds) = (self.branches.iter().sum::<u64>(), Vec::from_iter(kinds).join(", "));
        write!(f, "{all} branches, {taken} taken: {kinds}\n{} exceptions", self.exceptions)
    }
}

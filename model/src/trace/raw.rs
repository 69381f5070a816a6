//! One instruction as a trace tells it, before the clock, the machine and the flushes are known.

use cyclestack_spec::{Causes, Cycle, Kind, Lifetime, Pc};

/// A time in the trace's own unit: gem5's ticks, or Kanata's cycles. At most [`LAST`].
pub(super) type Tick = u64;

/// The time of what the trace does not show.
pub(super) const NEVER: Tick = Cycle::NEVER.0;
pub(super) const LAST: Tick = Cycle::LAST.0;

#[derive(Clone, Debug)]
pub(super) struct RawLifetime {
    /// The line on which it starts.
    pub line: u64,
    /// Only a squashed record may lack one.
    pub pc: Option<Pc>,
    /// Its number within its instruction.
    pub micro_op: u32,
    /// A hash of its disassembly.
    pub text: u64,
    pub kind: Kind,
    pub events: Causes,
    pub fetched: Tick,
    /// The front-end stage from which its arrival is counted, and when it entered that stage: for
    /// gem5, fetch; for Kanata, the last before dispatch. Never, if it had none.
    pub front_stage: u8,
    pub entered: Tick,
    pub dispatched: Tick,
    pub issued: Tick,
    /// Never, if it was squashed.
    pub committed: Tick,
    /// The whole lifetime, where the trace states it and nothing is left to infer.
    pub stated: Option<Box<Lifetime>>,
}

impl RawLifetime {
    pub fn new(line: u64, fetched: Tick) -> RawLifetime {
        RawLifetime {
            line,
            pc: None,
            micro_op: 0,
            text: 0,
            kind: Kind::Unknown,
            events: Causes::NONE,
            fetched,
            front_stage: 0,
            entered: NEVER,
            dispatched: NEVER,
            issued: NEVER,
            committed: NEVER,
            stated: None,
        }
    }

    pub fn commits(&self) -> bool {
        self.committed != NEVER
    }

    /// Whether both are attempts at the same micro-op of the same static instruction.
    pub fn same_operation(&self, other: &RawLifetime) -> bool {
        (self.pc, self.micro_op, self.text) == (other.pc, other.micro_op, other.text)
    }
}

pub(super) fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

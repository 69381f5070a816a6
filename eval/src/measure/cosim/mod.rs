//! Co-simulation: drives a SystemVerilog module and a policy with the same signals and triggers,
//! and compares their records.
//!
//! `interface` says what the module looks like. `driver` clocks the policy, and lists each cycle's
//! inputs and the outputs that are due. A [`Bench`] takes that list: `simulator` runs the module on
//! it, and `report::cosim::vectors` writes it to files. `random` and `stream` supply the executions.

mod build;
mod compare;
mod driver;
mod interface;
pub(crate) mod random;
mod simulator;
pub(crate) mod sources;
pub(crate) mod stream;

use cyclestack_spec::{Causes, Execution, Machine};

use crate::error::Result;
pub(crate) use build::Builder;
pub(crate) use compare::{Difference, Mismatch};
pub(crate) use driver::{Counts, Triggers, Vectors};
pub(crate) use interface::{Interface, RecordField, Size};
pub(crate) use random::KINDS;
pub(crate) use simulator::Simulator;
pub(crate) use sources::{SourceFile, Top};

/// With fewer records than this, a comparison says too little to pass.
pub(crate) const LEAST_RECORDS: u64 = 10;

/// Machines on which no two parameters always agree. Their windows are small, so that they fill
/// and positions wrap. One uses every position, and one has just grown a position bit.
pub(crate) fn machines() -> [Machine; 3] {
    [(3, 2, 7, 64), (1, 1, 2, 13), (6, 8, 16, 32)].map(|(width, commit_width, window, bits)| {
        let mut machine = Machine::of_width(width);
        (machine.commit_width, machine.window) = (commit_width, window);
        (machine.address_bits, machine.records) = (bits, Causes::ALL);
        machine
    })
}

/// Whatever takes stimulus and the outputs that are expected of it.
pub(crate) trait Bench {
    /// Gets ready for vectors of this interface. The first of them is a reset.
    fn select(&mut self, interface: &Interface) -> Result<()>;

    /// Takes the next cycles, and gives the first in which the module differs from the policy.
    fn run(&mut self, interface: &Interface, vectors: &Vectors) -> Result<Option<Mismatch>>;
}

/// What came of one input, or of the random executions on one machine.
pub(crate) struct Outcome {
    pub name: String,
    pub machine: Machine,
    pub counts: Counts,
    pub failure: Option<Failure>,
}

/// A mismatch, and the execution around it.
pub(crate) struct Failure {
    pub mismatch: Mismatch,
    pub execution: Execution,
    pub stimulus: Stimulus,
}

/// Where an execution came from.
#[derive(Clone, Copy)]
pub(crate) enum Stimulus {
    /// It is an excerpt of a program or a trace.
    Input,
    /// There is none, since the input is a recording.
    Recording,
    /// It is random and shrunk. A reset may have interrupted a first run after so many cycles.
    Random { interrupted: Option<usize> },
}

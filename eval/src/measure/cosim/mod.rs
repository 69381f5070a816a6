//! Co-simulation: drives a SystemVerilog module and a policy with the same signals and triggers,
//! and compares their records.
//!
//! `interface` says what the module looks like. `driver` clocks the policy, and lists each cycle's
//! inputs and the outputs that are due. A [`Bench`] takes that list: `simulator` runs the module on
//! it, and `report::cosim::vectors` writes it to files. `random` and `stream` supply the executions.

pub(crate) mod build;
pub(crate) mod compare;
pub(crate) mod driver;
pub(crate) mod interface;
pub(crate) mod random;
pub(crate) mod simulator;
pub(crate) mod sources;
pub(crate) mod stream;

use cyclestack_spec::{Execution, Machine};

use crate::error::Result;
use compare::Mismatch;
use driver::{Counts, Vectors};
use interface::Interface;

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
    /// It is random and shrunk. A reset may have interrupted a first run after so many cycles.
    Random { interrupted: Option<usize> },
}

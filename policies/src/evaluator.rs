//! The interface through which a policy is fed signals, whatever is to be learnt from it.

use std::any::Any;

use cyclestack_spec::{Cycle, Execution};

use crate::{Stretches, Wiring};

/// The most steps that a capture may wait through. A step is a cycle, or several idle ones.
pub(crate) const MAX_WAITING: u64 = 1 << 23;

/// The most triggers of one stall that are followed one by one.
pub(crate) const MAX_SINGLE_STEPS: u64 = 1 << 28;

/// The most components, times periods and seeds, that triggers may charge during one run: 2 GB.
pub(crate) const MAX_WEIGHTS: usize = 1 << 28;

/// Why sampling stopped.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SamplingError {
    /// A capture has waited too long.
    #[error(
        "a capture has waited through {} busy cycles; `verify` shows whether it ever finishes",
        MAX_WAITING
    )]
    Stuck,
    /// One stall holds too many triggers to follow each through the capture registers.
    #[error(
        "one stall holds over {} triggers; raise --period or leave out --collisions",
        MAX_SINGLE_STEPS
    )]
    Crowded,
    /// The profiles of all periods and seeds do not fit in memory.
    #[error(
        "seeds times periods times sampled components is over {}; give fewer --seeds",
        MAX_WEIGHTS
    )]
    TooManyStreams,
    /// The distinct samples do not fit in memory.
    #[error("a policy's distinct samples take over 4 GB; declare `About::seldom_repeats`")]
    TooVaried,
    /// A count overflows.
    #[error("the run has too many cycles to count, with its weights; give a shorter one")]
    TooLong,
    /// The signals of this cycle are those of no well-formed execution.
    #[error("cycle {0} cannot be recorded; the fault is cyclestack's own")]
    Unrecordable(Cycle),
    /// A recording cannot be written.
    #[error("cannot write the recorded signals: {0}")]
    Unwritable(String),
}

impl From<std::io::Error> for SamplingError {
    fn from(error: std::io::Error) -> SamplingError {
        SamplingError::Unwritable(error.to_string())
    }
}

pub(crate) trait Evaluate<T>: Send {
    fn accept(&mut self, stretches: &Stretches) -> Result<(), SamplingError>;
    fn finish(self: Box<Self>) -> Result<T, SamplingError>;

    fn always_on(&self) -> AlwaysOn {
        AlwaysOn::of(())
    }

    fn is_waiting(&self) -> bool {
        false
    }

    fn goes_round(&self) -> bool {
        false
    }
}

/// Runs one policy on an execution's signals, and in the end gives a `T`.
pub struct Evaluator<T>(pub(crate) Box<dyn Evaluate<T>>);

impl<T> Evaluator<T> {
    /// Runs through the next cycles.
    pub fn accept(&mut self, stretches: &Stretches) -> Result<(), SamplingError> {
        self.0.accept(stretches)
    }

    /// Runs through the whole of a well-formed execution.
    pub fn run(mut self, execution: &Execution) -> Result<T, SamplingError> {
        self.accept(&Stretches::of(&Wiring::batches(execution, usize::MAX)))?;
        self.finish()
    }

    /// What the policy's always-on registers hold now.
    pub fn always_on(&self) -> AlwaysOn {
        self.0.always_on()
    }

    /// Whether a capture is unfinished.
    pub fn is_waiting(&self) -> bool {
        self.0.is_waiting()
    }

    /// Whether its captures last so long that those at the end of a run should go on into its start.
    pub fn goes_round(&self) -> bool {
        self.0.goes_round()
    }

    /// Ends the run.
    pub fn finish(self) -> Result<T, SamplingError> {
        self.0.finish()
    }
}

/// The always-on registers of any policy, to be compared.
pub struct AlwaysOn(Box<dyn Any + Send>, fn(&dyn Any, &dyn Any) -> bool);

impl AlwaysOn {
    pub(crate) fn of<A: PartialEq + Send + 'static>(registers: A) -> AlwaysOn {
        AlwaysOn(Box::new(registers), |a, b| a.downcast_ref::<A>() == b.downcast_ref())
    }
}

impl PartialEq for AlwaysOn {
    fn eq(&self, other: &AlwaysOn) -> bool {
        self.1(&*self.0, &*other.0)
    }
}

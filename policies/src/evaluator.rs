//! The interface through which a policy is fed signals, whatever is to be learnt from it.

use cyclestack_spec::Execution;

use crate::{Stretches, Wiring};

/// The most captures that may be armed after one that is still unfinished.
pub(crate) const MAX_WAITING: u64 = 1 << 23;

/// The most triggers of one span that are followed one by one.
pub(crate) const MAX_SINGLE_STEPS: u64 = 1 << 28;

/// The most components, times periods and seeds, that triggers may charge during one run: 2 GB.
pub(crate) const MAX_WEIGHTS: usize = 1 << 28;

/// Why sampling stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SamplingError {
    /// Too many captures are waiting.
    #[error(
        "a capture has waited through {} later ones; `verify` shows whether it ever finishes",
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
}

pub(crate) trait Evaluate<T>: Send {
    fn accept(&mut self, stretches: &Stretches) -> Result<(), SamplingError>;
    fn finish(self: Box<Self>) -> Result<T, SamplingError>;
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

    /// Ends the run.
    pub fn finish(self) -> Result<T, SamplingError> {
        self.0.finish()
    }
}

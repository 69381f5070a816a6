//! What surrounds a policy: counters that trigger it, its capture registers, and a sample buffer.
//!
//! [`captures`] arms one capture for every trigger that could fire. The [`trigger`] streams of all
//! periods and seeds then pick theirs from among the finished ones, so one pass serves them all.

mod buffer;
mod captures;
mod census;
mod counter;
mod pieces;
mod sampler;
mod timeline;
mod trigger;
mod waiting;
mod watcher;

pub use buffer::{Interrupt, Recorder, Recording};
pub use census::Census;
pub use counter::OpCounter;
pub use sampler::{Draw, Sampled, Sampler, Sampling};
pub use trigger::{Period, Trigger};
pub use watcher::Watcher;
pub(crate) use watcher::waiting_and_sharing_change_nothing;

use cyclestack_spec::{Execution, Run};

/// Why sampling stopped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SamplingError {
    /// Too many captures are waiting.
    #[error(
        "a capture has waited through {} later ones; `verify` shows whether it ever finishes",
        captures::MAX_WAITING
    )]
    Stuck,
    /// One stall holds too many triggers to follow each through the capture registers.
    #[error(
        "one stall holds over {} triggers; raise --period or leave out --collisions",
        trigger::MAX_SINGLE_STEPS
    )]
    Crowded,
}

trait Machinery<T>: Send {
    fn accept(&mut self, runs: &[Run]) -> Result<(), SamplingError>;
    fn finish(self: Box<Self>) -> Result<T, SamplingError>;
}

/// A piece of hardware that is fed an execution's signals, and in the end gives a `T`.
pub struct Unit<T>(Box<dyn Machinery<T>>);

impl<T> Unit<T> {
    /// Runs through the next cycles.
    pub fn accept(&mut self, runs: &[Run]) -> Result<(), SamplingError> {
        self.0.accept(runs)
    }

    /// Runs through the whole of a well-formed execution.
    pub fn run(mut self, execution: &Execution) -> Result<T, SamplingError> {
        self.accept(&Run::all(&execution.signals()))?;
        self.finish()
    }

    /// Ends the run.
    pub fn finish(self) -> Result<T, SamplingError> {
        self.0.finish()
    }
}

//! Where executions come from, and where they go.

use crate::{Lifetime, Machine, StaticCode};

/// Why an execution could not be played. It prints as one line for the user.
pub type SourceError = Box<dyn std::error::Error + Send + Sync>;

/// Anything that produces an execution.
pub trait Source {
    /// Plays the execution from its start into `sink`. Each call plays the same one.
    ///
    /// The first and the last record are committed ones. An error of the sink ends the run
    /// and is returned as it is.
    fn play(&mut self, sink: &mut dyn Sink) -> Result<(), SourceError>;

    /// Whether [`Source::play`] can be called more than once. A pipe cannot.
    fn restartable(&self) -> bool {
        true
    }

    /// Whether its executions are well formed by construction, and so need no [check](crate::Checker).
    #[doc(hidden)]
    fn is_well_formed(&self) -> bool {
        false
    }

    /// The code of the executables that ran, if they are at hand. It is asked for after a play, and
    /// only if a policy [reads it](crate::About::reads_code).
    fn static_code(&self) -> Option<StaticCode> {
        None
    }
}

/// Anything that consumes an execution.
pub trait Sink {
    /// An execution on `machine` begins. A source that finds its calibration wrong calls this
    /// again, and the sink then forgets all that it was given.
    fn start(&mut self, machine: &Machine) -> Result<(), SourceError>;

    /// The next records, in fetch order.
    fn accept(&mut self, lifetimes: &[Lifetime]) -> Result<(), SourceError>;
}

/// A whole execution in memory. It is both a [`Source`] and a [`Sink`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Execution {
    /// What ran it.
    pub machine: Machine,
    /// Its records, in fetch order.
    pub lifetimes: Vec<Lifetime>,
}

impl Execution {
    /// Plays `source` and keeps all of it.
    pub fn record(source: &mut dyn Source) -> Result<Execution, SourceError> {
        let mut execution = Execution { machine: Machine::of_width(1), lifetimes: Vec::new() };
        source.play(&mut execution)?;
        Ok(execution)
    }
}

impl Source for Execution {
    fn play(&mut self, sink: &mut dyn Sink) -> Result<(), SourceError> {
        sink.start(&self.machine)?;
        self.lifetimes.chunks(1024).try_for_each(|chunk| sink.accept(chunk))
    }
}

impl Sink for Execution {
    fn start(&mut self, machine: &Machine) -> Result<(), SourceError> {
        self.machine = *machine;
        self.lifetimes.clear();
        Ok(())
    }

    fn accept(&mut self, lifetimes: &[Lifetime]) -> Result<(), SourceError> {
        self.lifetimes.extend_from_slice(lifetimes);
        Ok(())
    }
}

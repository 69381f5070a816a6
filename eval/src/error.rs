//! The one error type: a line for the user that says what is wrong, where, and what to do.

use std::fmt;

/// Bad usage or input. The command line prints it and exits with status 2.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub(crate) fn new(message: impl fmt::Display) -> Error {
        Error(message.to_string())
    }

    /// This error as one about `subject`, unless it begins by naming that already.
    pub(crate) fn about(self, subject: impl fmt::Display) -> Error {
        let subject = subject.to_string();
        let named = self.0.split([':', ' ']).next().is_some_and(|first| first.ends_with(&subject));
        if named || self.0.starts_with(&subject) {
            self
        } else {
            Error(format!("{subject}: {self}"))
        }
    }
}

macro_rules! from {
    ($($source:ty),* $(,)?) => {$(
        impl From<$source> for Error {
            fn from(source: $source) -> Error {
                Error::new(source)
            }
        }
    )*};
}

from!(
    cyclestack_model::CoreConfigError,
    cyclestack_model::Fault,
    cyclestack_model::ProgramError,
    cyclestack_model::RandomProgramError,
    cyclestack_model::toml_file::Error,
    cyclestack_model::trace::TraceError,
    cyclestack_policies::SamplingError,
    cyclestack_policies::SelectionError,
    cyclestack_spec::IllFormed,
    cyclestack_spec::SourceError,
);

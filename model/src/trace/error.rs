//! Why a trace was refused, and the other ways in which a pass over it ends early.

use std::fmt;

use cyclestack_spec::SourceError;

/// A trace or a label file that cannot be read. It prints as one line: file, line, cause and remedy.
#[derive(Clone, Debug)]
pub struct TraceError {
    file: String,
    fault: Fault,
}

impl fmt::Display for TraceError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.fault.line {
            Some(line) => write!(f, "{}:{line}: {}", self.file, self.fault.message),
            None => write!(f, "{}: {}", self.file, self.fault.message),
        }
    }
}

impl std::error::Error for TraceError {}

/// An error that does not know its file yet.
#[derive(Clone, Debug)]
pub(super) struct Fault {
    line: Option<u64>,
    message: String,
}

impl Fault {
    #[cold]
    pub fn new(message: impl ToString) -> Fault {
        Fault { line: None, message: message.to_string() }
    }

    #[cold]
    pub fn at(line: u64, message: impl ToString) -> Fault {
        Fault { line: Some(line), message: message.to_string() }
    }

    pub fn of(self, file: &str) -> TraceError {
        TraceError { file: file.to_owned(), fault: self }
    }
}

/// Why a pass gave no result.
pub(super) enum Stop {
    Fault(Fault),
    Sink(SourceError),
    /// The pass assumed something wrong, and has left the right value for the next one.
    Again,
}

impl From<Fault> for Stop {
    fn from(fault: Fault) -> Stop {
        Stop::Fault(fault)
    }
}

/// The start of a piece of the user's file, safe to show in a one-line message.
pub(super) fn excerpt(text: &[u8]) -> String {
    let shown = String::from_utf8_lossy(&text[..text.len().min(60)]);
    shown.replace(char::is_control, " ").trim().to_owned()
}

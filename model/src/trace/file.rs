//! A trace of any format, which can be looked into before it is read, even if it is a pipe.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::error::{Fault, TraceError};
use super::input::{Input, READ_ONCE};

/// Where a trace is. Nothing is opened until it must be. Its clones share a pipe.
#[derive(Clone)]
pub struct TraceFile(Arc<Shared>);

struct Shared {
    name: String,
    place: Place,
    /// Whether a pipe has been opened, and the pipe if that was only to look into it.
    pipe: Mutex<(bool, Option<Input>)>,
    holds_instructions: OnceLock<Result<bool, TraceError>>,
}

enum Place {
    Path(PathBuf),
    Stdin,
    Memory(Vec<u8>),
}

impl TraceFile {
    /// A file, a FIFO or another pipe.
    pub fn at(path: &Path) -> TraceFile {
        TraceFile::new(path.display().to_string(), Place::Path(path.into()))
    }

    /// Standard input.
    pub fn stdin() -> TraceFile {
        TraceFile::new("stdin".into(), Place::Stdin)
    }

    /// A trace in memory. Errors call it `name`.
    pub fn from_bytes(name: &str, bytes: Vec<u8>) -> TraceFile {
        TraceFile::new(name.into(), Place::Memory(bytes))
    }

    fn new(name: String, place: Place) -> TraceFile {
        let (pipe, holds_instructions) = Default::default();
        TraceFile(Arc::new(Shared { name, place, pipe, holds_instructions }))
    }

    /// What errors call it.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// None for standard input.
    pub fn path(&self) -> Option<&Path> {
        if let Place::Path(path) = &self.0.place { Some(path) } else { None }
    }

    /// Whether it can be read only once.
    pub fn is_pipe(&self) -> bool {
        self.path().map_or(matches!(self.0.place, Place::Stdin), |path| !path.is_file())
    }

    /// Whether it is an instruction trace, and not one of a pipeline. It is an error if it is neither.
    pub fn holds_instructions(&self) -> Result<bool, TraceError> {
        let look = || {
            let mut input = self.open()?;
            let format = input.peek().and_then(|head| super::recognise(&head));
            if !input.restartable() {
                self.0.pipe.lock().unwrap_or_else(PoisonError::into_inner).1 = Some(input);
            }
            Ok(format.map_err(|fault| fault.of(self.name()))?.is_none())
        };
        self.0.holds_instructions.get_or_init(look).clone()
    }

    pub(super) fn open(&self) -> Result<Input, TraceError> {
        let (opened, kept) = &mut *self.0.pipe.lock().unwrap_or_else(PoisonError::into_inner);
        let input = match &self.0.place {
            _ if *opened => kept.take().ok_or_else(|| Fault::new(READ_ONCE)),
            Place::Path(path) => Input::open(path),
            Place::Stdin => Ok(Input::pipe(std::io::stdin())),
            Place::Memory(bytes) => Ok(Input::memory(bytes.clone().into())),
        };
        *opened |= input.as_ref().is_ok_and(|input| !input.restartable());
        input.map_err(|fault| fault.of(self.name()))
    }
}

//! The world that a program runs in.

use std::{ffi::OsString, path::PathBuf};

use super::{Fault, linux::Disk};

/// Where a program's standard output and standard error go.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Output {
    /// To this process's standard error.
    #[default]
    Stderr,
    /// Into [`Outcome::output`](super::Outcome::output), which counts against the memory limit.
    Capture,
    /// Nowhere.
    Discard,
    /// Standard output as under [`Output::Capture`], and standard error nowhere.
    CaptureStdout,
}

/// What a program is given, and its limits.
///
/// Standard input is empty unless [`Environment::input`] is set. The program reads the host's
/// files, but not its system directories. All runs in this environment and its clones find the same
/// files: what they write reaches the disk with [`Environment::save_files`]. The paths in these
/// fields are the host's, relative to this process's working directory.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Environment {
    /// The arguments after the program's name.
    pub arguments: Vec<OsString>,
    /// Its environment variables, as names and values. It inherits none, and of two with the same
    /// name it gets the later.
    pub variables: Vec<(OsString, OsString)>,
    /// The directory under which absolute paths are tried first, as with `qemu-riscv64 -L`. It holds
    /// the interpreter and libraries of a dynamically linked program.
    pub sysroot: Option<PathBuf>,
    /// Its working directory, if not this process's. The program sees it under a fixed name, so
    /// that its run does not depend on where the directory is.
    pub directory: Option<PathBuf>,
    /// A regular file to serve as standard input.
    pub input: Option<PathBuf>,
    /// Whether a program without `input` is stopped if it reads while this process's own standard
    /// input has data. The user then meant that for the program.
    pub guards_input: bool,
    /// Where its output goes. The program cannot tell.
    pub output: Output,
    /// The directory under which it may write. Without one, writing a file stops the run.
    pub writable: Option<PathBuf>,
    /// The most bytes that it may hold, in memory that it has touched and files that it has written.
    pub memory_limit: u64,
    /// The most instructions that it may execute, beyond those asked for in a [`Span`](crate::Span).
    pub instruction_limit: u64,
    /// Whether a [`Simulation`](crate::Simulation) measures only what lies between the program's gem5
    /// markers: each `m5_work_begin` and `m5_work_end`, or reset and dump of the statistics. Its
    /// [`Span`](crate::Span) then counts marked instructions, and warms up just before what it measures.
    pub between_markers: bool,
    pub(crate) disk: Disk,
}

impl Environment {
    /// 4 GiB.
    pub const DEFAULT_MEMORY_LIMIT: u64 = 4 << 30;
    /// Two billion, which takes the core a few minutes.
    pub const DEFAULT_INSTRUCTION_LIMIT: u64 = 2_000_000_000;

    /// The same, for runs whose files are not saved with this one's.
    #[must_use]
    pub fn apart(&self) -> Environment {
        Environment { disk: Disk::default(), ..self.clone() }
    }

    /// The default one, for runs that find the same files as this one's and are saved with them.
    #[must_use]
    pub fn beside(&self) -> Environment {
        Environment {
            disk: self.disk.clone(),
            guards_input: self.guards_input,
            ..Environment::default()
        }
    }

    /// Writes to the disk what the programs that have exited wrote, each program's files once.
    pub fn save_files(&self) -> Result<(), Fault> {
        self.disk.save().map_err(Fault::at(0))
    }
}

impl Default for Environment {
    fn default() -> Self {
        Self {
            arguments: Vec::new(),
            variables: Vec::new(),
            sysroot: None,
            directory: None,
            input: None,
            guards_input: false,
            output: Output::default(),
            writable: None,
            memory_limit: Self::DEFAULT_MEMORY_LIMIT,
            instruction_limit: Self::DEFAULT_INSTRUCTION_LIMIT,
            between_markers: false,
            disk: Disk::default(),
        }
    }
}

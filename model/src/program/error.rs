//! Why a file cannot serve as a program or as a source of symbols.

use std::{fmt::Display, io};

use super::Program;

/// An ELF file that cannot be used. Its message names the file and says what to do.
#[derive(Debug, thiserror::Error)]
#[error("{file}: {problem}")]
pub struct ProgramError {
    file: String,
    problem: Problem,
}

const REBUILD: &str = "build it with `riscv64-linux-gnu-gcc -static`";

pub(crate) const BUILD_FOR_LINUX: &str = "only Linux programs run here, so build it with \
    `riscv64-linux-gnu-gcc -static`, without its start-up code and linker script, and let it return from `main`";

#[derive(Debug, thiserror::Error)]
pub(super) enum Problem {
    #[error("{0}")]
    Unreadable(#[from] io::Error),
    #[error("not an ELF file")]
    NotElf,
    #[error("larger than the limit of {} GiB; strip its debug information", Program::MAX_FILE_BYTES >> 30)]
    TooLarge,
    #[error("a damaged or truncated ELF file ({0}); copy or build it again")]
    Damaged(String),
    #[error("built for {0}, and only 64-bit little-endian RISC-V runs here; {REBUILD}")]
    Foreign(String),
    #[error("a bare-metal program, which ends through `tohost`; {BUILD_FOR_LINUX}")]
    BareMetal,
    #[error("an object file, library or core dump, not an executable; {REBUILD}")]
    NotExecutable,
    #[error("its segment at {0:#x} lies outside a Linux program's address space; {REBUILD}")]
    OutOfRange(u64),
}

impl Problem {
    pub(super) fn of(self, file: impl Display) -> ProgramError {
        ProgramError { file: file.to_string(), problem: self }
    }
}

impl From<object::Error> for Problem {
    fn from(error: object::Error) -> Self {
        Self::Damaged(error.to_string())
    }
}

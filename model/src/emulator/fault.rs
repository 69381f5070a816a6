//! Why a program was stopped.

use std::{fmt, io, path::PathBuf};

use cyclestack_spec::Pc;

use crate::{isa, program::BUILD_FOR_LINUX};

/// What stopped a program before it could exit. Its message has the address and says what to do.
#[derive(Debug, thiserror::Error)]
pub struct Fault {
    pc: Pc,
    trap: Box<Trap>,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &*self.trap {
            Trap::Loader(cause) => write!(f, "the program cannot be loaded: {cause}"),
            trap @ Trap::Unsaved(..) => trap.fmt(f),
            trap => write!(f, "the program stopped at {}: {trap}", self.pc),
        }
    }
}

impl Fault {
    pub(super) fn at(pc: u64) -> impl Fn(Box<Trap>) -> Self {
        move |trap| Self { pc: Pc(pc), trap }
    }

    /// Whether the program went past a limit that ends an endless run.
    pub fn is_limit(&self) -> bool {
        use Trap::*;
        matches!(
            *self.trap,
            InstructionLimit(_) | MemoryLimit(_) | OutputLimit(_) | TransferLimit(_)
        )
    }

    /// Whether Linux would have ended the program here too, or it could never go on.
    pub fn is_crash(&self) -> bool {
        use Trap::*;
        matches!(
            *self.trap,
            Breakpoint
                | Wild(..)
                | StackOverflow(_)
                | Misaligned(_)
                | PastEnd(_)
                | Deadlock(_)
                | Abort
                | Signal(_)
        )
    }

    /// The address of the instruction that could not be executed.
    pub fn pc(&self) -> Pc {
        self.pc
    }
}

/// The error is boxed so that the result of a memory access fits in registers.
pub(super) type Trapping<T> = Result<T, Box<Trap>>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    Read,
    Write,
    Execute,
}

impl fmt::Display for Access {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Read => "read from",
            Self::Write => "wrote to",
            Self::Execute => "jumped to",
        })
    }
}

const DEBUG: &str = "debug it under qemu-riscv64";
const WITHOUT: &str = "build it and its libraries without that, as with -march=rv64gc_zba_zbb_zbs";

#[derive(Debug, thiserror::Error)]
pub(super) enum Trap {
    #[error("unsupported {0}, of {1}; {WITHOUT}")]
    Extension(String, &'static str),
    #[error("illegal instruction {0:#x}, of no known extension; {DEBUG}")]
    Illegal(u32),
    #[error(
        "unsupported access to CSR {0:#x}; use only fflags, frm and fcsr, or read cycle, time and instret"
    )]
    Csr(i32),
    #[error("it computed with the reserved rounding mode {0} in frm; {DEBUG}")]
    Rounding(u8),
    #[error("it reached an ebreak, as __builtin_trap or undefined behaviour leaves one; {DEBUG}")]
    Breakpoint,
    #[error("it {0} {1:#x}, which is not mapped for that (a segmentation fault); {DEBUG}")]
    Wild(Access, u64),
    #[error("it overflowed its stack of {size} MiB at {0:#x}; check its recursion and local arrays", size = super::memory::STACK_BYTES >> 20)]
    StackOverflow(u64),
    #[error("its atomic access to {0:#x} is misaligned; {DEBUG}")]
    Misaligned(u64),
    #[error("it accessed {0:#x}, past the end of a mapped file (a bus error); {DEBUG}")]
    PastEnd(u64),
    #[error("it tried to start a thread beyond the limit of {0}; make it use fewer")]
    ThreadLimit(usize),
    #[error("it needs more than the memory limit of {} MiB; give it a smaller input, or raise --memory-limit", .0 >> 20)]
    MemoryLimit(u64),
    #[error("this computer has no memory for what it asks, beyond the {} MiB that it holds; give it a smaller input", .0 >> 20)]
    HostMemory(u64),
    #[error("it has printed more than the limit of {} MiB; make it print less, or choose a part of the run with --instructions", .0 >> 20)]
    OutputLimit(u64),
    #[error("it has read and written more than the limit of {} GiB; choose a part of the run with --instructions", .0 >> 30)]
    TransferLimit(u64),
    #[error(
        "it has not ended within the limit of {0} instructions; choose a part of the run with --skip and --instructions"
    )]
    InstructionLimit(u64),
    #[error("unsupported Linux system call {0}; build or run it so that it does without this one")]
    SystemCall(u64),
    #[error(
        "it tried to {0}; only one process is emulated, so name the program that does the work"
    )]
    Process(&'static str),
    #[error("it is deadlocked, since every thread waits for ever: {0}; {DEBUG}")]
    Deadlock(String),
    #[error("it {0}, as only a bare-metal program or a kernel may; {BUILD_FOR_LINUX}")]
    Privileged(String),
    #[error(
        "unsupported gem5 operation {0:#x}; only markers, m5_exit, m5_fail and m5_rpns run, so build it without this one"
    )]
    M5(i32),
    #[error(
        "it exited without m5_work_begin or m5_reset_stats; add a marker, or choose a part of the run with --skip and --instructions"
    )]
    Unmarked,
    #[error(
        "{0} instructions lie between its markers so far, and it goes on too long to find them all; give --instructions {0} to measure those"
    )]
    MarkedSoFar(u64),
    #[error("it called abort, as a failed assertion or an uncaught exception does; see its output")]
    Abort,
    #[error("it was ended by signal {0}, for which it has no handler; see its output")]
    Signal(u64),
    #[error("it tried to {0}, which is not emulated; build or run it so that it does without")]
    Unmodelled(&'static str),
    #[error(
        "it tried to change {0:?}; to allow that, name a directory above it with --allow-write"
    )]
    ReadOnly(PathBuf),
    #[error("{0:?} cannot be read again for each run; give it a readable, regular file")]
    SpecialFile(PathBuf),
    #[error(
        "it reads standard input, and what was piped or redirected to cyclestack is not passed on; name a file with --stdin, or /dev/null for none"
    )]
    UnnamedInput,
    #[error("{0:?} has changed since this command first looked; run it again")]
    Changed(PathBuf),
    #[error("cannot save {0:?}, which the program changed: {1}")]
    Unsaved(PathBuf, io::Error),
    #[error("{0}")]
    Loader(String),
    #[error("cannot use {0:?}: {1}")]
    Host(PathBuf, io::Error),
}

impl Trap {
    /// For an instruction that the decoder does not know.
    #[cold]
    pub(super) fn illegal(bits: u32) -> Self {
        let name = match bits {
            0x1020_0073 => "sret",
            0x3020_0073 => "mret",
            0x1050_0073 => "wfi",
            _ if bits & 0xfe00_7fff == 0x1200_0073 => "sfence.vma",
            _ => match isa::extension_of(bits) {
                Some(name) => return Self::Extension(format!("instruction {bits:#x}"), name),
                None => return Self::Illegal(bits),
            },
        };
        Self::Privileged(format!("executed {name}"))
    }

    /// For a CSR of user mode that is not there.
    pub(super) fn csr(number: i32) -> Self {
        let extension = isa::extension_of((number as u32) << 20 | 0x2073);
        extension
            .map_or(Self::Csr(number), |name| Self::Extension(format!("CSR {number:#x}"), name))
    }

    #[cold]
    #[inline(never)]
    pub(super) fn raise<T>(self) -> Trapping<T> {
        Err(Box::new(self))
    }
}

//! How a system call fails: with an error number for the program, by blocking, or by stopping it.

use std::io::{self, ErrorKind};

use super::threads::Wait;
use crate::emulator::fault::Trap;

/// Linux's error numbers, whatever the host's are.
#[derive(Clone, Copy, Debug)]
pub enum Errno {
    NotPermitted = 1,
    NoEntry = 2,
    NoProcess = 3,
    Interrupted = 4,
    Io = 5,
    NoAddress = 6,
    BadDescriptor = 9,
    NoChild = 10,
    Again = 11,
    NoMemory = 12,
    Access = 13,
    BadAddress = 14,
    Exists = 17,
    CrossDevice = 18,
    NoDevice = 19,
    NotDirectory = 20,
    IsDirectory = 21,
    Invalid = 22,
    TooManyFiles = 24,
    NotTerminal = 25,
    IllegalSeek = 29,
    ReadOnly = 30,
    BrokenPipe = 32,
    Range = 34,
    Deadlock = 35,
    NameTooLong = 36,
    NoSystemCall = 38,
    NotEmpty = 39,
    Loop = 40,
    NotSocket = 88,
    NoOption = 92,
    NotSupported = 95,
    Reset = 104,
    TimedOut = 110,
}

impl Errno {
    /// The value for `a0`.
    pub(super) fn as_result(self) -> u64 {
        (self as u64).wrapping_neg()
    }

    /// A call fails with this unless the condition holds. Otherwise its result is 0.
    pub(super) fn unless(self, condition: bool) -> Reply {
        if condition { Ok(0) } else { Err(self.into()) }
    }
}

pub enum Failure {
    Errno(Errno),
    /// It cannot go on yet, and has had no effect.
    Wait(Wait),
    Trap(Box<Trap>),
}

/// The result of a system call, or of a step in one.
pub(super) type Reply<T = u64> = Result<T, Failure>;

impl From<Errno> for Failure {
    fn from(errno: Errno) -> Self {
        Self::Errno(errno)
    }
}

impl From<Trap> for Failure {
    fn from(trap: Trap) -> Self {
        Box::new(trap).into()
    }
}

impl From<Box<Trap>> for Failure {
    fn from(trap: Box<Trap>) -> Self {
        match *trap {
            Trap::Wild(..) | Trap::PastEnd(_) | Trap::StackOverflow(_) => Errno::BadAddress.into(),
            _ => Self::Trap(trap),
        }
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Errno(match error.kind() {
            ErrorKind::NotFound => Errno::NoEntry,
            ErrorKind::PermissionDenied => Errno::Access,
            ErrorKind::NotADirectory => Errno::NotDirectory,
            ErrorKind::InvalidFilename => Errno::NameTooLong,
            ErrorKind::InvalidInput => Errno::Invalid,
            _ => Errno::Io,
        })
    }
}

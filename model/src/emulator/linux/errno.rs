//! How a system call fails: with an error number for the program, or by stopping it.

use std::io::{self, ErrorKind};

use crate::emulator::fault::Trap;

/// Linux's error numbers, whatever the host's are.
#[derive(Clone, Copy, Debug)]
pub(in crate::emulator) enum Errno {
    NoEntry = 2,
    Io = 5,
    BadDescriptor = 9,
    NoChild = 10,
    Again = 11,
    NoMemory = 12,
    Access = 13,
    BadAddress = 14,
    Exists = 17,
    CrossDevice = 18,
    NotDirectory = 20,
    IsDirectory = 21,
    Invalid = 22,
    TooManyFiles = 24,
    NotTerminal = 25,
    IllegalSeek = 29,
    ReadOnly = 30,
    Range = 34,
    NameTooLong = 36,
    NoSystemCall = 38,
    NotEmpty = 39,
    Loop = 40,
    TimedOut = 110,
}

pub(in crate::emulator) enum Failure {
    Errno(Errno),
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
            Trap::Wild(..) => Errno::BadAddress.into(),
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

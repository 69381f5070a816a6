//! Finds out early that a program never ends: the core would take minutes to reach the instruction
//! limit, and the emulator alone takes seconds.

use cyclestack_spec::{Lifetime, Machine, Sink, SourceError};

use crate::emulator::Fault;

/// The records after which a run of unknown length is checked.
const LONG_RUN: usize = 1 << 24;

/// A sink that makes a `check` once the run has turned out long, and fails if that does.
pub(super) struct Watchdog<'a, F> {
    pub sink: &'a mut dyn Sink,
    pub records: usize,
    pub check: Option<F>,
}

impl<F: FnOnce() -> Result<(), Fault>> Sink for Watchdog<'_, F> {
    fn start(&mut self, machine: &Machine) -> Result<(), SourceError> {
        self.sink.start(machine)
    }

    fn accept(&mut self, lifetimes: &[Lifetime]) -> Result<(), SourceError> {
        self.records += lifetimes.len();
        self.check.take_if(|_| self.records > LONG_RUN).map_or(Ok(()), |check| check())?;
        self.sink.accept(lifetimes)
    }
}

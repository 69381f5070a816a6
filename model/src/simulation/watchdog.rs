//! Finds out early that a program never ends: the core would take minutes to reach the instruction
//! limit, and the emulator alone takes seconds.

use std::thread::JoinHandle;

use cyclestack_spec::{Lifetime, Machine, Sink, SourceError};

use crate::emulator::Fault;

/// The records after which a run of unknown length is checked.
const LONG_RUN: usize = 1 << 24;

/// A sink that makes a `check` once the run has turned out long, and fails if that does.
pub(super) struct Watchdog<'a, F> {
    sink: &'a mut dyn Sink,
    records: usize,
    check: Option<F>,
    /// Whether the check gets a thread, so that the run goes on meanwhile.
    threaded: bool,
    checking: Option<JoinHandle<Result<(), Fault>>>,
}

impl<'a, F> Watchdog<'a, F> {
    pub fn new(sink: &'a mut dyn Sink, check: Option<F>, threaded: bool) -> Self {
        Watchdog { sink, records: 0, check, threaded, checking: None }
    }
}

impl<F: FnOnce() -> Result<(), Fault> + Send + 'static> Sink for Watchdog<'_, F> {
    fn start(&mut self, machine: &Machine) -> Result<(), SourceError> {
        self.sink.start(machine)
    }

    fn accept(&mut self, lifetimes: &[Lifetime]) -> Result<(), SourceError> {
        self.records += lifetimes.len();
        match self.check.take_if(|_| self.records > LONG_RUN) {
            Some(check) if self.threaded => {
                self.checking = Some(std::thread::Builder::new().spawn(|| {
                    give_way();
                    check()
                })?)
            }
            Some(check) => check()?,
            None => {}
        }
        if let Some(checked) = self.checking.take_if(|checking| checking.is_finished()) {
            checked.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        }
        self.sink.accept(lifetimes)
    }
}

/// Leaves this thread only the processor time that the run does not use. Elsewhere than on Linux a
/// priority is that of the whole process. The check is no less right if this fails.
fn give_way() {
    #[cfg(target_os = "linux")]
    rustix::process::setpriority_process(None, 19).ok();
}

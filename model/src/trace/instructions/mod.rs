//! Instruction traces: ChampSim's, CVP-1's and CBP2025's. They list what committed and have no
//! timing, so they are a feed of the core.
//!
//! A format's file parses a `record`, and says which operation that is. `crack` makes micro-ops of
//! it, `code` keeps those by address, and `feed` gives the core both paths.

mod champsim;
mod code;
mod contents;
mod crack;
mod cvp;
mod dialect;
mod feed;
mod record;
#[cfg(test)]
mod tests;
mod writer;

use cyclestack_spec::{Kind, Lifetime, Machine, Sink, SourceError};

pub use contents::Contents;
pub(super) use dialect::recognise;
use feed::TraceFeed;
pub use writer::{Classes, write_cbp2025};

use super::TraceFile;

/// Opens the trace, and lets `run` play its feed into a sink that leads to `sink`.
pub(crate) fn play<T>(
    file: &TraceFile,
    sink: &mut dyn Sink,
    run: impl FnOnce(&mut TraceFeed, &mut dyn Sink) -> Result<T, SourceError>,
) -> Result<(T, Contents), SourceError> {
    let mut input = file.open()?;
    let feed = input.text().and_then(|text| TraceFeed::new(file.name(), text));
    let mut feed = feed.map_err(|fault| fault.of(file.name()))?;
    let mut counted = Squashed { sink, all: 0, filler: 0 };
    let result = run(&mut feed, &mut counted)?;
    Ok((result, Contents { squashed: counted.all, filler: counted.filler, ..feed.contents() }))
}

/// A sink that counts the squashed instructions that go into it.
struct Squashed<'a> {
    sink: &'a mut dyn Sink,
    all: u64,
    filler: u64,
}

impl Sink for Squashed<'_> {
    fn start(&mut self, machine: &Machine) -> Result<(), SourceError> {
        self.sink.start(machine)
    }

    fn accept(&mut self, lifetimes: &[Lifetime]) -> Result<(), SourceError> {
        for life in lifetimes {
            self.all += u64::from(!life.committed() & !life.continues);
            self.filler += u64::from(life.kind == Kind::Unknown);
        }
        self.sink.accept(lifetimes)
    }
}

//! Instruction traces: ChampSim's, CVP-1's and CBP2025's. They list what committed and have no
//! timing, so they are a feed of the core.
//!
//! A format's file parses a `record`, and says which operation that is. `crack` makes micro-ops of
//! it, and `learner` adds its size and target. `reader` hands those to `feed`, which keeps them in
//! `code` and gives the core both paths.

mod champsim;
mod code;
mod contents;
mod crack;
mod cvp;
mod dialect;
mod feed;
mod learner;
mod reader;
mod record;
#[cfg(test)]
mod tests;
mod writer;

use std::sync::mpsc;

use cyclestack_spec::{Kind, Lifetime, Machine, Sink, SourceError};

pub use contents::Contents;
pub(super) use dialect::recognise;
use feed::TraceFeed;
use reader::Reader;
pub use writer::{Classes, write_cbp2025};

use super::TraceFile;

/// The stretches that a reader on its own thread may be ahead.
const LEAD: usize = 4;

/// Opens the trace, and lets `run` play its feed into a sink that leads to `sink`. If `threaded`,
/// the trace is read on a thread of its own.
pub(crate) fn play<T>(
    file: &TraceFile,
    sink: &mut dyn Sink,
    threaded: bool,
    run: impl FnOnce(&mut TraceFeed, &mut dyn Sink) -> Result<T, SourceError>,
) -> Result<(T, Contents), SourceError> {
    let mut input = file.open()?;
    let text = input.text().map_err(|fault| fault.of(file.name()))?;
    let compression = text.compression();
    let mut reader = Reader::new(text).map_err(|fault| fault.of(file.name()))?;
    let dialect = reader.dialect();
    let play = |reader: &mut (dyn Iterator<Item = _> + Send)| {
        let mut feed = TraceFeed::new(file.name(), reader);
        let mut counted = Squashed { sink, all: 0, filler: 0 };
        let result = run(&mut feed, &mut counted)?;
        let contents = Contents::of(&feed, dialect, compression);
        Ok((result, Contents { squashed: counted.all, filler: counted.filler, ..contents }))
    };
    if !threaded {
        return play(&mut reader);
    }
    std::thread::scope(|scope| {
        let (to_feed, stretches) = mpsc::sync_channel(LEAD);
        let read = move || reader.try_for_each(|stretch| to_feed.send(stretch).ok());
        std::thread::Builder::new().spawn_scoped(scope, read)?;
        // The channel is dropped when the run ends, which stops the reader.
        play(&mut stretches.into_iter())
    })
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

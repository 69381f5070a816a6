//! Readers of gem5 O3PipeView and Kanata traces, and a writer of Kanata logs. Instruction traces
//! have no timing, so a [`Simulation`](crate::Simulation) runs them.
//!
//! A format's reader turns text into records in program order. From there on the formats share
//! one path: a calibrator infers the clock and the machine, and a builder infers the flushes.
//!
//! ```
//! use cyclestack_model::trace::{Trace, TraceOptions};
//! use cyclestack_spec::Execution;
//!
//! let log = "Kanata\t0004\nI\t0\t0\t0\nL\t0\t0\t1000: nop\nS\t0\t0\tDs\nC\t2\nR\t0\t0\t0\n";
//! let mut trace = Trace::from_bytes("example", log.as_bytes().into(), TraceOptions::default())?;
//! let execution = Execution::record(&mut trace)?;
//! assert_eq!(trace.disassembly(execution.lifetimes[0].pc), Some("nop"));
//! # Ok::<(), cyclestack_spec::SourceError>(())
//! ```

mod builder;
mod calibration;
mod code_check;
mod depth;
mod error;
mod file;
mod gem5;
mod input;
pub(crate) mod instructions;
mod kanata;
mod listing;
mod mnemonic;
mod options;
mod pass;
mod plausibility;
mod raw;
mod summary;
#[cfg(test)]
mod tests;

use std::borrow::Cow;
use std::cmp::Reverse;
use std::path::Path;

use cyclestack_spec::{Kind, Pc, Sink, Source, SourceError};

pub use error::TraceError;
#[doc(hidden)]
pub use file::TraceFile;
pub use input::Compression;
#[doc(hidden)]
pub use input::Progress;
#[doc(hidden)]
pub use instructions::{Classes, Contents, write_cbp2025};
pub use kanata::KanataWriter;
pub use options::{Format, Producer, Replays, TraceOptions};
pub use summary::{Counts, Setting, Summary};

use crate::Program;
use error::{Fault, Stop};
use input::Input;
use kanata::EventLabels;
use listing::Listing;
use pass::{Learnt, Pass};

/// A trace, plain or compressed, as a [`Source`] of lifetimes.
pub struct Trace {
    name: String,
    input: Input,
    options: TraceOptions,
    labels: EventLabels,
    learnt: Learnt,
    listing: Listing,
    summary: Option<Summary>,
}

impl Trace {
    /// The trace in a file. A FIFO or another pipe can be played only once.
    pub fn open(path: impl AsRef<Path>, options: TraceOptions) -> Result<Trace, TraceError> {
        Trace::of(&TraceFile::at(path.as_ref()), options)
    }

    /// The trace on standard input, which can be played only once.
    pub fn stdin(options: TraceOptions) -> Result<Trace, TraceError> {
        Trace::of(&TraceFile::stdin(), options)
    }

    /// The trace in a file that may have been looked into.
    #[doc(hidden)]
    pub fn of(file: &TraceFile, options: TraceOptions) -> Result<Trace, TraceError> {
        Trace::new(file.name().into(), file.open()?, options)
    }

    /// A trace in memory. Errors call it `name`.
    pub fn from_bytes(
        name: impl Into<String>,
        bytes: Cow<'static, [u8]>,
        options: TraceOptions,
    ) -> Result<Trace, TraceError> {
        Trace::new(name.into(), Input::memory(bytes), options)
    }

    fn new(name: String, input: Input, options: TraceOptions) -> Result<Trace, TraceError> {
        options.check_ranges().map_err(|fault| fault.of(&name))?;
        let labels = options.labels.as_deref().map(EventLabels::load).transpose()?;
        Ok(Trace {
            name,
            input,
            options,
            labels: labels.unwrap_or_default(),
            learnt: Learnt::default(),
            listing: Listing::default(),
            summary: None,
        })
    }

    /// What was inferred and counted, once the trace has been played to its end.
    pub fn summary(&self) -> Option<&Summary> {
        self.summary.as_ref()
    }

    /// The trace's text for the instruction at `pc`, once it has been played.
    pub fn disassembly(&self, pc: Pc) -> Option<&str> {
        self.listing.text(pc)
    }

    /// Every address that has a [disassembly](Trace::disassembly), with it, in no special order.
    #[doc(hidden)]
    pub fn disassemblies(&self) -> impl Iterator<Item = (Pc, &str)> {
        let texts = self.listing.instructions().map(|(pc, entry)| (pc, entry.text.as_str()));
        texts.filter(|(_, text)| !text.is_empty())
    }

    /// The kind and text of each micro-op of the instruction at `pc`, the one for which commit
    /// waited longest first. Nothing, if the instruction is not split.
    #[doc(hidden)]
    pub fn micro_ops(&self, pc: Pc) -> Vec<(Kind, String)> {
        if !self.listing.is_split(pc) {
            return Vec::new();
        }
        let mut parts: Vec<_> = self.listing.micro_ops(pc).collect();
        parts.sort_by_key(|&(number, _)| Reverse(self.learnt.waits.get(&(pc, number))));
        parts
            .into_iter()
            .map(|(_, entry)| (mnemonic::role(&entry.text), entry.text.clone()))
            .collect()
    }

    /// The first few places where the trace, once it has been played, shows other code than
    /// `program` has. None, unless there are too many for `program` to be what was traced.
    #[doc(hidden)]
    pub fn contradictions(&self, program: &Program) -> Vec<String> {
        code_check::contradictions(&self.listing, &program.placed_at(self.addresses()))
    }

    /// Every address that it has shown so far, in no special order.
    #[doc(hidden)]
    pub fn addresses(&self) -> impl Iterator<Item = Pc> {
        self.listing.instructions().map(|(pc, _)| pc)
    }

    /// A handle through which another thread can watch the reading.
    #[doc(hidden)]
    pub fn progress(&self) -> Progress {
        self.input.progress()
    }

    /// Reads the trace once from its start.
    fn pass(&mut self, sink: &mut dyn Sink) -> Result<Summary, Stop> {
        let restartable = self.input.restartable();
        let mut text = self.input.text()?;
        let format = match self.options.format {
            Some(format) => Setting::Given(format),
            None => Setting::Inferred(recognise(text.head())?.ok_or_else(|| {
                Fault::new("this is an instruction trace, which has no timing; run it on a core")
            })?),
        };
        self.options.check_format(*format.value())?;
        let summary = Summary::new(format, text.compression());
        let mut pass = Pass::new(&self.options, &mut self.learnt, restartable, summary, sink);
        match format.value() {
            Format::Gem5 => gem5::read(&mut text, &mut self.listing, &mut pass)?,
            Format::Kanata => kanata::read(&mut text, &self.labels, &mut self.listing, &mut pass)?,
        }
        pass.finish()
    }
}

impl Source for Trace {
    fn play(&mut self, sink: &mut dyn Sink) -> Result<(), SourceError> {
        loop {
            match self.pass(sink) {
                Ok(summary) => {
                    self.summary = Some(summary);
                    return Ok(());
                }
                Err(Stop::Again) => {}
                Err(Stop::Fault(fault)) => return Err(fault.of(&self.name).into()),
                Err(Stop::Sink(error)) => return Err(error),
            }
        }
    }

    fn restartable(&self) -> bool {
        self.input.restartable()
    }

    /// The reader has checked each record, so that it could name the line of a bad one.
    fn is_well_formed(&self) -> bool {
        true
    }
}

/// The format of a trace that starts with `head`; none for an instruction trace.
fn recognise(head: &[u8]) -> Result<Option<Format>, Fault> {
    if kanata::is_header(head.trim_ascii_start()) {
        Ok(Some(Format::Kanata))
    } else if gem5::is_trace(head) {
        Ok(Some(Format::Gem5))
    } else if gem5::is_chart(head) {
        Err(Fault::new(
            "this is a chart drawn by o3-pipeview.py; give the trace that it was drawn from",
        ))
    } else if gem5::is_other_output(head) {
        Err(Fault::new(
            "this output of gem5 has no `O3PipeView:` record in its first 1 MiB; run an O3 CPU with \
             --debug-flags=O3PipeView, or give --trace-format gem5 if the records come later",
        ))
    } else {
        instructions::recognise(head).map(|_| None)
    }
}

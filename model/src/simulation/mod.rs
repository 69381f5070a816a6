//! A program on a core, as a source of lifetimes.

mod feed;
mod handler;
mod watchdog;

use std::num::NonZeroUsize;
use std::ops::Range;

use cyclestack_spec::{Cycle, Pc, Sink, Source, SourceError};

use crate::core::{Core, CoreConfig, Feed, Planner, Scheduler, Summary};
use crate::emulator::{Checkpoint, Emulator, Environment, Fault, Output, marked_instructions};
use crate::program::{OpenedFiles, Program};
use feed::ProgramFeed;
use watchdog::Watchdog;

/// The part of a program that is measured, in instructions. The default is all of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Span {
    /// How many the emulator runs alone at the start.
    pub skip: u64,
    /// How many the core then runs unrecorded, to warm its caches and predictors.
    pub warmup: u64,
    /// The most that are then recorded.
    pub instructions: Option<u64>,
}

impl Span {
    /// The span with these fields.
    pub fn new(skip: u64, warmup: u64, instructions: Option<u64>) -> Span {
        Span { skip, warmup, instructions }
    }
}

/// A program that runs on an out-of-order core.
///
/// Each play runs it afresh and gives the same lifetimes, with cycle 0 at the first fetch after the
/// warm-up. The program's own output is shown on the first play only.
///
/// ```no_run
/// use cyclestack_model::{CoreConfig, Environment, Program, Simulation, Span};
/// use cyclestack_spec::Execution;
///
/// let span = Span::new(0, 0, Some(10_000));
/// let program = Program::load("program.elf")?;
/// let mut simulation = Simulation::new(program, Environment::default(), CoreConfig::default(), span);
/// let execution = Execution::record(&mut simulation)?;
/// # Ok::<(), cyclestack_spec::SourceError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Simulation {
    start: Start,
    core: CoreConfig,
    span: Span,
    interrupts: Vec<(Cycle, u32)>,
    threads: NonZeroUsize,
    /// Of the last play, if it succeeded.
    played: Option<(Summary, OpenedFiles)>,
}

/// Where each play begins.
#[derive(Clone, Debug)]
enum Start {
    Program(Program, Box<Environment>),
    Checkpoint(Checkpoint),
}

impl Start {
    fn program(&self) -> &Program {
        match self {
            Start::Program(program, _) => program,
            Start::Checkpoint(checkpoint) => checkpoint.program(),
        }
    }

    /// `span` as counted from here, if it was given as counted from the program's first marker.
    fn locate(&self, span: Span) -> Result<Span, SourceError> {
        let marked = match self {
            Start::Program(program, environment) if environment.between_markers => {
                marked_instructions(program, environment)?
            }
            _ => return Ok(span),
        };
        let first = marked.start.saturating_add(span.skip);
        if first >= marked.end {
            let (marked, skip) = (marked.end - marked.start, span.skip);
            return Err(Unrunnable::PastTheMarker { marked, skip }.into());
        }
        let warmup = span.warmup.min(first);
        let instructions = span.instructions.unwrap_or(u64::MAX).min(marked.end - first);
        Ok(Span::new(first - warmup, warmup, Some(instructions)))
    }

    fn emulator(&self) -> Result<Emulator, Fault> {
        match self {
            Start::Program(program, environment) => Emulator::new(program, environment),
            Start::Checkpoint(checkpoint) => Ok(checkpoint.resume()),
        }
    }
}

/// Why a simulation cannot run as it was asked to.
#[derive(Debug, thiserror::Error)]
enum Unrunnable {
    #[error(
        "{program} exits after {executed} instructions, so none is left to measure after --skip {} \
         and --warmup {}; make them smaller",
        span.skip,
        span.warmup
    )]
    PastTheEnd { program: String, executed: u64, span: Span },
    #[error(
        "{marked} instructions lie between the markers, so none is left to measure after --skip {skip}"
    )]
    PastTheMarker { marked: u64, skip: u64 },
    #[error("--instructions 0 leaves nothing to measure; give 1 or more")]
    Empty,
    #[error("an interrupt copies {0} bytes, and the most is {max}; use a smaller sample buffer", max = handler::MAX_BYTES)]
    Buffer(u32),
}

impl Simulation {
    /// The addresses of the interrupt handler's instructions. No program has code there.
    #[doc(hidden)]
    pub const HANDLER: Range<Pc> = handler::CODE;

    /// Nothing runs until it is played.
    pub fn new(program: Program, environment: Environment, core: CoreConfig, span: Span) -> Self {
        Self::starting_at(Start::Program(program, environment.into()), core, span)
    }

    /// Each play starts at the checkpoint, and counts `span` from there. A warm-up starts with the
    /// checkpoint's footprint in the outer caches. It prints nothing and writes nothing to the disk.
    #[doc(hidden)]
    pub fn from_checkpoint(checkpoint: Checkpoint, core: CoreConfig, span: Span) -> Self {
        Self::starting_at(Start::Checkpoint(checkpoint), core, span)
    }

    fn starting_at(start: Start, core: CoreConfig, span: Span) -> Self {
        let (interrupts, threads) = (Vec::new(), NonZeroUsize::MIN);
        Simulation { start, core, span, interrupts, threads, played: None }
    }

    /// With more than one thread, the core runs on one of its own, ahead of the sink. The lifetimes
    /// are the same, and the sink is still called on the thread that plays. The default is one.
    #[doc(hidden)]
    pub fn with_threads(self, threads: NonZeroUsize) -> Self {
        Simulation { threads, ..self }
    }

    /// Interrupts the run at each of these cycles, to copy that many bytes of sample records (rounded
    /// up to 8, and at most 16 MiB) to a ring in memory.
    ///
    /// An interrupt is taken after the first instruction of the program to commit from its cycle on
    /// that has no redirect or flush of its own and is not the last. That instruction gets an
    /// exception's flush, and the handler's instructions follow it, at addresses in
    /// [`Simulation::HANDLER`]. An interrupt raised while the handler runs waits for it.
    #[doc(hidden)]
    pub fn with_interrupts(mut self, interrupts: impl IntoIterator<Item = (Cycle, u32)>) -> Self {
        self.interrupts = interrupts.into_iter().collect();
        self.interrupts.sort_by_key(|&(cycle, _)| cycle);
        Simulation { played: None, ..self }
    }

    /// The totals of the last play, if it succeeded.
    pub fn summary(&self) -> Option<Summary> {
        self.played.as_ref().map(|&(summary, _)| summary)
    }

    /// The files that the program has read and loaded by the end of the span, for
    /// [`Symbols::of_run`](crate::Symbols::of_run). Before a play, the emulator runs alone to find out.
    #[doc(hidden)]
    pub fn opened_files(&self) -> Result<OpenedFiles, SourceError> {
        if let Some((_, files)) = &self.played {
            return Ok(files.clone());
        }
        let span = self.start.locate(self.span)?;
        let mut emulator = skip(self.start.emulator()?.isolated(), span)?;
        emulator.advance(span.warmup.saturating_add(span.instructions.unwrap_or(u64::MAX)))?;
        Ok(emulator.opened_files().clone())
    }

    pub(crate) fn play_with<S: Scheduler>(
        &mut self,
        sink: &mut dyn Sink,
    ) -> Result<(), SourceError> {
        let (played, span) = (self.played.take(), self.start.locate(self.span)?);
        let ends = played.is_some() || span.instructions.is_some();
        if span.instructions == Some(0) {
            return Err(Unrunnable::Empty.into());
        }
        if let Some(&(_, bytes)) =
            self.interrupts.iter().find(|(_, bytes)| *bytes > handler::MAX_BYTES)
        {
            return Err(Unrunnable::Buffer(bytes).into());
        }
        let emulator = self.start.emulator().and_then(|emulator| skip(emulator, span));
        if let Start::Program(_, environment) = &mut self.start {
            environment.output = Output::Discard;
        }

        let (mut core, mut feed) = (Core::<S>::new(&self.core), ProgramFeed::new(emulator?));
        feed.allow(span.warmup);
        let footprint = match &self.start {
            Start::Checkpoint(checkpoint) if span.warmup > 0 => checkpoint.footprint(),
            _ => &[],
        };
        core.warm_up(footprint, &mut feed)?;
        let executed = feed.emulator.instructions();
        if feed.emulator.exit_status().is_some() {
            let program = self.start.program().name().to_owned();
            return Err(Unrunnable::PastTheEnd { program, executed, span }.into());
        }

        feed.allow(span.instructions.unwrap_or(u64::MAX));
        let interrupts =
            (!self.interrupts.is_empty()).then(|| handler::interrupts(&self.interrupts));
        sink.start(&self.core.machine())?;
        let unknown = (!ends && feed.emulator.has_limit()).then(|| self.start.clone());
        let check = unknown
            .map(|start| move || skip(start.emulator()?.isolated(), span)?.check_that_it_ends());
        let threaded = self.threads.get() > 1;
        let mut sink = Watchdog::new(sink, check, threaded);
        let summary = core.run(&mut feed, interrupts.transpose()?, &mut sink, threaded)?;
        let summary = Summary {
            exit_status: feed.emulator.exit_status(),
            instructions: feed.emulator.instructions() - executed,
            ..summary
        };
        self.played = Some((summary, feed.emulator.opened_files().clone()));
        Ok(())
    }
}

/// The program, just after the instructions that are skipped.
fn skip(mut emulator: Emulator, span: Span) -> Result<Emulator, Fault> {
    emulator.run(span.skip)?;
    emulator.allow(span.warmup.saturating_add(span.instructions.unwrap_or(0)));
    Ok(emulator)
}

impl Source for Simulation {
    fn play(&mut self, sink: &mut dyn Sink) -> Result<(), SourceError> {
        self.play_with::<Planner>(sink)
    }

    /// The tests hold that of random programs on random cores.
    fn is_well_formed(&self) -> bool {
        true
    }
}

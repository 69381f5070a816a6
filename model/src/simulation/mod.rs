//! A program or an instruction trace on a core, as a source of lifetimes.

mod fast_forward;
mod feed;
mod handler;
mod span;
mod survey;
mod watchdog;

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Arc;

use cyclestack_spec::{Cycle, Machine, Pc, Sink, Source, SourceError, Weight};

use crate::core::{Core, CoreConfig, Planner, Scheduler, Summary};
use crate::emulator::{Checkpoint, Emulator, Environment, Fault, Output};
use crate::program::{OpenedFiles, Program};
use crate::trace::{Contents, TraceFile, instructions};
pub use fast_forward::FastForward;
use feed::ProgramFeed;
pub(crate) use feed::Seek;
use span::Located;
pub use span::Span;
pub use survey::Survey;
use watchdog::Watchdog;

/// A program that runs on an out-of-order core.
///
/// Each play runs it afresh and gives the same lifetimes, with cycle 0 at the first fetch after the
/// warm-up. Stretches between markers follow each other without a gap. The program's own output is
/// shown on the first play only.
///
/// ```no_run
/// use cyclestack_model::{CoreConfig, Environment, Program, Simulation, Span};
/// use cyclestack_spec::Execution;
///
/// let span = Span::new(0, None, Some(10_000));
/// let program = Program::load("program.elf")?;
/// let mut simulation = Simulation::new(program, Environment::default(), CoreConfig::default(), span);
/// let execution = Execution::record(&mut simulation)?;
/// # Ok::<(), cyclestack_spec::SourceError>(())
/// ```
#[derive(Clone)]
pub struct Simulation {
    start: Start,
    core: CoreConfig,
    span: Span,
    /// Once it is known.
    located: Option<Located>,
    interrupts: Vec<(Cycle, u32)>,
    threads: NonZeroUsize,
    /// Of the last play, if it succeeded.
    played: Option<(Summary, OpenedFiles)>,
    contents: Option<Contents>,
}

/// Where each play begins.
#[derive(Clone)]
enum Start {
    Entry(Program, Box<Environment>),
    Checkpoint(Checkpoint, Arc<Core<Planner>>),
    Trace(TraceFile),
}

impl Start {
    /// None for a trace.
    fn emulator(&self) -> Result<Option<Emulator>, Fault> {
        match self {
            Start::Entry(program, environment) => Emulator::new(program, environment).map(Some),
            Start::Checkpoint(checkpoint, _) => Ok(Some(checkpoint.resume())),
            Start::Trace(_) => Ok(None),
        }
    }
}

/// Why a simulation cannot run as it was asked to.
#[derive(Debug, thiserror::Error)]
enum Unrunnable {
    #[error(
        "it exits after {executed} instructions, so none is left to measure after the first \
         {start}; make --skip or --warmup smaller"
    )]
    PastTheEnd { executed: u64, start: u64 },
    #[error("an interrupt copies {0} bytes, and the most is {max}; use a smaller sample buffer", max = handler::MAX_BYTES)]
    Buffer(u32),
}

impl Simulation {
    /// The addresses of the interrupt handler's instructions. No program has code there.
    #[doc(hidden)]
    pub const HANDLER: Range<Pc> = handler::CODE;

    /// Nothing runs until it is played.
    pub fn new(program: Program, environment: Environment, core: CoreConfig, span: Span) -> Self {
        Simulation::starting(Start::Entry(program, environment.into()), core, span)
    }

    /// The same for an instruction trace.
    #[doc(hidden)]
    pub fn of_trace(file: TraceFile, core: CoreConfig, span: Span) -> Self {
        Simulation::starting(Start::Trace(file), core, span)
    }

    fn starting(start: Start, core: CoreConfig, span: Span) -> Self {
        let (interrupts, threads) = (Vec::new(), NonZeroUsize::MIN);
        let (located, played, contents) = (None, None, None);
        Simulation { start, core, span, located, interrupts, threads, played, contents }
    }

    /// That of its core. A trace may come to a kernel's code at any time, so its addresses are whole.
    #[doc(hidden)]
    pub fn machine(&self) -> Machine {
        let mut machine = self.core.machine();
        if let Start::Trace(_) = self.start {
            machine.address_bits = u64::BITS;
        }
        machine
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
        let Some(mut emulator) = self.start.emulator()?.map(Emulator::isolated) else {
            return Ok(OpenedFiles::default());
        };
        for stretch in self.locate()?.stretches {
            emulator.run_to(stretch.start)?;
            emulator.run_to(stretch.end)?;
        }
        Ok(emulator.opened_files().clone())
    }

    /// What the span of an instruction trace held, once it has been played.
    #[doc(hidden)]
    pub fn contents(&self) -> Option<&Contents> {
        self.contents.as_ref()
    }

    fn locate(&self) -> Result<Located, SourceError> {
        match (&self.located, &self.start) {
            (Some(located), _) => Ok(located.clone()),
            (None, Start::Entry(program, environment)) => {
                self.span.locate(Some((program, environment)))
            }
            (None, _) => self.span.locate(None),
        }
    }

    pub(crate) fn play_with<S: Scheduler>(
        &mut self,
        sink: &mut dyn Sink,
    ) -> Result<(), SourceError> {
        let played = self.played.take();
        let located = self.located.insert(self.locate()?).clone();
        if let Some(&(_, bytes)) =
            self.interrupts.iter().find(|(_, bytes)| *bytes > handler::MAX_BYTES)
        {
            return Err(Unrunnable::Buffer(bytes).into());
        }
        if let Start::Trace(file) = &self.start {
            let threaded = self.threads.get() > 1;
            let (total, contents) = instructions::play(file, sink, threaded, |feed, sink| {
                self.measure::<S>(feed, &located, sink)
            })?;
            (self.played, self.contents) = (Some((total, OpenedFiles::default())), Some(contents));
        } else if let Some(emulator) = self.start.emulator()? {
            let mut feed = ProgramFeed::new(emulator);
            if let Start::Entry(_, environment) = &mut self.start {
                environment.output = Output::Discard;
            }
            let ends = played.is_some() || located.stretches.iter().all(|it| it.end < u64::MAX);
            let check = (!ends && feed.emulator.has_limit()).then_some(|| {
                let Some(emulator) = self.start.emulator()? else { return Ok(()) };
                let mut emulator = emulator.isolated();
                emulator.run_to(self.span.range().start)?;
                emulator.check_that_it_ends()
            });
            let mut sink = Watchdog { sink, records: 0, check };
            let mut total = self.measure::<S>(&mut feed, &located, &mut sink)?;
            total.exit_status = feed.emulator.exit_status();
            self.played = Some((total, feed.emulator.opened_files().clone()));
        }
        Ok(())
    }

    /// Warms the core for each stretch of `feed`, and runs it.
    fn measure<S: Scheduler>(
        &self,
        feed: &mut impl Seek,
        &Located { cold_at, warmup, ref stretches }: &Located,
        sink: &mut dyn Sink,
    ) -> Result<Summary, SourceError> {
        let mut core: Core<S> = match &self.start {
            Start::Checkpoint(_, warm) => warm.fork(),
            _ => Core::new(&self.core),
        };
        let mut interrupts = (!self.interrupts.is_empty())
            .then(|| handler::interrupts(&self.interrupts))
            .transpose()?;
        sink.start(&self.machine())?;
        let (mut total, threaded) = (Summary::default(), self.threads.get() > 1);
        for &Range { start, end } in stretches {
            fast_forward::pass(feed, &mut core, cold_at..start.saturating_sub(warmup))?;
            feed.allow_up_to(start);
            core.warm_up(feed)?;
            let executed = feed.instructions();
            feed.start_measuring(start)?;
            feed.allow_up_to(end);
            let summary = core.run((feed, &mut interrupts), total.cycles, sink, threaded)?;
            let instructions = feed.instructions() - executed;
            total.add(&Summary { instructions, ..summary }, Weight::ONE);
        }
        Ok(total)
    }
}

impl Source for Simulation {
    fn play(&mut self, sink: &mut dyn Sink) -> Result<(), SourceError> {
        self.play_with::<Planner>(sink)
    }

    fn restartable(&self) -> bool {
        !matches!(&self.start, Start::Trace(file) if file.is_pipe())
    }

    /// The tests hold that of random programs on random cores.
    fn is_well_formed(&self) -> bool {
        true
    }
}

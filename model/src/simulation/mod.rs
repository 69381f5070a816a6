//! A program on a core, as a source of lifetimes.

mod fast_forward;
mod feed;
mod handler;
mod span;
mod survey;
mod watchdog;

use std::num::NonZeroUsize;
use std::ops::Range;
use std::sync::Arc;

use cyclestack_spec::{Cycle, Pc, Sink, Source, SourceError, Weight};

use crate::core::{Core, CoreConfig, Planner, Scheduler, Summary};
use crate::emulator::{Checkpoint, Emulator, Environment, Fault, Output};
use crate::program::{OpenedFiles, Program};
pub use fast_forward::FastForward;
use feed::ProgramFeed;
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
    program: Program,
    start: Start,
    core: CoreConfig,
    span: Span,
    /// Once it is known.
    located: Option<Located>,
    interrupts: Vec<(Cycle, u32)>,
    threads: NonZeroUsize,
    /// Of the last play, if it succeeded.
    played: Option<(Summary, OpenedFiles)>,
}

/// Where each play begins.
#[derive(Clone)]
enum Start {
    Entry(Box<Environment>),
    Checkpoint(Checkpoint, Arc<Core<Planner>>),
}

/// Why a simulation cannot run as it was asked to.
#[derive(Debug, thiserror::Error)]
enum Unrunnable {
    #[error(
        "{program} exits after {executed} instructions, so none is left to measure after the first \
         {start}; make --skip or --warmup smaller"
    )]
    PastTheEnd { program: String, executed: u64, start: u64 },
    #[error("an interrupt copies {0} bytes, and the most is {max}; use a smaller sample buffer", max = handler::MAX_BYTES)]
    Buffer(u32),
}

impl Simulation {
    /// The addresses of the interrupt handler's instructions. No program has code there.
    #[doc(hidden)]
    pub const HANDLER: Range<Pc> = handler::CODE;

    /// Nothing runs until it is played.
    pub fn new(program: Program, environment: Environment, core: CoreConfig, span: Span) -> Self {
        let (start, interrupts, threads) =
            (Start::Entry(environment.into()), Vec::new(), NonZeroUsize::MIN);
        Simulation { program, start, core, span, located: None, interrupts, threads, played: None }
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
        let mut emulator = self.emulator()?.isolated();
        for stretch in self.locate()?.stretches {
            emulator.run_to(stretch.start)?;
            emulator.run_to(stretch.end)?;
        }
        Ok(emulator.opened_files().clone())
    }

    fn emulator(&self) -> Result<Emulator, Fault> {
        match &self.start {
            Start::Entry(environment) => Emulator::new(&self.program, environment),
            Start::Checkpoint(checkpoint, _) => Ok(checkpoint.resume()),
        }
    }

    fn locate(&self) -> Result<Located, SourceError> {
        match (&self.located, &self.start) {
            (Some(located), _) => Ok(located.clone()),
            (None, Start::Entry(environment)) => self.span.locate(&self.program, environment),
            (None, Start::Checkpoint(..)) => self.span.locate(&self.program, &Default::default()),
        }
    }

    pub(crate) fn play_with<S: Scheduler>(
        &mut self,
        sink: &mut dyn Sink,
    ) -> Result<(), SourceError> {
        let played = self.played.take();
        let Located { cold_at, warmup, stretches } = self.located.insert(self.locate()?).clone();
        if let Some(&(_, bytes)) =
            self.interrupts.iter().find(|(_, bytes)| *bytes > handler::MAX_BYTES)
        {
            return Err(Unrunnable::Buffer(bytes).into());
        }
        let mut feed = ProgramFeed::new(self.emulator()?);
        let mut core: Core<S> = match &mut self.start {
            Start::Entry(environment) => {
                environment.output = Output::Discard;
                Core::new(&self.core)
            }
            Start::Checkpoint(_, warm) => warm.fork(),
        };
        let mut interrupts = (!self.interrupts.is_empty())
            .then(|| handler::interrupts(&self.interrupts))
            .transpose()?;
        let ends = played.is_some() || stretches.iter().all(|stretch| stretch.end < u64::MAX);
        let unknown = (!ends && feed.emulator.has_limit()).then(|| self.clone());
        let check = unknown.map(|run| {
            move || {
                let mut emulator = run.emulator()?.isolated();
                emulator.run_to(run.span.range().start)?;
                emulator.check_that_it_ends()
            }
        });
        let threaded = self.threads.get() > 1;
        let mut sink = Watchdog { sink, records: 0, check };
        sink.start(&self.core.machine())?;

        let mut total = Summary::default();
        for Range { start, end } in stretches {
            fast_forward::pass(&mut feed, &mut core, cold_at..start.saturating_sub(warmup))?;
            feed.allow_up_to(start);
            core.warm_up(&mut feed)?;
            let executed = feed.emulator.instructions();
            if feed.emulator.exit_status().is_some() {
                let program = self.program.name().to_owned();
                return Err(Unrunnable::PastTheEnd { program, executed, start }.into());
            }
            feed.allow_up_to(end);
            let summary =
                core.run((&mut feed, &mut interrupts), total.cycles, &mut sink, threaded)?;
            let instructions = feed.emulator.instructions() - executed;
            total.add(&Summary { instructions, ..summary }, Weight::ONE);
        }
        total.exit_status = feed.emulator.exit_status();
        self.played = Some((total, feed.emulator.opened_files().clone()));
        Ok(())
    }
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

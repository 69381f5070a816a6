//! An input that is ready to be played.

use std::num::NonZeroUsize;
use std::sync::OnceLock;

use cyclestack_model::trace::{Contents, Trace};
use cyclestack_model::{OpenedFiles, Simulation, Summary, Symbols};
use cyclestack_spec::{Kind, Lifetime, Machine, Pc, Sink, Source, SourceError, StaticCode, Weight};

use super::excerpt::Excerpt;
use super::input::{Input, Origin, UNBROKEN};
use super::recording::Recording;
use super::regions::Regions;
use super::shown::{Showing, Shown};
use super::threads::{in_parallel, threads_each};
use crate::error::{Error, Result};

/// The regions whose checkpoints and results are held at a time, for each thread.
pub(super) const BATCH: usize = 8;

/// A [`Source`] that shows its progress, and whose errors name the input.
pub(crate) struct Run<'a> {
    pub input: &'a Input,
    pub player: Player,
    symbols: OnceLock<Option<Symbols>>,
    /// The code of a trace, if that is [kept](Run::keep_code).
    pub(super) shown: Option<Shown>,
}

pub(crate) enum Player {
    Simulation(Box<Simulation>),
    /// It is not played as a whole, but with [`Regions::play`].
    Regions(Box<Regions>),
    Trace(Box<Trace>),
    /// It is the input's, and has no lifetimes to play.
    Recording,
}

/// What a run's signals come from.
pub(crate) enum Playable<'a> {
    Whole(&'a mut dyn Source),
    Regions(&'a Input, &'a mut Regions),
    Recording(&'a Recording),
}

const NO_LIFETIMES: &str = "this command needs each instruction's lifetime, and a recording holds only what policies see; give the program or trace itself";

impl Playable<'_> {
    pub fn has_regions(&self) -> bool {
        match self {
            Playable::Whole(_) => false,
            Playable::Regions(..) => true,
            Playable::Recording(recording) => recording.signals.has_regions(),
        }
    }

    /// Does `work` on the whole run or on each region, and gives `gather` the results in order, with
    /// each region's weight.
    pub fn each<T: Send>(
        self,
        threads: NonZeroUsize,
        work: impl Fn(&mut dyn Source, NonZeroUsize) -> Result<T> + Sync,
        mut gather: impl FnMut(T, Option<Weight>) -> Result<()>,
    ) -> Result<()> {
        match self {
            Playable::Whole(source) => gather(work(source, threads)?, None),
            Playable::Regions(input, regions) if !input.simpoints().is_empty() => {
                let work = |run: &mut Run, threads| work(run, threads);
                regions.play_simpoints(input, threads, work, |it, weight| gather(it, Some(weight)))
            }
            Playable::Regions(input, regions) => {
                let all = Vec::from_iter(0..regions.all.len());
                let work = |run: &mut Run, _, threads| work(run, threads);
                regions.play(input, (&all, threads), work, |it, weight| gather(it, Some(weight)))
            }
            Playable::Recording(_) => Err(Error::new("it is a recording already")),
        }
    }
}

impl Input {
    /// Makes it ready to be played, on up to so many threads.
    pub(crate) fn open(&self, threads: NonZeroUsize) -> Result<Run<'_>> {
        let (options, trace) = (self.options(), self.setup.trace.clone());
        if self.setup.stores {
            // So that a file that changes during the play is found out.
            self.digests(&OpenedFiles::default())?;
        }
        self.instruction_trace()?;
        let player = match (self.simulation(), self.origin()) {
            (_, Origin::SimPoints(_)) => Player::Regions(Regions::of_simpoints().into()),
            (Some(_), _) if options.regions.count()?.is_some() => {
                if options.executable.between_markers {
                    return Err(Error::new("give either regions or --between-markers"));
                }
                Player::Regions(Regions::of(self)?.into())
            }
            (Some(simulation), _) if options.executable.stdout.is_some() => {
                // The emulator alone finds a wrong output in a small part of the core's time. A run
                // that may be cut short has none to compare, unless it turns out to end.
                if self.setup.span.instructions.is_none() {
                    self.emulated()?;
                }
                let simulation = self.silenced().simulation().unwrap_or(simulation);
                Player::Simulation(Box::new(simulation.with_threads(threads)))
            }
            (Some(simulation), _) => Player::Simulation(Box::new(simulation.with_threads(threads))),
            (None, Origin::Trace(file)) => Player::Trace(Box::new(Trace::of(file, trace)?)),
            (None, _) => Player::Recording,
        };
        Ok(Run::new(self, player))
    }
}

impl Regions {
    /// Plays the regions of these ascending indices side by side, each with `work`, which is told
    /// its index and threads. `gather` is given the results in order.
    pub fn play<T: Send>(
        &mut self,
        input: &Input,
        (indices, jobs): (&[usize], NonZeroUsize),
        work: impl Fn(&mut Run, usize, NonZeroUsize) -> Result<T> + Sync,
        mut gather: impl FnMut(T, Weight) -> Result<()>,
    ) -> Result<()> {
        let (setup, threads) = (&input.setup, threads_each(jobs, indices.len()));
        let (mut forward, mut next) = (input.fast_forward()?, 0);
        // A batch keeps threads from waiting for each other. One thread would only hold more memory.
        for batch in indices.chunks(if jobs.get() == 1 { 1 } else { BATCH * jobs.get() }) {
            let simulation = |&index: &usize| {
                for earlier in &self.all[std::mem::replace(&mut next, index + 1)..index] {
                    forward.approach(earlier.instructions.start)?;
                }
                Ok((index, forward.region(self.all[index].instructions.clone())?))
            };
            let simulations = batch.iter().map(simulation).collect::<Result<Vec<_>>>()?;
            let play = |(index, simulation): &(usize, Simulation)| {
                let simulation = Box::new(simulation.clone().with_threads(threads));
                let mut run = Run::new(input, Player::Simulation(simulation));
                Ok((work(&mut run, *index, threads)?, run.counters().unwrap_or_default()))
            };
            let played = in_parallel((&simulations, "regions"), jobs, &setup.progress, play)?;
            for (&index, (result, counters)) in batch.iter().zip(played) {
                self.counters.add(&counters, self.all[index].weight);
                gather(result, self.all[index].weight)?;
            }
        }
        Ok(())
    }
}

impl<'a> Run<'a> {
    pub(super) fn new(input: &'a Input, player: Player) -> Run<'a> {
        Run { input, player, symbols: OnceLock::new(), shown: None }
    }

    pub fn playable(&mut self) -> Playable<'_> {
        match (self.input.recording(), self) {
            (Some(recording), _) => Playable::Recording(recording),
            (_, Run { input, player: Player::Regions(regions), .. }) => {
                Playable::Regions(input, regions)
            }
            (_, run) => Playable::Whole(run),
        }
    }

    /// Makes the next play note the code that a trace shows, if there is no executable.
    pub fn keep_code(&mut self) {
        let shown = self.code_is_shown().then(Shown::default);
        *(if let Player::Regions(it) = &mut self.player {
            &mut it.shown
        } else {
            &mut self.shown
        }) = shown;
    }

    /// Its code as a profiling tool reads it, if that is at hand or was kept. Ask after a play.
    pub fn code(&self) -> Result<Option<StaticCode>> {
        let recorded = self.input.recording().map(Recording::static_code);
        recorded
            .unwrap_or_else(|| Ok(self.static_code()))
            .map_err(|it| it.about(self.input.subject()))
    }

    /// Whether [`Run::code`] is what a trace showed, for lack of an executable.
    pub fn code_is_shown(&self) -> bool {
        let lacks = || self.symbols().and_then(Symbols::static_code).is_none();
        let live = || self.input.program().is_none() && lacks();
        self.input.recording().map_or_else(live, Recording::code_is_shown)
    }

    /// What each of its instruction traces held, once played, and how often that counts.
    pub(super) fn contents(&self) -> impl Iterator<Item = (&Contents, Weight)> {
        let (whole, parts) = match &self.player {
            Player::Simulation(simulation) => (simulation.contents(), &[][..]),
            Player::Regions(regions) => (None, &regions.contents[..]),
            _ => (None, &[][..]),
        };
        let parts = parts.iter().map(|(contents, weight)| (contents, *weight));
        whole.map(|contents| (contents, Weight::ONE)).into_iter().chain(parts)
    }

    /// What the core counted, once a program has been played.
    pub fn counters(&self) -> Option<Summary> {
        match &self.player {
            Player::Simulation(simulation) => simulation.summary(),
            Player::Regions(regions) => Some(regions.counters),
            Player::Trace(_) => None,
            Player::Recording => Some(self.input.recording()?.recorded.core.as_ref()?.1),
        }
    }

    /// What a program has read and loaded by the end of its span.
    pub fn opened_files(&self) -> Result<OpenedFiles> {
        Ok(match &self.player {
            Player::Simulation(simulation) => simulation.opened_files()?,
            Player::Regions(_) if self.input.program().is_some() => {
                self.input.emulated()?.files.clone()
            }
            _ => OpenedFiles::default(),
        })
    }

    /// Those of a program and of the libraries that it loads, or those given for a trace, once
    /// it has been played.
    pub fn symbols(&self) -> Option<&Symbols> {
        let load = || {
            let Some(program) = self.input.program() else {
                let (setup, Player::Trace(trace)) = (&self.input.setup, &self.player) else {
                    return self.input.setup.symbols.clone();
                };
                let (symbols, sysroot) =
                    (setup.symbols.as_ref()?, setup.environment.sysroot.as_deref());
                return Some(symbols.of_trace(&Vec::from_iter(trace.addresses()), sysroot));
            };
            Some(Symbols::of_run(program, &self.opened_files().ok()?))
        };
        self.symbols.get_or_init(load).as_ref()
    }

    /// The text of the instruction at `pc`. A trace knows it once it has been played.
    pub fn disassembly(&self, pc: Pc) -> Option<String> {
        match &self.player {
            Player::Trace(trace) => trace.disassembly(pc).map(str::to_owned),
            Player::Recording => self.input.recording()?.disassembly().ok()?.get(&pc).cloned(),
            _ => self.symbols()?.disassemble(pc),
        }
    }

    /// The micro-ops that a trace splits the instruction at `pc` into, the slowest first.
    pub fn micro_ops(&self, pc: Pc) -> Vec<(Kind, String)> {
        if let Player::Trace(trace) = &self.player { trace.micro_ops(pc) } else { Vec::new() }
    }
}

impl Source for Run<'_> {
    fn play(&mut self, sink: &mut dyn Sink) -> Result<(), SourceError> {
        let (name, setup) = (self.input.name(), &self.input.setup);
        let sink = &mut Showing(sink, self.shown.as_mut());
        let played = match &mut self.player {
            Player::Simulation(simulation) => {
                let known = simulation.summary().map(|summary| summary.instructions);
                let bar = setup.progress.bar(name, known.or(setup.span.instructions));
                let shown = !bar.is_hidden();
                simulation.play(&mut Watched(sink, |lifetimes: &[Lifetime]| {
                    if shown {
                        bar.inc(lifetimes.iter().filter(|life| life.committed()).count() as u64);
                    }
                }))
            }
            Player::Regions(_) => Err(UNBROKEN.into()),
            Player::Recording => Err(NO_LIFETIMES.into()),
            Player::Trace(trace) => {
                let bytes = trace.progress();
                let bar = setup.progress.bar(name, bytes.total());
                let mut excerpt = Excerpt::new(sink, setup.span);
                let watch = |lifetimes: &[Lifetime]| match bytes.total() {
                    Some(_) => bar.set_position(bytes.read()),
                    None => bar.inc(lifetimes.len() as u64),
                };
                trace.play(&mut Watched(&mut excerpt, watch)).and_then(|()| excerpt.finish())
            }
        };
        // A sink that cannot write says nothing of the input.
        let named = |error: SourceError| match error.is::<std::io::Error>() {
            true => error,
            false => Error::from(error).about(self.input.subject()).into(),
        };
        played.map_err(named)?;
        let ended = self.counters().is_some_and(|counters| counters.exit_status.is_some());
        if ended && setup.options.executable.stdout.is_some() {
            self.input.emulated()?;
        }
        Ok(())
    }

    fn static_code(&self) -> Option<StaticCode> {
        let shown = if let Player::Regions(it) = &self.player { &it.shown } else { &self.shown };
        self.symbols().and_then(Symbols::static_code).or_else(|| shown.as_ref()?.code())
    }

    fn is_well_formed(&self) -> bool {
        true
    }

    fn restartable(&self) -> bool {
        match &self.player {
            Player::Trace(trace) => trace.restartable(),
            Player::Simulation(simulation) => simulation.restartable(),
            _ => true,
        }
    }
}

/// A sink, and something that looks at what goes into it.
struct Watched<'a, F>(&'a mut dyn Sink, F);

impl<F: FnMut(&[Lifetime])> Sink for Watched<'_, F> {
    fn start(&mut self, machine: &Machine) -> Result<(), SourceError> {
        self.0.start(machine)
    }

    fn accept(&mut self, lifetimes: &[Lifetime]) -> Result<(), SourceError> {
        self.1(lifetimes);
        self.0.accept(lifetimes)
    }
}

//! An input that is ready to be played, and what it has to tell afterwards.

use std::num::NonZeroUsize;

use cyclestack_model::trace::Trace;
use cyclestack_model::{Simulation, Summary};
use cyclestack_spec::{Kind, Lifetime, Machine, Pc, Sink, Source, SourceError};

use super::excerpt::Excerpt;
use super::input::{Input, Origin};
use crate::error::Error;

/// A [`Source`] that shows its progress, and whose errors name the input.
pub(crate) struct Run<'a> {
    pub input: &'a Input,
    pub player: Player,
}

pub(crate) enum Player {
    Simulation(Box<Simulation>),
    Trace(Box<Trace>),
}

impl Input {
    /// Makes it ready to be played, on up to so many threads.
    pub(crate) fn open(&self, threads: NonZeroUsize) -> crate::error::Result<Run<'_>> {
        let options = self.setup.trace.clone();
        let player = match (self.simulation(), self.path()) {
            (Some(simulation), _) => Player::Simulation(Box::new(simulation.with_threads(threads))),
            (None, Some(path)) => Player::Trace(Box::new(Trace::open(path, options)?)),
            (None, None) => Player::Trace(Box::new(Trace::stdin(options)?)),
        };
        Ok(Run { input: self, player })
    }
}

impl Run<'_> {
    /// What the core counted, once a program has been played.
    pub fn counters(&self) -> Option<Summary> {
        if let Player::Simulation(simulation) = &self.player { simulation.summary() } else { None }
    }

    /// The text of the instruction at `pc`. A trace knows it once it has been played.
    pub fn disassembly(&self, pc: Pc) -> Option<String> {
        match &self.player {
            Player::Simulation(_) => self.input.program()?.disassemble(pc),
            Player::Trace(trace) => trace.disassembly(pc).map(str::to_owned),
        }
    }

    /// The micro-ops that a trace splits the instruction at `pc` into, the slowest first.
    pub fn micro_ops(&self, pc: Pc) -> Vec<(Kind, String)> {
        match &self.player {
            Player::Simulation(_) => Vec::new(),
            Player::Trace(trace) => trace.micro_ops(pc),
        }
    }

    /// Tells the user what was inferred of a trace, or how their program ran. Call it after a play.
    pub fn tell(&self) {
        let (name, progress) = (self.input.name(), &self.input.setup.progress);
        match &self.player {
            Player::Trace(trace) => {
                trace.summary().inspect(|summary| {
                    progress.note(format!("{name}:\n{summary}").replace('\n', "\n  "))
                });
            }
            Player::Simulation(_) => {
                let own = matches!(self.input.origin(), Origin::Executable(..));
                let Some(Summary { instructions, cycles, exit_status, .. }) =
                    self.counters().filter(|_| own)
                else {
                    return;
                };
                let end = exit_status.map(|status| format!("exit status {status}"));
                let (end, core) = (
                    end.as_deref().unwrap_or("stopped by --instructions"),
                    self.input.setup.core.name(),
                );
                progress.note(format!(
                    "{name}: {instructions} instructions in {cycles} cycles on {core}, {end}"
                ));
            }
        }
    }
}

impl Source for Run<'_> {
    fn play(&mut self, sink: &mut dyn Sink) -> Result<(), SourceError> {
        let (name, setup) = (self.input.name(), &self.input.setup);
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
        let subject = self.input.path().map_or(name.into(), |path| path.to_string_lossy());
        // A sink that cannot write says nothing of the input.
        let named = |error: SourceError| match error.is::<std::io::Error>() {
            true => error,
            false => Error::from(error).about(subject).into(),
        };
        played.map_err(named)
    }

    fn static_code(&self) -> Option<cyclestack_spec::StaticCode> {
        match &self.player {
            Player::Simulation(simulation) => {
                let files = simulation.opened_files().ok()?;
                cyclestack_model::Symbols::of_run(self.input.program()?, &files).static_code()
            }
            Player::Trace(_) => self.input.symbols()?.static_code(),
        }
    }

    fn restartable(&self) -> bool {
        match &self.player {
            Player::Simulation(simulation) => simulation.restartable(),
            Player::Trace(trace) => trace.restartable(),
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

//! One pass over an execution: lifetimes go to the reference, and signals to the hardware.

use std::num::NonZeroUsize;

use cyclestack_policies::{Encoder, Evaluator, Wiring};
use cyclestack_spec::{
    Lifetime, Machine, Reference, Sink, Source, SourceError, Stacks, Weight, WeightedStacks,
};

use super::fan_out::FanOut;
use crate::error::{Error, Result};
use crate::run::Playable;
use crate::run::recording::{RecordedSignals, Spool};

/// The exact stacks, and what each evaluator gave; none where there was no evaluator.
pub(crate) struct Passed<T> {
    pub stacks: Stacks,
    pub results: Vec<Option<T>>,
}

/// What is given the records after the reference, with [`Reference::indices`].
pub(crate) trait Beside {
    fn start(&mut self, machine: &Machine) -> Result<(), SourceError>;
    fn accept(&mut self, lifetimes: &[Lifetime], indices: &[u32]) -> Result<(), SourceError>;
}

impl<S: Sink> Beside for S {
    fn start(&mut self, machine: &Machine) -> Result<(), SourceError> {
        Sink::start(self, machine)
    }

    fn accept(&mut self, lifetimes: &[Lifetime], _: &[u32]) -> Result<(), SourceError> {
        Sink::accept(self, lifetimes)
    }
}

/// For a play that has nothing beside it.
#[derive(Default)]
pub(crate) struct Nothing;

impl Beside for Nothing {
    fn start(&mut self, _: &Machine) -> Result<(), SourceError> {
        Ok(())
    }

    fn accept(&mut self, _: &[Lifetime], _: &[u32]) -> Result<(), SourceError> {
        Ok(())
    }
}

/// If it is given, each region gets a `B` beside it, which is handed to this with the region's weight.
pub(crate) type Gather<'a, B> = Option<&'a mut dyn FnMut(B, Option<Weight>)>;

/// Plays `source` into the reference, then into what is `beside` it, and into the hardware that
/// `build` makes for its machine.
pub(crate) fn pass<T: Send + 'static>(
    source: &mut dyn Source,
    beside: Option<&mut dyn Beside>,
    threads: NonZeroUsize,
    build: impl Fn(&Machine) -> Vec<Option<Evaluator<T>>>,
) -> Result<Passed<T>> {
    let reference = Reference::for_source(source);
    let mut pass = Pass { reference, beside, build, threads, hardware: None };
    source.play(&mut pass)?;
    let stacks = pass.reference.finish()?;
    let Some((wiring, mut evaluators)) = pass.hardware else {
        return Ok(Passed { stacks, results: Vec::new() });
    };
    evaluators.accept(wiring.finish())?;
    Ok(Passed { stacks, results: evaluators.finish()? })
}

/// A [`pass`] over a whole run, or over each of its regions. `gather` is given each one's stacks,
/// results and weight, in order.
pub(super) fn pass_all<T: Send + 'static, B: Beside + Default + Send>(
    playable: Playable,
    threads: NonZeroUsize,
    mut beside: Gather<B>,
    build: impl Fn(&Machine) -> Vec<Option<Evaluator<T>>> + Sync,
    mut gather: impl FnMut(&Stacks, Vec<Option<T>>, Option<Weight>) -> Result<()>,
) -> Result<WeightedStacks> {
    let (mut sum, wanted) = (WeightedStacks::default(), beside.is_some());
    let work = |source: &mut dyn Source, threads| {
        let mut own = B::default();
        let beside = wanted.then_some(&mut own as &mut dyn Beside);
        pass(source, beside, threads, &build).map(|passed| (passed, own))
    };
    playable.each(threads, work, |(Passed { stacks, results }, own), weight| {
        gather(&stacks, results, weight)?;
        if let Some(beside) = &mut beside {
            beside(own, weight);
        }
        sum.add(stacks.into(), weight)
            .then_some(())
            .ok_or(Error::new("the regions are not of one core"))
    })?;
    Ok(sum)
}

/// Plays a run, and keeps its exact stacks and its signals.
pub(crate) fn record<B: Beside + Default + Send>(
    playable: Playable,
    threads: NonZeroUsize,
    spool: &Spool,
    beside: Gather<B>,
) -> Result<(WeightedStacks, RecordedSignals)> {
    let mut signals = spool.begin().map_err(|error| spool.unwritable(error))?;
    let encoder = |_: &_| vec![Some(Encoder::encoding(spool.chunk_file()))];
    let stacks = pass_all(playable, threads, beside, encoder, |stacks, files, weight| {
        let added = files.into_iter().flatten().try_for_each(|it| signals.add(it, stacks, weight));
        added.map_err(|error| spool.unwritable(error))
    })?;
    Ok((stacks, signals))
}

struct Pass<'a, B, T> {
    /// It sees each record first, and refuses an ill-formed one before it reaches the wires.
    reference: Reference,
    beside: Option<&'a mut dyn Beside>,
    build: B,
    threads: NonZeroUsize,
    hardware: Option<(Wiring, FanOut<T>)>,
}

impl<B: Fn(&Machine) -> Vec<Option<Evaluator<T>>>, T: Send + 'static> Sink for Pass<'_, B, T> {
    fn start(&mut self, machine: &Machine) -> Result<(), SourceError> {
        Sink::start(&mut self.reference, machine)?;
        self.beside.iter_mut().try_for_each(|beside| beside.start(machine))?;
        self.hardware =
            Some((Wiring::new(machine), FanOut::new((self.build)(machine), self.threads)?));
        Ok(())
    }

    fn accept(&mut self, lifetimes: &[Lifetime]) -> Result<(), SourceError> {
        Sink::accept(&mut self.reference, lifetimes)?;
        let indices = self.reference.indices();
        self.beside.iter_mut().try_for_each(|beside| beside.accept(lifetimes, indices))?;
        match &mut self.hardware {
            Some((wiring, evaluators)) if !evaluators.is_empty() => {
                Ok(evaluators.accept(wiring.accept(lifetimes))?)
            }
            _ => Ok(()),
        }
    }
}

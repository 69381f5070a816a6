//! One pass over an execution: lifetimes go to the reference, and signals to the hardware.

use std::num::NonZeroUsize;

use cyclestack_policies::{Evaluator, Wiring};
use cyclestack_spec::{Checker, Lifetime, Machine, Reference, Sink, Source, SourceError, Stacks};

use super::fan_out::FanOut;
use crate::error::Result;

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

/// Plays `source` into the reference and into the hardware that `build` makes for its machine.
pub(crate) fn pass<T: Send + 'static>(
    source: &mut dyn Source,
    threads: NonZeroUsize,
    build: impl Fn(&Machine) -> Vec<Option<Evaluator<T>>>,
) -> Result<Passed<T>> {
    pass_beside(source, None, threads, build)
}

/// As [`pass`], and `beside` is given the records too, once they have been checked.
pub(crate) fn pass_beside<T: Send + 'static>(
    source: &mut dyn Source,
    beside: Option<&mut dyn Beside>,
    threads: NonZeroUsize,
    build: impl Fn(&Machine) -> Vec<Option<Evaluator<T>>>,
) -> Result<Passed<T>> {
    let mut pass =
        Pass { first: Both(Reference::for_source(source), beside), build, threads, hardware: None };
    source.play(&mut pass)?;
    let stacks = pass.first.0.finish()?;
    Ok(Passed { stacks, results: finish(pass.hardware)? })
}

/// As [`pass`], where the stacks are known already.
pub(super) fn again<T: Send + 'static>(
    source: &mut dyn Source,
    threads: NonZeroUsize,
    build: impl Fn(&Machine) -> Vec<Option<Evaluator<T>>>,
) -> Result<Vec<Option<T>>> {
    let mut pass = Pass { first: Checked(None), build, threads, hardware: None };
    source.play(&mut pass)?;
    finish(pass.hardware)
}

fn finish<T: Send + 'static>(hardware: Option<(Wiring, FanOut<T>)>) -> Result<Vec<Option<T>>> {
    let Some((wiring, mut evaluators)) = hardware else { return Ok(Vec::new()) };
    evaluators.accept(wiring.finish())?;
    evaluators.finish()
}

struct Pass<S, B, T> {
    /// Sees each record first, and refuses an ill-formed one before it reaches the wires.
    first: S,
    build: B,
    threads: NonZeroUsize,
    hardware: Option<(Wiring, FanOut<T>)>,
}

impl<S: Sink, B: Fn(&Machine) -> Vec<Option<Evaluator<T>>>, T: Send + 'static> Sink
    for Pass<S, B, T>
{
    fn start(&mut self, machine: &Machine) -> Result<(), SourceError> {
        Sink::start(&mut self.first, machine)?;
        self.hardware =
            Some((Wiring::new(machine), FanOut::new((self.build)(machine), self.threads)?));
        Ok(())
    }

    fn accept(&mut self, lifetimes: &[Lifetime]) -> Result<(), SourceError> {
        Sink::accept(&mut self.first, lifetimes)?;
        match &mut self.hardware {
            Some((wiring, evaluators)) if !evaluators.is_empty() => {
                Ok(evaluators.accept(wiring.accept(lifetimes))?)
            }
            _ => Ok(()),
        }
    }
}

struct Both<'a>(Reference, Option<&'a mut dyn Beside>);

impl Sink for Both<'_> {
    fn start(&mut self, machine: &Machine) -> Result<(), SourceError> {
        Sink::start(&mut self.0, machine)?;
        self.1.iter_mut().try_for_each(|beside| beside.start(machine))
    }

    fn accept(&mut self, lifetimes: &[Lifetime]) -> Result<(), SourceError> {
        Sink::accept(&mut self.0, lifetimes)?;
        self.1.iter_mut().try_for_each(|beside| beside.accept(lifetimes, self.0.indices()))
    }
}

/// Checks records, and does no more.
struct Checked(Option<Checker>);

impl Sink for Checked {
    fn start(&mut self, machine: &Machine) -> Result<(), SourceError> {
        self.0 = Some(Checker::new(machine)?);
        Ok(())
    }

    fn accept(&mut self, lifetimes: &[Lifetime]) -> Result<(), SourceError> {
        Ok(self
            .0
            .iter_mut()
            .try_for_each(|checker| lifetimes.iter().try_for_each(|life| checker.check(life)))?)
    }
}

//! Co-simulates a program or a trace as it plays.

use cyclestack_policies::{AnyPolicy, SignalBatch, Stretches, Wiring};
use cyclestack_spec::{Checker, Cycle, Execution, Lifetime, Machine, Sink, Source, SourceError};

use super::compare::Mismatch;
use super::driver::{Driver, Triggers};
use super::interface::Interface;
use super::{Bench, Failure, Outcome, Stimulus};
use crate::error::{Error, Result};
use crate::run::Run;

/// The cycles that go to the bench at a time.
const BATCH_CYCLES: usize = 2048;
/// A mismatch can be drawn with so many cycles before it.
pub(crate) const HISTORY_CYCLES: u64 = 48;
/// The longest time in which nothing moves. A module must be clocked through all of it.
const MAX_IDLE_CYCLES: u64 = 1 << 24;

/// Plays `run`, up to the first mismatch.
pub(crate) fn run(
    policy: &AnyPolicy,
    run: &mut Run,
    (triggers, seed): (Triggers, u64),
    bench: &mut dyn Bench,
) -> Result<Outcome> {
    // A trace may revise its machine as it is read, and each machine would take a build.
    if run.restartable() {
        machine(run)?;
    }
    let mut sink = Cosim { policy, triggers, seed, bench, playing: None };
    let played = run.play(&mut sink);
    let name = run.input.name().to_owned();
    let Some(mut playing) = sink.playing else {
        return Err(played
            .err()
            .map_or(Error::new("no instruction commits").about(name), Error::from));
    };
    if playing.mismatch.is_none() {
        played?;
        playing.finish(sink.bench).map_err(|error| error.about(&name))?;
    }
    let Playing { driver, recent: execution, mismatch, .. } = playing;
    let machine = execution.machine;
    let failure =
        mismatch.map(|mismatch| Failure { mismatch, execution, stimulus: Stimulus::Input });
    Ok(Outcome { name, machine, counts: driver.counts, failure })
}

/// The machine of `run`. A trace is read to its end for that.
pub(crate) fn machine(run: &mut Run) -> Result<Machine> {
    if let Some(core) = run.input.core() {
        return Ok(core.machine());
    }
    let mut last = LastMachine(Machine::of_width(1));
    run.play(&mut last)?;
    Ok(last.0)
}

struct LastMachine(Machine);

impl Sink for LastMachine {
    fn start(&mut self, machine: &Machine) -> Result<(), SourceError> {
        self.0 = *machine;
        Ok(())
    }

    fn accept(&mut self, _: &[Lifetime]) -> Result<(), SourceError> {
        Ok(())
    }
}

struct Cosim<'a> {
    policy: &'a AnyPolicy,
    triggers: Triggers,
    seed: u64,
    bench: &'a mut dyn Bench,
    playing: Option<Playing>,
}

impl Sink for Cosim<'_> {
    fn start(&mut self, machine: &Machine) -> Result<(), SourceError> {
        let (checker, interface) = (Checker::new(machine)?, Interface::new(self.policy, machine)?);
        self.bench.select(&interface)?;
        self.playing = Some(Playing {
            checker,
            wiring: Wiring::new(machine),
            driver: Driver::new(&interface, self.triggers, self.seed),
            recent: Execution { machine: *machine, lifetimes: Vec::new() },
            triggers: Vec::new(),
            mismatch: None,
        });
        Ok(())
    }

    fn accept(&mut self, lifetimes: &[Lifetime]) -> Result<(), SourceError> {
        let Some(playing) = &mut self.playing else { return Ok(()) };
        lifetimes.iter().try_for_each(|life| playing.checker.check(life))?;
        playing.recent.lifetimes.extend_from_slice(lifetimes);
        let batch = playing.wiring.accept(lifetimes);
        playing.drive(batch, self.bench)?;
        match playing.mismatch {
            Some(_) => Err("stopped at a mismatch".into()),
            None => Ok(()),
        }
    }
}

struct Playing {
    checker: Checker,
    wiring: Wiring,
    driver: Driver,
    /// The records that bear on the cycles yet to be compared, and on those just before.
    recent: Execution,
    /// The cycles of the last batch in which a trigger fired.
    triggers: Vec<Cycle>,
    mismatch: Option<Mismatch>,
}

impl Playing {
    fn drive(&mut self, batch: SignalBatch, bench: &mut dyn Bench) -> Result<()> {
        for stretch in Stretches::of(&[batch]).iter() {
            if stretch.cycles > MAX_IDLE_CYCLES {
                let (cycles, from) = (stretch.cycles, stretch.first());
                return Err(Error::new(format!(
                    "nothing moves for {cycles} cycles from cycle {from}, and at most \
                     {MAX_IDLE_CYCLES} can be simulated; leave them out with --skip or --instructions"
                )));
            }
            let stages = self.driver.interface.policy.about().stages;
            let timed = stages.iter().any(|&stage| stretch.within(stage));
            for offset in 0..stretch.cycles {
                if self.driver.vectors.steps.len() == BATCH_CYCLES {
                    self.compare(bench)?;
                }
                if self.mismatch.is_some() {
                    return Ok(());
                }
                self.driver.cycle(stretch, offset, timed);
            }
        }
        Ok(())
    }

    fn finish(&mut self, bench: &mut dyn Bench) -> Result<()> {
        self.checker.finish()?;
        let wiring = std::mem::replace(&mut self.wiring, Wiring::new(&self.recent.machine));
        self.drive(wiring.finish(), bench)?;
        if self.mismatch.is_none() {
            self.driver.finish();
            self.compare(bench)?;
        }
        Ok(())
    }

    fn compare(&mut self, bench: &mut dyn Bench) -> Result<()> {
        let vectors = std::mem::take(&mut self.driver.vectors);
        self.mismatch = bench.run(&self.driver.interface, &vectors)?;
        let earlier = std::mem::replace(&mut self.triggers, vectors.triggers().collect());
        if let Some(mismatch) = &mut self.mismatch {
            mismatch.triggers.splice(..0, earlier);
        }
        // The records before one that committed well before these cycles are no longer needed.
        let first = vectors.steps.first().and_then(|step| step.cycle).unwrap_or_default();
        let old = |life: &Lifetime| life.committed() && life.left + HISTORY_CYCLES < first;
        let lifetimes = &mut self.recent.lifetimes;
        lifetimes.drain(..lifetimes.iter().rposition(old).unwrap_or(0));
        Ok(())
    }
}

//! Co-simulates a program, a trace or a recording as it plays.

use cyclestack_policies::{AnyPolicy, Stretches, Wiring};
use cyclestack_spec::{Checker, Cycle, Execution, Lifetime, Machine, Sink, Source, SourceError};

use super::compare::Mismatch;
use super::driver::{Driver, Triggers};
use super::interface::Interface;
use super::{Bench, Failure, Outcome, Stimulus};
use crate::error::{Error, Result};
use crate::run::Run;
use crate::run::recording::Listener;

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
    let name = run.input.name().to_owned();
    if let Some(recording) = run.input.recording() {
        let (signals, machine) = (&recording.signals, recording.signals.machine);
        let mut fed = Fed(Playing::new(policy, &machine, (triggers, seed), bench)?, bench);
        for part in signals.parts(1) {
            match signals.replay(&part, |_| &mut fed, || ()).err() {
                Some(error) if fed.0.mismatch.is_none() => return Err(error.about(name)),
                _ => {}
            }
        }
        return fed.0.outcome(name, Stimulus::Recording, fed.1);
    }
    // A trace may revise its machine as it is read, and each machine would take a build.
    if run.restartable() {
        machine(run)?;
    }
    let mut sink = Cosim { policy, triggers, seed, bench, playing: None };
    let played = run.play(&mut sink);
    let Some((checker, wiring, mut playing)) = sink.playing else {
        return Err(played
            .err()
            .map_or(Error::new("no instruction commits").about(name), Error::from));
    };
    if playing.mismatch.is_none() {
        played?;
        checker.finish()?;
        let last = playing.drive(&Stretches::of(&[wiring.finish()]), sink.bench);
        last.map_err(|error| error.about(&name))?;
    }
    playing.outcome(name, Stimulus::Input, sink.bench)
}

struct Fed<'a>(Playing, &'a mut dyn Bench);

impl Listener for &mut Fed<'_> {
    fn accept(&mut self, stretches: &Stretches) -> Result<()> {
        self.0.drive(stretches, self.1).and_then(|()| self.0.goes_on())
    }
}

/// The machine of `run`. A trace is read to its end for that.
pub(crate) fn machine(run: &mut Run) -> Result<Machine> {
    let recorded = run.input.recording().map(|it| it.signals.machine);
    if let Some(machine) = run.input.simulation().map(|it| it.machine()).or(recorded) {
        return Ok(machine);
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
    playing: Option<(Checker, Wiring, Playing)>,
}

impl Sink for Cosim<'_> {
    fn start(&mut self, machine: &Machine) -> Result<(), SourceError> {
        let checker = Checker::new(machine)?;
        let playing = Playing::new(self.policy, machine, (self.triggers, self.seed), self.bench)?;
        self.playing = Some((checker, Wiring::new(machine), playing));
        Ok(())
    }

    fn accept(&mut self, lifetimes: &[Lifetime]) -> Result<(), SourceError> {
        let Some((checker, wiring, playing)) = &mut self.playing else { return Ok(()) };
        lifetimes.iter().try_for_each(|life| checker.check(life))?;
        playing.recent.lifetimes.extend_from_slice(lifetimes);
        playing.drive(&Stretches::of(&[wiring.accept(lifetimes)]), self.bench)?;
        Ok(playing.goes_on()?)
    }
}

struct Playing {
    driver: Driver,
    /// The records that bear on the cycles yet to be compared, and on those just before.
    recent: Execution,
    /// The cycles of the last batch in which a trigger fired.
    triggers: Vec<Cycle>,
    mismatch: Option<Mismatch>,
}

impl Playing {
    fn new(
        policy: &AnyPolicy,
        machine: &Machine,
        (triggers, seed): (Triggers, u64),
        bench: &mut dyn Bench,
    ) -> Result<Playing> {
        let interface = Interface::new(policy, machine)?;
        bench.select(&interface)?;
        Ok(Playing {
            driver: Driver::new(&interface, triggers, seed),
            recent: Execution { machine: *machine, lifetimes: Vec::new() },
            triggers: Vec::new(),
            mismatch: None,
        })
    }

    fn goes_on(&self) -> Result<()> {
        self.mismatch.as_ref().map_or(Ok(()), |_| Err(Error::new("stopped at a mismatch")))
    }

    fn drive(&mut self, stretches: &Stretches, bench: &mut dyn Bench) -> Result<()> {
        for stretch in stretches.iter() {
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

    fn outcome(
        mut self,
        name: String,
        stimulus: Stimulus,
        bench: &mut dyn Bench,
    ) -> Result<Outcome> {
        if self.mismatch.is_none() {
            self.driver.finish();
            self.compare(bench).map_err(|error| error.about(&name))?;
        }
        let Playing { driver, recent: execution, mismatch, .. } = self;
        let machine = execution.machine;
        let failure = mismatch.map(|mismatch| Failure { mismatch, execution, stimulus });
        Ok(Outcome { name, machine, counts: driver.counts, failure })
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

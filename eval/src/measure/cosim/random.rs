//! Co-simulates random executions, and shrinks one that shows a mismatch.

use cyclestack_policies::{AnyPolicy, Stretches, Wiring};
use cyclestack_spec::generators::{executions_on, runner};
use cyclestack_spec::{Execution, Kind, Machine, Pc};
use proptest::prelude::{Strategy, any};
use proptest::strategy::ValueTree;
use proptest::{bool, collection, option, sample};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::driver::{Counts, Driver, PERIODS, Triggers, Vectors};
use super::interface::Interface;
use super::{Bench, Failure, Mismatch, Outcome, Stimulus};
use crate::error::{Error, Result};

/// The most executions that are tried in shrinking one.
const SHRINK_STEPS: usize = 4000;

/// The most executions that are joined into one, for a policy whose captures last long.
const MOST_JOINED: usize = 1 << 12;

/// Every instruction kind, in the order of its number on the ports.
pub(crate) const KINDS: [Kind; 12] = {
    use Kind::*;
    [Unknown, Integer, Multiply, Divide, Float, Load, Store, Branch, Jump, Indirect, Return, System]
};

/// One execution, and how it is driven.
#[derive(Clone, Debug)]
struct Case {
    execution: Execution,
    triggers: Triggers,
    /// After how many cycles a reset interrupts a first run of it, if one does. That leaves the
    /// module's registers in use, as the end of an execution seldom does.
    interrupted: Option<usize>,
    seed: u64,
}

/// Cases shrink toward plain addresses, no interruption and a trigger in every cycle.
fn cases(machine: Machine, joined: usize) -> impl Strategy<Value = Case> {
    let parts = (
        sample::select(&PERIODS[..3]),
        option::weighted(0.25, 1..32usize),
        bool::weighted(0.9),
        collection::vec(executions_on(machine), joined),
        any::<u64>().no_shrink(),
    );
    parts.prop_map(move |(period, interrupted, scrambled, parts, seed)| {
        let mut execution = join(machine, parts);
        if scrambled {
            scramble(&mut execution, seed);
        }
        Case { execution, triggers: Triggers::Period(period), interrupted, seed }
    })
}

/// The executions one after the other.
fn join(machine: Machine, parts: Vec<Execution>) -> Execution {
    let (mut lifetimes, mut start) = (Vec::new(), 0);
    for Execution { lifetimes: mut part, .. } in parts {
        let mut end = start;
        for life in &mut part {
            let stages =
                [&mut life.fetched, &mut life.arrived, &mut life.dispatched, &mut life.left];
            let others = [&mut life.issued, &mut life.completed];
            for cycle in
                stages.into_iter().chain(others).chain(life.flush.as_mut().map(|it| &mut it.at))
            {
                *cycle = *cycle + start;
                end = cycle.known().map_or(end, |cycle| end.max(cycle.0 + 1));
            }
        }
        lifetimes.append(&mut part);
        start = end;
    }
    Execution { machine, lifetimes }
}

/// Takes vectors, and finds no fault in them.
struct Idle;

impl Bench for Idle {
    fn select(&mut self, _: &Interface) -> Result<()> {
        Ok(())
    }

    fn run(&mut self, _: &Interface, _: &Vectors) -> Result<Option<Mismatch>> {
        Ok(None)
    }
}

/// How many executions must be joined for the policy to give a few records in each case.
pub(crate) fn executions_to_join(interface: &Interface) -> Result<usize> {
    const TRIED: u32 = 8;
    let mut joined = 1;
    while joined < MOST_JOINED {
        let (cases, mut runner, mut records) =
            (cases(interface.machine, joined), runner(0, TRIED), 0);
        for _ in 0..TRIED {
            let case = cases.new_tree(&mut runner).map_err(Error::new)?.current();
            records += case.run(interface, &mut Idle)?.0.records;
        }
        if records >= 2 * u64::from(TRIED) {
            break;
        }
        joined *= 2;
    }
    Ok(joined)
}

/// Gives each static instruction a random kind and address. An execution's addresses lie anywhere,
/// and from a few bytes apart to the whole address space.
fn scramble(execution: &mut Execution, seed: u64) {
    let (bits, mut random) = (execution.machine.address_bits, ChaCha8Rng::seed_from_u64(seed));
    let low = |bits: u32| u64::MAX >> (u64::BITS - bits);
    let base = random.random::<u64>() & low(bits);
    let odd = u64::from(random.random_ratio(1, 4));
    let varying = low(random.random_range(4..bits + 8).min(bits)) & !1 | odd;
    for life in &mut execution.lifetimes {
        let mut random = ChaCha8Rng::seed_from_u64(seed ^ life.pc.0);
        life.pc = Pc(base ^ random.random::<u64>() & varying);
        life.kind = KINDS[random.random_range(0..KINDS.len())];
    }
}

impl Case {
    fn run(
        &self,
        interface: &Interface,
        bench: &mut dyn Bench,
    ) -> Result<(Counts, Option<Failure>)> {
        let batches = Wiring::batches(&self.execution, usize::MAX);
        let stretches = Stretches::of(&batches);
        let mut counts = Counts::default();
        for length in self.interrupted.map(Some).into_iter().chain([None]) {
            let mut driver = Driver::new(interface, self.triggers, self.seed);
            let cycles = stretches.iter().flat_map(|it| (0..it.cycles).map(move |i| (it, i)));
            for (stretch, offset) in cycles.take(length.unwrap_or(usize::MAX)) {
                // Triggers before the first dispatch show what the reset left behind.
                driver.cycle(stretch, offset, true);
            }
            if length.is_none() {
                driver.finish();
            }
            counts += driver.counts;
            if let Some(mismatch) = bench.run(interface, &driver.vectors)? {
                let execution = self.execution.clone();
                let interrupted = self.interrupted.filter(|_| length.is_none());
                let stimulus = Stimulus::Random { interrupted };
                return Ok((counts, Some(Failure { mismatch, execution, stimulus })));
            }
        }
        Ok((counts, None))
    }
}

/// Runs so many random executions on `machine`, up to the first mismatch.
pub(crate) fn run(
    policy: &AnyPolicy,
    machine: &Machine,
    (count, seed): (u32, u64),
    bench: &mut dyn Bench,
) -> Result<Outcome> {
    let interface = Interface::new(policy, machine)?;
    bench.select(&interface)?;
    let name = "random executions".into();
    let mut outcome = Outcome { name, machine: *machine, counts: Counts::default(), failure: None };
    // Each machine gets scripts of its own.
    let mut runner = runner(seed ^ u64::from(machine.window) << 32, count);
    let joined = executions_to_join(&interface)?;
    // Long cases are fewer, so that they take about as long in all as so many of 16 executions.
    let (cases, shorter) = (cases(*machine, joined), joined.div_ceil(16));
    for _ in 0..(count / shorter as u32).max(count.min(16)) {
        let tree = cases.new_tree(&mut runner).map_err(Error::new)?;
        let (counts, failure) = tree.current().run(&interface, bench)?;
        outcome.counts += counts;
        if let Some(failure) = failure {
            outcome.failure = Some(shrink(tree, failure, SHRINK_STEPS / shorter, |case| {
                Ok(case.run(&interface, bench)?.1)
            })?);
            break;
        }
    }
    Ok(outcome)
}

/// The failure of the smallest case that is found, with a single trigger if one is enough.
fn shrink(
    mut tree: impl ValueTree<Value = Case>,
    failure: Failure,
    steps: usize,
    mut run: impl FnMut(&Case) -> Result<Option<Failure>>,
) -> Result<Failure> {
    let (mut smallest, mut failed) = ((tree.current(), failure), true);
    for _ in 0..steps {
        if !(if failed { tree.simplify() } else { tree.complicate() }) {
            break;
        }
        let case = tree.current();
        let failure = run(&case)?;
        failed = failure.is_some();
        smallest = failure.map_or(smallest, |failure| (case, failure));
    }
    let (case, failure) = smallest;
    for &cycle in failure.mismatch.triggers.iter().take(steps) {
        if let Some(single) = run(&Case { triggers: Triggers::Only(cycle), ..case.clone() })? {
            return Ok(single);
        }
    }
    Ok(failure)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::measure::cosim::machines;

    #[test]
    fn kinds_stand_in_the_order_of_their_numbers() {
        assert!(KINDS.iter().enumerate().all(|(number, &kind)| kind as usize == number));
    }

    #[test]
    fn every_case_is_well_formed() {
        for machine in machines() {
            runner(1, 50).run(&cases(machine, 3), |case| Ok(case.execution.check()?)).unwrap();
        }
    }
}

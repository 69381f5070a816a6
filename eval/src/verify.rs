//! Runs the laws on every small execution and on random ones, and draws the smallest that breaks one.

use std::fmt;

use cyclestack_policies::AnyPolicy;
use cyclestack_spec::generators::{Size, every_execution, executions, runner};
use cyclestack_spec::laws::{self, Verdict, Violation};
use cyclestack_spec::{
    CodeMap, Cycle, Execution, Granularity, Profile, Sample, Shares, Stage, rule,
};
use proptest::test_runner::TestError;

use crate::diagram::Diagram;
use crate::table::{Cell, Format, Table};

/// The random executions that a policy meets by default.
pub(crate) const CASES: u32 = 1000;

/// Every execution of so many records within so many cycles is tried, 1 and 2 wide.
pub(crate) const SMALL: [(usize, u64); 4] = [(1, 4), (2, 4), (3, 4), (4, 2)];

/// Checks every law on `policy`, zero bias too if it claims that. Call it from a test:
///
/// ```
/// let policy = cyclestack::Policies::builtin().named("lci")?;
/// cyclestack::verify(policy)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn verify(policy: impl Into<AnyPolicy>) -> Result<(), Counterexample> {
    let policy = policy.into();
    Trial::new(1, CASES).of_policy(&policy, policy.about().exact)
}

/// A law that `policy` breaks on a few random executions, which take some milliseconds.
pub(crate) fn quickly_broken_law(policy: &AnyPolicy) -> Option<&'static str> {
    let trial = Trial { small: Vec::new(), seed: 1, cases: 32 };
    trial
        .search(|execution| policy.check(execution, None), |_, _| false)
        .map(|(_, violation)| violation.law)
}

/// The smallest execution found that breaks a law. It prints as a pipeline diagram, also with `{:?}`.
#[derive(Clone)]
pub struct Counterexample {
    execution: Box<Execution>,
    drawing: String,
}

impl Counterexample {
    /// The execution.
    pub fn execution(&self) -> &Execution {
        &self.execution
    }
}

impl fmt::Display for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.drawing)
    }
}

impl fmt::Debug for Counterexample {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}

impl std::error::Error for Counterexample {}

/// The executions to try.
pub(crate) struct Trial {
    pub small: Vec<Execution>,
    seed: u64,
    cases: u32,
}

impl Trial {
    pub fn new(seed: u64, cases: u32) -> Trial {
        let sizes = SMALL
            .iter()
            .flat_map(|&(records, cycles)| [1, 2].map(|width| Size { records, cycles, width }));
        Trial { small: sizes.flat_map(every_execution).collect(), seed, cases }
    }

    /// The laws of the rule and the signals.
    pub fn of_the_rule(&self) -> Result<(), Counterexample> {
        let check =
            |execution: &Execution| laws::OF_THE_RULE.iter().try_for_each(|law| law(execution));
        let found = self.search(check, |_, _| false);
        found.map_or(Ok(()), |(execution, violation)| Err(self.draw(execution, &violation, None)))
    }

    /// The laws of policies, with zero bias at `exact`.
    pub fn of_policy(
        &self,
        policy: &AnyPolicy,
        exact: Option<Granularity>,
    ) -> Result<(), Counterexample> {
        // A run that merely ends under a waiting capture teaches less than one with blame misplaced.
        let cut_off = |execution: &Execution, stage| {
            samples(policy, execution, stage).iter().any(|s| s.finished == Cycle::NEVER)
        };
        let found = self.search(|execution| policy.check(execution, exact), cut_off);
        found.map_or(Ok(()), |(execution, violation)| {
            Err(self.draw(execution, &violation, Some((policy, exact))))
        })
    }

    fn search(
        &self,
        check: impl Fn(&Execution) -> Verdict,
        cut_off: impl Fn(&Execution, Stage) -> bool,
    ) -> Option<(Execution, Violation)> {
        let failures =
            self.small.iter().filter_map(|execution| Some((execution, check(execution).err()?)));
        let plainest = failures.min_by_key(|(execution, Violation { stage, .. })| {
            let oddities = execution.lifetimes.iter().map(|life| {
                usize::from(life.redirect.is_some()) + usize::from(life.arrived != life.dispatched)
            });
            (cut_off(execution, *stage), execution.lifetimes.len(), *stage, oddities.sum::<usize>())
        });
        plainest.map(|(execution, violation)| (execution.clone(), violation)).or_else(|| {
            // The last failure that is seen is the shrunk one. It is kept, since a policy with
            // hidden state need not fail a second time.
            let last = std::cell::RefCell::new(None);
            let outcome = runner(self.seed, self.cases).run(&executions(), |execution| {
                Ok(check(&execution).inspect_err(|violation| {
                    *last.borrow_mut() = Some((execution.clone(), violation.clone()))
                })?)
            });
            let Err(TestError::Fail(reason, execution)) = outcome else { return None };
            let panicked = || {
                laws::verdict("a_policy_does_not_panic", Stage::Dispatch, false, || {
                    reason.to_string()
                })
                .err()
            };
            last.into_inner().or_else(|| Some((execution, panicked()?)))
        })
    }

    fn draw(
        &self,
        execution: Execution,
        violation: &Violation,
        policy: Option<(&AnyPolicy, Option<Granularity>)>,
    ) -> Counterexample {
        let stage = violation.stage;
        let mut diagram =
            Diagram::new(&execution, Cycle(0)..=*rule::time(&execution, Stage::Commit).end());
        diagram.add_exact(stage);
        let mut shares = String::new();
        if let Some((policy, exact)) = policy {
            let samples = samples(policy, &execution, stage);
            diagram.add_policy(policy, stage, &samples);
            shares.extend(exact.map(|exact| {
                format!("\n{}", self::shares(&execution, stage, policy, &samples, exact))
            }));
        }
        let drawing = format!(
            "{}: {violation}\nThe smallest counterexample has {} on a {}-wide core (seed {}).\n\n{}{shares}",
            policy.map_or("the reference", |(policy, _)| policy.label()),
            match execution.lifetimes.len() {
                1 => "1 instruction".to_owned(),
                count => format!("{count} instructions"),
            },
            execution.machine.width,
            self.seed,
            diagram.draw(|_| None),
        );
        Counterexample { execution: Box::new(execution), drawing }
    }
}

fn samples(policy: &AnyPolicy, execution: &Execution, stage: Stage) -> Vec<Sample> {
    policy
        .watcher(&execution.machine, stage, Cycle(0)..=Cycle::LAST)
        .run(execution)
        .unwrap_or_default()
}

/// Each key's exact share beside the policy's.
fn shares(
    execution: &Execution,
    stage: Stage,
    policy: &AnyPolicy,
    samples: &[Sample],
    exact: Granularity,
) -> String {
    let granularity = exact.min(Granularity::Instruction);
    let shares = |profile: &Profile| Shares::new(profile, granularity, &CodeMap::default());
    let charges = samples
        .iter()
        .flat_map(|sample| sample.charges.as_slice())
        .map(|&(key, weight)| (key, weight.into()));
    let seen = shares(&Profile::new(stage, &execution.machine, charges));
    let mut table = Table::new([granularity.name(), "exact %", &format!("{policy} %")]);
    for (key, exact, seen) in shares(&rule::stacks(execution, stage)).beside(&seen) {
        let name = match granularity {
            Granularity::Component => format!("{} {} {}", key.pc, key.state, key.causes),
            _ => key.pc.to_string(),
        };
        table.push([
            Cell::Text(name),
            Cell::number(100.0 * exact, 1),
            Cell::number(100.0 * seen, 1),
        ]);
    }
    table.render(Format::Table)
}

#[cfg(test)]
mod tests {
    use cyclestack_policies::Policies;
    use cyclestack_spec::{About, Bits, Charges, Machine, Pc, Policy, Signals, Wait};

    use super::*;

    /// Holds an address that it does not declare.
    #[derive(Clone)]
    struct Smuggler;

    impl Policy for Smuggler {
        type AlwaysOn = ();
        type Capture = Option<Pc>;

        fn about(&self) -> About {
            About::new("smuggler", "", &[Stage::Commit])
        }

        fn declare(&self, (): &mut (), _: &mut Option<Pc>, _: &mut Bits) {}

        fn arm(&self, (): &(), signals: &Signals, _: usize) -> Option<Pc> {
            signals.oldest
        }

        fn advance(&self, (): &(), _: &mut Option<Pc>, _: &Signals) -> Wait {
            Wait::Done
        }

        fn attribute(&self, _: &Option<Pc>, _: &Machine, _: &mut Charges) {}
    }

    #[test]
    fn an_unsound_policy_is_noticed_quickly_and_drawn_on_request() {
        assert_eq!(quickly_broken_law(&Policies::builtin().named("dip").unwrap()), None);
        assert_eq!(quickly_broken_law(&Smuggler.into()), Some("state_fits_its_declared_bits"));
        let counterexample = verify(Smuggler).unwrap_err();
        assert_eq!(counterexample.execution().lifetimes.len(), 2);
        assert!(format!("{counterexample:?}").contains("Some(0x104)) comes back as ((), None)"));
    }
}

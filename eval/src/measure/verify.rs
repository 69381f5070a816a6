//! Runs the laws on every small execution and on random ones, and finds the smallest that breaks one.
//! For a proof, it goes on to every run of a small machine.

use cyclestack_policies::{AnyPolicy, Goal, Obstacle, Proof, Refutation};
use cyclestack_spec::generators::{Size, every_execution, executions, runner};
use cyclestack_spec::laws::{self, Verdict, Violation};
use cyclestack_spec::small::Scope;
use cyclestack_spec::{Cycle, Execution, Granularity, Sample, Stage};
use proptest::test_runner::TestError;

/// The random executions that a policy meets by default.
pub(crate) const CASES: u32 = 1000;

/// Every execution of so many records within so many cycles is tried, 1 and 2 wide.
pub(crate) const SMALL: [(usize, u64); 4] = [(1, 4), (2, 4), (3, 4), (4, 2)];

/// A law that `policy` breaks on a few random executions, which take some milliseconds.
pub(crate) fn quickly_broken_law(policy: &AnyPolicy) -> Option<&'static str> {
    let trial = Trial { small: Vec::new(), seed: 1, cases: 32 };
    trial
        .search(|execution| policy.check(execution, None), |_, _| false)
        .map(|(_, violation)| violation.law)
}

/// An execution that breaks a law.
pub(crate) struct Failure<'a> {
    pub execution: Execution,
    pub violation: Violation,
    /// The policy, and where it was asked for zero bias; none for the reference.
    pub policy: Option<(&'a AnyPolicy, Option<Granularity>)>,
    pub origin: Origin,
}

/// What found an execution.
pub(crate) enum Origin {
    /// The small executions, or the random ones of this seed.
    Trial(u64),
    /// The search for a proof, with a machine on which no shorter run has bias.
    Search(Option<Scope>),
}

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
    pub fn of_the_rule(&self) -> Option<Failure<'static>> {
        let check =
            |execution: &Execution| laws::OF_THE_RULE.iter().try_for_each(|law| law(execution));
        let (execution, violation) = self.search(check, |_, _| false)?;
        Some(Failure { execution, violation, policy: None, origin: Origin::Trial(self.seed) })
    }

    /// The laws of policies, with zero bias at `exact`.
    pub fn of_policy<'a>(
        &self,
        policy: &'a AnyPolicy,
        exact: Option<Granularity>,
    ) -> Option<Failure<'a>> {
        // A run that merely ends under a waiting capture teaches less than one with blame misplaced.
        let cut_off = |execution: &Execution, stage| {
            samples(policy, execution, stage).iter().any(|s| s.finished == Cycle::NEVER)
        };
        let (execution, violation) = self.search(|it| policy.check(it, exact), cut_off)?;
        Some(Failure {
            execution,
            violation,
            policy: Some((policy, exact)),
            origin: Origin::Trial(self.seed),
        })
    }

    /// The states of a proof, or what stands in its way. It rests on the other laws, so those are
    /// tried first. Bias is tried last, since larger machines may show what the search cannot.
    pub fn prove<'a>(
        &self,
        policy: &'a AnyPolicy,
        goal: &Goal,
    ) -> Result<Result<usize, Obstacle>, Box<Failure<'a>>> {
        let exact = Some(goal.granularity);
        let test = |exact| self.of_policy(policy, exact).map_or(Ok(()), |it| Err(Box::new(it)));
        test(None)?;
        match policy.prove(goal) {
            Proof::Proved { states } => test(exact).map(|()| Ok(states)),
            Proof::Refuted(Refutation { execution, violation, shortest_on }) => {
                let (policy, origin) = (Some((policy, exact)), Origin::Search(shortest_on));
                Err(Box::new(Failure { execution, violation, policy, origin }))
            }
            Proof::Undecided(
                open @ (Obstacle::Average | Obstacle::Late | Obstacle::Memory { .. }),
            ) => test(exact).map(|()| Err(open)),
            Proof::Undecided(beyond) => Ok(Err(beyond)),
        }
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
}

pub(crate) fn samples(policy: &AnyPolicy, execution: &Execution, stage: Stage) -> Vec<Sample> {
    policy
        .lister(&execution.machine, stage, Cycle(0)..=Cycle::LAST)
        .run(execution)
        .unwrap_or_default()
}

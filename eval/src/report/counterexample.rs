//! Draws the smallest execution that breaks a law.

use std::fmt;

use cyclestack_policies::AnyPolicy;
use cyclestack_spec::{
    CodeMap, Cycle, Execution, Granularity, Profile, Sample, Shares, Stage, rule,
};

use super::diagram::Diagram;
use super::table::{Cell, Format, Table};
use crate::measure::verify::{CASES, Failure, Origin, Trial, samples};

/// Checks every law on `policy`, zero bias too if it claims that. Call it from a test:
///
/// ```
/// let policy = cyclestack::Policies::builtin().named("lci")?;
/// cyclestack::verify(policy)?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn verify(policy: impl Into<AnyPolicy>) -> Result<(), Counterexample> {
    let policy = policy.into();
    let failure = Trial::new(1, CASES).of_policy(&policy, policy.about().exact);
    failure.map_or(Ok(()), |failure| Err(failure.into()))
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

impl From<Failure<'_>> for Counterexample {
    fn from(Failure { execution, violation, policy, origin }: Failure) -> Counterexample {
        let stage = violation.stage;
        let end = *rule::time(&execution, Stage::Commit).end();
        let mut diagram = Diagram::new(&execution, Cycle(0)..=end);
        diagram.add_exact(stage);
        let mut shares = String::new();
        if let Some((policy, exact)) = policy {
            let samples = samples(policy, &execution, stage);
            diagram.add_policy(policy, stage, &samples);
            shares.extend(exact.map(|exact| {
                format!("\n{}", self::shares(&execution, stage, policy, &samples, exact))
            }));
        }
        let counted = |count, noun| format!("{count} {noun}{}", if count == 1 { "" } else { "s" });
        let size = counted(execution.lifetimes.len() as u64, "instruction");
        let (width, cycles) = (execution.machine.width, counted(end.0 + 1, "cycle"));
        let found = match origin {
            Origin::Trial(seed) => {
                format!(
                    "The smallest counterexample has {size} on a {width}-wide core (seed {seed})."
                )
            }
            Origin::Search(shortest_on) => {
                let shortest = shortest_on.map(|it| format!("\nNone is shorter with {it}."));
                let shortest = shortest.unwrap_or_default();
                format!(
                    "The counterexample has {size} in {cycles} on a {width}-wide core.{shortest}"
                )
            }
        };
        let drawing = format!(
            "{}: {violation}\n{found}\n\n{}{shares}",
            policy.map_or("the reference", |(policy, _)| policy.label()),
            diagram.draw(|_| None),
        );
        Counterexample { execution: Box::new(execution), drawing }
    }
}

/// Each key's exact share beside the policy's.
fn shares(
    execution: &Execution,
    stage: Stage,
    policy: &AnyPolicy,
    samples: &[Sample],
    exact: Granularity,
) -> String {
    let granularity =
        if exact == Granularity::State { exact } else { exact.min(Granularity::Instruction) };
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
            Granularity::State => key.state.to_string(),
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
    use crate::measure::verify::quickly_broken_law;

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

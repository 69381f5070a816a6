//! `verify`: the laws, or a proof, for one policy or all.

use std::path::PathBuf;

use cyclestack_model::trace::KanataWriter;
use cyclestack_policies::{AnyPolicy, Goal, Obstacle};
use cyclestack_spec::small::Scope;
use cyclestack_spec::{Cause, Causes, Execution, Granularity, Source};
use indicatif::ProgressStyle;

use super::flags::{JobsFlag, TableFlags};
use super::{Context, Status};
use crate::error::{Error, Result};
use crate::measure::verify::{CASES, Trial};
use crate::report::counterexample::Counterexample;
use crate::report::table::{Cell, Format, Table};
use crate::run::description::PolicyOption;
use crate::run::threads::in_parallel;
use crate::run::{Within, names, output};

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cyclestack verify
  cyclestack verify --policy dt --expect-exact --save why.kanata
  cyclestack verify --policy tip --prove

With no --policy, it checks the reference and every policy, or proves those that claim to be exact.
Exit status with --prove: 0 proved, 1 refuted, 2 undecided.")]
pub(super) struct Args {
    #[command(flatten)]
    policy: PolicyOption,
    /// Ask for zero bias even of a policy that does not claim it
    #[arg(long)]
    expect_exact: bool,
    /// The granularity at which it is asked [default: the policy's claim, or instruction]
    #[arg(long, requires = "expect_exact", value_parser = names::parse::<Granularity>)]
    granularity: Option<Granularity>,
    /// How many random executions to try
    #[arg(long, value_name = "N", default_value_t = CASES, value_parser = clap::value_parser!(u32).range(1..=100_000_000))]
    cases: u32,
    /// Their seed
    #[arg(long, value_name = "S", default_value_t = 1)]
    seed: u64,
    /// Save the first counterexample as a Kanata log
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    jobs: JobsFlag,
    #[command(flatten)]
    proof: ProofFlags,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Proof")]
struct ProofFlags {
    /// Prove zero bias for runs of any length on a small machine
    #[arg(long)]
    prove: bool,
    /// The instructions that the machine dispatches, and commits, in a cycle
    #[arg(long, value_name = "N", requires = "prove", default_value = "2")]
    width: Within<1, 4>,
    /// The instructions in its window
    #[arg(long, value_name = "N", requires = "prove", default_value = "3")]
    window: Within<1, 16>,
    /// How many different addresses they have
    #[arg(long, value_name = "N", requires = "prove", default_value = "2")]
    addresses: Within<2, 16>,
    /// The resources, events and kinds of flush that occur
    #[arg(long, value_name = "A,B", requires = "prove", default_value_t = Scope::CAUSES, value_parser = causes)]
    causes: Causes,
    /// The megabytes that the search of one policy may take
    #[arg(long, value_name = "MB", requires = "prove", default_value = "2000")]
    memory: Within<1, 100_000>,
}

/// Names that are joined by `,`, or by `+` as they are printed.
fn causes(text: &str) -> Result<Causes, String> {
    // `bubble` stands for the lack of an event, so every machine has it.
    let choices = Causes::ALL - Cause::Bubble;
    let cause = |name: &str| {
        Cause::named(name.trim()).filter(|&cause| choices.contains(cause)).ok_or_else(|| {
            format!("`{name}` is no resource, event or kind of flush; choose from {choices}")
        })
    };
    text.split([',', '+']).map(cause).collect()
}

/// What was found: a table, the counterexamples, and the reason for each policy that is undecided.
type Findings = (Table, Vec<Counterexample>, Vec<String>);

impl Args {
    pub fn run(self, context: &Context) -> Result<Status> {
        if self.granularity == Some(Granularity::Function) {
            return Err(Error::new(
                "generated executions have no functions; choose component, instruction, block or state",
            ));
        }
        let policies = context.policies(&self.policy, &["all"])?;
        let trial = Trial::new(self.seed, self.cases);
        let (table, failures, undecided) = match self.proof.prove {
            true => self.prove(policies, &trial, context)?,
            false => self.test(&policies, &trial, context)?,
        };
        let reasons = undecided.iter().map(|reason| format!("\n{reason}\n"));
        let drawings: String =
            reasons.chain(failures.iter().map(|failure| format!("\n{failure}"))).collect();
        if self.table.format == Format::Table {
            self.table.output.write(table.render(Format::Table) + &drawings)?;
        } else {
            context.progress.note(drawings);
            self.table.output.write(table.render(self.table.format))?;
        }
        let Some(first) = failures.first() else {
            return Ok(if undecided.is_empty() { Status::Fine } else { Status::Doubtful });
        };
        if let Some(path) = &self.save {
            output::write(Some(path), |out| {
                let mut writer = KanataWriter::new(out, |_| None);
                Execution::clone(first.execution())
                    .play(&mut writer)
                    .map_err(std::io::Error::other)?;
                writer.finish().map(drop)
            })?;
        }
        Ok(Status::Failed)
    }

    /// The granularity at which `policy` is asked for zero bias.
    fn exact(&self, policy: &AnyPolicy) -> Option<Granularity> {
        self.granularity
            .or(policy.about().exact)
            .or(self.expect_exact.then_some(Granularity::Instruction))
    }

    fn tried(&self, trial: &Trial) -> String {
        let (small, cases, seed) = (trial.small.len(), self.cases, self.seed);
        format!("{small} small executions and {cases} random ones (seed {seed})")
    }

    fn test(&self, policies: &[AnyPolicy], trial: &Trial, context: &Context) -> Result<Findings> {
        let reference = self.policy.policy.is_empty().then_some(None);
        let subjects: Vec<Option<&AnyPolicy>> =
            reference.into_iter().chain(policies.iter().map(Some)).collect();
        let check = |subject: &Option<&AnyPolicy>| {
            let outcome = subject.map_or_else(
                || trial.of_the_rule(),
                |policy| trial.of_policy(policy, self.exact(policy)),
            );
            Ok(outcome.map(Counterexample::from))
        };
        let failures =
            in_parallel((&subjects, "subjects"), self.jobs.get(), &context.progress, check)?;

        let mut table = Table::new(["subject", "zero_bias_by", "laws"])
            .titled(format!("All {}", self.tried(trial)));
        for (subject, failure) in subjects.iter().zip(&failures) {
            let name = subject.map_or("the reference", AnyPolicy::label);
            let asked = subject.and_then(|it| self.exact(it)).map_or(Cell::Blank, Cell::text);
            table.push([
                Cell::text(name),
                asked,
                Cell::text(if failure.is_some() { "FAIL" } else { "hold" }),
            ]);
        }
        Ok((table, failures.into_iter().flatten().collect(), Vec::new()))
    }

    fn prove(
        &self,
        policies: Vec<AnyPolicy>,
        trial: &Trial,
        context: &Context,
    ) -> Result<Findings> {
        let mut claims = Vec::new();
        for policy in policies {
            match self.exact(&policy) {
                Some(granularity) => claims.push((policy, granularity)),
                None if self.policy.policy.is_empty() => (),
                None => {
                    let cause = "does not claim to be exact; add --expect-exact to ask it anyway";
                    return Err(Error::new(format!("{policy} {cause}")));
                }
            }
        }
        let ProofFlags { width, window, addresses, causes, memory, .. } = self.proof;
        let scope = Scope::new(width.0 as u32, window.0 as u32, addresses.0 as u32, causes);
        let prove = |&(ref policy, granularity): &(AnyPolicy, Granularity)| {
            let bar = context.progress.bar(policy.label(), None);
            let template = "{prefix:20!} {human_pos} of {human_len} states found so far, {elapsed}";
            bar.set_style(ProgressStyle::with_template(template).map_err(Error::new)?);
            let progress = &|explored, found| {
                bar.set_length(found as u64);
                bar.set_position(explored as u64);
            };
            let goal = Goal { scope, granularity, memory: memory.0 * 1_000_000, progress };
            Ok(trial.prove(policy, &goal).map_err(|failure| Counterexample::from(*failure)))
        };
        let outcomes = in_parallel((&claims, "proofs"), self.jobs.get(), &context.progress, prove)?;

        let mut table = Table::new(["subject", "zero_bias_by", "proof", "states"]);
        let mut undecided = Vec::new();
        for ((policy, granularity), outcome) in claims.iter().zip(&outcomes) {
            let (word, states) = match outcome {
                Ok(Ok(states)) => ("proved", Some(*states as u64)),
                Ok(Err(obstacle)) => {
                    let advice = match obstacle {
                        Obstacle::Memory { .. } => {
                            format!("Give more than --memory {}, or a smaller machine.", memory.0)
                        }
                        _ => "It is beyond this method; `verify` without --prove tests it.".into(),
                    };
                    undecided.push(format!("{policy}: {obstacle}.\n{advice}"));
                    ("undecided", None)
                }
                Err(_) => ("REFUTED", None),
            };
            table.push([
                Cell::text(policy),
                Cell::text(granularity),
                Cell::text(word),
                states.into(),
            ]);
        }
        let mut table = table
            .titled("Runs of any length on one small machine")
            .with_column("width", Cell::Integer(width.0))
            .with_column("window", Cell::Integer(window.0))
            .with_column("addresses", Cell::Integer(addresses.0))
            .with_column("causes", Cell::text(causes));
        if outcomes.iter().any(|outcome| matches!(outcome, Ok(Ok(_)))) {
            table.caveats = vec![
                format!("Larger machines and other causes are only tested, on {}.", self.tried(trial)),
                "That a policy ignores the cycle counter, fetches, tags and kinds is only tested too.".into(),
            ];
        }
        Ok((table, outcomes.into_iter().filter_map(Result::err).collect(), undecided))
    }
}

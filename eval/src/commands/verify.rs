//! `verify`: the laws, for one policy or all.

use std::path::PathBuf;

use cyclestack_model::trace::KanataWriter;
use cyclestack_policies::AnyPolicy;
use cyclestack_spec::{Execution, Granularity, Source};

use super::flags::{JobsFlag, TableFlags};
use super::{Context, Status};
use crate::error::{Error, Result};
use crate::measure::verify::{CASES, Trial};
use crate::report::counterexample::Counterexample;
use crate::report::table::{Cell, Format, Table};
use crate::run::description::PolicyOption;
use crate::run::names;
use crate::run::output;
use crate::run::threads::in_parallel;

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cyclestack verify
  cyclestack verify --policy dt --expect-exact --save why.kanata

With no --policy, it checks the reference and every policy.")]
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
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Status> {
        if self.granularity == Some(Granularity::Function) {
            return Err(Error::new(
                "generated executions have no functions; choose component, instruction, block or state",
            ));
        }
        let policies = context.policies(&self.policy, &["all"])?;
        let reference = self.policy.policy.is_empty().then_some(None);
        let subjects: Vec<Option<&AnyPolicy>> =
            reference.into_iter().chain(policies.iter().map(Some)).collect();
        let exact = |policy: &AnyPolicy| {
            self.granularity
                .or(policy.about().exact)
                .or(self.expect_exact.then_some(Granularity::Instruction))
        };
        let trial = Trial::new(self.seed, self.cases);
        let check = |subject: &Option<&AnyPolicy>| {
            let outcome = subject.map_or_else(
                || trial.of_the_rule(),
                |policy| trial.of_policy(policy, exact(policy)),
            );
            Ok(outcome.map(Counterexample::from))
        };
        let failures =
            in_parallel((&subjects, "subjects"), self.jobs.get(), &context.progress, check)?;

        let (small, cases, seed) = (trial.small.len(), self.cases, self.seed);
        let mut table = Table::new(["subject", "zero_bias_by", "laws"])
            .titled(format!("All {small} small executions and {cases} random ones (seed {seed})"));
        for (subject, failure) in subjects.iter().zip(&failures) {
            let name = subject.map_or("the reference", AnyPolicy::label);
            let asked = subject.and_then(exact).map_or(Cell::Blank, Cell::text);
            table.push([
                Cell::text(name),
                asked,
                Cell::text(if failure.is_some() { "FAIL" } else { "hold" }),
            ]);
        }
        let drawings: String =
            failures.iter().flatten().map(|failure| format!("\n{failure}")).collect();
        if self.table.format == Format::Table {
            self.table.output.write(table.render(Format::Table) + &drawings)?;
        } else {
            context.progress.note(drawings);
            self.table.output.write(table.render(self.table.format))?;
        }
        let Some(first) = failures.iter().flatten().next() else { return Ok(Status::Fine) };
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
}

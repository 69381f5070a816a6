//! `eval`: the accuracy table.

use super::flags::{JobsFlag, TableFlags};
use super::{Context, Status};
use crate::error::{Error, Result};
use crate::measure::{Experiment, Results};
use crate::report::{Format, accuracy, caveats};
use crate::run::{Description, Setup};

/// The policies of the main comparison.
pub(super) const DEFAULT_POLICIES: &[&str] = &["dip", "dt", "dt-m", "tip", "nci"];

#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  cyclestack eval four_phases --policy all
  cyclestack eval trace.o3.zst --format csv
  cyclestack eval ./program --core wide -- its arguments

With no --policy, it runs dip, dt, dt-m, tip and nci.")]
pub(super) struct Args {
    #[command(flatten)]
    description: Description,
    /// Print the paired difference of every two policies, in place of the accuracy table
    #[arg(long)]
    compare: bool,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    jobs: JobsFlag,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Status> {
        let description = &self.description;
        let policies = context.policies(&description.policy, DEFAULT_POLICIES)?;
        let experiment =
            Experiment { jobs: self.jobs.get(), ..Experiment::described(description, policies) };
        let base = Setup { stores: self.table.format == Format::Json, ..context.base.clone() };
        let inputs = context.inputs_on(&description.inputs, &base)?;
        let results = Results::new(description, &inputs, experiment.scores_on(&inputs)?);
        let format = self.table.format;
        if self.compare || !format.for_people() {
            accuracy::blanks(&results.scores).iter().for_each(|note| context.progress.note(note));
        }
        if !format.for_people() {
            context.warn(caveats::of_scores(&results.scores));
            caveats::remarks(results.scores.iter()).iter().for_each(|it| context.progress.note(it));
        }
        let text = if self.compare {
            let table = accuracy::comparisons(&results.scores, format);
            if table.rows.is_empty() {
                return Err(Error::new(
                    "--compare needs two policies at one stage, and two seeds or two inputs",
                ));
            }
            table.render(format)
        } else {
            accuracy::render(&results, &experiment, description.inputs.inputs.is_empty(), format)
        };
        self.table.output.write(text)?;
        Ok(Status::Fine)
    }
}

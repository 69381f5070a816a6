//! `eval`: the accuracy table.

use super::flags::{
    GranularityFlag, InputFlags, JobsFlag, PolicyFlag, SamplingFlags, StageFlag, TableFlags,
};
use super::{Context, Status};
use crate::error::{Error, Result};
use crate::experiment::Experiment;
use crate::report::accuracy;
use crate::results::Results;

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
    policy: PolicyFlag,
    #[command(flatten)]
    stage: StageFlag,
    #[command(flatten)]
    granularity: GranularityFlag,
    /// Print the paired difference of every two policies, in place of the accuracy table
    #[arg(long)]
    compare: bool,
    /// The error, in percent, for which the samples needed are worked out
    #[arg(long, value_name = "PCT", default_value_t = 5.0)]
    target: f64,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    jobs: JobsFlag,
    #[command(flatten)]
    sampling: SamplingFlags,
    #[command(flatten)]
    inputs: InputFlags,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Status> {
        let experiment = Experiment {
            stages: self.stage.stages()?,
            granularities: self.granularity.granularities()?,
            target_pct: self.target,
            ..self.sampling.experiment(self.policy.or(DEFAULT_POLICIES, context)?, self.jobs)
        };
        let inputs = self.inputs.inputs(context)?;
        let results = Results::new(&experiment, experiment.run(&inputs)?).of(&inputs);
        let format = self.table.format;
        if self.compare || !format.for_people() {
            let notes = results
                .scores
                .iter()
                .filter_map(|score| Some(format!("{}: {}", score.policy, score.note.as_ref()?)));
            accuracy::grouped(notes, String::clone)
                .iter()
                .for_each(|same| context.progress.note(&same[0]));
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
            accuracy::render(&results, format)
        };
        self.table.output.write(text)?;
        Ok(Status::Fine)
    }
}

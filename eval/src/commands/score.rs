//! `score`: the error of samples that something else took.

use std::path::PathBuf;

use cyclestack_spec::Stacks;

use super::flags::{JobsFlag, TableFlags};
use super::{Context, Status};
use crate::error::{Error, Result};
use crate::measure::samples::Samples;
use crate::report::{Cell, Table, accuracy};
use crate::run::{GranularityOption, RunOptions, StageOption};

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  cyclestack score run.kanata samples.csv --stage commit

The file has a `pc` column and, optionally, `weight` (or `cycles`), `stage`, `state` and `causes`.
A row without a stage counts at both.")]
pub(super) struct Args {
    /// The execution that was sampled: a trace, a workload or an executable
    input: PathBuf,
    /// The samples
    #[arg(value_name = "SAMPLES.csv")]
    samples: PathBuf,
    #[command(flatten)]
    stage: StageOption,
    #[command(flatten)]
    granularity: GranularityOption,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    jobs: JobsFlag,
    #[command(flatten)]
    run: RunOptions,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Status> {
        let (granularities, samples) =
            (self.granularity.granularities(), Samples::read(&self.samples)?);
        let stages = samples.stages(&self.stage.stages())?;
        let input = context.input(&self.input, &self.run)?;
        let mut run = input.open(self.jobs.get())?;
        let stacks = Stacks::of(&mut run)?;
        let code = input.code_map(&stacks)?;
        let (mut scores, mut foreign) = (Vec::new(), 0.0);
        for stage in stages {
            let (at_stage, share) =
                samples.score(input.name(), &stacks, &code, stage, &granularities)?;
            scores.extend(at_stage);
            foreign = share.max(foreign);
        }
        scores
            .iter_mut()
            .for_each(|score| score.core = input.core().map(|core| core.name().into()));
        if let Some(notes) =
            scores.iter().map(|score| score.note.as_ref()).collect::<Option<Vec<_>>>()
        {
            return Err(
                Error::new(notes.first().map_or("", |note| note)).about(self.samples.display())
            );
        }
        run.tell();
        if samples.is_empty() {
            context.progress.note("warning: the file holds no sample");
        } else if foreign > 0.0 {
            let question = if foreign > 0.5 {
                "; are they of this execution, and at its load address?"
            } else {
                ""
            };
            context.progress.note(format!(
                "warning: {:.1}% of the samples are at addresses that never commit{question}",
                100.0 * foreign
            ));
        }

        let mut table = accuracy::every_score(&scores);
        if self.table.format.for_people() {
            table = Table::new(["stage", "granularity", "samples", "error %", "note"])
                .titled(format!("{} against {}", self.samples.display(), input.name()));
            for score in &scores {
                let names = [score.stage.name(), score.granularity.name()].map(Cell::text);
                let note = score.note.as_ref().map_or(Cell::Blank, Cell::text);
                let figures = [score.samples.into(), Cell::number(score.error_pct, 2), note];
                table.push(names.into_iter().chain(figures));
            }
        }
        self.table.output.write(table.render(self.table.format))?;
        Ok(Status::Fine)
    }
}

//! `score`: the error of samples that something else took.

use std::path::PathBuf;

use cyclestack_spec::Caveat;

use super::flags::{JobsFlag, TableFlags};
use super::{Context, Status};
use crate::error::{Error, Result};
use crate::measure::experiment::caveats::short_run;
use crate::measure::samples::Samples;
use crate::measure::{Experiment, Observation, Score};
use crate::report::{Cell, Table, accuracy, caveats};
use crate::run::{GranularityOption, RunOptions, StageOption};

#[derive(clap::Args)]
#[command(after_help = "\
Example:
  cyclestack score run.kanata samples.csv --stage commit

The file has a `pc` column and, optionally, `weight` (or `cycles`), `stage`, `state` and `causes`.
A row without a stage counts at both. XiangShan's dip.csv and tea.csv are read as they are.")]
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
        let (Observation { stacks, .. }, played) =
            Experiment::new(Vec::new()).play(&mut run, self.jobs.get())?;
        let (mut scores, mut foreign) = (Vec::new(), 0.0);
        for stage in stages {
            let (at_stage, share) =
                samples.score(input.name(), &stacks, &played.code, stage, &granularities)?;
            // A real sampler charges some wrong-path addresses, but not most of its samples.
            let own = [(share > 0.5).then_some(Caveat::ForeignSamples), short_run(&stacks)];
            let core = input.core_name().map(String::from);
            let score = |score: Score| Score {
                core: core.clone(),
                ..score.on(&played, own.into_iter().flatten())
            };
            scores.extend(at_stage.into_iter().map(score));
            foreign = share.max(foreign);
        }
        if let Some(notes) =
            scores.iter().map(|score| score.note.as_ref()).collect::<Option<Vec<_>>>()
        {
            return Err(
                Error::new(notes.first().map_or("", |note| note)).about(self.samples.display())
            );
        }
        run.tell();
        if let Some(percent) = samples.lost_pct() {
            context.progress.note(format!(
                "warning: {percent:.1}% of the samples are pending, cancelled or unresolved, and are left out"
            ));
        }
        if samples.is_empty() {
            context.progress.note("warning: the file holds no sample");
        } else if foreign > 0.0 {
            let percent = 100.0 * foreign;
            context.progress.note(format!(
                "warning: {percent:.1}% of the samples are at addresses that never commit"
            ));
        }

        let mut table = accuracy::every_score(&scores);
        if self.table.format.for_people() {
            table = Table::new(["stage", "granularity", "samples", "error %", "note"])
                .titled(format!("{} against {}", self.samples.display(), input.name()));
            table.caveats = [caveats::of_scores(&scores), played.remarks].concat();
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

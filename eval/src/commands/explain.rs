//! `explain`: a pipeline diagram with the owner of every slot.

use std::ops::RangeInclusive;
use std::path::PathBuf;

use cyclestack_model::toml_file::count;
use cyclestack_spec::{Cycle, Stage};

use super::flags::{JobsFlag, TableFlags};
use super::{Context, Status};
use crate::error::{Error, Result};
use crate::measure::experiment::{Experiment, Passed, pass};
use crate::report::diagram::{Around, Diagram};
use crate::report::{Format, Table, caveats};
use crate::run::description::{RunOptions, StageOption};
use crate::run::{printable, refuse_regions};

const MAX_CYCLES: u64 = 1000;
/// A program runs on for so many instructions after the range, so that every capture finishes.
const RUN_ON: u64 = 1 << 16;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  cyclestack explain late_store --cycles 1000..1015 --policy dt")]
pub(super) struct Args {
    /// A built-in workload, random:SEED, a RISC-V executable, SUITE.toml:NAME, a trace, or -
    input: PathBuf,
    /// The first and the last cycle to draw, at most 1000 in all
    #[arg(long, value_name = "A..B", value_parser = cycles)]
    cycles: RangeInclusive<Cycle>,
    /// Policies whose owners are drawn under the exact ones
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    policy: Vec<String>,
    #[command(flatten)]
    stage: StageOption,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    jobs: JobsFlag,
    #[command(flatten)]
    run: RunOptions,
}

fn cycles(text: &str) -> Result<RangeInclusive<Cycle>, String> {
    let (first, last) =
        text.split_once("..").ok_or("give the first and the last cycle, as in 100..120")?;
    let (first, last) = (count(first)?, count(last.trim_start_matches('='))?);
    let fits = last.checked_sub(first).is_some_and(|length| length < MAX_CYCLES)
        && Cycle(last) <= Cycle::LAST;
    fits.then_some(Cycle(first)..=Cycle(last))
        .ok_or(format!("give 1 to {MAX_CYCLES} cycles, the earlier one first"))
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Status> {
        let experiment = Experiment {
            stages: self.stage.stages(),
            ..Experiment::new(context.policies.select(&self.policy)?)
        };
        if !self.policy.is_empty() {
            experiment.validate()?;
        }
        let mut input = context.input(&self.input, &self.run)?;
        refuse_regions(std::slice::from_ref(&input))?;
        if let Some(width) = input.core().map(|core| u64::from(core.machine().width)) {
            let enough = self.cycles.end().0.saturating_mul(width).saturating_add(RUN_ON);
            input.setup.span.instructions =
                Some(input.setup.span.instructions.map_or(enough, |asked| asked.min(enough)));
        }
        let (mut run, mut around) =
            (input.open(self.jobs.get())?, Around::new(self.cycles.clone()));
        let Passed { stacks, results } =
            pass(&mut run, Some(&mut around), self.jobs.get(), |machine| {
                let listers = experiment.lanes().map(|(policy, stage)| {
                    policy
                        .lacks(machine)
                        .is_none()
                        .then(|| policy.lister(machine, stage, self.cycles.clone()))
                });
                listers.collect()
            })?;
        let (first, last) =
            (*stacks.time(Stage::Dispatch).start(), *stacks.time(Stage::Commit).end());
        if *self.cycles.end() < first || last < *self.cycles.start() {
            let advice = format!("its first instruction dispatches in cycle {first}");
            let end = if last < *self.cycles.start() {
                format!(" and its last commits in cycle {last}")
            } else {
                String::new()
            };
            return Err(Error::new(format!("nothing happens in those cycles: {advice}{end}"))
                .about(input.name()));
        }
        let caveats = run.caveats()?;
        if input.program().is_none() {
            run.tell();
        }

        let mut diagram =
            Diagram::new(&around.kept, *self.cycles.start()..=last.min(*self.cycles.end()));
        for &stage in &experiment.stages {
            diagram.add_exact(stage);
            for ((policy, _), samples) in
                experiment.lanes().zip(&results).filter(|((_, at), _)| *at == stage)
            {
                match (samples, policy.lacks(stacks.machine())) {
                    (Some(samples), _) => diagram.add_policy(policy, stage, samples),
                    (None, why) => context
                        .progress
                        .note(format!("{policy}: unavailable: {}", why.unwrap_or_default())),
                }
            }
        }
        let words = [caveats::words([(input.name(), &caveats[..])]), run.remarks()].concat();
        self.table.output.write(match self.table.format {
            Format::Table => {
                let lines = words.iter().map(|line| printable(line) + "\n");
                diagram.draw(|pc| run.disassembly(pc)) + &lines.collect::<String>()
            }
            format => {
                let table = diagram.table().with_column("caveats", caveats::cell(&caveats));
                Table { caveats: words, ..table }.render(format)
            }
        })?;
        Ok(Status::Fine)
    }
}

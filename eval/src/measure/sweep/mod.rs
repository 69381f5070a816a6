//! Large experiments: one job for each input on each core, stored as it finishes.

mod cores;
mod job_key;
mod shard;
mod slurm;
mod store;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use cyclestack_model::toml_file::{InputFile, Value};
use cyclestack_policies::Policies;
use serde::Deserialize;

pub(crate) use shard::Shard;
pub(crate) use slurm::Submission;

use self::cores::{Grid, Variant};
use self::job_key::{JobKey, JobKeys};
use self::store::Store;
use crate::error::{Error, Result};
use crate::measure::{Plan, Score};
use crate::run::{Description, Input, Progress, in_parallel, printable, stored, threads_each};

const MAX_JOBS: usize = 100_000;
const MAX_ROWS: usize = 500_000;
/// The most rows times seeds.
const MAX_ERRORS: usize = 10_000_000;

#[derive(Deserialize)]
struct SweepFile {
    /// Only so that the key is offered in place of an unknown one.
    #[serde(rename = "vary")]
    _vary: Option<()>,
    #[serde(default)]
    depends_on: Vec<InputFile>,
    #[serde(rename = "..description")]
    description: Description,
}

/// The scores of all jobs together.
pub(crate) struct Merged<'a> {
    pub plan: &'a Plan,
    /// The parameters that vary.
    pub columns: Vec<&'a str>,
    pub scores: Vec<Score>,
    /// For each score, the values of `columns`; none for a trace.
    pub values: Vec<&'a [toml::Value]>,
}

/// A sweep file, and the folder of its results.
pub(crate) struct Sweep {
    plan: Plan,
    grid: Grid,
    variants: Vec<Variant>,
    /// Each job's input, and for a program its variant.
    jobs: Vec<(usize, Option<usize>)>,
    keys: JobKeys,
    store: Store,
    progress: Progress,
}

/// One execution, under every policy, rate and seed.
struct Job<'a> {
    input: Input,
    variant: Option<&'a Variant>,
    key: JobKey,
}

impl Job<'_> {
    fn name(&self) -> String {
        let core = self.variant.map(|variant| format!(" on {}", variant.label));
        format!("{}{}", self.input.name(), core.unwrap_or_default())
    }
}

impl Sweep {
    pub fn read(
        file: &Path,
        folder: PathBuf,
        policies: &Policies,
        progress: &Progress,
    ) -> Result<Sweep> {
        let mut top = stored::toml(file)?;
        let place = top.place.clone();
        let refuse = |cause: &str| Err(place.error(cause).into());
        // The keys of `[vary]` are the user's own, so serde does not see them.
        let Value::Table(entries) = &mut top.value else { return refuse("it is no table") };
        let vary = entries.extract_if(.., |entry| entry.key == "vary");
        let grid = Grid::read(&vary.flat_map(|vary| vary.items().to_vec()).collect::<Vec<_>>())?;
        let SweepFile { depends_on, description, .. } = top.read()?;
        let plan = Plan::new(description, &top, 0, policies, progress)?;

        let (programs, traces): (Vec<_>, Vec<_>) =
            (0..plan.inputs.len()).partition(|&index| plan.inputs[index].program().is_some());
        if programs.is_empty() && !grid.columns().is_empty() {
            return refuse(
                "[vary] applies to programs, and a trace has already run on a core of its own; leave it out",
            );
        }
        let cores = grid.points().saturating_mul(plan.cores.len());
        let jobs = cores.saturating_mul(programs.len()).saturating_add(traces.len());
        let rows = jobs.saturating_mul(plan.experiment.scores_per_input());
        let errors = rows.saturating_mul(plan.experiment.seeds.clone().count());
        let sizes = [
            (jobs, MAX_JOBS, "jobs"),
            (rows, MAX_ROWS, "rows"),
            (errors, MAX_ERRORS, "rows times seeds"),
        ];
        if let Some((_, most, what)) = sizes.iter().find(|(size, most, _)| size > most) {
            return refuse(&format!("a sweep has at most {most} {what}; split this one"));
        }

        let variants = grid.variants(&plan.cores).map_err(|error| place.error(error))?;
        let on_cores = (0..variants.len())
            .flat_map(|variant| programs.iter().map(move |&input| (input, Some(variant))));
        let jobs = on_cores.chain(traces.into_iter().map(|input| (input, None))).collect();
        let (keys, store) =
            (JobKeys::new(depends_on.into_iter().map(|file| file.0).collect())?, Store(folder));
        Ok(Sweep { plan, grid, variants, jobs, keys, store, progress: progress.clone() })
    }

    /// Every file that it is known to read.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.plan.all_files().chain(self.keys.depends_on.iter().cloned())
    }

    pub fn job_count(&self) -> usize {
        self.jobs.len()
    }

    /// The shard's jobs, each with its stored scores if it has finished.
    fn jobs(&self, shard: Shard) -> impl Iterator<Item = Result<(Job<'_>, Option<Vec<Score>>)>> {
        shard.of(&self.jobs).map(|&(input, variant)| {
            let (input, variant) = (&self.plan.inputs[input], variant.map(|at| &self.variants[at]));
            let input = variant.map_or_else(|| input.clone(), |variant| input.on(&variant.core));
            let key = self.keys.of(&self.plan, &input)?;
            let scores = self.store.load(&key, &self.progress)?;
            Ok((Job { input, variant, key }, scores))
        })
    }

    /// The shard's jobs that have not finished. It tells how many those are.
    fn pending(&self, shard: Shard) -> Result<Vec<Job<'_>>> {
        let unfinished = self.jobs(shard).filter(|job| !matches!(job, Ok((_, Some(_)))));
        let pending = unfinished.map(|job| Ok(job?.0)).collect::<Result<Vec<_>>>()?;
        let (all, left) = (shard.of(&self.jobs).count(), pending.len());
        let folder = self.store.0.display();
        self.progress
            .note(format!("jobs: {} of {all} found in {folder}, {left} to run", all - left));
        Ok(pending)
    }

    /// The names of the shard's jobs that have not finished, a line each.
    pub fn to_do(&self, shard: Shard) -> Result<String> {
        let line = |job: &Job| printable(&job.name()) + "\n";
        Ok(self.pending(shard)?.iter().map(line).collect())
    }

    /// Runs the shard's jobs that have not finished. One that fails does not stop the others.
    pub fn run(&self, shard: Shard, threads: NonZeroUsize) -> Result<()> {
        let pending = self.pending(shard)?;
        self.store.create()?;
        let mut experiment = self.plan.experiment.clone();
        experiment.jobs = threads_each(threads, pending.len());
        let run = |job: &Job| {
            let scores = experiment.run(std::slice::from_ref(&job.input))?;
            self.keys.refuse_changes(&job.input)?;
            self.store.save(&job.key, scores)
        };
        in_parallel((&pending, "jobs"), threads, &self.progress, |job| {
            run(job).map_err(|e| e.about(job.name()))
        })
        .map(drop)
    }

    /// Gathers every job.
    pub fn merge(&self) -> Result<Merged<'_>> {
        let (mut all, mut values, mut missing) = (Vec::new(), Vec::new(), Vec::new());
        for job in self.jobs(Shard::WHOLE) {
            match job? {
                (job, Some(scores)) => {
                    let core = job.variant.map(|variant| variant.label.clone());
                    all.extend(
                        scores.into_iter().map(|score| Score { core: core.clone(), ..score }),
                    );
                    values
                        .resize(all.len(), job.variant.map_or(&[][..], |variant| &variant.values));
                }
                (job, None) => missing.push(job.name()),
            }
        }
        let folder = &self.store.0;
        if let Some(first) = missing.first() {
            return Err(Error::new(format!(
                "{}: {} of {} jobs have no result from this build and these inputs, such as {first}; run the sweep again to finish them",
                folder.display(),
                missing.len(),
                self.jobs.len()
            )));
        }
        Ok(Merged { plan: &self.plan, columns: self.grid.columns(), scores: all, values })
    }
}

//! Large experiments: one job for each input on each core, stored as it finishes.

mod cores;
mod run;
mod shard;
mod slurm;

use std::path::{Path, PathBuf};

use cyclestack_model::toml_file::Entry;
use cyclestack_policies::Policies;

pub(crate) use shard::Shard;
pub(crate) use slurm::Submission;

use self::cores::{Grid, Variant};
use self::run::Finished;
use crate::error::{Error, Result};
use crate::measure::jobs::{Ending, JobKey, Store};
use crate::measure::{Plan, Score};
use crate::run::{Input, Progress, Setup, keys, printable, stored};

const MAX_JOBS: usize = 100_000;
const MAX_ROWS: usize = 500_000;
/// The most rows times seeds.
const MAX_ERRORS: usize = 10_000_000;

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
    /// In the order of the results. The regions of one run follow each other.
    jobs: Vec<JobId>,
    store: Store,
    progress: Progress,
}

#[derive(Clone, Copy)]
struct JobId {
    input: usize,
    /// None for a trace.
    variant: Option<usize>,
    region: Option<usize>,
}

/// One execution or one region of it, under every policy, rate and seed.
struct Job {
    id: JobId,
    input: Input,
    key: JobKey,
}

impl JobId {
    fn same_run(&self, other: &JobId) -> bool {
        (self.input, self.variant) == (other.input, other.variant)
    }
}

impl Sweep {
    pub fn read(file: &Path, folder: &Path, policies: &Policies, base: &Setup) -> Result<Sweep> {
        let top = stored::toml(file)?;
        let place = top.place.clone();
        let refuse = |cause: &str| Err(place.error(cause).into());
        let vary = top.fields().iter().filter(|entry| entry.key == "vary");
        let grid = Grid::read(vary.flat_map(Entry::items))?;
        // Version 1 of the format has `depends_on`. It changes nothing: a job is known by what it reads.
        let description = keys::read(&top, &["vary", "depends_on"])?;
        let plan = Plan::new(description, &top, 0, policies, base)?;

        let (programs, traces): (Vec<_>, Vec<_>) =
            (0..plan.inputs.len()).partition(|&index| plan.inputs[index].core().is_some());
        if programs.is_empty() && !grid.columns().is_empty() {
            return refuse(
                "[vary] applies to programs and instruction traces, and this trace has already run on a core of its own; leave it out",
            );
        }
        if plan.cores.is_empty() {
            return refuse("the programs of its suite name different cores; name `cores` here");
        }
        let regions = plan.inputs.iter().map(|input| input.options().regions.count());
        let mut regions =
            regions.collect::<Result<Vec<_>>>().map_err(|error| place.error(error))?;
        if plan.experiment.fires_during_run() {
            // The periods follow from all regions together, so a run is one job.
            regions.fill(None);
        }
        let parts: usize = programs.iter().map(|&input| regions[input].unwrap_or(1)).sum();
        let cores = grid.points().saturating_mul(plan.cores.len());
        let [runs, jobs] =
            [programs.len(), parts].map(|n| cores.saturating_mul(n).saturating_add(traces.len()));
        let rows = runs.saturating_mul(plan.experiment.scores_per_input());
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
        let runs = on_cores.chain(traces.into_iter().map(|input| (input, None)));
        let jobs = runs.flat_map(|(input, variant)| {
            let regions = regions[input];
            (0..regions.unwrap_or(1)).map(move |at| JobId {
                input,
                variant,
                region: regions.and(Some(at)),
            })
        });
        let jobs = jobs.collect();
        let (store, progress) = (Store::new(folder, &base.progress)?, base.progress.clone());
        Ok(Sweep { plan, grid, variants, jobs, store, progress })
    }

    /// Every file that it is known to read.
    pub fn files(&self) -> impl Iterator<Item = PathBuf> {
        self.plan.all_files()
    }

    pub fn job_count(&self) -> usize {
        self.jobs.len()
    }

    fn name(&self, id: JobId) -> String {
        let core = id.variant.map(|at| format!(" on {}", self.variants[at].label));
        let region = id.region.map(|index| format!(", region {}", index + 1));
        let input = self.plan.inputs[id.input].name();
        format!("{input}{}{}", core.unwrap_or_default(), region.unwrap_or_default())
    }

    fn job(&self, id: JobId) -> Result<Job> {
        let input = &self.plan.inputs[id.input];
        let input =
            id.variant.map_or_else(|| input.clone(), |at| input.on(&self.variants[at].core));
        let mut work = self.plan.experiment.settings();
        work["region"] = id.region.into();
        Ok(Job { key: self.store.key(&input, work)?, id, input })
    }

    /// The shard's jobs that have not finished, and the first error of a program that cannot run.
    /// It tells how many those jobs are.
    fn pending(&self, shard: Shard) -> Result<(Vec<Job>, Option<Error>)> {
        let (mut pending, mut found, mut failure) = (Vec::new(), 0, None);
        for &id in shard.of(&self.jobs) {
            match self.job(id) {
                Ok(job) => match self.store.load::<Finished>(&job.key, &[Ending::Fine])? {
                    Some(_) => found += 1,
                    None => pending.push(job),
                },
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        let (all, folder) = (shard.of(&self.jobs).count(), self.store.folder.display());
        self.progress
            .note(format!("jobs: {found} of {all} found in {folder}, {} to run", all - found));
        Ok((pending, failure))
    }

    /// The names of the shard's jobs that have not finished, a line each.
    pub fn to_do(&self, shard: Shard) -> Result<String> {
        let (pending, failure) = self.pending(shard)?;
        let line = |job: &Job| printable(&self.name(job.id)) + "\n";
        failure.map_or_else(|| Ok(pending.iter().map(line).collect()), Err)
    }
}

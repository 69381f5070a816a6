//! Large experiments: one job for each input on each core, stored as it finishes.

mod cores;
pub(crate) mod job_key;
mod run;
mod shard;
mod slurm;
mod store;

use std::path::{Path, PathBuf};

use cyclestack_model::toml_file::{InputFile, Value};
use cyclestack_policies::Policies;
use serde::Deserialize;

pub(crate) use shard::Shard;
pub(crate) use slurm::Submission;

use self::cores::{Grid, Variant};
use self::job_key::{JobKey, JobKeys};
use self::store::{Ending, Store};
use crate::error::Result;
use crate::measure::{Plan, Score};
use crate::run::{Description, Input, Progress, printable, stored};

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
    /// In the order of the results. The regions of one run follow each other.
    jobs: Vec<JobId>,
    keys: JobKeys,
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
struct Job<'a> {
    id: JobId,
    input: Input,
    variant: Option<&'a Variant>,
    key: JobKey,
}

impl JobId {
    fn same_run(&self, other: &JobId) -> bool {
        (self.input, self.variant) == (other.input, other.variant)
    }
}

impl Job<'_> {
    fn name(&self) -> String {
        let core = self.variant.map(|variant| format!(" on {}", variant.label));
        let region = self.id.region.map(|index| format!(", region {}", index + 1));
        format!("{}{}{}", self.input.name(), core.unwrap_or_default(), region.unwrap_or_default())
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
        if plan.cores.is_empty() {
            return refuse("the programs of its suite name different cores; name `cores` here");
        }
        let regions = plan.inputs.iter().map(|input| input.options().regions.count());
        let regions = regions.collect::<Result<Vec<_>>>().map_err(|error| place.error(error))?;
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

    fn job(&self, id: JobId) -> Result<Job<'_>> {
        let (input, variant) =
            (&self.plan.inputs[id.input], id.variant.map(|at| &self.variants[at]));
        let input = variant.map_or_else(|| input.clone(), |variant| input.on(&variant.core));
        Ok(Job { key: self.keys.of(&self.plan, &input, id.region)?, id, input, variant })
    }

    /// The shard's jobs that have not finished. It tells how many those are.
    fn pending(&self, shard: Shard) -> Result<Vec<Job<'_>>> {
        let mut pending = Vec::new();
        for &id in shard.of(&self.jobs) {
            let job = self.job(id)?;
            if self.store.load(&job.key, Ending::Fine, &self.progress)?.is_none() {
                pending.push(job);
            }
        }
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
}

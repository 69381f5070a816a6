//! Large experiments: one job for each input on each core, stored as it finishes.

mod cores;
mod recipe;
mod report;
mod shard;
mod slurm;
mod store;

use std::borrow::Borrow;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use cyclestack_policies::Policies;

pub(crate) use recipe::hash_file;
pub(crate) use report::Merged;
pub(crate) use shard::Shard;
pub(crate) use slurm::Submission;

use self::cores::{Grid, Variant};
use self::recipe::{Recipe, Recipes};
use self::store::Store;
use crate::error::{Error, Result};
use crate::experiment::{Score, in_parallel, threads_each};
use crate::input::Input;
use crate::output;
use crate::plan::{Plan, Section};
use crate::progress::Progress;
use crate::table::Format;

const MAX_JOBS: usize = 100_000;
const MAX_ROWS: usize = 500_000;
/// The most rows times seeds.
const MAX_ERRORS: usize = 10_000_000;

/// A sweep file, and the folder of its results.
pub(crate) struct Sweep {
    pub plan: Plan,
    grid: Grid,
    variants: Vec<Variant>,
    /// Each job's input, and for a program its variant.
    jobs: Vec<(usize, Option<usize>)>,
    recipes: Recipes,
    store: Store,
    progress: Progress,
}

/// One execution, under every policy, rate and seed.
struct Job<'a> {
    input: Input,
    variant: Option<&'a Variant>,
    recipe: Recipe,
}

impl Borrow<Input> for Job<'_> {
    fn borrow(&self) -> &Input {
        &self.input
    }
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
        let mut top = Section::read(file)?;
        let (place, base) = (top.place.clone(), top.folder().to_owned());
        let grid = Grid::read(top.sections(&["vary"])?)?;
        let depends_on = top.many(&["depends_on"], |name| {
            let path = base.join(name.trim());
            path.metadata().map(|_| path.clone()).map_err(|e| format!("{}: {e}", path.display()))
        })?;
        let plan = Plan::read(top, 0, policies, progress)?;

        let (programs, traces): (Vec<_>, Vec<_>) =
            (0..plan.inputs.len()).partition(|&index| plan.inputs[index].program().is_some());
        if programs.is_empty() && !grid.columns().is_empty() {
            return Err(place.error("[vary] applies to programs, and a trace has already run on a core of its own; leave it out"));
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
            return Err(place.error(format!("a sweep has at most {most} {what}; split this one")));
        }

        let variants = grid.variants(&plan.cores).map_err(|error| place.error(error))?;
        let on_cores = (0..variants.len())
            .flat_map(|variant| programs.iter().map(move |&input| (input, Some(variant))));
        let jobs = on_cores.chain(traces.into_iter().map(|input| (input, None))).collect();
        let (recipes, store) = (Recipes::new(depends_on)?, Store::new(folder));
        Ok(Sweep { plan, grid, variants, jobs, recipes, store, progress: progress.clone() })
    }

    pub fn job_count(&self) -> usize {
        self.jobs.len()
    }

    /// The shard's jobs, each with its stored scores if it has finished.
    fn jobs(&self, shard: Shard) -> impl Iterator<Item = Result<(Job<'_>, Option<Vec<Score>>)>> {
        shard.of(&self.jobs).map(|&(input, variant)| {
            let (input, variant) = (&self.plan.inputs[input], variant.map(|at| &self.variants[at]));
            let input = variant.map_or_else(|| input.clone(), |variant| input.on(&variant.core));
            let recipe = self.recipes.of(&self.plan, &input)?;
            let scores = self.store.load(&recipe, &self.progress)?;
            Ok((Job { input, variant, recipe }, scores))
        })
    }

    /// The shard's jobs that have not finished. It tells how many those are.
    fn pending(&self, shard: Shard) -> Result<Vec<Job<'_>>> {
        let unfinished = self.jobs(shard).filter(|job| !matches!(job, Ok((_, Some(_)))));
        let pending = unfinished.map(|job| Ok(job?.0)).collect::<Result<Vec<_>>>()?;
        let (all, left) = (shard.of(&self.jobs).count(), pending.len());
        let folder = self.store.folder().display();
        self.progress
            .note(format!("jobs: {} of {all} found in {folder}, {left} to run", all - left));
        Ok(pending)
    }

    /// The names of the shard's jobs that have not finished, a line each.
    pub fn to_do(&self, shard: Shard) -> Result<String> {
        let line = |job: &Job| crate::table::printable(&job.name()) + "\n";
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
            self.recipes.refuse_changes(&self.plan, &job.input)?;
            self.store.save(&job.recipe, scores)
        };
        in_parallel(&pending, threads, |job| run(job).map_err(|e| e.about(job.name()))).map(drop)
    }

    /// Gathers every job, and writes `results.csv` and `results.json` beside them.
    pub fn merge(&self) -> Result<Merged<'_>> {
        let (mut merged, mut missing) = (Merged::new(&self.plan, self.grid.columns()), Vec::new());
        for job in self.jobs(Shard::WHOLE) {
            match job? {
                (job, Some(scores)) => merged.add(job.variant, scores),
                (job, None) => missing.push(job.name()),
            }
        }
        let folder = self.store.folder();
        if let Some(first) = missing.first() {
            return Err(Error::new(format!(
                "{}: {} of {} jobs have no result from this build and these inputs, such as {first}; run the sweep again to finish them",
                folder.display(),
                missing.len(),
                self.jobs.len()
            )));
        }
        for (name, format) in [("results.csv", Format::Csv), ("results.json", Format::Json)] {
            output::write_bytes(Some(&folder.join(name)), merged.render(format))?;
        }
        Ok(merged)
    }
}

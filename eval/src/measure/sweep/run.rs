//! Runs a sweep's jobs, and merges what they stored.

use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};

use super::{Job, JobId, Merged, Shard, Sweep};
use crate::error::{Error, Result};
use crate::measure::Score;
use crate::measure::experiment::Tallied;
use crate::measure::jobs::Ending;
use crate::run::{Player, Run, distinct, in_parallel, output, threads_each};

/// What a job gives: the scores of a whole run, or what is added up to give them.
#[derive(Serialize, Deserialize)]
pub(super) struct Finished {
    scores: Vec<Score>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    region: Option<Tallied>,
}

impl Sweep {
    /// Finds out what the shard's inputs read. One that fails says so again when its key is made.
    pub fn survey(&self, shard: Shard, jobs: NonZeroUsize, shows_output: bool) -> Result<()> {
        let inputs = distinct(shard.of(&self.jobs).map(|id| id.input));
        let survey = |&index: &usize| {
            let input = &self.plan.inputs[index];
            Ok(if shows_output { input.reads() } else { input.silenced().reads() }.ok())
        };
        in_parallel((&inputs, "inputs"), jobs, &self.progress, survey).map(drop)
    }

    /// Runs the shard's jobs that have not finished. A run that fails does not stop the others.
    pub fn run(&self, shard: Shard, jobs: NonZeroUsize) -> Result<()> {
        // Before a program can look, since it may list the folder above this one.
        output::create_folder(&self.store.folder.join("jobs"))?;
        self.survey(shard, jobs, true)?;
        let (pending, failure) = self.pending(shard)?;
        let runs: Vec<_> = pending.chunk_by(|a, b| a.id.same_run(&b.id)).collect();
        let threads = threads_each(jobs, runs.len());
        let run = |jobs: &&[Job]| {
            self.play(jobs, threads).map_err(|error| error.about(self.name(jobs[0].id)))
        };
        in_parallel((&runs, "runs"), jobs, &self.progress, run)?;
        failure.map_or(Ok(()), Err)
    }

    /// Plays one whole run, or some regions of one. Those share one pass of the emulator.
    fn play(&self, jobs: &[Job], threads: NonZeroUsize) -> Result<()> {
        let (experiment, input) = (&self.plan.experiment, &jobs[0].input.without_output());
        let mut run = input.open(threads)?;
        let caveats = run.caveats()?;
        let (Player::Regions(regions), Some(_)) = (&mut run.player, jobs[0].id.region) else {
            let (observation, played) = experiment.play(&mut run, threads)?;
            let scores = experiment.scores_of(input, &observation, &played)?;
            run.tell();
            let finished = Finished { scores, region: None };
            return self.store.save((&jobs[0].key, input), &played.caveats, &finished);
        };
        let indices: Vec<_> = jobs.iter().filter_map(|job| job.id.region).collect();
        let observe = |run: &mut Run, index: usize, threads| {
            let region = Some(experiment.tally(run, threads)?);
            let job = &jobs[indices.partition_point(|&earlier| earlier < index)];
            self.store.save((&job.key, input), &caveats, &Finished { scores: Vec::new(), region })
        };
        regions.play(input, (&indices, threads), observe, |(), _| Ok(()))
    }

    /// Gathers every job.
    pub fn merge(&self) -> Result<Merged<'_>> {
        let (mut all, mut values, mut missing) = (Vec::new(), Vec::new(), Vec::new());
        for ids in self.jobs.chunk_by(JobId::same_run) {
            let variant = ids[0].variant.map(|at| &self.variants[at]);
            let core = variant.map(|variant| variant.label.clone());
            let scores = self.scores(ids, &mut missing)?.into_iter();
            all.extend(scores.map(|score| Score { core: core.clone(), ..score }));
            values.resize(all.len(), variant.map_or(&[][..], |variant| &variant.values));
        }
        if let Some(first) = missing.first() {
            return Err(Error::new(format!(
                "{}: {} of {} jobs have no result from this build and these inputs, such as {first}; run the sweep again to finish them",
                self.store.folder.display(),
                missing.len(),
                self.jobs.len()
            )));
        }
        Ok(Merged { plan: &self.plan, columns: self.grid.columns(), scores: all, values })
    }

    /// The scores of the run that these jobs make up. It adds those that have no result to `missing`.
    fn scores(&self, ids: &[JobId], missing: &mut Vec<String>) -> Result<Vec<Score>> {
        let (input, mut sum, mut run) =
            (self.job(ids[0])?.input.silenced(), Tallied::default(), None);
        for (index, &id) in ids.iter().enumerate() {
            match self.store.load(&self.job(id)?.key, &[Ending::Fine, Ending::Failed])? {
                None => missing.push(self.name(id)),
                Some(Finished { scores, region: None }) => return Ok(scores),
                Some(Finished { region: Some(region), .. }) if missing.is_empty() => {
                    if run.is_none() {
                        run = Some(input.open(NonZeroUsize::MIN)?);
                    }
                    if let Some(Player::Regions(regions)) = run.as_ref().map(|run| &run.player) {
                        sum.add(region, regions.all[index].weight)?;
                    }
                }
                Some(_) => {}
            }
        }
        let Some(run) = run.filter(|_| missing.is_empty()) else { return Ok(Vec::new()) };
        let observation = self.plan.experiment.observe_sum(sum, &run)?;
        self.plan.experiment.scores_of(&input, &observation, &run.finish(&observation.stacks)?)
    }
}

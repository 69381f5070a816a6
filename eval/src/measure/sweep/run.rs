//! Runs a sweep's jobs, and merges what they stored.

use std::num::NonZeroUsize;

use cyclestack_spec::{Caveat, Source};

use super::store::{Ending, Finished};
use super::{Job, JobId, Merged, Shard, Sweep};
use crate::error::{Error, Result};
use crate::measure::Score;
use crate::measure::experiment::RegionSum;
use crate::run::{Player, Run, in_parallel, threads_each};

impl Sweep {
    /// Runs the shard's jobs that have not finished. A run that fails does not stop the others.
    pub fn run(&self, shard: Shard, jobs: NonZeroUsize) -> Result<()> {
        let pending = self.pending(shard)?;
        self.store.create()?;
        let runs: Vec<_> = pending.chunk_by(|a, b| a.id.same_run(&b.id)).collect();
        let threads = threads_each(jobs, runs.len());
        let run = |jobs: &&[Job]| self.play(jobs, threads).map_err(|e| e.about(jobs[0].name()));
        in_parallel((&runs, "runs"), jobs, &self.progress, run).map(drop)
    }

    /// Plays one whole run, or some regions of one. Those share one pass of the emulator.
    fn play(&self, jobs: &[Job], threads: NonZeroUsize) -> Result<()> {
        let (experiment, input) = (&self.plan.experiment, &jobs[0].input);
        let save = |job: &Job, caveats: &[Caveat], finished| {
            self.keys.refuse_changes(self.keys.files_of(input))?;
            let failed = caveats.contains(&Caveat::ExitStatus);
            self.store.save(&job.key, if failed { Ending::Failed } else { Ending::Fine }, finished)
        };
        let mut run = input.open(threads)?;
        let caveats = run.caveats()?;
        let Player::Regions(regions) = &mut run.player else {
            let (observation, played) = experiment.play(&mut run, threads)?;
            let scores = experiment.scores_of(input, &observation, &played)?;
            run.tell();
            return save(&jobs[0], &played.caveats, Finished::Scores(scores));
        };
        let indices: Vec<_> = jobs.iter().filter_map(|job| job.id.region).collect();
        let all = regions.all.clone();
        let observe = |run: &mut Run, index: usize, threads| {
            let region = experiment.observe_region(run, index as u64, threads)?;
            let job = &jobs[indices.partition_point(|&earlier| earlier < index)];
            save(job, &caveats, Finished::Region(all[index].instructions.clone(), region.into()))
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
                self.store.0.display(),
                missing.len(),
                self.jobs.len()
            )));
        }
        Ok(Merged { plan: &self.plan, columns: self.grid.columns(), scores: all, values })
    }

    /// The scores of the run that these jobs make up. It adds those that have no result to `missing`.
    fn scores(&self, ids: &[JobId], missing: &mut Vec<String>) -> Result<Vec<Score>> {
        let (input, mut sum, mut run) =
            (self.job(ids[0])?.input.silenced(), RegionSum::default(), None);
        for (index, &id) in ids.iter().enumerate() {
            let job = self.job(id)?;
            let load = |ending| self.store.load(&job.key, ending, &self.progress).transpose();
            match load(Ending::Fine).or_else(|| load(Ending::Failed)).transpose()? {
                None => missing.push(job.name()),
                Some(Finished::Scores(scores)) => return Ok(scores),
                Some(Finished::Region(range, region)) if missing.is_empty() => {
                    if run.is_none() {
                        run = Some(input.open(NonZeroUsize::MIN)?);
                    }
                    if let Some(Player::Regions(regions)) = run.as_ref().map(|run| &run.player) {
                        if range != regions.all[index].instructions {
                            let cause = "the program now runs otherwise than when this job was stored; list what has changed under `depends_on`";
                            return Err(Error::new(cause).about(job.name()));
                        }
                        sum.add(*region, regions.all[index].weight)?;
                    }
                }
                Some(Finished::Region(..)) => {}
            }
        }
        let Some(run) = run.filter(|_| missing.is_empty()) else { return Ok(Vec::new()) };
        let observation = self.plan.experiment.observe_sum(sum, || run.static_code())?;
        self.plan.experiment.scores_of(&input, &observation, &run.finish(&observation.stacks)?)
    }
}

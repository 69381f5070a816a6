//! `sweep`: a large experiment that can be resumed.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use super::flags::{JobsFlag, TableFlags};
use super::{Context, Status};
use crate::error::{Error, Result};
use crate::measure::Results;
use crate::measure::paper::Provenance;
use crate::measure::sweep::{Shard, Submission, Sweep};
use crate::report::Format;
use crate::run::{Folder, Setup};

#[derive(clap::Args)]
#[command(after_help = r#"Examples:
  cyclestack sweep study.toml
  cyclestack sweep study.toml --shard 1/3
  cyclestack sweep study.toml --slurm -- --partition=batch --time=30

A sweep file:
  inputs = ["fft", "random:1"]   # default: the built-in suite
  policies = ["dip", "dt"]
  cores = ["small", "boom"]
  samples = [10000, 187500]

  [vary]
  rob = { from = 64, to = 256, times = 2 }

Other keys are named as eval's flags are. To resume a sweep, run it again."#)]
pub(super) struct Args {
    /// The sweep file
    #[arg(value_name = "SWEEP.toml", default_value = "sweep.toml")]
    file: PathBuf,
    /// The folder for finished jobs, results.csv and results.json [default: SWEEP.results]
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// Run only the Ith of N parts, counting from 1, and do not merge
    #[arg(long, value_name = "I/N", conflicts_with_all = ["merge", "slurm", "output", "format"])]
    shard: Option<Shard>,
    /// Run nothing: merge the finished jobs, and fail if one is missing
    #[arg(long, conflicts_with_all = ["slurm", "dry_run"])]
    merge: bool,
    /// Run nothing: list the jobs that are left, or with --slurm print the array's script
    #[arg(long, conflicts_with_all = ["wait", "format"])]
    dry_run: bool,
    #[command(flatten)]
    table: TableFlags,
    #[command(flatten)]
    jobs: JobsFlag,
    /// Submit a job array and a job that merges it. Each task has --jobs threads, by default one
    #[arg(long, help_heading = "Slurm")]
    slurm: bool,
    /// The most tasks in the array
    #[arg(
        long,
        value_name = "N",
        default_value = "1000",
        requires = "slurm",
        help_heading = "Slurm"
    )]
    tasks: NonZeroUsize,
    /// Wait for the merge, and print the results
    #[arg(long, requires = "slurm", help_heading = "Slurm")]
    wait: bool,
    /// Options for sbatch
    #[arg(last = true, value_name = "OPTION", requires = "slurm", help_heading = "Slurm")]
    sbatch: Vec<OsString>,
}

impl Args {
    pub fn run(self, context: &Context) -> Result<Status> {
        let folder = self.dir.clone().unwrap_or_else(|| self.file.with_extension("results"));
        let base = Setup { stores: true, ..context.base.clone() };
        let sweep = Sweep::read(&self.file, &folder, context.policies, &base)?;
        context.outputs.spare(sweep.files())?;
        let (shard, output) = (self.shard.unwrap_or(Shard::WHOLE), &self.table.output);
        let submission = Submission {
            file: &self.file,
            folder: &folder,
            tasks: self.tasks.get().min(sweep.job_count()),
            threads: self.jobs.jobs.map_or(NonZeroUsize::MIN, |_| self.jobs.get()),
            options: &self.sbatch,
            wait: self.wait,
        };
        let leaves_early = self.slurm && !self.wait;
        if leaves_early && !self.dry_run && output.output.is_some() {
            return Err(Error::new("with --slurm, --output needs --wait"));
        }
        if !self.dry_run {
            results(&folder)?.check(&RESULTS.map(|(name, _)| name))?;
        }
        // Before the array is submitted too, since its merge changes what the programs find.
        if self.merge || self.wait || self.dry_run && !self.slurm {
            sweep.survey(shard, self.jobs.get(), false)?;
        }
        match (self.slurm, self.dry_run) {
            (true, true) => output.write(submission.array_script()?)?,
            (false, true) => output.write(sweep.to_do(shard)?)?,
            (true, false) => submission.submit(&context.progress)?,
            (false, false) if self.merge => {}
            (false, false) => sweep.run(shard, self.jobs.get())?,
        }
        if !(self.dry_run || leaves_early || self.shard.is_some()) {
            let (merged, mut results) = (sweep.merge()?, results(&folder)?);
            RESULTS
                .iter()
                .try_for_each(|&(name, format)| results.write(name, merged.render(format)))?;
            results.commit(&[])?;
            // Only now: every job must find the files that the first one found.
            if !self.slurm {
                context.save_files()?;
            }
            output.write(merged.render(self.table.format))?;
        }
        Ok(Status::Fine)
    }
}

const RESULTS: [(&str, Format); 2] = [("results.csv", Format::Csv), ("results.json", Format::Json)];

fn results(folder: &Path) -> Result<Folder> {
    Folder::open(folder, "sweep", |folder, _| {
        // A paper's folder has these two as well, and its record besides.
        let merged =
            folder.join("jobs").is_dir() && Results::read(&folder.join("results.json")).is_ok();
        merged && !folder.join(Provenance::FILE).exists()
    })
}

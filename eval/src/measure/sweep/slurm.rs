//! A sweep on Slurm: an array with a task for each shard, and a job that merges them.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::error::{Error, Result};
use crate::run::folder::begins_with_words;
use crate::run::stored::executable;
use crate::run::{Folder, Progress};

const START: &str = "#!/bin/sh\nset -eu\ncd ";

/// What to hand to `sbatch`.
pub(crate) struct Submission<'a> {
    pub file: &'a Path,
    pub folder: &'a Path,
    pub tasks: usize,
    /// In each task.
    pub threads: NonZeroUsize,
    /// The user's own, for both jobs.
    pub options: &'a [OsString],
    /// Whether to return only when the merge has ended.
    pub wait: bool,
}

impl Submission<'_> {
    /// The script of the array. Each path in it is one quoted word.
    pub fn array_script(&self) -> Result<Vec<u8>> {
        let Submission { tasks, threads, .. } = self;
        self.script(&format!("--jobs {threads} --shard \"$SLURM_ARRAY_TASK_ID/{tasks}\""))
    }

    fn script(&self, flags: &str) -> Result<Vec<u8>> {
        let word = |path: &Path| {
            let path = absolute(path)?;
            let quoted = shlex::bytes::try_quote(path.as_os_str().as_encoded_bytes());
            quoted.map(|word| word.into_owned()).map_err(Error::new)
        };
        // `sbatch` stops looking for options at the first command, so no path can become one.
        let parts: [&[u8]; 11] = [
            START.as_bytes(),
            &word(Path::new("."))?,
            b"\nexec ",
            &word(&executable()?)?,
            b" sweep ",
            &word(self.file)?,
            b" --dir ",
            &word(self.folder)?,
            b" ",
            flags.as_bytes(),
            b"\n",
        ];
        Ok(parts.concat())
    }

    pub fn submit(&self, progress: &Progress) -> Result<()> {
        let logs = self.folder.join("slurm");
        let ours = |folder: &Path, name: &Path| begins_with_words(&folder.join(name), START);
        let mut scripts = Folder::open(&logs, "sweep", ours)?;
        scripts.write("array.sh", self.array_script()?)?;
        scripts.write("merge.sh", self.script("--merge")?)?;
        scripts.commit(&[])?;
        let array = [
            "--job-name=cyclestack".into(),
            format!("--cpus-per-task={}", self.threads),
            format!("--array=1-{}", self.tasks),
            format!("--output={}", log_pattern(&logs, "%A_%a.log")?),
        ];
        let array = self.sbatch(&logs.join("array.sh"), &array)?;
        progress.note(format!(
            "submitted array {array} of {} tasks; its logs go to {}",
            self.tasks,
            logs.display()
        ));
        // After a failed task the merge still runs, and says what is missing.
        let mut merge = vec![
            "--job-name=cyclestack-merge".into(),
            format!("--dependency=afterany:{array}"),
            format!("--output={}", log_pattern(&logs, "merge_%j.log")?),
        ];
        merge.extend(self.wait.then(|| "--wait".into()));
        let merge = self.sbatch(&logs.join("merge.sh"), &merge)?;
        let results = self.folder.join("results.csv");
        progress.note(format!("job {merge} merges the results into {}", results.display()));
        Ok(())
    }

    /// Submits a script, and gives its job's number.
    fn sbatch(&self, path: &Path, options: &[String]) -> Result<u64> {
        let mut sbatch = Command::new("sbatch");
        sbatch.arg("--parsable").args(options).args(self.options).arg(absolute(path)?);
        let ended = sbatch.stdin(Stdio::null()).output().map_err(|error| {
            Error::new(format!("cannot run sbatch: {error}; on another scheduler, use --shard"))
        })?;
        // It prints `NUMBER` or `NUMBER;CLUSTER`. With `--wait`, its status is the job's.
        let printed = String::from_utf8_lossy(&ended.stdout);
        let number = printed.lines().find_map(|line| line.split(';').next()?.trim().parse().ok());
        number.ok_or_else(|| {
            let said = String::from_utf8_lossy(&ended.stderr);
            let said = said.lines().collect::<Vec<_>>().join("; ");
            Error::new(format!("sbatch did not take {}: {said}", path.display()))
        })
    }
}

/// A name in `folder` as `--output` takes it, in which `%` and `\` have meanings.
fn log_pattern(folder: &Path, name: &str) -> Result<String> {
    match absolute(folder)?.to_str().filter(|folder| !folder.contains('\\')) {
        Some(folder) => Ok(format!("{}/{name}", folder.replace('%', "%%"))),
        None => Err(Error::new(format!(
            "Slurm cannot write logs under {}; give a --dir in UTF-8 and without a backslash",
            folder.display()
        ))),
    }
}

fn absolute(path: &Path) -> Result<PathBuf> {
    std::path::absolute(path).map_err(|error| Error::new(error).about(path.display()))
}

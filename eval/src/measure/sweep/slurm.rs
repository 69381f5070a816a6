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
    /// The user's own, for both jobs. They cannot undo the array or the merge's wait for it.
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
        let (options, throttle) = self.users_options()?;
        let logs = self.folder.join("slurm");
        let ours = |folder: &Path, name: &Path| begins_with_words(&folder.join(name), START);
        let mut scripts = Folder::open(&logs, "sweep", ours)?;
        scripts.write("array.sh", self.array_script()?)?;
        scripts.write("merge.sh", self.script("--merge")?)?;
        scripts.commit(&[])?;
        let array = [
            "--job-name=cyclestack".into(),
            format!("--cpus-per-task={}", self.threads),
            format!("--output={}", log_pattern(&logs, "%A_%a.log")?),
        ];
        let tasks = [format!("--array=1-{}{throttle}", self.tasks)];
        let array = sbatch(&logs.join("array.sh"), &array, &options, &tasks)?;
        progress.note(format!(
            "submitted array {array} of {} tasks; its logs go to {}",
            self.tasks,
            logs.display()
        ));
        // After a failed task the merge still runs, and says what is missing.
        let merge = [
            "--job-name=cyclestack-merge".into(),
            format!("--output={}", log_pattern(&logs, "merge_%j.log")?),
        ];
        let mut after = vec![format!("--dependency=afterany:{array}")];
        after.extend(self.wait.then(|| "--wait".into()));
        let merge = sbatch(&logs.join("merge.sh"), &merge, &options, &after)?;
        let results = self.folder.join("results.csv");
        progress.note(format!("job {merge} merges the results into {}", results.display()));
        Ok(())
    }

    /// The user's options without those that no later one can undo: `--quiet`, which hides the job's
    /// number, and `--array`. Of that one the limit on running tasks is kept, as in `%2`.
    fn users_options(&self) -> Result<(Vec<OsString>, String)> {
        let (mut kept, mut throttle) = (Vec::new(), String::new());
        let mut words = self.options.iter();
        while let Some(word) = words.next() {
            let text = word.to_str().unwrap_or_default();
            let (name, value) = text.split_once('=').unwrap_or((text, ""));
            // A long option may be abbreviated, and short ones without values may share a word.
            let is = |option: &str| name.len() > 3 && option.starts_with(name);
            let rest = text
                .strip_prefix('-')
                .map(|it| it.trim_start_matches(['H', 'O', 'Q', 's', 'v', 'W']));
            let switches = rest.and_then(|rest| text.strip_suffix(rest)).unwrap_or_default();
            let array = rest.and_then(|it| it.strip_prefix('a')).or(is("--array").then_some(value));
            if let Some(given) = array {
                let given =
                    Some(given).filter(|it| !it.is_empty()).or_else(|| words.next()?.to_str());
                let (ours, given) = (format!("1-{}", self.tasks), given.unwrap_or_default());
                throttle = given.strip_prefix(&ours).unwrap_or(given).into();
                if !(throttle.is_empty() || throttle.starts_with('%')) {
                    return Err(Error::new(format!(
                        "the array is {ours}, not {given}; set its size with --tasks, and how many run at once with --array=%N"
                    )));
                }
            }
            let others =
                switches.replace('Q', "") + rest.filter(|_| array.is_none()).unwrap_or_default();
            match (array.is_some() || switches.contains('Q'), text) {
                (true, _) => kept.extend((others != "-").then(|| others.into())),
                (_, "--" | ":") => {
                    return Err(Error::new(format!("sbatch cannot be given `{text}`")));
                }
                _ => kept.extend((!is("--quiet")).then(|| word.clone())),
            }
        }
        Ok((kept, throttle))
    }
}

/// Submits a script, and gives its job's number. Of two options that clash, `sbatch` takes the later.
fn sbatch(path: &Path, defaults: &[String], users: &[OsString], fixed: &[String]) -> Result<u64> {
    let mut sbatch = Command::new("sbatch");
    sbatch.args(defaults).args(users).arg("--parsable").args(fixed).arg(absolute(path)?);
    let ended =
        sbatch.env_remove("SBATCH_ARRAY_INX").stdin(Stdio::null()).output().map_err(|error| {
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

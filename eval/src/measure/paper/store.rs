//! A paper's finished jobs, so that a run that was stopped goes on where it was.
//!
//! Each build of cyclestack has a folder of its own, with a file for each job. The file is named by
//! the hash of the job's key, and is written whole or not at all.

use std::path::{Path, PathBuf};
use std::time::Instant;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::measure::Experiment;
use crate::measure::sweep::job_key::{JobKey, JobKeys, lanes};
use crate::run::{Input, Progress, output, stored};

/// Names the build that last finished all of a paper's jobs.
const FINISHED: &str = "finished";

#[derive(Serialize, Deserialize)]
struct StoredJob<T> {
    key: Value,
    result: T,
}

pub(crate) struct Store {
    folder: PathBuf,
    /// The hash of the executable whose jobs are used.
    build: String,
    /// Whether a job that is not there is run, or is an error.
    simulates: bool,
    keys: JobKeys,
    progress: Progress,
}

impl Store {
    /// The jobs of this very build, in the paper's folder `out`.
    pub fn new(out: &Path, progress: &Progress) -> Result<Store> {
        let keys = JobKeys::new(Vec::new())?;
        let (folder, build) = (out.join("jobs"), keys.executable.clone());
        Ok(Store { folder, build, simulates: true, keys, progress: progress.clone() })
    }

    /// The jobs of the build that last finished. None is added, so two builds' results never mix.
    pub fn finished(out: &Path, progress: &Progress) -> Result<Store> {
        let store = Store::new(out, progress)?;
        let build = stored::text(&store.folder.join(FINISHED), 1).map_err(|_| {
            Error::new("no run has finished its jobs here; leave out --redraw").about(out.display())
        })?;
        Ok(Store { build: build.trim().into(), simulates: false, ..store })
    }

    pub(super) fn finish(&self) -> Result<()> {
        output::write_bytes(Some(&self.folder.join(FINISHED)), format!("{}\n", self.build))
    }

    /// What `work` gives, unless that is here already. It must depend only on `input` and `settings`.
    pub(super) fn job<T: Serialize + DeserializeOwned>(
        &self,
        name: &str,
        (input, settings): (&Input, Value),
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let emulated = input.emulated_span()?;
        let opened = emulated.iter().flat_map(|run| run.files.read());
        let opened = opened.map(|path| (path.display().to_string(), path.to_owned()));
        let files: Vec<_> = input.files().into_iter().chain(opened).collect();
        let key = JobKey::new(&json!({
            "cyclestack": env!("CARGO_PKG_VERSION"),
            "input": input.name(),
            "core": input.core(),
            "run": input.options().portable(),
            "files": self.keys.hashes(files.iter().cloned())?,
            // A program can also see what no file holds, such as the names in a folder.
            "executed": emulated.map(|run| (run.instructions.clone(), run.addresses)),
            "settings": settings,
        }));
        let (folder, name) = (self.folder.join(&self.build), format!("{}, {name}", input.name()));
        let path = folder.join(format!("{}.json", key.hash));
        if let Ok(bytes) = std::fs::read(&path) {
            match serde_json::from_slice::<StoredJob<T>>(&bytes) {
                Ok(job) if job.key == key.json() => {
                    self.progress.note(format!("kept from before: {name}"));
                    return Ok(job.result);
                }
                _ => self.progress.note(format!("warning: {} is damaged", path.display())),
            }
        }
        if !self.simulates {
            let cause = "the finished run has no result for these arguments and files; give the same ones, or leave out --redraw";
            return Err(Error::new(cause).about(name));
        }
        let start = Instant::now();
        let job = StoredJob { key: key.json(), result: work()? };
        self.keys.refuse_changes(files.into_iter())?;
        output::create_folder(&folder)?;
        output::write(Some(&path), |out| Ok(serde_json::to_writer(out, &job)?))?;
        self.progress.note(format!("done in {} s: {name}", start.elapsed().as_secs()));
        Ok(job.result)
    }
}

/// All of an experiment that decides its scores.
pub(super) fn settings(experiment: &Experiment) -> Value {
    json!({
        "policies": lanes(experiment),
        "granularities": experiment.granularities.iter().map(|it| it.name()).collect::<Value>(),
        "rates": experiment.rates,
        "seeds": experiment.seeds,
        "trigger": experiment.trigger.name(),
        "collisions": experiment.collisions,
        "target_pct": experiment.target_pct,
    })
}

//! All that produces a job's scores. A stored job is used only under the very same key.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::SystemTime;

use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::error::{Error, Result};
use crate::measure::{Experiment, Plan};
use crate::run::{Input, stored};

/// It holds no folder and no time, so results can move between machines.
pub(crate) struct JobKey {
    /// JSON, kept as text since a sweep holds many.
    text: String,
    pub hash: String,
}

impl JobKey {
    pub fn new(key: &Value) -> JobKey {
        let text = key.to_string();
        JobKey { hash: format!("{:x}", Sha256::digest(&text)), text }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_default()
    }
}

/// A file's length and time of change.
type Stamp = (u64, Option<SystemTime>);

/// Makes keys, and reads each file once for that.
pub(crate) struct JobKeys {
    /// The hash of the running program, which holds the policies, the core and the built-in workloads.
    pub executable: String,
    pub depends_on: Vec<PathBuf>,
    files: Mutex<HashMap<PathBuf, (Stamp, String)>>,
}

impl JobKeys {
    pub fn new(depends_on: Vec<PathBuf>) -> Result<JobKeys> {
        static EXECUTABLE: LazyLock<Result<String>> =
            LazyLock::new(|| stored::hash(&stored::executable()?));
        let executable = EXECUTABLE.clone()?;
        Ok(JobKeys { executable, depends_on, files: Mutex::default() })
    }

    pub fn of(&self, plan: &Plan, input: &Input, region: Option<usize>) -> Result<JobKey> {
        let experiment = &plan.experiment;
        Ok(JobKey::new(&json!({
            "cyclestack": env!("CARGO_PKG_VERSION"),
            "executable": self.executable,
            "files": self.hashes(self.files_of(input))?,
            "conditions": plan.conditions(input),
            "region": region,
            "policies": lanes(experiment),
            "rates": experiment.rates,
            "granularities": experiment.granularities.iter().map(|g| g.name()).collect::<Value>(),
            "target_pct": experiment.target_pct,
        })))
    }

    /// The hash of each of these files, with the part that it plays.
    pub fn hashes(&self, files: impl Iterator<Item = (String, PathBuf)>) -> Result<Value> {
        files.map(|(part, path)| Ok(json!([part, self.file(&path)?.1]))).collect()
    }

    /// Scores must not be stored under the hash of a file that was replaced before they were made.
    pub fn refuse_changes(&self, mut files: impl Iterator<Item = (String, PathBuf)>) -> Result<()> {
        files.try_for_each(|(_, path)| {
            if self.file(&path)?.0 == stamp(&path)? {
                return Ok(());
            }
            Err(Error::new(format!(
                "{} changed while the jobs ran; run them again",
                path.display()
            )))
        })
    }

    pub fn files_of(&self, input: &Input) -> impl Iterator<Item = (String, PathBuf)> {
        let declared = self.depends_on.iter().map(|path| ("depends_on".into(), path.clone()));
        input.files().into_iter().chain(declared)
    }

    /// The file's stamp and hash when it was first asked for.
    fn file(&self, path: &Path) -> Result<(Stamp, String)> {
        let mut files = self.files.lock().unwrap_or_else(PoisonError::into_inner);
        if !files.contains_key(path) {
            files.insert(path.into(), (stamp(path)?, stored::hash(path)?));
        }
        Ok(files[path].clone())
    }
}

/// Each policy with its settings, at each stage at which it is rated.
pub(crate) fn lanes(experiment: &Experiment) -> Value {
    let lanes = experiment.lanes().map(|(policy, stage)| {
        let settings = policy.parameters().into_iter().map(|p| (p.name, p.value));
        json!({ "policy": policy.label(), "stage": stage.name(), "settings": Value::from_iter(settings) })
    });
    lanes.collect()
}

fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::new(format!("cannot read {}: {cause}", path.display()))
}

fn stamp(path: &Path) -> Result<Stamp> {
    match path.metadata().map_err(|error| unreadable(path, error))? {
        metadata if metadata.is_file() => Ok((metadata.len(), metadata.modified().ok())),
        _ => Err(unreadable(path, "it is not a regular file")),
    }
}

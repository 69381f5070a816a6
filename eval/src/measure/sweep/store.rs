//! Finished jobs: one file each, named by the hash of its key and written whole or not at all.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::job_key::JobKey;
use crate::error::{Error, Result};
use crate::measure::Score;
use crate::run::{Progress, output, stored};

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct StoredJob {
    format_version: u32,
    hash: String,
    #[serde(rename = "recipe")]
    key: Value,
    scores: Vec<Score>,
}

impl StoredJob {
    /// None if the file is damaged.
    fn read(path: &Path) -> Result<Option<StoredJob>> {
        let bytes = std::fs::read(path).map_err(Error::new)?;
        let job: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        stored::refuse_later(job["format_version"].as_u64(), FORMAT_VERSION)?;
        Ok(serde_json::from_value(job).ok())
    }
}

/// The folder of a sweep's results.
pub(super) struct Store(pub PathBuf);

impl Store {
    pub fn create(&self) -> Result<()> {
        output::create_folder(&self.0.join("jobs"))
    }

    fn path(&self, key: &JobKey) -> PathBuf {
        self.0.join("jobs").join(format!("{}.json", key.hash))
    }

    /// The scores that this key gave, if it has been run.
    pub fn load(&self, key: &JobKey, progress: &Progress) -> Result<Option<Vec<Score>>> {
        let path = self.path(key);
        if !path.exists() {
            return Ok(None);
        }
        let job = StoredJob::read(&path).map_err(|error| error.about(path.display()))?;
        let job = job.filter(|job| job.hash == key.hash && !job.scores.is_empty());
        if job.is_none() {
            let path = path.display();
            progress.note(format!("warning: {path} is damaged, so its job counts as not run"));
        }
        Ok(job.map(|job| job.scores))
    }

    pub fn save(&self, key: &JobKey, scores: Vec<Score>) -> Result<()> {
        let (hash, path) = (key.hash.clone(), self.path(key));
        let job = StoredJob { format_version: FORMAT_VERSION, hash, key: key.json(), scores };
        output::write_bytes(Some(&path), format!("{}\n", json!(job)))
    }
}

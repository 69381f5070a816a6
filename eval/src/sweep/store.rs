//! Finished jobs: one file each, named by the hash of its recipe and written whole or not at all.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::recipe::Recipe;
use crate::error::{Error, Result};
use crate::experiment::Score;
use crate::progress::Progress;
use crate::{output, stored};

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct StoredJob {
    format_version: u32,
    hash: String,
    recipe: Value,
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
pub(super) struct Store(PathBuf);

impl Store {
    pub fn new(folder: PathBuf) -> Store {
        Store(folder)
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    pub fn create(&self) -> Result<()> {
        create_folder(&self.0.join("jobs"))
    }

    fn path(&self, recipe: &Recipe) -> PathBuf {
        self.0.join("jobs").join(format!("{}.json", recipe.hash))
    }

    /// The scores that this recipe gave, if it has been run.
    pub fn load(&self, recipe: &Recipe, progress: &Progress) -> Result<Option<Vec<Score>>> {
        let path = self.path(recipe);
        if !path.exists() {
            return Ok(None);
        }
        let job = StoredJob::read(&path).map_err(|error| error.about(path.display()))?;
        let job = job.filter(|job| job.hash == recipe.hash && !job.scores.is_empty());
        if job.is_none() {
            progress.note(format!(
                "warning: {} is damaged, so its job counts as not run",
                path.display()
            ));
        }
        Ok(job.map(|job| job.scores))
    }

    pub fn save(&self, recipe: &Recipe, scores: Vec<Score>) -> Result<()> {
        let (hash, path) = (recipe.hash.clone(), self.path(recipe));
        let job = StoredJob { format_version: FORMAT_VERSION, hash, recipe: recipe.json(), scores };
        output::write_bytes(Some(&path), format!("{}\n", json!(job)))
    }
}

pub(super) fn create_folder(path: &Path) -> Result<()> {
    std::fs::create_dir_all(path)
        .map_err(|error| Error::new(format!("cannot create {}: {error}", path.display())))
}

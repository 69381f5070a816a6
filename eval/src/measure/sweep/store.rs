//! Finished jobs: one file each, named by the hash of its key and written whole or not at all.

use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::job_key::JobKey;
use crate::error::{Error, Result};
use crate::measure::Score;
use crate::measure::experiment::ObservedRegion;
use crate::run::{Progress, output, stored};

const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct StoredJob {
    format_version: u32,
    hash: String,
    #[serde(rename = "recipe")]
    key: Value,
    #[serde(default)]
    scores: Vec<Score>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    region: Option<(Range<u64>, ObservedRegion)>,
}

/// What a job gives: the scores of a whole run, or what is added up to give them.
pub(super) enum Finished {
    Scores(Vec<Score>),
    /// With the instructions that it was of.
    Region(Range<u64>, Box<ObservedRegion>),
}

/// How a job's program ended, which decides where the job is stored.
#[derive(Clone, Copy)]
pub(super) enum Ending {
    Fine,
    /// With an error status. The job can be merged, but the next run does it again.
    Failed,
}

impl StoredJob {
    /// None if the file is damaged.
    fn read(path: &Path) -> Result<Option<StoredJob>> {
        #[derive(Deserialize)]
        struct Version {
            format_version: u64,
        }
        let bytes = std::fs::read(path).map_err(Error::new)?;
        let version = serde_json::from_slice(&bytes).map(|it: Version| it.format_version);
        stored::refuse_later(version.ok(), FORMAT_VERSION)?;
        Ok(serde_json::from_slice(&bytes).ok())
    }
}

/// The folder of a sweep's results.
pub(super) struct Store(pub PathBuf);

impl Store {
    pub fn create(&self) -> Result<()> {
        output::create_folder(&self.0.join("jobs"))
    }

    fn path(&self, key: &JobKey, ending: Ending) -> PathBuf {
        self.0.join(["jobs", "failed"][ending as usize]).join(format!("{}.json", key.hash))
    }

    /// What the job of this key gave, if it has been run and ended so.
    pub fn load(
        &self,
        key: &JobKey,
        ending: Ending,
        progress: &Progress,
    ) -> Result<Option<Finished>> {
        let path = self.path(key, ending);
        if !path.exists() {
            return Ok(None);
        }
        let job = StoredJob::read(&path).map_err(|error| error.about(path.display()))?;
        let finished = job.filter(|job| job.hash == key.hash).and_then(|job| match job.region {
            Some((range, region)) => Some(Finished::Region(range, region.into())),
            None => (!job.scores.is_empty()).then_some(Finished::Scores(job.scores)),
        });
        if finished.is_none() {
            let path = path.display();
            progress.note(format!("warning: {path} is damaged, so its job counts as not run"));
        }
        Ok(finished)
    }

    pub fn save(&self, key: &JobKey, ending: Ending, finished: Finished) -> Result<()> {
        let (scores, region) = match finished {
            Finished::Scores(scores) => (scores, None),
            Finished::Region(range, region) => (Vec::new(), Some((range, *region))),
        };
        let (hash, path) = (key.hash.clone(), self.path(key, ending));
        let job =
            StoredJob { format_version: FORMAT_VERSION, hash, key: key.json(), scores, region };
        output::create_folder(path.parent().unwrap_or(&self.0))?;
        output::write(Some(&path), |out| {
            serde_json::to_writer(&mut *out, &job).map_err(Into::into).and_then(|()| writeln!(out))
        })
    }
}

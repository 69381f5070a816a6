//! The finished jobs of a sweep or a paper, so that a run that was stopped goes on where it was.
//!
//! A job is one file, which is named by the digest of all that produced it, and is written whole or
//! not at all.

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use cyclestack_model::Digest;
use cyclestack_spec::Caveat;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::{Error, Result};
use crate::measure::Experiment;
use crate::run::{FileDigests, Input, Progress, Reads, output, stored};

const FORMAT_VERSION: u32 = 1;
/// Names the build that last finished all of its jobs.
const FINISHED: &str = "jobs/.cyclestack-finished";

/// All that produces a job's result. It holds no folder and no time, so jobs can move between machines.
pub(crate) struct JobKey {
    /// JSON, kept as text since a sweep holds many.
    recipe: String,
    hash: Digest,
}

#[derive(Serialize)]
struct StoredJob<'a, T> {
    format_version: u32,
    hash: Digest,
    recipe: Value,
    #[serde(flatten)]
    result: &'a T,
}

/// How a job's program ended, which decides where the job is stored.
#[derive(Clone, Copy)]
pub(crate) enum Ending {
    Fine,
    /// With an error status. The job can be reported, but the next run does it again.
    Failed,
}

pub(crate) struct Store {
    pub folder: PathBuf,
    /// The digest of the executable whose jobs are used. That holds the policies and the model.
    build: Digest,
    /// Whether a job that is not there may be run.
    pub simulates: bool,
    progress: Progress,
}

impl Store {
    /// The jobs of this very build, under `folder`.
    pub fn new(folder: &Path, progress: &Progress) -> Result<Store> {
        static BUILD: LazyLock<Result<Digest>> =
            LazyLock::new(|| FileDigests::default().of(&stored::executable()?));
        let (build, progress) = (BUILD.clone()?, progress.clone());
        Ok(Store { folder: folder.into(), build, simulates: true, progress })
    }

    /// The jobs of the build that last finished. None is added, so two builds' results never mix.
    pub fn finished(folder: &Path, progress: &Progress) -> Result<Store> {
        let text = stored::text(&folder.join(FINISHED), 1).unwrap_or_default();
        let build = serde_json::from_str(&text).map_err(|_| {
            let cause = "no run has finished its jobs here; leave out --redraw";
            Error::new(cause).about(folder.display())
        })?;
        Ok(Store { folder: folder.into(), build, simulates: false, progress: progress.clone() })
    }

    pub fn finish(&self) -> Result<()> {
        output::create_folder(&self.folder.join("jobs"))?;
        output::write_bytes(Some(&self.folder.join(FINISHED)), json!(self.build).to_string())
    }

    /// The key of the job that does `work` on `input`. A program runs in the emulator for this, once.
    pub fn key(&self, input: &Input, work: Value) -> Result<JobKey> {
        Ok(self.key_of(input, &*input.reads()?, work))
    }

    /// The digest of all that decides the execution of an input that has these `reads`.
    pub fn recipe(&self, input: &Input, reads: &Reads) -> Digest {
        self.key_of(input, reads, Value::Null).hash
    }

    fn key_of(&self, input: &Input, reads: &Reads, work: Value) -> JobKey {
        let recipe = json!({
            "executable": self.build,
            "input": input.name(),
            "core": input.core(),
            "run": input.options().portable(),
            "digests": { "program": reads.program, "files": reads.files, "functions": reads.functions },
            "work": work,
        });
        let recipe = recipe.to_string();
        JobKey { hash: Digest::of(&recipe), recipe }
    }

    fn path(&self, key: &JobKey, ending: Ending) -> PathBuf {
        self.folder.join(["jobs", "failed"][ending as usize]).join(format!("{}.json", key.hash))
    }

    /// What the job of this key gave, if it has been run and ended in one of these ways.
    pub fn load<T: DeserializeOwned>(&self, key: &JobKey, endings: &[Ending]) -> Result<Option<T>> {
        #[derive(Deserialize)]
        struct Head {
            format_version: u64,
            hash: Option<Digest>,
        }
        let mut paths = endings.iter().map(|&ending| self.path(key, ending));
        let Some(path) = paths.find(|path| path.exists()) else { return Ok(None) };
        let about = |error: Error| error.about(path.display());
        let bytes = std::fs::read(&path).map_err(Error::new).map_err(about)?;
        let head = serde_json::from_slice::<Head>(&bytes).ok();
        stored::refuse_later(head.as_ref().map(|it| it.format_version), FORMAT_VERSION)
            .map_err(about)?;
        let ours = head.filter(|head| head.hash == Some(key.hash));
        let result = ours.and_then(|_| serde_json::from_slice(&bytes).ok());
        if result.is_none() {
            let path = path.display();
            self.progress.note(format!("warning: {path} is damaged, so its job counts as not run"));
        }
        Ok(result)
    }

    /// Stores what a job on `input` gave, with these caveats on its execution.
    pub fn save<T: Serialize>(
        &self,
        (key, input): (&JobKey, &Input),
        caveats: &[Caveat],
        result: &T,
    ) -> Result<()> {
        // The emulator stops a program whose files have changed. This does the same for a trace.
        input.digests(&Default::default())?;
        input.recording().and(input.path()).map(|it| input.setup.digests.of(it)).transpose()?;
        let failed = caveats.contains(&Caveat::ExitStatus);
        let path = self.path(key, if failed { Ending::Failed } else { Ending::Fine });
        let recipe = serde_json::from_str(&key.recipe).unwrap_or_default();
        let job = StoredJob { format_version: FORMAT_VERSION, hash: key.hash, recipe, result };
        output::create_folder(path.parent().unwrap_or(&self.folder))?;
        output::write(Some(&path), |out| {
            serde_json::to_writer(&mut *out, &job).map_err(Into::into).and_then(|()| writeln!(out))
        })
    }
}

impl Experiment {
    /// All of it that decides its scores.
    pub(crate) fn settings(&self) -> Value {
        let lanes = self.lanes().map(|(policy, stage)| {
            let settings =
                Value::from_iter(policy.parameters().into_iter().map(|p| (p.name, p.value)));
            json!({ "policy": policy.label(), "stage": stage.name(), "settings": settings })
        });
        json!({
            "policies": lanes.collect::<Value>(),
            "granularities": self.granularities.iter().map(|it| it.name()).collect::<Value>(),
            "rates": self.rates,
            "seeds": self.seeds,
            "trigger": self.trigger.name(),
            "collisions": self.collisions,
            "bias": self.bias,
            "target_pct": self.target_pct,
        })
    }
}

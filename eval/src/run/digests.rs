//! What a result was measured on, in a form that can be compared and published.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::SystemTime;

use cyclestack_model::Digest;
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

/// The three things besides its options that decide an execution.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Digests {
    /// Every field of the core but its name; none for a trace.
    pub core: Option<Digest>,
    /// The executable, or a trace's `--elf`.
    pub program: Option<Digest>,
    /// What a program read or sought in vain, and the files that options name. A trace is one.
    pub files: Digest,
}

/// One of the [`Digests`].
#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(crate) enum Subject {
    Core,
    Program,
    Files,
}

impl Digests {
    /// Where these differ from others. Another program reads otherwise, so then the files do not count.
    pub fn differences(&self, other: &Digests) -> Vec<Subject> {
        let program = (self.program != other.program).then_some(Subject::Program);
        let files = (self.files != other.files).then_some(Subject::Files);
        (self.core != other.core)
            .then_some(Subject::Core)
            .into_iter()
            .chain(program.or(files))
            .collect()
    }
}

/// All that an input's run will read, as the emulator alone finds it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Reads {
    pub program: Option<Digest>,
    pub files: Digest,
    /// The names and ranges of its functions, which may come from files that it does not read.
    pub functions: Digest,
    /// Each file that is read, by its last name, so that a change can be named.
    pub by_file: BTreeMap<String, Digest>,
}

/// Reads each file once for its digest. Clones share what they know.
#[derive(Clone, Default)]
pub(crate) struct FileDigests(Arc<Mutex<HashMap<PathBuf, (Stamp, Digest)>>>);

/// A file's length and time of change.
type Stamp = (u64, Option<SystemTime>);

impl FileDigests {
    /// It fails if the file has changed since it was first asked for.
    pub fn of(&self, path: &Path) -> Result<Digest> {
        let unreadable = |error| Error::new(format!("cannot read {}: {error}", path.display()));
        let file = std::fs::File::open(path).map_err(unreadable)?;
        let stamp = file.metadata().map(|it| (it.len(), it.modified().ok())).map_err(unreadable)?;
        let known = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let earlier = known().get(path).copied();
        let (first, digest) = match earlier {
            Some(earlier) => earlier,
            None => (stamp, Digest::read(file).map_err(unreadable)?),
        };
        known().insert(path.into(), (first, digest));
        let changed = "has changed since this command first read it; run it again";
        (first == stamp)
            .then_some(digest)
            .ok_or(Error::new(format!("{} {changed}", path.display())))
    }
}

/// Starts what stands in for a word that must not be published.
pub(crate) const HIDDEN: &str = "[hidden ";

/// A variable without its value. Enough of a digest stays to tell when that changes.
pub(crate) fn hide_value(variable: &str) -> String {
    match variable.split_once('=') {
        Some((name, value)) if !value.starts_with(HIDDEN) => {
            format!("{name}={HIDDEN}{:.8}]", Digest::of(variable))
        }
        _ => variable.into(),
    }
}

/// The same for a word that holds an absolute path, as in `/a/b`, `-I/a/b` or `--in=/a/b`.
pub(crate) fn hide_path(word: &str) -> String {
    let flagged = word.get(2..).filter(|_| word.starts_with('-'));
    let mut parts = word.split(['=', ':', ',', ' ', '@', '"', '\'', '<', '>']).chain(flagged);
    match word.rsplit_once('/') {
        Some((_, name)) if parts.any(|part| part.starts_with('/')) => {
            format!("{HIDDEN}{:.8}]/{name}", Digest::of(word))
        }
        _ => word.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_hidden_stays_as_it_is_and_still_tells_a_change() {
        for word in ["/home/a/x", "--in=/home/a/x", "-I/home/a/x", "y:/home/a/x"] {
            let hidden = hide_path(word);
            assert!(!hidden.contains("home") && hidden.ends_with("/x"), "{hidden}");
            assert_eq!(hide_path(&hidden), hidden);
            assert_ne!(hide_path(&word.replace("/a/", "/b/")), hidden);
        }
        assert_eq!(["a/b", "./b", "s/a/b/"].map(hide_path), ["a/b", "./b", "s/a/b/"]);
        let hidden = hide_value("KEY=secret");
        assert!(hidden.starts_with("KEY=") && !hidden.contains("secret"));
        assert_eq!(hide_value(&hidden), hidden);
        assert_ne!(hide_value("KEY=other"), hidden);
    }
}

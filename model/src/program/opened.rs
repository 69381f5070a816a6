//! The host's files that a run has used.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use crate::digest::Digest;

/// A part of a file that was mapped as code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct CodeMapping {
    pub(crate) path: PathBuf,
    pub(crate) addresses: Range<u64>,
    /// The place in the file of the first address.
    pub(crate) offset: u64,
}

/// What a run has read, and where it has loaded the files that hold code. A library's addresses are
/// never given to another, so a later state of a run names all that an earlier does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OpenedFiles {
    answers: Digest,
    read: BTreeMap<PathBuf, Digest>,
    pub(crate) code: Vec<CodeMapping>,
    /// Whether it has run any code of the vDSO.
    pub(crate) has_kernel_code: bool,
    pub(crate) sysroot: Option<PathBuf>,
}

impl OpenedFiles {
    /// Of all that the host has told the run: bytes, sizes, names in folders, and which files are
    /// not there. It does not depend on where the files are.
    pub fn digest(&self) -> Digest {
        self.answers
    }

    /// The files of the host that it has read, by their paths without links, each with the digest
    /// of what was read. The interpreter and libraries are among them; the executable is not.
    pub fn read(&self) -> impl Iterator<Item = (&Path, Digest)> {
        self.read.iter().map(|(path, &digest)| (&**path, digest))
    }

    pub(crate) fn add_answer(&mut self, answer: impl AsRef<[u8]>) {
        self.answers = self.answers.then(answer);
    }

    pub(crate) fn add_read(&mut self, path: &Path, bytes: &[u8]) {
        let file = self.read.entry(path.into()).or_default();
        *file = file.then(bytes);
        self.answers = self.answers.then(*file);
    }

    pub(crate) fn add_code(&mut self, mapping: CodeMapping) {
        if !self.code.contains(&mapping) {
            self.code.push(mapping);
        }
    }
}

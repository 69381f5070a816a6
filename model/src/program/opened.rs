//! The host's files that a run has used.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

/// A part of a file that was mapped as code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct CodeMapping {
    pub(crate) path: PathBuf,
    pub(crate) addresses: Range<u64>,
    /// The place in the file of the first address.
    pub(crate) offset: u64,
}

/// The files that a run has read, and where it has loaded those that hold code. A library's
/// addresses are never given to another, so a later state of a run names all that an earlier does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct OpenedFiles {
    pub(crate) read: BTreeSet<PathBuf>,
    pub(crate) code: Vec<CodeMapping>,
    /// Whether it has switched threads or handled a signal.
    pub(crate) has_kernel_code: bool,
    pub(crate) sysroot: Option<PathBuf>,
}

impl OpenedFiles {
    /// The regular files of the host that were opened for reading, sorted, by their paths without
    /// links. Standard input, the interpreter and libraries are among them; the executable is not.
    pub fn read(&self) -> impl Iterator<Item = &Path> {
        self.read.iter().map(PathBuf::as_path)
    }

    /// Adds those of another part of the same run.
    pub fn merge(&mut self, other: &OpenedFiles) {
        self.read.extend(other.read.iter().cloned());
        other.code.iter().cloned().for_each(|mapping| self.add_code(mapping));
        self.has_kernel_code |= other.has_kernel_code;
        self.sysroot.clone_from(&other.sysroot);
    }

    pub(crate) fn add_code(&mut self, mapping: CodeMapping) {
        if !self.code.contains(&mapping) {
            self.code.push(mapping);
        }
    }
}

//! What is learnt of an input without the core: how its program ends, and what it reads.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use cyclestack_model::{Digest, Environment, OpenedFiles, Output, Survey, Symbols};
use cyclestack_spec::Caveat;
use serde_json::json;

use super::digests::{Digests, Reads};
use super::input::{Emulated, Input, Origin};
use crate::error::{Error, Result};

impl Input {
    /// Runs its program in the emulator alone, once for all clones, and checks how that ends.
    pub(crate) fn emulated(&self) -> Result<Arc<Emulated>> {
        let emulate = || {
            let program = self.program().ok_or_else(|| Error::new("a trace cannot be run"))?;
            let survey = Survey::of(program, &self.checked_environment(), self.setup.span)?;
            let Survey { stretches, addresses, exit_status, output, files, .. } = survey;
            exit_status.map(|status| self.check_ending(status, &output)).transpose()?;
            let (first, last) = (&stretches[0], &stretches[stretches.len() - 1]);
            let (instructions, addresses) = (first.start..last.end, addresses.len());
            Ok(Arc::new(Emulated { instructions, addresses, exit_status, files }))
        };
        self.emulated.get_or_init(emulate).clone().map_err(|error| error.about(self.name()))
    }

    /// Its environment, with the output captured if that is to be compared.
    pub(super) fn checked_environment(&self) -> Environment {
        let mut environment = self.setup.environment.clone();
        if self.setup.options.executable.stdout.is_some() {
            environment.output = Output::CaptureStdout;
        }
        environment
    }

    pub(super) fn check_ending(&self, status: u8, output: &[u8]) -> Result<Option<Caveat>> {
        let caveat = self.exit_caveat(Some(status))?;
        if let Some(file) = &self.setup.options.executable.stdout
            && std::fs::read(&file.0).map_err(|error| Error::new(error).about(file.0.display()))?
                != output
        {
            return Err(Error::new(format!("its output is not that in {}", file.0.display())));
        }
        Ok(caveat)
    }

    /// Refuses a status other than the stated one. Built-in programs return checksums.
    pub(super) fn exit_caveat(&self, status: Option<u8>) -> Result<Option<Caveat>> {
        match (status, self.setup.options.exit_status.map(|stated| stated.0)) {
            (Some(status), Some(stated)) if u64::from(status) != stated => {
                let advice = "check its arguments and files, or its `exit_status`";
                let cause = format!("it exited with status {status}, and not {stated}; {advice}");
                Err(Error::new(cause).about(self.name()))
            }
            (Some(1..), None) if self.is_own_executable() => Ok(Some(Caveat::ExitStatus)),
            _ => Ok(None),
        }
    }

    /// The files that cyclestack itself reads to make the execution.
    fn own_files(&self) -> impl Iterator<Item = PathBuf> {
        let options = self.options();
        let named = [options.regions.simpoints, options.regions.weights, options.trace.labels];
        let traces = self.paths().filter(|_| self.program().is_none());
        traces.chain(named.into_iter().flatten().map(|file| file.0))
    }

    pub(crate) fn core_digest(&self) -> Option<Digest> {
        let mut fields = json!(self.core()?);
        fields["name"].take();
        Some(Digest::of(fields.to_string()))
    }

    /// Those of a run that opened these files. None if it comes through a pipe.
    pub(crate) fn digests(&self, opened: &OpenedFiles) -> Result<Option<Digests>> {
        if let Some(recording) = self.recording() {
            return Ok(recording.recorded.digests);
        }
        let (known, elf) = (&self.setup.digests, self.options().trace.elf.pop());
        if self.is_stdin() || self.own_files().any(|path| !path.is_file()) {
            return Ok(None);
        }
        let program = match self.program() {
            Some(program) => Some(program.digest()),
            None => elf.map(|file| known.of(&file.0)).transpose()?,
        };
        // No program of our own reads a file.
        let read = if self.is_own_executable() { opened.digest() } else { Digest::default() };
        let read = self.simpoints().iter().fold(read, |all, it| all.then(it.weight.to_string()));
        let add = |all: Digest, path: PathBuf| known.of(&path).map(|file| all.then(file));
        Ok(Some(Digests {
            core: self.core_digest(),
            program,
            files: self.own_files().try_fold(read, add)?,
        }))
    }

    /// Those that a play of it will have.
    pub(crate) fn expected_digests(&self) -> Result<Digests> {
        if let Some(recording) = self.recording() {
            let cause = "it was recorded from a pipe, so it cannot be told from another run";
            return recording.recorded.digests.ok_or(Error::new(cause).about(self.subject()));
        }
        let Reads { program, files, .. } = *self.reads()?;
        Ok(Digests { core: self.core_digest(), program, files })
    }

    /// It is found once for all clones.
    pub(crate) fn reads(&self) -> Result<Arc<Reads>> {
        let find = || {
            let emulated = self.is_own_executable().then(|| self.emulated()).transpose()?;
            let reads =
                self.reads_with(&emulated.map(|it| it.files.clone()).unwrap_or_default())?;
            let piped = || Error::new("a pipe can be read only once; save the trace to a file");
            reads.map(Arc::new).ok_or_else(piped)
        };
        self.reads.get_or_init(find).clone()
    }

    /// Those of a run that opened these files. None if it comes through a pipe.
    pub(crate) fn reads_with(&self, opened: &OpenedFiles) -> Result<Option<Reads>> {
        let (mut functions, mut read) = (Digest::default(), Vec::new());
        if let Some(program) = self.program().filter(|_| self.is_own_executable()) {
            for function in Symbols::of_run(program, opened).functions() {
                functions = functions.then(format!("{:?} {}", function.range, function.name));
            }
            read.extend(opened.read().map(|(path, digest)| Ok((digest, path.to_owned()))));
        }
        let (program, files) = match (self.origin(), self.digests(opened)?) {
            (Origin::Recording(_, path), _) => (None, self.setup.digests.of(path)?),
            (_, Some(Digests { program, files, .. })) => (program, files),
            (_, None) => return Ok(None),
        };
        let own = self.own_files().map(|path| Ok((self.setup.digests.of(&path)?, path)));
        let mut by_file = BTreeMap::<String, Digest>::new();
        for (digest, path) in own.chain(read).collect::<Result<Vec<_>>>()? {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into();
            by_file.entry(name).and_modify(|all| *all = all.then(digest)).or_insert(digest);
        }
        Ok(Some(Reads { program, files, functions, by_file }))
    }
}

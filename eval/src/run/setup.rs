//! How inputs are run: a description's options, put to use.

use std::path::Path;

use cyclestack_model::trace::TraceOptions;
use cyclestack_model::{CoreConfig, Environment, Span, Symbols};

use super::description::RunOptions;
use super::digests::FileDigests;
use super::progress::Progress;
use crate::error::{Error, Result};

/// The longest run that is cut into regions. The emulator takes about a day for it.
const MAX_INSTRUCTIONS_IN_REGIONS: u64 = 10_000_000_000_000;

/// How inputs are run.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Setup {
    /// The core that runs programs.
    pub core: CoreConfig,
    /// The part of an execution that is measured.
    pub span: Span,
    /// What a program sees of the world.
    pub environment: Environment,
    /// How traces are read.
    pub trace: TraceOptions,
    /// The symbols of traces.
    pub symbols: Option<Symbols>,
    /// The options that it was made from, if it was.
    pub(crate) options: RunOptions,
    pub(crate) progress: Progress,
    /// Whether scores say what they were measured on, for which a trace is read once more.
    pub(crate) stores: bool,
    pub(crate) digests: FileDigests,
    /// Whether a program whose run is cut short goes on in the emulator, to see how it ends.
    pub(crate) runs_on: bool,
}

impl RunOptions {
    /// The setup on the first of the cores. Paths are taken from `folder`. It shares the files that
    /// programs find, and where notes go, with `base`.
    pub fn setup(&self, folder: &Path, base: &Setup) -> Result<Setup> {
        let RunOptions { executable, trace: given, .. } = self.clone();
        let mut environment = base.environment.beside();
        environment.arguments = executable.arguments;
        environment.input = executable.stdin.map(|file| file.0);
        environment.writable = executable.allow_write.map(|folder| folder.0);
        environment.sysroot = executable.sysroot.map(|folder| folder.0);
        environment.directory = executable.directory.map(|folder| folder.0);
        environment.variables =
            executable.environment.iter().map(|it| it.name_and_value()).collect();
        environment.between_markers = executable.between_markers;
        if let Some(mib) = self.memory_limit {
            environment.memory_limit = mib.saturating_mul(1 << 20);
        }
        // Who bounds the run has no need to be saved from a program that never ends.
        if self.instructions.is_some() {
            environment.instruction_limit = u64::MAX;
        } else if self.has_regions() {
            environment.instruction_limit = MAX_INSTRUCTIONS_IN_REGIONS;
        }
        let mut trace = TraceOptions::default();
        let stage = |name: Option<String>| name.map(|name| name.trim().to_owned());
        (trace.format, trace.producer) = (given.trace_format, given.producer);
        (trace.tick_period, trace.frontend_depth) = (given.tick_period, given.frontend_depth);
        (trace.width, trace.replays) = (given.width.map(|width| width.0 as u32), given.replays);
        trace.dispatch_stage = stage(given.dispatch_stage);
        trace.commit_stage = stage(given.commit_stage);
        (trace.thread, trace.labels) = (given.thread, given.labels.map(|file| file.0));
        if given.elf.len() > 1 {
            return Err(Error::new("`elf`: give one value"));
        }
        let core = self.core.first().map(|name| core_named(folder, name)).transpose()?;
        // SimPoint's intervals are counted from the program's start, so there a warm-up moves nothing.
        let warmup = self.warmup.filter(|_| self.regions.simpoints.is_none());
        Ok(Setup {
            core: core.unwrap_or_default(),
            span: Span::new(self.skip.unwrap_or(0), warmup, self.instructions),
            environment,
            trace,
            symbols: given.elf.first().map(|file| Symbols::load(&file.0)).transpose()?,
            options: self.clone(),
            ..base.clone()
        })
    }
}

/// A preset's name, or the path of a core file from `folder`.
pub(crate) fn core_named(folder: &Path, name: &Path) -> Result<CoreConfig> {
    let bare = name.extension().is_none() && name.components().count() == 1;
    let path = folder.join(name);
    match CoreConfig::preset(&name.to_string_lossy()) {
        Ok(_) if path.is_file() => Err(Error::new(format!(
            "`{0}` is both a preset and a file; write `./{0}` for the file, or rename it",
            name.display()
        ))),
        preset if bare && !path.is_file() => Ok(preset?),
        _ => Ok(CoreConfig::load(path)?),
    }
}

//! The keys that say how inputs are run. Each means what the flag of its name does.

use std::convert::Infallible;
use std::path::PathBuf;

use cyclestack_model::Symbols;
use cyclestack_model::trace::TraceOptions;

use super::{Section, count_within};
use crate::count::count;
use crate::error::{Error, Result};
use crate::input::{Input, Origin, Setup};
use crate::progress::Progress;

/// The setup on the default core, and the file of its symbols.
pub(super) fn read(section: &mut Section, progress: &Progress) -> Result<(Setup, Option<PathBuf>)> {
    let folder = section.folder().to_owned();
    let file = |name: &str| {
        let path = folder.join(name.trim());
        path.is_file().then(|| path.clone()).ok_or_else(|| format!("{} is no file", path.display()))
    };
    let word = |text: &str| Ok::<_, Infallible>(text.trim().to_owned());
    let mut setup = Setup { progress: progress.clone(), ..Setup::default() };
    let Setup { span, environment, trace, .. } = &mut setup;

    span.skip = section.one(&["skip"], count)?.unwrap_or(0);
    span.warmup = section.one(&["warmup"], count)?.unwrap_or(0);
    span.instructions = section.one(&["instructions"], count)?;

    environment.arguments = section.many(&["arguments"], str::parse)?;
    environment.input = section.one(&["stdin"], file)?;
    if let Some(mib) = section.one(&["memory_limit"], count)? {
        environment.memory_limit = mib.saturating_mul(1 << 20);
    }

    let elf = section.one(&["elf"], file)?;
    trace.format = section.one(&["trace_format"], |text| text.trim().parse())?;
    trace.width = section.one(&["width"], |text| {
        count_within(text, 1, cyclestack_spec::Machine::MAX_WIDTH.into()).map(|width| width as u32)
    })?;
    trace.replays = section.one(&["replays"], |text| text.trim().parse())?.unwrap_or_default();
    trace.tick_period = section.one(&["tick_period"], count)?;
    trace.frontend_depth = section.one(&["frontend_depth"], count)?;
    trace.dispatch_stage = section.one(&["dispatch_stage"], word)?;
    trace.commit_stage = section.one(&["commit_stage"], word)?;
    trace.producer = section.one(&["producer"], |text| text.trim().parse())?;
    trace.thread = section.one(&["thread"], count)?;
    trace.labels = section.one(&["labels"], file)?;

    let symbols = elf.as_ref().map(Symbols::load).transpose();
    setup.symbols = symbols.map_err(|error| section.place.error(error))?;
    Ok((setup, elf))
}

/// A key that applies to none of the inputs would leave the user believing that it had.
pub(super) fn refuse_idle_keys(setup: &Setup, names_cores: bool, inputs: &[Input]) -> Result<()> {
    let none = |test: fn(&Input) -> bool| !inputs.iter().any(test);
    let for_traces = setup.trace != TraceOptions::default() || setup.symbols.is_some();
    let for_executables =
        !setup.environment.arguments.is_empty() || setup.environment.input.is_some();
    let idle = if names_cores && none(|input| input.program().is_some()) {
        "`core` applies to programs, and a trace has already run on a core of its own"
    } else if for_traces && none(|input| input.program().is_none()) {
        "`elf`, `width` and the other keys for traces do not apply to programs"
    } else if for_executables && none(|input| matches!(input.origin(), Origin::Executable(..))) {
        "`arguments` and `stdin` apply only to an executable of your own"
    } else {
        return Ok(());
    };
    Err(Error::new(format!("{idle}; leave that out")))
}

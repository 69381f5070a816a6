//! A program or a trace, with all that is needed to run it.

use std::borrow::Cow;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use cyclestack_model::trace::TraceFile;
use cyclestack_model::{CoreConfig, OpenedFiles, Output, Program, Simulation};

use super::description::{RunOptions, TraceFileOptions};
use super::digests::Reads;
use super::progress::Progress;
use super::recording::Recording;
use super::setup::Setup;
use super::simpoints::SimPoint;
use crate::error::{Error, Result};

/// Something that gives an execution, with all that is needed to run it.
#[derive(Clone)]
pub struct Input {
    pub(super) name: String,
    pub(super) origin: Origin,
    pub(crate) setup: Setup,
    /// The suite file that gave it, with options of its own.
    pub(super) suite: Option<PathBuf>,
    pub(super) emulated: Arc<OnceLock<Result<Arc<Emulated>>>>,
    pub(super) reads: Arc<OnceLock<Result<Arc<Reads>>>>,
    /// What is played, if that is a stretch of its run that starts from a checkpoint.
    pub(super) stretch: Option<Simulation>,
}

#[derive(Clone)]
pub(crate) enum Origin {
    Builtin(Program),
    Random(Program),
    Executable(Program, PathBuf),
    /// Of a pipeline, or of instructions.
    Trace(TraceFile),
    SimPoints(Vec<SimPoint>),
    Recording(Arc<Recording>, PathBuf),
}

/// What the emulator alone finds of a program's run.
pub(crate) struct Emulated {
    /// From the first that is measured to the last. Only markers leave gaps in between.
    pub instructions: Range<u64>,
    /// How many addresses those have.
    pub addresses: usize,
    /// If the program ended within them.
    pub exit_status: Option<u8>,
    pub files: OpenedFiles,
}

impl Input {
    pub(super) fn new(name: String, origin: Origin, setup: Setup) -> Input {
        let (emulated, reads) = Default::default();
        Input { name, origin, setup, suite: None, emulated, reads, stretch: None }
    }

    /// Those of its options that bear on it.
    pub(crate) fn options(&self) -> RunOptions {
        let options = self.setup.options.clone();
        match self.program() {
            Some(_) => RunOptions { trace: Default::default(), ..options },
            None => RunOptions {
                executable: Default::default(),
                regions: Default::default(),
                ..options
            },
        }
    }

    /// Its own file, and those that its options name.
    pub(crate) fn files(&self) -> Vec<PathBuf> {
        self.paths().chain(self.options().files()).collect()
    }

    /// Its own file, or those of its SimPoints.
    pub(super) fn paths(&self) -> impl Iterator<Item = PathBuf> {
        let points = self.simpoints().iter().filter_map(|point| point.file.path());
        self.path().into_iter().chain(points).map(Path::to_owned)
    }

    /// Those files, its suite's, and those among its arguments. No result may replace one.
    pub(crate) fn all_files(&self) -> impl Iterator<Item = PathBuf> {
        let executable = self.options().executable;
        let folder = executable.directory.map(|folder| folder.0).unwrap_or_default();
        let arguments = executable.arguments.into_iter().map(move |word| folder.join(word));
        self.files().into_iter().chain(arguments).chain(self.suite.clone())
    }

    /// The same input on another core. A trace of a pipeline is not changed by that.
    pub(crate) fn on(&self, core: &CoreConfig) -> Input {
        let mut input = self.clone();
        input.setup.core = core.clone();
        input
    }

    /// The name that reports show.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub(crate) fn origin(&self) -> &Origin {
        &self.origin
    }

    /// Whether it is an executable that the user gave, and not a built-in program or a trace.
    pub(super) fn is_own_executable(&self) -> bool {
        matches!(self.origin, Origin::Executable(..))
    }

    /// The file that it is read from, if any.
    pub(crate) fn path(&self) -> Option<&Path> {
        match &self.origin {
            Origin::Executable(_, path) | Origin::Recording(_, path) => Some(path),
            Origin::Trace(file) => file.path(),
            Origin::Builtin(_) | Origin::Random(_) | Origin::SimPoints(_) => None,
        }
    }

    pub(crate) fn is_stdin(&self) -> bool {
        matches!(&self.origin, Origin::Trace(file) if file.path().is_none())
    }

    /// Its instruction trace, or the first of its SimPoints. It is an error if its file is no trace.
    pub(super) fn instruction_trace(&self) -> Result<Option<&TraceFile>> {
        Ok(match &self.origin {
            Origin::Trace(file) if self.setup.trace.format.is_none() => {
                file.holds_instructions()?.then_some(file)
            }
            _ => self.simpoints().first().map(|point| &point.file),
        })
    }

    /// Its program, unless it is a trace.
    pub(crate) fn program(&self) -> Option<&Program> {
        match &self.origin {
            Origin::Builtin(program) | Origin::Random(program) | Origin::Executable(program, _) => {
                Some(program)
            }
            Origin::Trace(_) | Origin::SimPoints(_) | Origin::Recording(..) => None,
        }
    }

    /// The core that runs it, if it is a program or an instruction trace.
    pub(crate) fn core(&self) -> Option<&CoreConfig> {
        let runs = self.program().is_some() || matches!(self.instruction_trace(), Ok(Some(_)));
        runs.then_some(&self.setup.core)
    }

    /// The name of the core that runs it, or ran it when it was recorded.
    pub(crate) fn core_name(&self) -> Option<&str> {
        let recorded = || Some(self.recording()?.recorded.core.as_ref()?.0.as_str());
        self.core().map(CoreConfig::name).or_else(recorded)
    }

    pub(crate) fn recording(&self) -> Option<&Recording> {
        if let Origin::Recording(recording, _) = &self.origin { Some(recording) } else { None }
    }

    /// Whether its run is cut into regions.
    pub(crate) fn has_regions(&self) -> bool {
        self.is_played_in_regions() || self.recording().is_some_and(|it| it.signals.has_regions())
    }

    /// The same, but for a recording.
    pub(crate) fn is_played_in_regions(&self) -> bool {
        self.options().has_regions() || !self.simpoints().is_empty()
    }

    /// What its errors call it.
    pub(crate) fn subject(&self) -> Cow<'_, str> {
        self.path().map_or(self.name().into(), Path::to_string_lossy)
    }

    /// Its program or its instruction trace on its core.
    pub(crate) fn simulation(&self) -> Option<Simulation> {
        let Setup { core, span, environment, .. } = &self.setup;
        let whole =
            |it: &Program| Simulation::new(it.clone(), environment.clone(), core.clone(), *span);
        let trace = || {
            let file = self.instruction_trace().ok()??;
            Some(Simulation::of_trace(file.clone(), core.clone(), *span))
        };
        self.stretch.clone().or_else(|| self.program().map(whole)).or_else(trace)
    }

    /// The same input, whose program prints nothing.
    pub(crate) fn without_output(&self) -> Input {
        let mut input = self.clone();
        input.setup.environment.output = Output::Discard;
        input
    }

    /// The same input for playing once more, without its program's output and its notes.
    pub(crate) fn silenced(&self) -> Input {
        let mut input = self.without_output();
        input.setup.progress = Progress::default();
        input
    }
}

/// For the commands that need one unbroken execution of each input.
pub(crate) fn refuse_regions(inputs: &[Input]) -> Result<()> {
    match inputs.iter().find(|input| input.has_regions()) {
        Some(input) if !input.simpoints().is_empty() => {
            let cause = "this command needs one unbroken run; give one of its traces";
            Err(Error::new(cause).about(input.name()))
        }
        Some(input) => Err(Error::new(UNBROKEN).about(input.name())),
        None => Ok(()),
    }
}

pub(super) const UNBROKEN: &str =
    "this command needs one unbroken run; give --skip and --instructions in place of regions";

/// For the commands that may play an input many times.
pub(crate) fn refuse_pipes(inputs: &[Input]) -> Result<()> {
    let piped = inputs.iter().filter(|input| input.is_stdin());
    let files = inputs.iter().flat_map(Input::files).filter(|path| path != Path::new("/dev/null"));
    let mut names =
        piped.map(|input| input.name().into()).chain(files.filter(|path| !path.is_file()));
    let advice = "is not a regular file, and can be read only once; save the trace to a file";
    names.next().map_or(Ok(()), |name| Err(Error::new(format!("{} {advice}", name.display()))))
}

/// How the user gave an option.
#[derive(Clone, Copy)]
pub(crate) enum Spelling {
    Flag,
    Key,
}

impl RunOptions {
    /// An option that applies to none of the inputs would leave the user believing that it had.
    pub fn refuse_idle(&self, inputs: &[Input], spelling: Spelling) -> Result<()> {
        let [core, elf, width, stdin] =
            ["core", "elf", "width", "stdin"].map(|name| match spelling {
                Spelling::Flag => format!("--{name}"),
                Spelling::Key => format!("`{name}`"),
            });
        let none = |test: fn(&Input) -> bool| !inputs.iter().any(test);
        let of_programs = self.has_regions() || self.exit_status.is_some();
        let spans = [self.skip, self.warmup, self.instructions].iter().any(Option::is_some);
        let of_pipelines = TraceFileOptions { elf: Vec::new(), ..self.trace.clone() };
        let is_pipeline = |it: &Input| it.program().is_none() && it.core().is_none();
        let idle = if !none(|input| input.recording().is_some())
            && (spans || of_programs || !self.core.is_empty() || self.trace != Default::default())
        {
            "a recording keeps the core, the span and the other options that `record` was given"
                .into()
        } else if of_programs && none(|input| input.program().is_some()) {
            "regions and an exit status apply to programs, and not to a trace".into()
        } else if !self.core.is_empty() && none(|input| input.core().is_some()) {
            inputs.iter().try_for_each(|input| input.instruction_trace().map(drop))?;
            format!(
                "{core} applies to programs and instruction traces, and this trace has already run on a core of its own"
            )
        } else if self.trace != Default::default() && none(|input| input.program().is_none()) {
            format!("{elf}, {width} and the other options for traces do not apply to programs")
        } else if of_pipelines != Default::default() && none(is_pipeline) {
            format!(
                "{width} and its like apply to gem5 and Kanata traces, and not to instruction traces"
            )
        } else if self.executable != Default::default() && none(Input::is_own_executable) {
            format!("arguments, {stdin} and their like apply only to an executable of your own")
        } else {
            return Ok(());
        };
        Err(Error::new(format!("{idle}; leave that out")))
    }
}

//! What a name on the command line stands for: a built-in workload, a random program, an
//! executable or a trace.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use cyclestack_model::{CoreConfig, Output, Program, RandomProgram, Simulation};

use super::description::{InputOptions, RunOptions};
use super::digests::Reads;
use super::outcome::Emulated;
use super::progress::Progress;
use super::setup::Setup;
use super::suite;
use super::values::repeated;
use super::workloads::{self, Workload};
use crate::error::{Error, Result};

/// Names a built-in workload even where a file has the same name.
const BUILTIN: &str = "builtin:";

/// Something that gives an execution, with all that is needed to run it.
#[derive(Clone)]
pub struct Input {
    name: String,
    origin: Origin,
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
    Trace(PathBuf),
    Stdin,
}

impl Input {
    /// A built-in workload's name, `random:SEED`, the path of a RISC-V Linux executable or of a
    /// trace, `SUITE.toml:NAME` for a program of a suite, or `-` for a trace on standard input.
    pub fn named(text: impl AsRef<Path>, setup: &Setup) -> Result<Input> {
        let (here, text) = (Path::new(""), text.as_ref());
        match suite::named(here, text, setup).transpose()?.as_deref() {
            None => Input::relative_to(here, text, setup),
            Some([only]) => Ok(only.clone()),
            Some(all) => {
                let (text, first) = (text.display(), all.first().map_or("", Input::name));
                Err(Error::new(format!(
                    "{text} has several programs; name one, as in {text}:{first}"
                )))
            }
        }
    }

    fn new(name: String, origin: Origin, setup: Setup) -> Input {
        let (emulated, reads) = Default::default();
        Input { name, origin, setup, suite: None, emulated, reads, stretch: None }
    }

    pub(super) fn of_suite(
        suite: &Path,
        name: String,
        executable: PathBuf,
        setup: Setup,
    ) -> Result<Input> {
        let origin = Origin::Executable(Program::load(&executable)?, executable);
        Ok(Input { suite: Some(suite.into()), ..Input::new(name, origin, setup) })
    }

    /// As [`Input::named`], with a path taken from `folder`.
    fn relative_to(folder: &Path, text: &Path, setup: &Setup) -> Result<Input> {
        let input = |name: String, origin| Input::new(name, origin, setup.clone());
        let (word, path) = (text.to_string_lossy().to_lowercase(), folder.join(text));
        if word == "-" {
            return Ok(input("stdin".into(), Origin::Stdin));
        }
        if word.starts_with(RandomProgram::PREFIX) {
            let random: RandomProgram = word.parse()?;
            return Ok(input(random.to_string(), Origin::Random(random.program())));
        }
        if let Some(workload) = workloads::named(word.strip_prefix(BUILTIN).unwrap_or(&word)) {
            if path.is_file() {
                let text = text.display();
                let advice =
                    format!("write `./{text}` for the file, or `{BUILTIN}{}`", workload.name);
                return Err(Error::new(format!(
                    "`{text}` is both a file and a built-in workload; {advice}"
                )));
            }
            return Input::builtin(workload, setup);
        }
        let name = path.file_name().unwrap_or(path.as_os_str()).to_string_lossy().into_owned();
        let executable = is_executable(&path).map_err(|error| {
            let hint = "give a trace, a RISC-V executable, `random:SEED`, or a workload from `cyclestack list`";
            Error::new(format!("{}: {error}; {hint}", path.display()))
        })?;
        Ok(input(
            name,
            if executable {
                Origin::Executable(Program::load(&path)?, path)
            } else {
                Origin::Trace(path)
            },
        ))
    }

    /// The built-in suite.
    pub fn suite(setup: &Setup) -> Result<Vec<Input>> {
        let mut setup = setup.clone();
        setup.environment.output = Output::Discard;
        workloads::suite().map(|workload| Input::builtin(workload, &setup)).collect()
    }

    fn builtin(workload: &Workload, setup: &Setup) -> Result<Input> {
        Ok(Input::new(workload.name.into(), Origin::Builtin(workload.program()?), setup.clone()))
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
        self.path().map(Path::to_owned).into_iter().chain(self.options().files()).collect()
    }

    /// Those files, its suite's, and those among its arguments. No result may replace one.
    pub(crate) fn all_files(&self) -> impl Iterator<Item = PathBuf> {
        let executable = self.options().executable;
        let folder = executable.directory.map(|folder| folder.0).unwrap_or_default();
        let arguments = executable.arguments.into_iter().map(move |word| folder.join(word));
        self.files().into_iter().chain(arguments).chain(self.suite.clone())
    }

    /// The same input on another core. A trace is not changed by that.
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
            Origin::Executable(_, path) | Origin::Trace(path) => Some(path),
            Origin::Builtin(_) | Origin::Random(_) | Origin::Stdin => None,
        }
    }

    /// Its program, unless it is a trace.
    pub(crate) fn program(&self) -> Option<&Program> {
        match &self.origin {
            Origin::Builtin(program) | Origin::Random(program) | Origin::Executable(program, _) => {
                Some(program)
            }
            Origin::Trace(_) | Origin::Stdin => None,
        }
    }

    /// The core that runs it, unless it is a trace.
    pub(crate) fn core(&self) -> Option<&CoreConfig> {
        self.program().map(|_| &self.setup.core)
    }

    /// Its program on its core, unless it is a trace.
    pub(crate) fn simulation(&self) -> Option<Simulation> {
        let Setup { core, span, environment, .. } = &self.setup;
        let whole =
            |it: &Program| Simulation::new(it.clone(), environment.clone(), core.clone(), *span);
        self.stretch.clone().or_else(|| self.program().map(whole))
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

impl InputOptions {
    /// The inputs that it names, with paths taken from `folder`; with none, the built-in suite.
    pub fn inputs(&self, folder: &Path, setup: &Setup) -> Result<Vec<Input>> {
        let mut inputs = Vec::new();
        for text in &self.inputs {
            let alone = || Ok(vec![Input::relative_to(folder, text, setup)?]);
            let named = suite::named(folder, text, setup).unwrap_or_else(alone)?;
            inputs.extend(named.into_iter().map(|input| (input, text)));
        }
        let names: Vec<String> = inputs.iter().map(|(input, _)| input.name.clone()).collect();
        let told_apart = |(mut input, text): (Input, &PathBuf)| {
            let shared = names.iter().filter(|name| **name == input.name).count() > 1;
            if shared && input.path().is_some() && input.suite.is_none() {
                input.name = short_name(text, &self.inputs);
            }
            input
        };
        let mut inputs: Vec<_> = inputs.into_iter().map(told_apart).collect();
        if inputs.is_empty() {
            inputs = Input::suite(setup)?;
        }
        for seed in 1..=self.random.0 {
            inputs.push(Input::named(RandomProgram::new(seed).to_string(), setup)?);
        }
        // An input that came twice would count double in every mean.
        match repeated(inputs.iter().map(Input::name)) {
            Some(name) => Err(Error::new(format!("the input {name} is named twice; name it once"))),
            None => Ok(inputs),
        }
    }
}

/// A path as it was typed. Of an absolute one, only as much of the end as tells it from `all` others.
fn short_name(path: &Path, all: &[PathBuf]) -> String {
    let ends = path.ancestors().skip(1).filter_map(|above| path.strip_prefix(above).ok());
    let mut ends = ends.filter(|_| path.is_absolute());
    let own = ends.find(|end| all.iter().all(|other| other == path || !other.ends_with(end)));
    own.unwrap_or(path).display().to_string()
}

/// For the commands that need one unbroken execution of each input.
pub(crate) fn refuse_regions(inputs: &[Input]) -> Result<()> {
    match inputs.iter().find(|input| input.options().has_regions()) {
        Some(input) => Err(Error::new(UNBROKEN).about(input.name())),
        None => Ok(()),
    }
}

pub(super) const UNBROKEN: &str =
    "this command needs one unbroken run; give --skip and --instructions in place of regions";

/// For the commands that may play an input many times.
pub(crate) fn refuse_pipes(inputs: &[Input]) -> Result<()> {
    let piped = inputs.iter().filter(|input| matches!(input.origin, Origin::Stdin));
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
        let idle = if of_programs && none(|input| input.program().is_some()) {
            "regions and an exit status apply to programs, and not to a trace".into()
        } else if !self.core.is_empty() && none(|input| input.program().is_some()) {
            format!("{core} applies to programs, and a trace has already run on a core of its own")
        } else if self.trace != Default::default() && none(|input| input.program().is_none()) {
            format!("{elf}, {width} and the other options for traces do not apply to programs")
        } else if self.executable != Default::default() && none(Input::is_own_executable) {
            format!("arguments, {stdin} and their like apply only to an executable of your own")
        } else {
            return Ok(());
        };
        Err(Error::new(format!("{idle}; leave that out")))
    }
}

/// Whether the file starts as an ELF file does. A pipe is left unread, and taken for a trace.
fn is_executable(path: &Path) -> std::io::Result<bool> {
    let mut start = Vec::new();
    if path.metadata()?.is_file() {
        std::fs::File::open(path)?.take(16).read_to_end(&mut start)?;
    }
    Ok(Program::is_elf(&start))
}

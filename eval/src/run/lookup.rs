//! What a name on the command line stands for: a built-in workload, a random program, an
//! executable, a suite, a trace or a recording.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use cyclestack_model::trace::TraceFile;
use cyclestack_model::{Output, Program, RandomProgram};

use super::description::InputOptions;
use super::input::{Input, Origin};
use super::recording::{self, Recording};
use super::setup::Setup;
use super::suite;
use super::values::repeated;
use super::workloads::{self, Workload};
use crate::error::{Error, Result};

/// Names a built-in workload even where a file has the same name.
const BUILTIN: &str = "builtin:";

impl Input {
    /// A built-in workload's name, `random:SEED`, the path of a RISC-V Linux executable, a trace
    /// or a recording, `SUITE.toml:NAME` for a program of a suite, or `-` for a trace on standard input.
    pub fn named(text: impl AsRef<Path>, setup: &Setup) -> Result<Input> {
        let (here, text) = (Path::new(""), text.as_ref());
        match several(here, text, setup).transpose()?.as_deref() {
            None => Input::relative_to(here, text, setup),
            Some([only]) => Ok(only.clone()),
            Some(all) => {
                let (text, first) = (text.display(), all.first().map_or("", Input::name));
                let one = match all.first().filter(|it| it.recording().is_some()) {
                    Some(recording) => recording.subject().into_owned(),
                    None => format!("{text}:{first}"),
                };
                Err(Error::new(format!("{text} has several programs; name one, as in {one}")))
            }
        }
    }

    /// As [`Input::named`], with a path taken from `folder`.
    fn relative_to(folder: &Path, text: &Path, setup: &Setup) -> Result<Input> {
        let input = |name: String, origin| Input::new(name, origin, setup.clone());
        let (word, path) = (text.to_string_lossy().to_lowercase(), folder.join(text));
        if word == "-" {
            return Ok(input("stdin".into(), Origin::Trace(TraceFile::stdin())));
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
        let start = start_of(&path).map_err(|error| {
            let hint = "give a trace, a RISC-V executable, `random:SEED`, or a workload from `cyclestack list`";
            Error::new(format!("{}: {error}; {hint}", path.display()))
        })?;
        if start.starts_with(recording::MAGIC) || is_named_as_recording(&path) && path.is_file() {
            let recording = Recording::open(&path).map_err(|error| error.about(path.display()))?;
            let name = recording.recorded.name.clone();
            return Ok(input(name, Origin::Recording(Arc::new(recording), path)));
        }
        Ok(input(
            name,
            if Program::is_elf(&start) {
                Origin::Executable(Program::load(&path)?, path)
            } else {
                Origin::Trace(TraceFile::at(&path))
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
}

impl InputOptions {
    /// The inputs that it names, with paths taken from `folder`; with none, the built-in suite.
    pub fn inputs(&self, folder: &Path, setup: &Setup) -> Result<Vec<Input>> {
        let mut inputs = Vec::new();
        for text in &self.inputs {
            let alone = || Ok(vec![Input::relative_to(folder, text, setup)?]);
            let named = several(folder, text, setup).unwrap_or_else(alone)?;
            inputs.extend(named.into_iter().map(|input| (input, text)));
        }
        let names: Vec<String> = inputs.iter().map(|(input, _)| input.name.clone()).collect();
        let told_apart = |(mut input, text): (Input, &PathBuf)| {
            let shared = names.iter().filter(|name| **name == input.name).count() > 1;
            if shared && input.path().is_some() && input.suite.is_none() {
                let own = short_name(text, &self.inputs);
                let in_folder = folder.join(text).is_dir();
                input.name = if in_folder { format!("{own}:{}", input.name) } else { own };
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

/// The inputs of a suite, or of a folder of recordings; none if `text` names neither.
fn several(folder: &Path, text: &Path, setup: &Setup) -> Option<Result<Vec<Input>>> {
    let recordings = || {
        let builtin = workloads::named(&text.to_string_lossy().to_lowercase());
        let entries = folder.join(text).read_dir().ok().filter(|_| builtin.is_none())?;
        let read = |entries: std::io::Result<Vec<std::fs::DirEntry>>| {
            let entries = entries.map_err(|error| Error::new(error).about(text.display()))?;
            let mut paths = Vec::from_iter(entries.iter().map(|entry| entry.path()));
            paths.retain(|path| is_named_as_recording(path));
            paths.sort();
            if paths.is_empty() {
                let cause = "it is a folder with no recording; `cyclestack record` makes them";
                return Err(Error::new(cause).about(text.display()));
            }
            paths.iter().map(|path| Input::relative_to(Path::new(""), path, setup)).collect()
        };
        Some(read(entries.collect()))
    };
    suite::named(folder, text, setup).or_else(recordings)
}

fn is_named_as_recording(path: &Path) -> bool {
    path.extension().is_some_and(|it| it.eq_ignore_ascii_case(recording::EXTENSION))
}

/// A file's first bytes. A pipe is left unread, and taken for a trace.
fn start_of(path: &Path) -> std::io::Result<Vec<u8>> {
    let mut start = Vec::new();
    if path.metadata()?.is_file() {
        std::fs::File::open(path)?.take(32).read_to_end(&mut start)?;
    }
    Ok(start)
}

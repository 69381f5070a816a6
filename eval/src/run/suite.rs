//! A suite: a file of programs, each with its own arguments and files, or with its instruction traces.

use std::path::Path;

use clap::Args;
use cyclestack_model::Program;
use cyclestack_model::toml_file::{Entry, Place, Value};
use cyclestack_model::trace::TraceFile;

use super::description::{MAX_INPUTS, RunOptions};
use super::input::{Input, Origin, Spelling};
use super::setup::Setup;
use super::simpoints::SimPoint;
use super::values::{InputFile, number, repeated};
use super::{keys, stored};
use crate::error::{Error, Result};

#[derive(Args)]
struct ProgramTable {
    #[arg(long)]
    name: Option<String>,
    #[arg(long)]
    executable: Option<InputFile>,
    #[arg(long)]
    trace: Option<InputFile>,
    #[arg(long, value_parser = number)]
    weight: Option<f64>,
    #[command(flatten)]
    run: RunOptions,
}

/// The programs of the suite that `text` names, as `FILE.toml` or for one of them `FILE.toml:NAME`.
/// None if it names no suite. The options of `setup` go before the suite's own.
pub(super) fn named(folder: &Path, text: &Path, setup: &Setup) -> Option<Result<Vec<Input>>> {
    if text.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml")) {
        return Some(read(&folder.join(text), None, setup));
    }
    let (stem, name) = text.to_str()?.rsplit_once(".toml:")?;
    Some(read(&folder.join(format!("{stem}.toml")), Some(name), setup))
}

fn read(path: &Path, only: Option<&str>, setup: &Setup) -> Result<Vec<Input>> {
    let top = stored::toml(path)?;
    let (programs, defaults): (Vec<_>, Vec<_>) =
        top.fields().iter().partition(|entry| entry.key == "program");
    let tables: Vec<_> = programs.into_iter().flat_map(Entry::items).collect();
    if !(1..=MAX_INPUTS as usize).contains(&tables.len()) {
        let cause = format!("a suite has 1 to {MAX_INPUTS} [[program]] tables, and this has");
        return Err(top.place.error(format!("{cause} {}", tables.len())).into());
    }
    let given = setup.options.given();
    let mut inputs: Vec<Input> = Vec::new();
    for table in tables {
        let mut fields = given.clone();
        for layer in [table.fields().iter().collect(), defaults.clone()] {
            let new = |entry: &&Entry| fields.iter().all(|earlier| earlier.key != entry.key);
            fields.extend(layer.into_iter().filter(new).cloned().collect::<Vec<_>>());
        }
        let ProgramTable { name, executable, trace, weight, mut run } =
            keys::read(&Entry { value: Value::Table(fields), ..table.clone() }, &[])?;
        let here = |error: Error| Error::from(table.place.error(error));
        let is_trace = trace.is_some();
        let file = match (executable, trace, weight) {
            (Some(file), None, None) | (None, Some(file), None) => Ok(file.0),
            (None, Some(file), Some(weight))
                if name.is_some() && weight > 0.0 && weight.is_finite() =>
            {
                Ok(file.0)
            }
            (None, None, _) => Err("missing field `executable`, or `trace`"),
            (Some(_), Some(_), _) => Err("give either `executable` or `trace`"),
            _ => Err("a `weight` is above 0, and goes with a `trace` and its program's `name`"),
        };
        let file = file.map_err(|cause| here(Error::new(cause)))?;
        let file_name = file.file_name().unwrap_or_default().to_string_lossy();
        let name = name.unwrap_or(file_name.into_owned());
        if only.is_some_and(|only| only != name) {
            continue;
        }
        let folder = table.place.folder();
        if !is_trace {
            run.executable
                .directory
                .get_or_insert_with(|| folder.join(".").into_os_string().into());
            run.executable.environment.extend(setup.options.executable.environment.clone());
            run.exit_status.get_or_insert_default();
        } else if !setup.options.trace.elf.is_empty() {
            run.trace.elf = setup.options.trace.elf.clone();
        }
        if run.core.len() > 1 || !is_trace && run.trace != Default::default() {
            return Err(here(Error::new("a program takes one core, and no option for traces")));
        }
        let mut own = run.setup(folder, setup).map_err(here)?;
        if run.core.is_empty() || !setup.options.core.is_empty() {
            own.core = setup.core.clone();
        }
        let origin = match weight {
            _ if !is_trace => {
                Origin::Executable(Program::load(&file).map_err(|error| here(error.into()))?, file)
            }
            None => Origin::Trace(instruction_trace(&file).map_err(here)?),
            Some(weight) => {
                let file = instruction_trace(&file).map_err(here)?;
                Origin::SimPoints(vec![SimPoint { file, weight }])
            }
        };
        let mut input = Input::new(name, origin, own);
        input.suite = Some(path.into());
        if is_trace {
            let ProgramTable { run: own, .. } = keys::read(table, &[])?;
            own.refuse_idle(std::slice::from_ref(&input), Spelling::Key).map_err(here)?;
        }
        add(&mut inputs, input).map_err(here)?;
    }
    for input in &mut inputs {
        if let [only] = input.simpoints() {
            *input = input.at(only);
        }
    }
    let cause = match (repeated(inputs.iter().map(Input::name)), only) {
        (Some(name), _) => format!(
            "two programs are named `{name}`; give each its own `name`, or each trace a `weight`"
        ),
        (None, Some(name)) if inputs.is_empty() => format!("no program is named `{name}`"),
        _ => return Ok(inputs),
    };
    Err(top.place.error(cause).into())
}

fn instruction_trace(path: &Path) -> Result<TraceFile> {
    let (file, cause) = (TraceFile::at(path), "a suite takes ChampSim, CVP-1 and CBP2025 traces");
    if file.holds_instructions()? { Ok(file) } else { Err(Error::new(cause).about(file.name())) }
}

/// Adds an input, or its SimPoint to the earlier ones of the same name.
fn add(inputs: &mut Vec<Input>, input: Input) -> Result<()> {
    let earlier = inputs.iter_mut().find(|it| it.name() == input.name());
    let (Some(Input { origin: Origin::SimPoints(points), setup, .. }), [point]) =
        (earlier, input.simpoints())
    else {
        inputs.push(input);
        return Ok(());
    };
    if points.iter().any(|it| it.file.path() == point.file.path()) {
        return Err(Error::new("this trace is given twice; give it once"));
    } else if setup.core != input.setup.core
        || setup.options.portable() != input.setup.options.portable()
    {
        return Err(Error::new("the SimPoints of one program need the same core and options"));
    }
    points.insert(points.partition_point(|it| it.weight >= point.weight), point.clone());
    Ok(())
}

impl RunOptions {
    /// Those for programs that are not at their defaults, as keys of a file. Variables add to a
    /// suite's own, so they are left out.
    fn given(&self) -> Vec<Entry> {
        fn entry(key: &str, value: &serde_json::Value) -> Entry {
            let value = match (value.as_array(), value.as_str()) {
                (Some(items), _) => Value::List(items.iter().map(|it| entry(key, it)).collect()),
                (_, text) => Value::Text(text.map_or_else(|| value.to_string(), String::from)),
            };
            Entry::new(key, Place::default(), value)
        }
        let [own, default] = [self, &RunOptions::default()].map(|it| it.flat(|path| path.into()));
        let given = own.iter().filter(|&(key, value)| default[key] != *value);
        let given = given.filter(|(key, _)| !["trace", "environment"].contains(&key.as_str()));
        given.map(|(key, value)| entry(key, value)).collect()
    }
}

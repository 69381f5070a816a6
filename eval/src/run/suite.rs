//! A suite: a file of programs, each with its own arguments and files.

use std::path::Path;

use clap::Args;
use cyclestack_model::Program;
use cyclestack_model::toml_file::{Entry, Place, Value};

use super::description::{MAX_INPUTS, RunOptions};
use super::input::{Input, Origin};
use super::setup::Setup;
use super::values::{InputFile, repeated};
use super::{keys, stored};
use crate::error::{Error, Result};

#[derive(Args)]
struct ProgramTable {
    #[arg(long)]
    name: Option<String>,
    #[arg(long)]
    executable: Option<InputFile>,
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
    let mut inputs = Vec::new();
    for table in tables {
        let mut fields = given.clone();
        for layer in [table.fields().iter().collect(), defaults.clone()] {
            let new = |entry: &&Entry| fields.iter().all(|earlier| earlier.key != entry.key);
            fields.extend(layer.into_iter().filter(new).cloned().collect::<Vec<_>>());
        }
        let ProgramTable { name, executable, mut run } =
            keys::read(&Entry { value: Value::Table(fields), ..table.clone() }, &[])?;
        let executable =
            executable.ok_or_else(|| table.place.error("missing field `executable`"))?;
        let file_name = executable.0.file_name().unwrap_or_default().to_string_lossy();
        let name = name.unwrap_or(file_name.into_owned());
        if only.is_some_and(|only| only != name) {
            continue;
        }
        let here = |error: Error| Error::from(table.place.error(error));
        let folder = table.place.folder();
        run.executable.directory.get_or_insert_with(|| folder.join(".").into_os_string().into());
        run.executable.environment.extend(setup.options.executable.environment.clone());
        run.exit_status.get_or_insert_default();
        if run.core.len() > 1 || run.trace != Default::default() {
            return Err(here(Error::new("a program takes one core, and no option for traces")));
        }
        let mut own = run.setup(folder, setup).map_err(here)?;
        if run.core.is_empty() || !setup.options.core.is_empty() {
            own.core = setup.core.clone();
        }
        let program = Program::load(&executable.0).map_err(|error| here(error.into()))?;
        let mut input = Input::new(name, Origin::Executable(program, executable.0), own);
        input.suite = Some(path.into());
        inputs.push(input);
    }
    let cause = match (repeated(inputs.iter().map(Input::name)), only) {
        (Some(name), _) => format!("two programs are named `{name}`; give each its own `name`"),
        (None, Some(name)) if inputs.is_empty() => format!("no program is named `{name}`"),
        _ => return Ok(inputs),
    };
    Err(top.place.error(cause).into())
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

//! What follows from a description's fields, whichever they are: the files that it names, the
//! record that results keep of it, and the conditions under which two results compare.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::description::{Description, ExecutableOptions, RegionOptions, RunOptions};
use super::digests::{hide_path, hide_value};
use super::input::Input;

/// Results that differ in these must still compare: the first format left some out, and the others
/// only say where files are, or check the run.
const UNRECORDED: [&str; 7] =
    ["memory_limit", "stdin", "elf", "allow_write", "directory", "exit_status", "stdout"];
const TRACE: &str = "trace options: ";

impl RunOptions {
    /// The files that these options name.
    pub fn files(&self) -> Vec<PathBuf> {
        tagged("file", &json!(self))
    }

    /// The same for folders.
    pub fn folders(&self) -> Vec<PathBuf> {
        tagged("folder", &json!(self))
    }

    /// Every option under its key, with each path as `spell` gives it. Those for traces stay a group.
    pub(super) fn flat(&self, spell: fn(&Path) -> OsString) -> Map<String, Value> {
        fn spelled(value: Value, spell: fn(&Path) -> OsString) -> Value {
            let path = ["file", "folder"].iter().find_map(|tag| value.get(tag));
            let text = OsString::deserialize(path.unwrap_or(&value));
            match (text.map(|text| path.map_or(text.clone(), |_| spell(text.as_ref()))), value) {
                (Ok(text), _) => text.to_string_lossy().into(),
                (_, Value::Array(items)) => {
                    items.into_iter().map(|it| spelled(it, spell)).collect()
                }
                (_, Value::Object(fields)) => {
                    fields.into_iter().map(|(key, value)| (key, spelled(value, spell))).collect()
                }
                (_, value) => value,
            }
        }
        let ungrouped = |(key, value): (String, Value)| match value {
            Value::Object(group) if key != "trace" => group,
            value => Map::from_iter([(key, value)]),
        };
        fields(spelled(json!(self), spell)).into_iter().flat_map(ungrouped).collect()
    }

    /// Every option as it may be published. A path stands by its last name, also because results
    /// move between machines, and folders do not.
    pub fn portable(&self) -> Map<String, Value> {
        let (skip, markers) = (self.skip.unwrap_or(0), self.executable.between_markers);
        let starts_cold = skip == 0 && !markers && !self.has_regions();
        let warmup = self.warmup.or(starts_cold.then_some(0));
        let resolved = RunOptions { skip: Some(skip), warmup, ..self.clone() };
        let mut all = resolved.flat(|path| path.file_name().unwrap_or_default().into());
        // The last name of these depends on where the command is run, and a program does not see it.
        for folder in ["directory", "allow_write"] {
            all[folder] = (!all[folder].is_null()).into();
        }
        all.into_iter().map(|(key, value)| (key.clone(), hidden(&key, value))).collect()
    }

    pub fn record(&self) -> Value {
        let (mut all, kept) =
            (self.portable(), |key: &String, _: &mut _| !UNRECORDED.contains(&&**key));
        all.retain(kept);
        all.values_mut().filter_map(Value::as_object_mut).for_each(|group| group.retain(kept));
        all.into()
    }
}

/// The paths under `tag` in `value`.
fn tagged(tag: &str, value: &Value) -> Vec<PathBuf> {
    match (OsString::deserialize(&value[tag]), value) {
        (Ok(path), _) => vec![path.into()],
        (_, Value::Array(items)) => items.iter().flat_map(|item| tagged(tag, item)).collect(),
        (_, Value::Object(fields)) => fields.values().flat_map(|item| tagged(tag, item)).collect(),
        _ => Vec::new(),
    }
}

/// The value of the option `key`, without what must not be published.
fn hidden(key: &str, value: Value) -> Value {
    let hide = if key == "environment" { hide_value } else { hide_path };
    match value {
        Value::Array(words) => words.iter().map(|word| word.as_str().map(hide)).collect(),
        value => value,
    }
}

impl Description {
    /// What stored results on these inputs say of how they were measured. A suite's programs and
    /// recordings each have a scope of their own.
    pub fn record(&self, inputs: &[Input]) -> Map<String, Value> {
        let mut record = fields(json!(self.sampling));
        record.insert("target_pct".into(), self.target_pct().into());
        record.insert("scope".into(), self.inputs.run.record());
        let own = Map::from_iter(inputs.iter().filter_map(|input| {
            let recorded = input.recording().map(|it| it.recorded.scope.clone());
            let own = recorded.or(input.suite.as_ref().map(|_| input.setup.options.record()));
            Some((input.name().into(), own?))
        }));
        record.extend((!own.is_empty()).then(|| ("programs".into(), own.into())));
        record
    }
}

/// What of a record bears on `input`, in words. An option that it lacks has its default.
pub(crate) fn conditions(record: &Map<String, Value>, input: &Input) -> BTreeMap<String, String> {
    fn words(prefix: &str, record: &Map<String, Value>) -> Vec<(String, String)> {
        let field = |(key, value): (&String, &Value)| {
            let text = match (key.as_str(), value, Range::<u64>::deserialize(value)) {
                ("target_pct" | "programs", ..) => return Vec::new(),
                ("scope", Value::Object(scope), _) => return words("", scope),
                ("trace", Value::Object(trace), _) => return words(TRACE, trace),
                ("seeds", _, Ok(seeds)) => format!("{} to {}", seeds.start, seeds.end.max(1) - 1),
                ("instructions", Value::Null, _) => "all".into(),
                ("warmup", Value::Null, _) => "default".into(),
                (_, Value::String(text), _) => text.clone(),
                _ => hidden(key, value.clone()).to_string(),
            };
            vec![(format!("{prefix}{key}"), text)]
        };
        record.iter().flat_map(field).collect()
    }
    let own = record.get("programs").and_then(|programs| programs[input.name()].as_object());
    let default = Description::default().record(&[]);
    let all = [&default, record].into_iter().chain(own).flat_map(|record| words("", record));
    let of_programs = [json!(ExecutableOptions::default()), json!(RegionOptions::default())];
    let program =
        input.program().is_some() || input.recording().is_some_and(|it| it.recorded.program);
    let bears = |(key, _): &(String, String)| match program {
        true => !key.starts_with(TRACE),
        false => of_programs.iter().all(|group| group.get(key).is_none()),
    };
    // A trace of a pipeline has no core to warm.
    let settled = |(key, text): (String, String)| match (&*key, &*text, input.core_name()) {
        ("warmup", "default", None) => (key, "0".into()),
        _ => (key, text),
    };
    all.filter(bears).map(settled).collect()
}

fn fields(object: Value) -> Map<String, Value> {
    if let Value::Object(fields) = object { fields } else { Map::new() }
}

//! What follows from a description's fields, whichever they are: the files that it names, the
//! record that results keep of it, and the conditions under which two results compare.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::ops::Range;
use std::path::PathBuf;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::description::{Description, ExecutableOptions, RunOptions};
use super::input::Input;

/// The first format left these out, so results that differ in them must still compare.
const UNRECORDED: [&str; 3] = ["memory_limit", "stdin", "elf"];
const TRACE: &str = "trace options: ";

impl RunOptions {
    /// The files that these options name, each with its option. An argument may be one.
    pub fn files(&self) -> Vec<(String, PathBuf)> {
        fn find(key: &str, value: &Value) -> Vec<(String, PathBuf)> {
            match (OsString::deserialize(value.get("file").unwrap_or(value)), value) {
                (Ok(path), _) => vec![(key.into(), path.into())],
                (_, Value::Array(items)) => items.iter().flat_map(|item| find(key, item)).collect(),
                (_, Value::Object(fields)) => fields.iter().flat_map(|(k, v)| find(k, v)).collect(),
                _ => Vec::new(),
            }
        }
        let mut files = find("", &json!(self));
        files.retain(|(key, path)| key != "arguments" || path.is_file());
        files
    }

    /// Every option, with a file by its name alone: results move between machines, and folders do not.
    pub fn portable(&self) -> Value {
        fn portable(value: Value) -> Value {
            let file = OsString::deserialize(&value["file"]).map(PathBuf::from);
            let name = file.map(|path| path.file_name().unwrap_or_default().to_owned());
            match (name.or_else(|_| OsString::deserialize(&value)), value) {
                (Ok(word), _) => word.to_string_lossy().into(),
                (_, Value::Array(items)) => items.into_iter().map(portable).collect(),
                (_, Value::Object(fields)) => {
                    fields.into_iter().map(|(key, value)| (key, portable(value))).collect()
                }
                (_, value) => value,
            }
        }
        portable(json!(self))
    }
}

impl Description {
    /// What stored results say of how they were measured.
    pub fn record(&self) -> Map<String, Value> {
        fn recorded(options: Value) -> Vec<(String, Value)> {
            let field = |(key, value): (String, Value)| match key.as_str() {
                "executable" => recorded(value),
                "trace" => vec![(key, Value::from_iter(recorded(value)))],
                _ if UNRECORDED.contains(&key.as_str()) => Vec::new(),
                _ => vec![(key, value)],
            };
            fields(options).into_iter().flat_map(field).collect()
        }
        let mut record = fields(json!(self.sampling));
        record.insert("target_pct".into(), self.target_pct().into());
        record.insert("scope".into(), Value::from_iter(recorded(self.inputs.run.portable())));
        record
    }
}

/// What of a record bears on `input`, in words. An option that it lacks has its default.
pub(crate) fn conditions(record: &Map<String, Value>, input: &Input) -> BTreeMap<String, String> {
    fn words(prefix: &str, record: &Map<String, Value>) -> Vec<(String, String)> {
        let field = |(key, value): (&String, &Value)| {
            let text = match (key.as_str(), value, Range::<u64>::deserialize(value)) {
                ("target_pct", ..) => return Vec::new(),
                ("scope", Value::Object(scope), _) => return words("", scope),
                ("trace", Value::Object(trace), _) => return words(TRACE, trace),
                ("seeds", _, Ok(seeds)) => format!("{} to {}", seeds.start, seeds.end.max(1) - 1),
                ("instructions", Value::Null, _) => "all".into(),
                _ => value.as_str().map_or_else(|| value.to_string(), String::from),
            };
            vec![(format!("{prefix}{key}"), text)]
        };
        record.iter().flat_map(field).collect()
    }
    let all = words("", &Description::default().record()).into_iter().chain(words("", record));
    let of_executables = json!(ExecutableOptions::default());
    let bears = |(key, _): &(String, String)| match input.program() {
        Some(_) => !key.starts_with(TRACE),
        None => of_executables.get(key).is_none(),
    };
    all.filter(bears).collect()
}

fn fields(object: Value) -> Map<String, Value> {
    if let Value::Object(fields) = object { fields } else { Map::new() }
}

//! The keys of bounds, sweep and suite files. Each is a flag, and is read as the flag is.

use std::any::TypeId;
use std::error::Error as _;
use std::ffi::OsString;
use std::path::Path;

use clap::builder::Resettable::Reset;
use clap::{Arg, ArgAction, Args, Command};
use cyclestack_model::toml_file::{Entry, MAX_VALUES, Result, Value, canonical};

use super::values::{InputFile, InputFolder};

/// Other spellings of a key, and the key.
const SYNONYMS: [(&str, &str); 10] = [
    ("bounds", "bound"),
    ("programs", "program"),
    ("policies", "policy"),
    ("stages", "stage"),
    ("granularities", "granularity"),
    ("periods", "period"),
    ("input", "inputs"),
    ("cores", "core"),
    ("env", "environment"),
    ("expect_stdout", "stdout"),
];

/// Gives the keys of a file's top, and of its bounds and programs, their one spelling.
pub(super) fn normalise(table: &mut Entry) -> Result<()> {
    let fields = match &mut table.value {
        Value::Table(fields) => fields,
        Value::List(tables) => return tables.iter_mut().try_for_each(normalise),
        Value::Text(_) => return Ok(()),
    };
    for at in 0..fields.len() {
        let (earlier, [entry, ..]) = fields.split_at_mut(at) else { break };
        let key = SYNONYMS.iter().find(|(other, _)| *other == entry.key);
        entry.key = key.map_or(&*entry.key, |(_, key)| key).to_owned();
        // For these, an empty list means what it says.
        let least = usize::from(!["arguments", "environment", "allow"].contains(&&*entry.key));
        if !(least..=MAX_VALUES).contains(&entry.items().len()) {
            return Err(entry.error(format!("list 1 to {MAX_VALUES} values, or leave the key out")));
        }
        match earlier.iter().find(|first| key.is_some() && first.key == entry.key) {
            _ if ["bound", "program"].contains(&&*entry.key) => normalise(entry)?,
            Some(first) => return Err(entry.repeats(first)),
            None => {}
        }
    }
    Ok(())
}

/// A table whose keys are the flags of `T`. The caller reads the `others`.
pub(crate) fn read<T: Args>(table: &Entry, others: &[&'static str]) -> Result<T> {
    let as_key = |flag: Arg| {
        let key = flag.get_id().clone();
        let flag = flag.long(key).last(false).value_delimiter(None).conflicts_with(Reset);
        match flag.get_action() {
            ArgAction::SetTrue => flag.action(ArgAction::Set).default_value("false"),
            _ if flag.get_id() == "core" => flag.action(ArgAction::Append),
            _ => flag,
        }
    };
    let mut command = T::augment_args(Command::new("").no_binary_name(true)).mut_args(as_key);
    // Results do not record the target, so it is a flag alone.
    let flags = command.get_arguments().filter(|flag| flag.get_id() != "target");
    let flags: Vec<Arg> = flags.cloned().collect();
    let keys = flags.iter().map(|flag| flag.get_id().as_str()).chain(others.iter().copied());
    table.only(&keys.collect::<Vec<_>>())?;
    let mut words = Vec::new();
    for (at, entry) in table.fields().iter().enumerate() {
        let Some(flag) = flags.iter().find(|flag| *flag.get_id() == entry.key) else { continue };
        if let Some(first) = table.fields()[..at].iter().find(|first| first.key == entry.key) {
            return Err(entry.repeats(first));
        }
        for value in values(flag, entry)? {
            words.push((entry, [format!("--{}=", entry.key).into(), value].join("".as_ref())));
        }
    }
    let matches = command.try_get_matches_from_mut(words.iter().map(|(_, word)| word));
    matches.and_then(|matches| T::from_arg_matches(&matches)).map_err(|error| {
        let cause = error.source().map_or_else(|| error.kind().to_string(), ToString::to_string);
        let fails = |word: &OsString| {
            let alone = command.try_get_matches_from_mut([word]);
            alone.is_err_and(|alone| alone.source().is_some())
        };
        let culprit = words.iter().map(|(_, word)| word).position(fails);
        culprit.map_or_else(|| table.place.error(&cause), |at| words[at].0.error(&cause))
    })
}

/// What `entry` gives `flag`, as it would be typed in the current folder.
fn values(flag: &Arg, entry: &Entry) -> Result<Vec<OsString>> {
    let is = |kind: TypeId| flag.get_value_parser().type_id() == kind;
    let path = |text: &str, what, exists: fn(&Path) -> bool| {
        let path = entry.place.folder().join(text.trim());
        let missing = || entry.error(format!("{} is no {what}", path.display()));
        exists(&path).then(|| path.clone().into()).ok_or_else(missing)
    };
    let value = |item: &Entry| match item.text()? {
        text if is(TypeId::of::<InputFile>()) => path(text, "file", Path::is_file),
        text if is(TypeId::of::<InputFolder>()) => path(text, "folder", Path::is_dir),
        text if is(TypeId::of::<bool>()) => match canonical(text).parse::<bool>() {
            Ok(truth) => Ok(truth.to_string().into()),
            Err(_) => Err(entry.error("give true or false")),
        },
        text => Ok(text.into()),
    };
    match (&entry.value, flag.get_action()) {
        (Value::Table(variables), _) if entry.key == "environment" => {
            let mut variables: Vec<_> = variables.iter().collect();
            variables.sort_by_key(|it| &it.typed);
            variables.iter().map(|it| Ok(format!("{}={}", it.typed, it.text()?).into())).collect()
        }
        (_, ArgAction::Append) => entry.items().iter().map(value).collect(),
        (Value::List(one), _) if one.len() == 1 => Ok(vec![value(&one[0])?]),
        _ => Ok(vec![value(entry)?]),
    }
}

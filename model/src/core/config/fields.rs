//! Sets a core's parameters by their dotted names, from a core file or a sweep.

use serde_path_to_error::Segment;

use super::parameters::Parameters;
use super::{Problem, limits};
use crate::toml_file::{Entry, Error, Place, Value, canonical, count, period};

/// What a core file sets, in the order of its lines.
pub(super) fn parse(text: &str) -> Result<Vec<Entry>, Error> {
    let mut changes = dotted("", &Entry::parse(text, None)?);
    changes.sort_by_key(|change| change.place.line);
    Ok(changes)
}

/// The dotted name of every field of a core.
pub(super) fn names(core: &Parameters) -> impl Iterator<Item = String> {
    core.fields().into_iter().map(|field| field.name)
}

/// What a table sets, with a dotted key for each value that lies in a table of its own.
fn dotted(prefix: &str, table: &Entry) -> Vec<Entry> {
    let leaves = |entry: &Entry| match format!("{prefix}{}", entry.key) {
        key if entry.fields().is_empty() => vec![Entry { key, ..entry.clone() }],
        key => dotted(&(key + "."), entry),
    };
    table.fields().iter().flat_map(leaves).collect()
}

/// `base` with these fields set, if that is a possible core.
pub(super) fn set(base: &Parameters, changes: &[Entry]) -> Result<Parameters, Error> {
    let whole = toml::Value::try_from(base).map_err(|error| Place::default().error(error))?;
    let mut tree = entry("", whole.clone());
    for (index, change) in changes.iter().enumerate() {
        if let Some(first) = changes[..index].iter().find(|first| first.key == change.key) {
            return Err(change.repeats(first));
        }
        let field = change.key.split('.').try_fold(&mut tree, child);
        let field = field.map_err(|why| change.place.error(Problem::new(&change.key, why)))?;
        if !matches!((&field.value, &change.value), (Value::Table(_), Value::Table(_))) {
            (field.place, field.value) = (change.place.clone(), change.value.clone());
        }
    }
    let mut core: Parameters = serde_path_to_error::deserialize(typed(&tree, Some(&whole)))
        .map_err(|error| {
            let place = &error.path().iter().fold(&tree, step).place;
            let cause = error.inner().message().replace("u32", "a whole number under 2^32");
            let complaint = format!("cannot be set to that: {}", cause.replace("f64", "a number"));
            place.error(Problem::new(&error.path().to_string(), complaint))
        })?;
    core.queues.iter_mut().for_each(|queue| queue.name = canonical(&queue.name));
    limits::check(&core).map(|()| core).map_err(|problem| {
        let within = format!("{}.", problem.field);
        let change = changes.iter().rfind(|change| within.starts_with(&format!("{}.", change.key)));
        change.map(|change| change.place.clone()).unwrap_or_default().error(problem)
    })
}

/// What was typed, as serde takes it. `like` is a value that the field may have.
fn typed(entry: &Entry, like: Option<&toml::Value>) -> toml::Value {
    match (&entry.value, like.and_then(toml::Value::as_array)) {
        (Value::List(_), _) | (_, Some(_)) => {
            let item = |item| typed(item, like.and_then(|list| list.get(0)));
            toml::Value::Array(entry.items().iter().map(item).collect())
        }
        (Value::Table(fields), _) => {
            let field = |it: &Entry| (it.key.clone(), typed(it, like.and_then(|l| l.get(&it.key))));
            toml::Value::Table(fields.iter().map(field).collect())
        }
        (Value::Text(text), _) if entry.key == "name" => text.as_str().into(),
        (Value::Text(text), _) => {
            let word = canonical(text).replace('_', "-");
            match (word.parse::<bool>(), count(text).map(i64::try_from), period(text)) {
                (Ok(truth), ..) => truth.into(),
                (_, Ok(Ok(whole)), _) => whole.into(),
                (.., Ok(number)) => number.into(),
                _ => word.into(),
            }
        }
    }
}

/// One step on the path to a value, as far as the path exists.
fn step<'a>(parent: &'a Entry, segment: &Segment) -> &'a Entry {
    let child = match segment {
        Segment::Seq { index } => parent.items().get(*index),
        Segment::Map { key } => parent.get(key),
        _ => None,
    };
    child.unwrap_or(parent)
}

/// A value that comes from no file.
pub(super) fn entry(key: &str, value: toml::Value) -> Entry {
    let value = match value {
        toml::Value::Table(table) => {
            Value::Table(table.into_iter().map(|(key, value)| entry(&key, value)).collect())
        }
        toml::Value::Array(list) => Value::List(list.into_iter().map(|v| entry(key, v)).collect()),
        toml::Value::String(text) => Value::Text(text),
        number => Value::Text(number.to_string()),
    };
    Entry::new(key, Place::default(), value)
}

/// A table's field, or the queue of that name in the list of queues.
fn child<'a>(parent: &'a mut Entry, name: &str) -> Result<&'a mut Entry, String> {
    let queue_name = |queue: &Entry| Some(canonical(queue.get("name")?.text().ok()?));
    let mut children: Vec<(String, &mut Entry)> = match &mut parent.value {
        Value::Table(fields) => fields.iter_mut().map(|field| (field.key.clone(), field)).collect(),
        Value::List(list) => list.iter_mut().filter_map(|q| Some((queue_name(q)?, q))).collect(),
        Value::Text(_) => Vec::new(),
    };
    if let Some(index) = children.iter().position(|(known, _)| known == name) {
        return Ok(children.swap_remove(index).1);
    }
    let known: Vec<String> = children.into_iter().map(|(known, _)| known).collect();
    let hint = match known.is_empty() {
        true => format!("drop `.{}`", name.escape_debug()),
        false => format!("for `{}`, use one of {}", name.escape_debug(), known.join(", ")),
    };
    Err(format!("is not a field of this core; {hint}"))
}

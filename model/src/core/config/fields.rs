//! Sets a core's parameters by their dotted names, from a core file or a sweep.

use super::parameters::Parameters;
use super::{Problem, limits};
use crate::toml_file::{Entry, Error, Place, Value, canonical};

/// What a core file sets, in the order of its lines.
pub(super) fn parse(text: &str) -> Result<Vec<Entry>, Error> {
    let mut changes = dotted("", &Entry::parse(text, None)?);
    changes.sort_by_key(|change| change.place.line);
    Ok(changes)
}

/// Every field of a core.
pub(super) fn tree(core: &Parameters) -> Result<Entry, Error> {
    let whole = toml::Value::try_from(core).map_err(|error| Place::default().error(error))?;
    Ok(entry("", whole))
}

/// What a table sets, with a dotted key for each value that lies in a table of its own.
pub(super) fn dotted(prefix: &str, table: &Entry) -> Vec<Entry> {
    let leaves = |entry: &Entry| match format!("{prefix}{}", entry.key) {
        key if entry.fields().is_empty() => vec![Entry { key, ..entry.clone() }],
        key => dotted(&(key + "."), entry),
    };
    table.fields().iter().flat_map(leaves).collect()
}

/// `base` with these fields set, if that is a possible core.
pub(super) fn set(base: &Parameters, changes: &[Entry]) -> Result<Parameters, Error> {
    let mut tree = tree(base)?;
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
    let mut core: Parameters = tree.read().map_err(|Error { place, key, cause }| {
        let change = changes.iter().rfind(|change| change.place.line <= place.line);
        let field = change.filter(|_| place.line.is_some()).map(|change| change.key.clone());
        let complaint = format!("cannot be set to that: {cause}");
        place.error(Problem::new(&field.or(key).unwrap_or_default(), complaint))
    })?;
    core.queues.iter_mut().for_each(|queue| queue.name = canonical(&queue.name));
    limits::check(&core).map(|()| core).map_err(|problem| {
        let within = format!("{}.", problem.field);
        let change = changes.iter().rfind(|change| within.starts_with(&format!("{}.", change.key)));
        change.map(|change| change.place.clone()).unwrap_or_default().error(problem)
    })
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
    let queue_name = |queue: &Entry| Some(canonical(&queue.get("name")?.read::<String>().ok()?));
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

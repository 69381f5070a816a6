//! Changes to a core's parameters, one dotted field at a time, from a core file or a sweep.

use toml::de::{DeTable, DeValue};
use toml::{Table, Value};

use super::Problem;
use super::parameters::Parameters;

/// One field of a core file.
pub(super) struct Override {
    /// Dotted, and in its canonical spelling.
    pub field: String,
    pub value: Value,
    pub line: usize,
}

/// Lists the fields that a core file sets, in the order of their lines.
pub(super) fn parse(text: &str) -> Result<Vec<Override>, (usize, String)> {
    let syntax = |error: toml::de::Error| {
        let line = line_at(text, error.span().map_or(0, |span| span.start));
        // Spelled out, a no-break space or a curly quote can be seen.
        let typed = text.lines().nth(line - 1).unwrap_or_default().chars().take(80);
        let plain = |c: char| c == ' ' || c.is_ascii_graphic();
        let typed: String = typed
            .map(|c| if plain(c) { c.into() } else { c.escape_default().to_string() })
            .collect();
        (line, format!("this is not valid TOML: {}, in `{typed}`", one_line(error.message())))
    };
    let places = DeTable::parse(text).map_err(syntax)?;
    let values: Table = text.parse().map_err(syntax)?;
    let mut overrides = Vec::new();
    flatten("", places.get_ref(), &values, text, &mut overrides);
    overrides.sort_by_key(|found| found.line);
    Ok(overrides)
}

/// `places` and `values` are one table, with its keys' places in `text` and with its values.
fn flatten(prefix: &str, places: &DeTable, values: &Table, text: &str, out: &mut Vec<Override>) {
    for (key, place) in places {
        let field = format!("{prefix}{}", canonical(key.get_ref()));
        match (place.get_ref(), values.get(key.get_ref().as_ref())) {
            (DeValue::Table(places), Some(Value::Table(values))) if !values.is_empty() => {
                flatten(&format!("{field}."), places, values, text, out);
            }
            (_, Some(value)) => {
                let line = line_at(text, key.span().start);
                out.push(Override { field, value: value.clone(), line });
            }
            (_, None) => {}
        }
    }
}

fn line_at(text: &str, offset: usize) -> usize {
    1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count()
}

fn one_line(message: &str) -> String {
    message.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Names may be typed in any letter case, and with `-` for `_`.
pub(super) fn canonical(name: &str) -> String {
    name.to_lowercase().replace('-', "_")
}

/// Sets a field, given in its canonical spelling. The result's values are yet to be checked.
pub(super) fn set(core: &Parameters, field: &str, value: Value) -> Result<Parameters, Problem> {
    let unsuitable = |message: &str| {
        let message = one_line(message).replace("u32", "a whole number").replace("f64", "a number");
        Problem::new(field, format!("cannot be set to that: {message}"))
    };
    let mut tree = Value::try_from(core).map_err(|error| unsuitable(&error.to_string()))?;
    let place = field.split('.').try_fold(&mut tree, |parent, name| child(parent, name, field))?;
    match value {
        Value::Table(table) if place.is_table() => {
            return table.into_iter().try_fold(core.clone(), |core, (name, value)| {
                set(&core, &format!("{field}.{}", canonical(&name)), value)
            });
        }
        value if field == "name" => *place = value,
        value => *place = respell(value, field.rsplit('.').next().unwrap_or(field), field)?,
    }
    tree.try_into().map_err(|error: toml::de::Error| unsuitable(error.message()))
}

/// A table's field, or the queue of that name in the list of queues.
fn child<'a>(parent: &'a mut Value, name: &str, field: &str) -> Result<&'a mut Value, Problem> {
    let queue_name = |queue: &Value| Some(queue.get("name")?.as_str()?.to_owned());
    let mut children: Vec<(String, &mut Value)> = match parent {
        Value::Table(table) => table.iter_mut().map(|(key, value)| (key.clone(), value)).collect(),
        Value::Array(list) => list.iter_mut().filter_map(|q| Some((queue_name(q)?, q))).collect(),
        _ => Vec::new(),
    };
    if let Some(index) = children.iter().position(|(known, _)| known == name) {
        return Ok(children.swap_remove(index).1);
    }
    let known: Vec<String> = children.into_iter().map(|(known, _)| known).collect();
    let hint = match known.is_empty() {
        true => format!("drop `.{}`", name.escape_debug()),
        false => format!("for `{}`, use one of {}", name.escape_debug(), known.join(", ")),
    };
    Err(Problem::new(field, format!("is not a field of this core; {hint}")))
}

/// Gives the names inside the value of `key` their canonical spelling.
fn respell(value: Value, key: &str, field: &str) -> Result<Value, Problem> {
    Ok(match value {
        Value::String(unit) if key == "units" => canonical(&unit).replace('_', "-").into(),
        Value::String(name) if key == "name" => canonical(&name).into(),
        // All else is a number, although tools and people may quote it.
        Value::String(text) => text.trim().parse().unwrap_or(Value::String(text)),
        Value::Array(list) => {
            let list = list.into_iter().map(|item| respell(item, key, field));
            Value::Array(list.collect::<Result<_, _>>()?)
        }
        Value::Table(table) => {
            let mut respelt = Table::new();
            for (key, value) in table {
                let key = canonical(&key);
                if respelt.insert(key.clone(), respell(value, &key, field)?).is_some() {
                    let complaint = format!("sets `{}` twice; keep one", key.escape_debug());
                    return Err(Problem::new(field, complaint));
                }
            }
            Value::Table(respelt)
        }
        other => other,
    })
}

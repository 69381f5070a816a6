//! Reads core, bounds, sweep and suite files. They are TOML as people type it: keys in any letter case,
//! one value or a list of them, and numbers with or without quotes. Every error names its line.

mod count;

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::path::Path;
use std::sync::Arc;

use toml::de::{DeTable, DeValue};

use crate::printable;
pub use count::{count, period};

/// The longest list.
pub const MAX_VALUES: usize = 10_000;

/// A line of a file, as far as either is known. It prints as the start of a message.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Place {
    pub file: Option<Arc<Path>>,
    pub line: Option<usize>,
}

impl Place {
    pub fn error(&self, cause: impl Display) -> Error {
        Error { place: self.clone(), key: None, cause: printable(&cause.to_string()) }
    }

    /// The folder from which the file's paths are taken.
    pub fn folder(&self) -> &Path {
        self.file.as_deref().and_then(Path::parent).unwrap_or(Path::new(""))
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.file.iter().try_for_each(|file| write!(f, "{}: ", file.display()))?;
        self.line.iter().try_for_each(|line| write!(f, "line {line}: "))
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{place}{}{cause}", key.iter().map(|key| format!("`{}`: ", key.escape_debug())).collect::<String>())]
pub struct Error {
    pub place: Place,
    pub key: Option<String>,
    pub cause: String,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A value, with its key in [`canonical`] spelling. The items of a list have the list's key.
#[derive(Clone)]
pub struct Entry {
    pub key: String,
    /// The key as it was typed.
    pub typed: String,
    pub place: Place,
    pub value: Value,
}

#[derive(Clone)]
pub enum Value {
    /// A string, number or truth value, as it would be typed after a flag.
    Text(String),
    List(Vec<Entry>),
    Table(Vec<Entry>),
}

/// Names may be typed in any letter case, and with `-` for `_`.
pub fn canonical(name: &str) -> String {
    name.trim().to_lowercase().replace('-', "_")
}

impl Entry {
    pub fn new(key: &str, place: Place, value: Value) -> Entry {
        Entry { key: canonical(key), typed: key.into(), place, value }
    }

    /// The table that is the whole of `text`.
    pub fn parse(text: &str, file: Option<&Path>) -> Result<Entry> {
        let whole = Place { file: file.map(Arc::from), line: None };
        let ends: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
        let place = |offset: usize| Place {
            line: Some(1 + ends.partition_point(|&end| end < offset)),
            ..whole.clone()
        };
        let table = DeTable::parse(text).map_err(|error| {
            let cause = error.message().split_whitespace().collect::<Vec<_>>().join(" ");
            let place = place(error.span().map_or(0, |span| span.start));
            let typed = text.lines().nth(place.line.unwrap_or(1) - 1).unwrap_or_default().chars();
            // Spelled out, a no-break space or a curly quote can be seen.
            let spelled = |c: char| match c {
                ' '..='~' => c.into(),
                _ => c.escape_default().to_string(),
            };
            let typed: String = typed.take(80).map(spelled).collect();
            place.error(format!("this is not valid TOML: {cause}, in `{typed}`"))
        })?;
        Entry::spanned("", whole.clone(), &DeValue::Table(table.into_inner()), &place)
    }

    fn spanned(
        key: &str,
        place: Place,
        value: &DeValue,
        at: &dyn Fn(usize) -> Place,
    ) -> Result<Entry> {
        let value = match value {
            DeValue::String(text) => Value::Text(text.to_string()),
            DeValue::Integer(number) => Value::Text(
                i128::from_str_radix(number.as_str(), number.radix())
                    .map_or_else(|_| number.to_string(), |number| number.to_string()),
            ),
            DeValue::Float(number) => Value::Text(number.to_string()),
            DeValue::Boolean(truth) => Value::Text(truth.to_string()),
            DeValue::Datetime(date) => Value::Text(date.to_string()),
            DeValue::Array(items) => {
                let items = items
                    .iter()
                    .map(|it| Entry::spanned(key, at(it.span().start), it.get_ref(), at));
                Value::List(items.collect::<Result<_, _>>()?)
            }
            DeValue::Table(table) => {
                let mut pairs: Vec<_> = table.iter().collect();
                pairs.sort_by_key(|(key, _)| key.span().start);
                let (mut entries, mut seen) = (Vec::<Entry>::new(), HashMap::new());
                for (key, value) in pairs {
                    let entry =
                        Entry::spanned(key.get_ref(), at(key.span().start), value.get_ref(), at)?;
                    // `[L1D]` may add to `[l1d]`.
                    match seen.insert(entry.key.clone(), entries.len()) {
                        Some(first) if entry.fields().is_empty() => {
                            return Err(entry.repeats(&entries[first]));
                        }
                        _ => entries.push(entry),
                    }
                }
                Value::Table(entries)
            }
        };
        Ok(Entry::new(key, place, value))
    }

    pub fn error(&self, cause: impl Display) -> Error {
        Error { key: Some(canonical(&self.typed)), ..self.place.error(cause) }
    }

    pub fn repeats(&self, first: &Entry) -> Error {
        let (key, line) = (self.key.escape_debug(), first.place.line.unwrap_or_default());
        self.place.error(format!("`{key}` is already set on line {line}; keep one"))
    }

    /// The items of its list, or its one value.
    pub fn items(&self) -> &[Entry] {
        if let Value::List(items) = &self.value { items } else { std::slice::from_ref(self) }
    }

    /// The entries of its table; none if it is no table.
    pub fn fields(&self) -> &[Entry] {
        if let Value::Table(fields) = &self.value { fields } else { &[] }
    }

    /// The entry of its table that has this key.
    pub fn get(&self, key: &str) -> Option<&Entry> {
        self.fields().iter().find(|entry| entry.key == key)
    }

    /// Its one value.
    pub fn text(&self) -> Result<&str> {
        let Value::Text(text) = &self.value else { return Err(self.error("give one value")) };
        Ok(text)
    }

    /// Its one value, as `parse` reads it.
    pub fn parsed<T, E: Display>(&self, parse: impl Fn(&str) -> Result<T, E>) -> Result<T> {
        parse(self.text()?).map_err(|cause| self.error(cause))
    }

    /// Refuses anything but a table with these keys.
    pub fn only(&self, known: &[&str]) -> Result<()> {
        let Value::Table(fields) = &self.value else {
            return Err(self.error("give a table, with keys of its own"));
        };
        fields.iter().filter(|entry| !known.contains(&&*entry.key)).try_for_each(|entry| {
            let (key, known) = (entry.key.escape_debug(), known.join(", "));
            Err(entry.place.error(format!("unknown key `{key}`; choose from {known}")))
        })
    }
}

//! A TOML file as people type it: keys in any letter case, one value or a list of them, numbers
//! with or without quotes. Every error names its line, and no key goes unread.

use std::collections::HashMap;
use std::fmt::{self, Display};
use std::path::Path;
use std::sync::Arc;

use toml::de::{DeTable, DeValue};

use crate::error::{Error, Result};
use crate::stored;

const MAX_FILE_MIB: u64 = 1;
const FORMAT_VERSION: u32 = 1;
/// The longest list.
pub(crate) const MAX_VALUES: usize = 10_000;

/// A line of a file, or with none the whole file.
#[derive(Clone, Debug)]
pub(crate) struct Place {
    pub file: Arc<Path>,
    pub line: Option<usize>,
}

impl Place {
    pub fn error(&self, cause: impl Display) -> Error {
        Error::new(format!("{self}: {cause}"))
    }
}

impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.file.display())?;
        self.line.map_or(Ok(()), |line| write!(f, ": line {line}"))
    }
}

/// A table, from which keys are taken until none is left.
pub(crate) struct Section {
    pub place: Place,
    entries: Vec<Entry>,
    /// The keys that were asked for, to be offered in place of an unknown one.
    known: Vec<&'static str>,
}

/// A key, in lower case and with `_` for `-`, and its value.
pub(crate) struct Entry {
    pub key: String,
    pub place: Place,
    pub value: Value,
}

pub(crate) enum Value {
    /// A string, number or truth value, as it would be typed after a flag.
    Text(String),
    List(Vec<Value>),
    Table(Section),
}

/// A key's spellings. The first is the documented one.
type Key = &'static [&'static str];

impl Section {
    /// The top of a file, less its `format_version`.
    pub fn read(path: &Path) -> Result<Section> {
        let whole = Place { file: path.into(), line: None };
        let text = stored::text(path, MAX_FILE_MIB).map_err(|error| whole.error(error))?;
        let ends: Vec<usize> = text.match_indices('\n').map(|(at, _)| at).collect();
        let place = |offset: usize| Place {
            line: Some(1 + ends.partition_point(|&end| end < offset)),
            ..whole.clone()
        };
        let table = DeTable::parse(&text).map_err(|error| {
            let cause = error.message().split_whitespace().collect::<Vec<_>>().join(" ");
            let offset = error.span().map_or(0, |span| span.start);
            let place = place(offset);
            // Spelled out, a no-break space or a curly quote can be seen.
            let typed = text.lines().nth(place.line.unwrap_or(1) - 1).unwrap_or_default().chars();
            let spelled =
                |c: char| if c.is_ascii() { c.into() } else { c.escape_unicode().to_string() };
            let typed: String = typed.take(80).map(spelled).collect();
            place.error(format!("this is not valid TOML: {cause}, in `{typed}`"))
        })?;
        let mut top = Section::new(table.get_ref(), whole.clone(), &place)?;
        let version = top.one(&["format_version"], crate::count::count)?;
        stored::refuse_later(version, FORMAT_VERSION).map_err(|error| whole.error(error))?;
        Ok(top)
    }

    fn new(table: &DeTable, place: Place, at: &dyn Fn(usize) -> Place) -> Result<Section> {
        let mut pairs: Vec<_> = table.iter().collect();
        pairs.sort_by_key(|(key, _)| key.span().start);
        let (mut entries, mut seen) = (Vec::<Entry>::new(), HashMap::new());
        for (key, value) in pairs {
            let place = at(key.span().start);
            let key = key.get_ref().trim().to_lowercase().replace('-', "_");
            let entry = Entry { value: Value::new(value, at)?, key, place };
            if let Some(first) = seen.insert(entry.key.clone(), entries.len()) {
                return Err(entry.repeats(&entries[first]));
            }
            entries.push(entry);
        }
        Ok(Section { place, entries, known: Vec::new() })
    }

    /// The folder from which the file's paths are taken.
    pub fn folder(&self) -> &Path {
        self.place.file.parent().unwrap_or(Path::new(""))
    }

    pub fn take(&mut self, key: Key) -> Result<Option<Entry>> {
        self.known.extend(key.first());
        let mut found = self.entries.extract_if(.., |entry| key.contains(&entry.key.as_str()));
        match (found.next(), found.next()) {
            (Some(first), Some(second)) => Err(second.repeats(&first)),
            (first, _) => Ok(first),
        }
    }

    /// The key's one value, if it is there.
    pub fn one<T, E: Display>(
        &mut self,
        key: Key,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Option<T>> {
        let one = |entry: Entry| match &entry.value {
            Value::Text(text) => parse(text).map_err(|cause| entry.error(cause)),
            _ => Err(entry.error("give one value")),
        };
        self.take(key)?.map(one).transpose()
    }

    /// The key's values; none if it is not there.
    pub fn many<T, E: Display>(
        &mut self,
        key: Key,
        parse: impl Fn(&str) -> Result<T, E>,
    ) -> Result<Vec<T>> {
        let Some(entry) = self.take(key)? else { return Ok(Vec::new()) };
        let parsed = |text| parse(text).map_err(|cause| entry.error(cause));
        entry.texts()?.into_iter().map(parsed).collect()
    }

    /// The tables under the key: `[key]`, or each `[[key]]`.
    pub fn sections(&mut self, key: Key) -> Result<Vec<Section>> {
        let Some(Entry { key, place, value }) = self.take(key)? else { return Ok(Vec::new()) };
        let section = |value| match value {
            Value::Table(section) => Ok(section),
            _ => Err(place.error(format!("`{key}` must be a table, with keys of its own"))),
        };
        match value {
            Value::List(values) => values.into_iter().map(section).collect(),
            value => Ok(vec![section(value)?]),
        }
    }

    pub fn has(&self, key: &str) -> bool {
        self.entries.iter().any(|entry| entry.key == key)
    }

    /// All that is left, for a table whose keys are the user's.
    pub fn into_entries(self) -> Vec<Entry> {
        self.entries
    }

    /// Refuses a key that nothing has taken.
    pub fn finish(&self) -> Result<()> {
        self.entries.first().map_or(Ok(()), |entry| {
            let (key, known) = (entry.key.escape_debug(), self.known.join(", "));
            Err(entry.place.error(format!("unknown key `{key}`; choose from {known}")))
        })
    }
}

impl Entry {
    pub fn error(&self, cause: impl Display) -> Error {
        self.place.error(format!("`{}`: {cause}", self.key.escape_debug()))
    }

    fn repeats(&self, first: &Entry) -> Error {
        let line = first.place.line.unwrap_or_default();
        self.error(format!("it is already set on line {line}; keep one"))
    }

    /// Its one value, or those of its list.
    pub fn texts(&self) -> Result<Vec<&str>> {
        let values = match &self.value {
            Value::List(values) => values,
            value => std::slice::from_ref(value),
        };
        if !(1..=MAX_VALUES).contains(&values.len()) {
            return Err(self.error(format!("list 1 to {MAX_VALUES} values, or leave the key out")));
        }
        let texts = values.iter().map(|value| match value {
            Value::Text(text) => Ok(text.as_str()),
            _ => Err(self.error("give a value, or a list of values")),
        });
        texts.collect()
    }
}

impl Value {
    fn new(value: &toml::Spanned<DeValue>, at: &dyn Fn(usize) -> Place) -> Result<Value> {
        Ok(match value.get_ref() {
            DeValue::String(text) => Value::Text(text.to_string()),
            DeValue::Integer(number) => Value::Text(
                i128::from_str_radix(number.as_str(), number.radix())
                    .map_or_else(|_| number.to_string(), |number| number.to_string()),
            ),
            DeValue::Float(number) => Value::Text(number.to_string()),
            DeValue::Boolean(truth) => Value::Text(truth.to_string()),
            DeValue::Datetime(date) => Value::Text(date.to_string()),
            DeValue::Array(values) => Value::List(
                values.iter().map(|value| Value::new(value, at)).collect::<Result<_>>()?,
            ),
            DeValue::Table(table) => Value::Table(Section::new(table, at(value.span().start), at)?),
        })
    }
}

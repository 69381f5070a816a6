//! Values that a flag and a key read in the same way.

use std::ffi::OsString;
use std::path::PathBuf;
use std::str::FromStr;

use cyclestack_model::toml_file::{count, period};
use serde::Serialize;

/// A whole number from `LEAST` to `MOST`.
#[derive(Clone, Copy, Default, PartialEq, Serialize)]
pub(crate) struct Within<const LEAST: u64, const MOST: u64>(pub u64);

impl<const LEAST: u64, const MOST: u64> FromStr for Within<LEAST, MOST> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let within = count(text).ok().filter(|count| (LEAST..=MOST).contains(count));
        within.map(Within).ok_or_else(|| format!("give a whole number from {LEAST} to {MOST}"))
    }
}

/// A finite number.
pub(crate) fn number(text: &str) -> Result<f64, String> {
    let number = period(text).ok().filter(|number| number.is_finite());
    number.ok_or_else(|| format!("give a number, such as 5.2, not `{}`", text.escape_debug()))
}

/// A number from 0 to 100, with or without its sign.
#[derive(Clone, Copy)]
pub(crate) struct Percent(pub f64);

impl FromStr for Percent {
    type Err = String;

    fn from_str(text: &str) -> Result<Percent, String> {
        match number(text.trim().trim_end_matches('%'))? {
            value @ 0.0..=100.0 => Ok(Percent(value)),
            value => Err(format!("give a percentage from 0 to 100, not {value}")),
        }
    }
}

macro_rules! paths {
    ($($(#[$doc:meta])* $name:ident $tag:literal)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq)]
        pub(crate) struct $name(pub PathBuf);

        impl From<OsString> for $name {
            fn from(path: OsString) -> $name {
                $name(path.into())
            }
        }

        /// Under a tag, so that it can be found in whatever holds it.
        impl Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_map([($tag, self.0.as_os_str())])
            }
        }
    )*};
}

paths! {
    /// A file that a run reads.
    InputFile "file"
    /// A folder that a run uses.
    InputFolder "folder"
}

/// A variable of a program's environment.
#[derive(Clone, PartialEq, Serialize)]
pub(crate) struct Variable(String);

impl Variable {
    pub fn name_and_value(&self) -> (OsString, OsString) {
        let (name, value) = self.0.split_once('=').unwrap_or_default();
        (name.into(), value.into())
    }
}

impl FromStr for Variable {
    type Err = String;

    fn from_str(text: &str) -> Result<Variable, String> {
        let named = text.find('=').is_some_and(|at| at > 0).then(|| Variable(text.into()));
        named.ok_or_else(|| format!("give NAME=VALUE, not `{}`", text.escape_debug()))
    }
}

/// The first item that comes twice.
pub(crate) fn repeated<T: Eq + std::hash::Hash + Clone>(
    items: impl IntoIterator<Item = T>,
) -> Option<T> {
    let mut seen = std::collections::HashSet::new();
    items.into_iter().find(|item| !seen.insert(item.clone()))
}

/// The items by key, in the order in which the keys first appear.
pub(crate) fn grouped<T, K: PartialEq>(
    items: impl Iterator<Item = T>,
    key: impl Fn(&T) -> K,
) -> Vec<Vec<T>> {
    let mut groups: Vec<Vec<T>> = Vec::new();
    for item in items {
        match groups.iter_mut().find(|group| key(&group[0]) == key(&item)) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

/// The items without repeats, in their order.
pub(crate) fn distinct<T: Eq + std::hash::Hash + Clone>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = std::collections::HashSet::new();
    items.filter(|item| seen.insert(item.clone())).collect()
}

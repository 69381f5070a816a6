//! The description of a core: presets, core files and single overrides.

mod field;
mod fields;
mod limits;
mod migration;
pub(super) mod parameters;

use std::fs::File;
use std::io::Read;
use std::path::Path;

use cyclestack_spec::{Causes, Machine};
use serde::Serialize;

pub use field::CoreField;
use parameters::Parameters;
pub(super) use parameters::{MAX_HISTORY, MAX_QUEUES};

use crate::toml_file;

const MAX_FILE_BYTES: u64 = 64 * 1024;
const FORMAT_VERSION: u64 = 1;
const ADDRESS_BITS: u32 = 48;

/// Turns off the mechanisms that are particular to BOOM or to gem5.
const PLAIN: &str = include_str!("presets/plain.toml");
/// What a preset that is no BOOM starts from.
const GENERIC: [&str; 2] = [PLAIN, include_str!("presets/textbook.toml")];

/// Each preset's name, description and core files. Each file is a delta on the one before it, and the
/// first is one on `boom`.
const PRESETS: [(&str, &str, &[&str]); 6] = [
    ("boom", "4 wide, 192-entry ROB: BOOM with the TEA paper's sizes", &[]),
    (
        "megaboom",
        "4 wide, 128-entry ROB: the BOOM whose RTL the model is held against",
        &[include_str!("presets/megaboom.toml")],
    ),
    (
        "small",
        "2 wide, 64-entry ROB, small caches",
        &[GENERIC[0], GENERIC[1], include_str!("presets/small.toml")],
    ),
    (
        "wide",
        "8 wide, 512-entry ROB, three cache levels",
        &[GENERIC[0], GENERIC[1], include_str!("presets/wide.toml")],
    ),
    (
        "k10",
        "3 wide, three 8-entry schedulers: AMD family 10h",
        &[GENERIC[0], GENERIC[1], include_str!("presets/k10.toml")],
    ),
    (
        "gem5",
        "4 wide, 128-entry ROB, one issue queue: gem5's O3",
        &[GENERIC[0], GENERIC[1], include_str!("presets/gem5.toml")],
    ),
];

/// The parameters of an out-of-order core, all of them possible. The default is the `boom` preset.
///
/// It serialises as a core file that sets every field.
///
/// ```
/// use cyclestack_model::CoreConfig;
///
/// let core = CoreConfig::from_toml("preset = 'small'\nrob = 96")?;
/// assert_eq!(core.machine().window, 96);
/// # Ok::<(), cyclestack_model::CoreConfigError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(transparent)]
pub struct CoreConfig(pub(super) Parameters, #[serde(skip)] Option<String>);

/// Why a core could not be described. It prints as one line, with the place and the field at fault.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct CoreConfigError(String);

/// What is wrong with one field.
#[derive(Debug, thiserror::Error)]
#[error("`{}` {complaint}", field.escape_debug())]
struct Problem {
    field: String,
    complaint: String,
}

impl Problem {
    fn new(field: &str, complaint: impl Into<String>) -> Problem {
        Problem { field: field.to_owned(), complaint: complaint.into() }
    }
}

impl From<toml_file::Error> for CoreConfigError {
    fn from(error: toml_file::Error) -> CoreConfigError {
        CoreConfigError(error.to_string())
    }
}

impl Default for CoreConfig {
    fn default() -> CoreConfig {
        let boom = toml::from_str(include_str!("presets/boom.toml"));
        CoreConfig(boom.expect("it sets every field"), None)
    }
}

impl CoreConfig {
    /// Each preset's name, with a one-line description.
    pub fn presets() -> impl Iterator<Item = (&'static str, &'static str)> {
        PRESETS.iter().map(|&(name, description, _)| (name, description))
    }

    /// The preset of that name, in any letter case.
    pub fn preset(name: &str) -> Result<CoreConfig, CoreConfigError> {
        match PRESETS.iter().find(|(preset, ..)| preset.eq_ignore_ascii_case(name)) {
            Some((.., files)) => CoreConfig::default().layered(files),
            None => {
                let names = PRESETS.map(|(name, ..)| name).join(", ");
                Err(CoreConfigError(format!(
                    "no core preset is named {name:?}; use one of {names}"
                )))
            }
        }
    }

    /// This core with the fields that each of these core files sets, one after the other.
    pub(super) fn layered(self, files: &[&str]) -> Result<CoreConfig, CoreConfigError> {
        let layer = |core, file: &&str| fields::set(&core, &fields::parse(file)?);
        Ok(CoreConfig(files.iter().try_fold(self.0, layer)?, None))
    }

    /// Reads a core file. The core is named after the file, unless that sets `name`.
    pub fn load(path: impl AsRef<Path>) -> Result<CoreConfig, CoreConfigError> {
        let path = path.as_ref();
        let in_file = |cause: String| CoreConfigError(format!("{}: {cause}", path.display()));
        let mut text = String::new();
        File::open(path)
            .and_then(|file| file.take(MAX_FILE_BYTES + 1).read_to_string(&mut text))
            .map_err(|error| in_file(format!("cannot read the core file: {error}")))?;
        if text.trim_start_matches('\u{feff}').trim().is_empty() {
            return Err(in_file("the core file is empty; name a `preset` in it".into()));
        }
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        // A changed core must not pass for the preset in a table.
        let name = if CoreConfig::preset(&stem).is_ok() {
            format!("{stem}.toml")
        } else {
            stem.into_owned()
        };
        CoreConfig::parse(&text, &name).map_err(|error| in_file(error.0))
    }

    /// Parses a core file: a `preset` (by default `boom`) and the fields that differ from it.
    /// The core is named `custom`, unless the text sets `name`.
    pub fn from_toml(text: &str) -> Result<CoreConfig, CoreConfigError> {
        CoreConfig::parse(text, "custom")
    }

    fn parse(text: &str, name: &str) -> Result<CoreConfig, CoreConfigError> {
        if text.len() as u64 > MAX_FILE_BYTES {
            let kib = MAX_FILE_BYTES / 1024;
            return Err(CoreConfigError(format!("a core file holds at most {kib} KiB")));
        }
        let mut changes = fields::parse(text)?;
        let mut take = |key| changes.extract_if(.., |change| change.key == key).next();
        if let Some(version) = take("format_version")
            && let stated = version.text()?
            && toml_file::count(stated).ok() != Some(FORMAT_VERSION)
        {
            let advice =
                format!("reads version {FORMAT_VERSION}; a later one needs a later cyclestack");
            let cause =
                format!("`format_version` is {}, and this release {advice}", stated.escape_debug());
            return Err(version.place.error(cause).into());
        }
        let preset = take("preset").map(|preset| {
            let core = CoreConfig::preset(preset.text()?);
            core.map_err(|error| preset.place.error(error))
        });
        Ok(migration::set(&preset.transpose()?.unwrap_or_default(), name, &changes)?)
    }

    /// This core with one field changed, such as `rob`, `l1d.kib` or `queues.integer.entries`.
    #[doc(hidden)]
    pub fn with(&self, field: &str, value: toml::Value) -> Result<CoreConfig, CoreConfigError> {
        self.with_all([(field, value)])
    }

    /// This core with several fields changed at once: only the result has to be a possible core.
    #[doc(hidden)]
    pub fn with_all<'a>(
        &self,
        changes: impl IntoIterator<Item = (&'a str, toml::Value)>,
    ) -> Result<CoreConfig, CoreConfigError> {
        let changes = changes.into_iter().map(|(field, value)| fields::entry(field, value));
        Ok(migration::set(self, self.name(), &changes.collect::<Vec<_>>())?)
    }

    /// What was done to open a file that was written for an earlier release, as a sentence.
    pub fn migration(&self) -> Option<&str> {
        self.1.as_deref()
    }

    /// Every field of a core file, with the value that it has in this core.
    pub fn fields(&self) -> Vec<CoreField> {
        self.0.fields()
    }

    /// The name that reports show.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Cycles in a nanosecond.
    pub fn clock_ghz(&self) -> f64 {
        self.0.clock_ghz
    }

    /// What the rule and the policies need to know of this core.
    pub fn machine(&self) -> Machine {
        let mut machine = Machine::of_width(self.0.width);
        machine.commit_width = self.0.commit_width;
        // An entry that commit frees is not reused until the next cycle.
        machine.window = self.0.rob;
        machine.address_bits = ADDRESS_BITS;
        machine.records = Causes::ALL;
        machine
    }
}

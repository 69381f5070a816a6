//! Keeps the core files of the first release loading, though the presets have changed since.

use super::fields;
use super::parameters::Parameters;
use crate::toml_file::{Entry, Error};

/// Every field that the first release lacked, at the value that stands for its behaviour.
pub(super) const ADDED: &str = include_str!("presets/plain.toml");

/// The former values of each preset that a file may rely on in order to be a possible core.
const FORMER: [(&str, &str); 3] = [
    ("boom", "predictor.max_history = 256"),
    ("gem5", "fetch.decode_depth = 2"),
    ("k10", include_str!("presets/k10-former.toml")),
];

/// `core` without the mechanisms that the first release lacked.
pub(super) fn plain(core: &Parameters) -> Result<Parameters, Error> {
    fields::set(core, &fields::parse(ADDED)?)
}

/// Whether these changes set every field that the first release had, and so describe a whole core.
pub(super) fn is_whole(core: &Parameters, changes: &[Entry]) -> Result<bool, Error> {
    let added = fields::parse(ADDED)?;
    let is_set = |key: &str| changes.iter().chain(&added).any(|change| change.key == key);
    let all = fields::dotted("", &fields::tree(core)?);
    Ok(all.iter().all(|field| field.key == "name" || is_set(&field.key)))
}

/// `core` with these fields set. If it is a preset, and only its former values make the result a
/// possible core, it gets those back.
pub(super) fn set(core: &Parameters, preset: &str, changes: &[Entry]) -> Result<Parameters, Error> {
    fields::set(core, changes).or_else(|error| {
        let Some((_, former)) = FORMER.iter().find(|(name, _)| *name == preset) else {
            return Err(error);
        };
        fields::set(&fields::set(core, &fields::parse(former)?)?, changes).map_err(|_| error)
    })
}

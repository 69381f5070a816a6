//! Opens the core files that were written for an earlier release, and says how.

use super::parameters::Parameters;
use super::{CoreConfig, PLAIN, fields};
use crate::toml_file::{Entry, Error};

/// The values of each preset in release 0.1 on which a file may rely to be a possible core: the
/// preset, the values in words, and the values.
const FORMER: [(&str, &str, &str); 3] = [
    ("boom", "`predictor.max_history` of 256", "predictor.max_history = 256"),
    ("gem5", "`fetch.decode_depth` of 2", "fetch.decode_depth = 2"),
    ("k10", "five issue queues", include_str!("presets/k10-former.toml")),
];

/// The preset `base` with these fields set, under a new name.
pub(super) fn set(base: &CoreConfig, name: &str, changes: &[Entry]) -> Result<CoreConfig, Error> {
    let named = Parameters { name: name.into(), ..base.0.clone() };
    let migrated = |file: &str, note: String| {
        let former = fields::set(&named, &fields::parse(file)?)?;
        Ok(CoreConfig(fields::set(&former, changes)?, Some(note)))
    };
    let is_in = |list: &[Entry], field: &str| list.iter().any(|entry| entry.key == field);
    let unset = fields::names(&named).filter(|field| field != "name" && !is_in(changes, field));
    let (unset, added): (Vec<_>, _) = (unset.collect(), fields::parse(PLAIN)?);
    if !unset.is_empty() && unset.iter().all(|field| is_in(&added, field)) {
        let note = "sets every field of an earlier release, so the mechanisms added since are off";
        return migrated(PLAIN, format!("The core {name} {note}."));
    }
    let error = match fields::set(&named, changes) {
        Ok(core) => return Ok(CoreConfig(core, base.1.clone())),
        Err(error) => error,
    };
    let Some((preset, words, file)) = FORMER.iter().find(|(preset, ..)| *preset == base.name())
    else {
        return Err(error);
    };
    let note = format!(
        "The core {name} has the {words} that {preset} had in release 0.1, since on today's {preset} {}.",
        error.cause
    );
    migrated(file, note).map_err(|_| error)
}

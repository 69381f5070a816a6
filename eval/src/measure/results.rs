//! Stored results: what `eval --format json` writes, and later releases must still read.

use std::path::Path;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::experiment::Score;
use crate::error::{Error, Result};
use crate::run::{Description, Input, stored};

/// Scores with what is needed to compare them with others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Results {
    pub format_version: u32,
    /// The release that wrote it.
    pub cyclestack: String,
    /// How they were measured.
    #[serde(flatten)]
    pub record: Map<String, Value>,
    pub scores: Vec<Score>,
}

impl Results {
    pub const FORMAT_VERSION: u32 = 1;

    pub fn new(description: &Description, inputs: &[Input], scores: Vec<Score>) -> Results {
        Results {
            format_version: Results::FORMAT_VERSION,
            cyclestack: env!("CARGO_PKG_VERSION").into(),
            record: description.record(inputs),
            scores,
        }
    }

    /// Reads a file that holds one set of results, or a list of them.
    pub fn read(path: &Path) -> Result<Vec<Results>> {
        let not_results = |error: serde_json::Error| {
            let advice = "give what `eval --format json`, `check --save` or `sweep` wrote";
            Error::new(format!("these are not stored results ({error}); {advice}"))
        };
        let read = || {
            let text = stored::text(path, stored::MAX_RESULTS_MIB)?;
            let sets = match serde_json::from_str(&text).map_err(not_results)? {
                Value::Array(sets) => sets,
                set => vec![set],
            };
            let set = |set: Value| {
                stored::refuse_later(set["format_version"].as_u64(), Results::FORMAT_VERSION)?;
                serde_json::from_value(set).map_err(not_results)
            };
            sets.into_iter().map(set).collect::<Result<_>>()
        };
        read().map_err(|error| error.about(path.display()))
    }

    pub fn to_json(&self) -> String {
        format!("{:#}\n", serde_json::json!(self))
    }
}

//! Stored results: what `eval --format json` writes, and later releases must still read.

use std::ops::Range;

use cyclestack_policies::Trigger;
use serde::{Deserialize, Serialize};

use crate::experiment::{Experiment, Score};

/// Scores with what is needed to compare them with others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Results {
    pub format_version: u32,
    /// The release that wrote it.
    pub cyclestack: String,
    pub seeds: Range<u64>,
    #[serde(with = "crate::names")]
    pub trigger: Trigger,
    pub collisions: bool,
    pub target_pct: f64,
    pub scores: Vec<Score>,
}

impl Results {
    pub const FORMAT_VERSION: u32 = 1;

    pub fn new(experiment: &Experiment, scores: Vec<Score>) -> Results {
        Results {
            format_version: Results::FORMAT_VERSION,
            cyclestack: env!("CARGO_PKG_VERSION").into(),
            seeds: experiment.seeds.clone(),
            trigger: experiment.trigger,
            collisions: experiment.collisions,
            target_pct: experiment.target_pct,
            scores,
        }
    }

    pub fn to_json(&self) -> String {
        format!("{:#}\n", serde_json::json!(self))
    }
}

//! Stored results: what `eval --format json` writes, and later releases must still read.

use std::ops::Range;
use std::path::Path;

use cyclestack_model::trace::TraceOptions;
use cyclestack_policies::Trigger;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::error::{Error, Result};
use crate::experiment::{Experiment, Score};
use crate::input::Input;
use crate::stored;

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
    #[serde(default)]
    pub scope: Scope,
    pub scores: Vec<Score>,
}

/// Which part of the inputs was measured, and how they were run or read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Scope {
    pub skip: u64,
    pub warmup: u64,
    pub instructions: Option<u64>,
    pub arguments: Vec<String>,
    pub trace: TraceOptions,
}

impl Scope {
    pub fn of(input: &Input) -> Scope {
        let setup = &input.setup;
        let mut trace = setup.trace.clone();
        // Results move between machines, and folders do not.
        trace.labels = trace.labels.and_then(|path| Some(path.file_name()?.into()));
        let arguments = setup.environment.arguments.iter();
        Scope {
            skip: setup.span.skip,
            warmup: setup.span.warmup,
            instructions: setup.span.instructions,
            arguments: arguments.map(|text| text.to_string_lossy().into_owned()).collect(),
            trace,
        }
    }

    /// Without what has no effect on `input`.
    pub fn bearing_on(mut self, input: &Input) -> Scope {
        if input.program().is_some() {
            self.trace = TraceOptions::default();
        } else {
            self.arguments.clear();
        }
        self
    }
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
            scope: Scope::default(),
            scores,
        }
    }

    /// These results, as those of `inputs`, which share a setup but for its core.
    pub fn of(self, inputs: &[Input]) -> Results {
        Results { scope: inputs.first().map(Scope::of).unwrap_or_default(), ..self }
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

//! What produced a paper, so that the run can be repeated byte for byte.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::measure::Experiment;
use crate::run::{Input, refuse_pipes, stored};

const FORMAT_VERSION: u32 = 1;

/// Everything on which the results depend.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Provenance {
    format_version: u32,
    /// The release that wrote it.
    pub cyclestack: String,
    /// Those of `paper`, without `--out`, `--jobs` and `--redraw`.
    pub arguments: Vec<String>,
    pub seeds: Range<u64>,
    pub policies: Vec<String>,
    pub workloads: Vec<String>,
    /// The SHA-256 of each file that was named.
    pub files: BTreeMap<String, String>,
    /// Every parameter of the core that ran the programs, if there are any.
    pub core: serde_json::Value,
}

impl Provenance {
    pub const FILE: &str = "record.json";

    pub fn new(
        arguments: Vec<String>,
        experiment: &Experiment,
        inputs: &[Input],
    ) -> Result<Provenance> {
        refuse_pipes(inputs)?;
        let files = inputs.iter().flat_map(Input::files);
        let digests = files.map(|(_, path)| Ok((path.display().to_string(), stored::hash(&path)?)));
        Ok(Provenance {
            format_version: FORMAT_VERSION,
            cyclestack: env!("CARGO_PKG_VERSION").into(),
            arguments,
            seeds: experiment.seeds.clone(),
            policies: experiment.policies.iter().map(ToString::to_string).collect(),
            workloads: inputs.iter().map(|input| input.name().into()).collect(),
            files: digests.collect::<Result<_>>()?,
            core: serde_json::json!(inputs.iter().find_map(Input::core)),
        })
    }

    pub fn load(path: &Path) -> Result<Provenance> {
        let wrong =
            |error| Error::new(format!("{error}; give the {} that `paper` wrote", Self::FILE));
        let text = stored::text(path, stored::MAX_RESULTS_MIB);
        text.and_then(|text| serde_json::from_str(&text).map_err(wrong))
            .map_err(|error| error.about(path.display()))
    }

    pub fn to_json(&self) -> String {
        format!("{:#}\n", serde_json::json!(self))
    }

    /// Refuses to pass this run for a repeat of `recorded`, if it is none.
    pub fn repeats(&self, recorded: &Provenance) -> Result<()> {
        let changed = self.files.iter().find(|&(path, now)| recorded.files.get(path) != Some(now));
        let difference = match changed {
            _ if self == recorded => return Ok(()),
            _ if self.cyclestack != recorded.cyclestack => {
                format!(
                    "it is from cyclestack {}, and this is {}",
                    recorded.cyclestack, self.cyclestack
                )
            }
            Some((path, _)) => format!("{path} has changed"),
            None if self.core != recorded.core => "the core has changed".into(),
            None => "its arguments now give other policies, workloads or seeds".into(),
        };
        Err(Error::new(format!(
            "the record cannot be repeated: {difference}; for a new run, give its arguments in place of --repeat"
        )))
    }
}

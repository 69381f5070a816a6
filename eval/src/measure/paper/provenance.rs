//! What produced a paper, so that the run can be repeated byte for byte.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use cyclestack_model::Digest;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use crate::error::{Error, Result};
use crate::measure::Experiment;
use crate::run::{Input, Reads, stored};

const FORMAT_VERSION: u32 = 2;

/// Everything on which the results depend. It holds no variable's value and no absolute path.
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
    /// Every parameter of the core that ran the first program, if there is one.
    pub core: Value,
    /// By workload.
    #[serde(default)]
    runs: BTreeMap<String, Recorded>,
    /// Of all that was measured, once it has been. Two builds may differ in their policies.
    pub figures: Option<Digest>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Recorded {
    options: Map<String, Value>,
    core: Option<Digest>,
    reads: Reads,
}

impl Recorded {
    /// In words, what has changed since `earlier`.
    fn change(&self, earlier: &Recorded) -> Option<String> {
        let (now, then) = (&self.reads, &earlier.reads);
        let option = self.options.iter().find(|&(key, now)| earlier.options.get(key) != Some(now));
        let mut files = now.by_file.keys().chain(then.by_file.keys());
        let file = files.find(|&name| now.by_file.get(name) != then.by_file.get(name));
        Some(match (option, file) {
            _ if self == earlier => return None,
            (Some((key, _)), _) => format!("its `{key}`"),
            _ if self.core != earlier.core => "its core".into(),
            _ if now.program != then.program => "its executable".into(),
            (_, Some(name)) => format!("the file {name}"),
            _ if now.files != then.files => {
                "a file that it looks for, or a folder that it lists,".into()
            }
            _ => "a file with its symbols".into(),
        })
    }
}

impl Provenance {
    pub const FILE: &str = "record.json";

    /// Each program runs in the emulator for this, unless it has.
    pub fn new(
        arguments: Vec<String>,
        experiment: &Experiment,
        inputs: &[Input],
    ) -> Result<Provenance> {
        let run = |input: &Input| {
            let (options, reads) = (input.options().portable(), Reads::clone(&*input.reads()?));
            Ok((input.name().into(), Recorded { options, core: input.core_digest(), reads }))
        };
        Ok(Provenance {
            format_version: FORMAT_VERSION,
            cyclestack: env!("CARGO_PKG_VERSION").into(),
            arguments,
            seeds: experiment.seeds.clone(),
            policies: experiment.policies.iter().map(ToString::to_string).collect(),
            workloads: inputs.iter().map(|input| input.name().into()).collect(),
            core: json!(inputs.iter().find_map(Input::core)),
            runs: inputs.iter().map(run).collect::<Result<_>>()?,
            figures: None,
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
        format!("{:#}\n", json!(self))
    }

    /// Refuses to pass this run for a repeat of `recorded`, if it is none.
    pub fn repeats(&self, recorded: &Provenance) -> Result<()> {
        let changed = self.runs.iter().find_map(|(name, now)| {
            Some(format!("for {name}, {} has changed", now.change(recorded.runs.get(name)?)?))
        });
        let release = |it: &Provenance| (it.format_version, it.cyclestack.clone());
        let difference = match changed {
            _ if release(self) != release(recorded) => {
                format!("it is from another release than this one, {}", self.cyclestack)
            }
            Some(changed) => changed,
            None if *recorded != (Provenance { figures: recorded.figures, ..self.clone() }) => {
                "its arguments now give other policies, workloads or seeds".into()
            }
            None if self.figures.is_some() && self.figures != recorded.figures => {
                "this build gives other figures, so a policy or the model has changed".into()
            }
            None => return Ok(()),
        };
        Err(Error::new(format!(
            "the record cannot be repeated: {difference}; for a new run, give its arguments in place of --repeat"
        )))
    }
}

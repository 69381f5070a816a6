//! What produced a paper, so that the run can be repeated byte for byte.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::input::Input;
use crate::sweep::hash_file;

const FORMAT_VERSION: u32 = 1;

/// Everything on which the results depend.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Record {
    format_version: u32,
    /// The release that wrote it.
    pub cyclestack: String,
    /// Those of `paper`, without `--out` and `--jobs`.
    pub arguments: Vec<String>,
    pub seeds: Range<u64>,
    pub policies: Vec<String>,
    pub workloads: Vec<String>,
    /// The SHA-256 of each file that was named.
    pub files: BTreeMap<String, String>,
    /// Every parameter of the core that ran the programs, if there are any.
    pub core: serde_json::Value,
}

impl Record {
    pub const FILE: &str = "record.json";

    /// `files` are those that flags name, beside the inputs' own.
    pub fn new<'a>(
        arguments: Vec<String>,
        plan: &super::Plan,
        inputs: &'a [Input],
        files: impl IntoIterator<Item = &'a Path>,
    ) -> Result<Record> {
        let files = inputs.iter().filter_map(Input::path).chain(files);
        let digests = files.map(|path| Ok((path.display().to_string(), digest(path)?)));
        Ok(Record {
            format_version: FORMAT_VERSION,
            cyclestack: env!("CARGO_PKG_VERSION").into(),
            arguments,
            seeds: plan.seeds.clone(),
            policies: plan.policies.iter().map(ToString::to_string).collect(),
            workloads: inputs.iter().map(|input| input.name().into()).collect(),
            files: digests.collect::<Result<_>>()?,
            core: serde_json::json!(inputs.iter().find_map(Input::core)),
        })
    }

    pub fn load(path: &Path) -> Result<Record> {
        let file = std::fs::File::open(path).map_err(Error::new);
        file.and_then(|file| {
            serde_json::from_reader(std::io::BufReader::new(file)).map_err(|error| {
                Error::new(format!("{error}; give the {} that `paper` wrote", Record::FILE))
            })
        })
        .map_err(|error| error.about(path.display()))
    }

    pub fn to_json(&self) -> String {
        format!("{:#}\n", serde_json::json!(self))
    }

    /// Refuses to pass this run for a repeat of `recorded`, if it is none.
    pub fn repeats(&self, recorded: &Record) -> Result<()> {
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

fn digest(path: &Path) -> Result<String> {
    if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        let cause = "`paper` reads it many times; save it to a plain file, and name that";
        return Err(Error::new(cause).about(path.display()));
    }
    hash_file(path)
}

//! What the user may say about a trace, in place of what would be inferred.

use std::fmt;
use std::path::PathBuf;
use std::str::FromStr;

use cyclestack_spec::Machine;
use serde::de::value::{Error as NameError, StringDeserializer};
use serde::{Deserialize, Serialize};

use super::error::Fault;
use super::raw::LAST;

/// How to read a trace. What is left out is inferred; what does not apply to its format is an error.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
#[non_exhaustive]
pub struct TraceOptions {
    /// The format (`--trace-format`).
    pub format: Option<Format>,
    /// gem5: the ticks in a cycle (`--tick-period`).
    pub tick_period: Option<u64>,
    /// The cycles until arrival at dispatch (`--frontend-depth`): for gem5, from fetch; for Kanata,
    /// from the start of the stage before dispatch.
    pub frontend_depth: Option<u64>,
    /// The dispatch slots in a cycle (`--width`).
    pub width: Option<u32>,
    /// Whether replays are inferred (`--replays`).
    pub replays: Replays,
    /// The stage in which an instruction enters the window (`--dispatch-stage`): for gem5,
    /// `dispatch` or `rename`; for Kanata, one of lane 0.
    pub dispatch_stage: Option<String>,
    /// Kanata: the lane-0 stage whose start is the commit, in place of `R` (`--commit-stage`).
    pub commit_stage: Option<String>,
    /// Kanata: what wrote the log (`--producer`).
    pub producer: Option<Producer>,
    /// Kanata: the thread to read (`--thread`).
    pub thread: Option<u64>,
    /// Kanata: a TOML file of lines such as `"L1D miss" = "dcache-miss"` (`--labels`).
    pub labels: Option<PathBuf>,
}

impl TraceOptions {
    pub(super) fn check_ranges(&self) -> Result<(), Fault> {
        if self.tick_period == Some(0) {
            return Err(Fault::new("--tick-period must be at least 1"));
        }
        if self.frontend_depth.is_some_and(|depth| depth > LAST) {
            return Err(Fault::new(format!("--frontend-depth must be at most {LAST}")));
        }
        if self.width.is_some_and(|width| !(1..=Machine::MAX_WIDTH).contains(&width)) {
            return Err(Fault::new(format!("--width must be 1 to {}", Machine::MAX_WIDTH)));
        }
        Ok(())
    }

    pub(super) fn check_format(&self, format: Format) -> Result<(), Fault> {
        let flags = [
            ("--tick-period", Format::Gem5, self.tick_period.is_some()),
            ("--commit-stage", Format::Kanata, self.commit_stage.is_some()),
            ("--producer", Format::Kanata, self.producer.is_some()),
            ("--thread", Format::Kanata, self.thread.is_some()),
            ("--labels", Format::Kanata, self.labels.is_some()),
        ];
        match flags.iter().find(|&&(_, owner, given)| given && owner != format) {
            Some((flag, owner, _)) => Err(Fault::new(format!(
                "{flag} applies to {owner} traces, and this is a {format} trace; leave it out"
            ))),
            None => Ok(()),
        }
    }
}

/// A format of traces.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Format {
    /// What gem5 prints under `--debug-flags=O3PipeView`.
    Gem5,
    /// The log that the Konata viewer opens.
    Kanata,
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Format::Gem5 => "gem5 O3PipeView",
            Format::Kanata => "Kanata",
        })
    }
}

/// Whether a flush that fetches the same instruction again is a replay.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Replays {
    /// It is, and the instruction that is fetched again caused it.
    #[default]
    Infer,
    /// It is not: the last instruction to commit before a flush always caused it.
    None,
}

/// A known writer of Kanata logs. It decides what the stages and labels mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Producer {
    /// The RSD processor.
    Rsd,
    /// The Coreblocks processor.
    Coreblocks,
    /// The Onikiri simulator.
    Onikiri,
    /// A conversion of SimpleScalar's pipeline trace.
    Simplescalar,
    /// An in-order core with the stages F, D, E and W.
    InOrder,
    /// [`KanataWriter`](super::KanataWriter).
    Cyclestack,
    /// The writer proposed for the ChampSim simulator.
    Champsim,
}

/// The name that `--producer` takes.
impl fmt::Display for Producer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A flag takes the names that a file does, in any letter case.
macro_rules! parse_by_name {
    ($($choice:ty),*) => {$(
        impl FromStr for $choice {
            type Err = String;

            fn from_str(name: &str) -> Result<Self, String> {
                Self::deserialize(StringDeserializer::<NameError>::new(name.to_lowercase()))
                    .map_err(|error| error.to_string())
            }
        }
    )*};
}

parse_by_name!(Format, Replays, Producer);

//! Describes a run and opens it: options, inputs, and the files and threads that a run uses.

mod conditions;
pub(crate) mod description;
mod digests;
mod emulated;
mod excerpt;
pub(crate) mod folder;
pub(crate) mod input;
pub(crate) mod keys;
mod lookup;
pub(crate) mod names;
mod outcome;
pub(crate) mod output;
pub(crate) mod player;
mod progress;
pub(crate) mod recording;
mod regions;
pub(crate) mod setup;
mod shortened;
pub(crate) mod shown;
mod simpoints;
pub(crate) mod stored;
mod suite;
pub(crate) mod threads;
pub(crate) mod values;
pub(crate) mod workloads;

pub(crate) use conditions::conditions;
pub(crate) use cyclestack_model::printable;
pub(crate) use description::{
    Description, GranularityOption, InputOptions, MAX_DRAWS, MAX_INPUTS, PolicyOption, RunOptions,
    SamplingOptions, SeedOptions, StageOption,
};
pub(crate) use digests::{Digests, FileDigests, HIDDEN, Reads, Subject, hide_path, hide_value};
pub(crate) use folder::Folder;
pub(crate) use input::{Input, Origin, Spelling, refuse_pipes, refuse_regions};
pub(crate) use outcome::{Played, TOP_DOWN, addresses, in_order};
pub(crate) use player::{Playable, Player, Run};
pub(crate) use progress::Progress;
pub(crate) use setup::{Setup, core_named};
pub(crate) use threads::{in_parallel, threads_each};
pub(crate) use values::{InputFile, Percent, Within, distinct, grouped, number, repeated};

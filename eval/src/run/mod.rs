//! Describes a run and opens it: options, inputs, and the files and threads that a run uses.

pub(crate) mod description;
mod excerpt;
pub(crate) mod input;
pub(crate) mod names;
pub(crate) mod output;
pub(crate) mod player;
pub(crate) mod progress;
pub(crate) mod record;
pub(crate) mod setup;
pub(crate) mod stored;
pub(crate) mod threads;
pub(crate) mod values;
pub(crate) mod workloads;

//! The gate: holds policies to the bounds in a file, and to earlier results.

mod baseline;
mod blame;
mod bounds;
mod junit;
mod measure;
mod report;
mod verdict;

pub(crate) use baseline::{Baseline, refuse_ambiguous_names, to_json};
pub(crate) use bounds::read;
pub(crate) use junit::junit;
pub(crate) use measure::Runs;
pub(crate) use report::render;
pub(crate) use verdict::judge;

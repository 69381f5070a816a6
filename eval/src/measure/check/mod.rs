//! The gate: holds policies to the bounds in a file, and to earlier results.

mod baseline;
mod blame;
mod bounds;
mod measure;
mod verdict;

pub(crate) use baseline::{Baseline, refuse_ambiguous_names, to_json};
pub(crate) use blame::Blame;
pub(crate) use bounds::read;
pub(crate) use measure::Measurements;
pub(crate) use verdict::{Figure, Outcome, Undecided, Verdict, judge};

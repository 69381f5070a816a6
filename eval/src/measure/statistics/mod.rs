//! Intervals, summaries of a suite, paired comparisons, and a model of sampling noise.

mod comparison;
mod estimate;
mod noise;
mod suite;

pub(crate) use comparison::{Comparison, Pairing, compare, holm};
pub(crate) use estimate::{Estimate, mean};
pub(crate) use noise::NoiseModel;
pub(crate) use suite::{SuiteScore, summarise};

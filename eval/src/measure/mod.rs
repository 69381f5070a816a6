//! Plays inputs and works out figures. Nothing here knows how they are shown.

pub(crate) mod check;
pub(crate) mod cosim;
pub(crate) mod experiment;
pub(crate) mod jobs;
pub(crate) mod overhead;
pub(crate) mod paper;
pub(crate) mod plan;
pub(crate) mod profile;
pub(crate) mod record;
pub(crate) mod results;
pub(crate) mod samples;
pub(crate) mod statistics;
pub(crate) mod sweep;
pub(crate) mod verify;

pub(crate) use experiment::{Experiment, NO_SYMBOLS, Observation, Passed, Rate, Score, pass};
pub(crate) use plan::Plan;
pub(crate) use results::Results;
pub(crate) use statistics::{
    Comparison, Estimate, NoiseModel, Pairing, SuiteScore, compare, holm, mean, summarise,
};

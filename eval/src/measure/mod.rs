//! Plays inputs and works out figures. Nothing here knows how they are shown.

pub(crate) mod check;
pub(crate) mod experiment;
pub(crate) mod overhead;
pub(crate) mod paper;
pub(crate) mod plan;
pub(crate) mod profile;
pub(crate) mod results;
pub(crate) mod samples;
pub(crate) mod statistics;
pub(crate) mod sweep;
pub(crate) mod verify;

//! Evaluates a policy's triggers. None of this would be silicon.
//!
//! [`steps`] runs the always-on registers, and takes an [`armed`] capture to the cycles that it waits
//! for. A [`sampler`] does one or both of these with it:
//!
//! - [`captures`] arms every trigger that could fire, and [`counts`] counts their distinct samples.
//!   That [`tally`] gives the exact bias, and independent triggers are drawn from it after the run.
//! - [`shots`] arms only the triggers of the seeds, and [`fired`] adds up their profiles.

mod armed;
mod captures;
mod counts;
mod encoded;
mod fired;
pub(crate) mod lister;
pub(crate) mod sampled;
pub(crate) mod sampler;
pub(crate) mod shots;
mod steps;
pub(crate) mod tally;

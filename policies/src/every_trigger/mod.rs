//! Evaluates every trigger that could fire, in one pass. None of this would be silicon.
//!
//! [`captures`] arms a capture for each such trigger, and hands them on in order as they finish.
//! Three evaluators take them from there:
//!
//! - [`sampler`] puts a batch through the software step ([`gathered`]) and counts the distinct
//!   samples ([`tally`]). The triggers of each period and seed then pick theirs ([`timeline`]).
//! - [`recorder`] lets the triggers of each seed pick theirs, and writes those to a sample buffer.
//! - [`lister`] keeps each sample of a few cycles.

mod captures;
mod gathered;
pub(crate) mod lister;
pub(crate) mod recorder;
pub(crate) mod sampler;
pub(crate) mod tally;
mod timeline;
mod waiting;

//! Evaluates every trigger that could fire, in one pass. None of this would be silicon.
//!
//! [`captures`] arms a capture for each such trigger, follows it through the [`steps`] that it
//! waits for, and hands them on in order.
//! Three evaluators take them from there:
//!
//! - [`sampler`] puts a batch through the software step ([`gathered`]) and counts the distinct
//!   samples ([`counts`]). After the run, independent triggers are drawn from those ([`tally`]).
//!   Other triggers pick their samples as the run goes on ([`streams`], [`timeline`]), and so
//!   do those of a policy whose samples are too varied to count ([`reservoir`]).
//! - [`recorder`] lets the triggers of each seed pick theirs, and writes those to a sample buffer.
//! - [`lister`] keeps each sample of a few cycles.

mod captures;
mod counts;
mod encoded;
mod gathered;
pub(crate) mod lister;
pub(crate) mod recorder;
mod reservoir;
pub(crate) mod sampled;
pub(crate) mod sampler;
mod steps;
mod streams;
pub(crate) mod tally;
mod timeline;

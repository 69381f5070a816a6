//! Sampling hardware, and the policies that ship with cyclestack.
//!
//! `wiring` turns lifetimes into signals, and nothing after it sees a lifetime. `recording` stores
//! signals. `builtin` holds the policies, and `sampling` the machinery that evaluates all triggers,
//! periods and seeds in one pass.

mod any;
mod builtin;
mod cosim;
mod evaluator;
mod laws;
mod proof;
mod recording;
mod registry;
mod sampling;
#[cfg(test)]
mod tests;
mod trigger;
mod wiring;

pub use any::AnyPolicy;
pub use registry::{Policies, SelectionError};
pub use trigger::Trigger;

// What the harness drives. It is no part of the stable interface.
#[doc(hidden)]
pub use {
    cosim::{Circuit, Firing},
    evaluator::{AlwaysOn, Evaluator, SamplingError},
    proof::{Goal, Obstacle, Proof, Refutation},
    recording::{Chunk, Chunks, Damage, Decoder, Encoder, Start},
    sampling::lister::SampleLister,
    sampling::sampled::{Counted, Draw, Sampled},
    sampling::sampler::{OpCounter, Sampler, Sampling},
    sampling::shots::Schedule,
    sampling::tally::SampleTally,
    trigger::Period,
    wiring::{SignalBatch, Stretch, Stretches, Wiring},
};

//! Sampling hardware, and the policies that ship with cyclestack.
//!
//! `wiring` turns lifetimes into signals, and nothing after it sees a lifetime. `builtin` holds the
//! policies, `hardware` the silicon around them, and `every_trigger` the machinery that evaluates
//! all triggers, periods and seeds in one pass.

mod any;
mod builtin;
mod cosim;
mod evaluator;
mod every_trigger;
mod hardware;
mod laws;
mod registry;
#[cfg(test)]
mod tests;
mod wiring;

pub use any::AnyPolicy;
pub use hardware::trigger::Trigger;
pub use registry::{Policies, SelectionError};

// What the harness drives. It is no part of the stable interface.
#[doc(hidden)]
pub use {
    cosim::{Circuit, Firing},
    evaluator::{Evaluator, SamplingError},
    every_trigger::lister::SampleLister,
    every_trigger::recorder::Recorder,
    every_trigger::sampled::{Counted, Draw, Sampled},
    every_trigger::sampler::{Sampler, Sampling},
    every_trigger::tally::SampleTally,
    hardware::buffer::{Interrupt, Recording},
    hardware::counter::OpCounter,
    hardware::trigger::Period,
    wiring::{SignalBatch, Stretch, Stretches, Wiring},
};

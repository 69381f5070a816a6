//! Sampling hardware, and the policies that ship with cyclestack.
//!
//! Nothing here sees an execution's lifetimes while it samples: a [`Sampler`] is fed signals alone.

mod any;
mod builtin;
mod hardware;
mod registry;
#[cfg(test)]
mod tests;

pub use any::AnyPolicy;
pub use hardware::{
    Census, Draw, Interrupt, OpCounter, Period, Recorder, Recording, Sampled, Sampler, Sampling,
    SamplingError, Trigger, Unit, Watcher,
};
pub use registry::{Policies, SelectionError};

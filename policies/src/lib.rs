//! Sampling hardware, and the policies that ship with cyclestack.
//!
//! Nothing here sees an execution's lifetimes while it samples: the hardware is fed signals alone.

mod any;
mod builtin;
mod hardware;
mod registry;
#[cfg(test)]
mod tests;

pub use any::AnyPolicy;
// What the harness drives. It is no part of the stable interface.
pub use hardware::Trigger;
#[doc(hidden)]
pub use hardware::{
    Census, Draw, Interrupt, OpCounter, Period, Recorder, Recording, Sampled, Sampler, Sampling,
    SamplingError, Unit, Watcher,
};
pub use registry::{Policies, SelectionError};

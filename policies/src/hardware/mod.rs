//! What would be silicon around a policy: triggers, the op counter and the sample buffer.

pub(crate) mod buffer;
pub(crate) mod counter;
pub(crate) mod trigger;

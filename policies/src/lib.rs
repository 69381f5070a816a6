//! Sampling hardware and the built-in policies.

//! The specification against its own laws and examples.

mod examples;
mod generators;
mod laws;
mod well_formed;

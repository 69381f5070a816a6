//! A cycle-level out-of-order core, driven by the emulator's right path.
//!
//! Hardware units hold state (`window`, `queues`, `pools`, `stores`, `predictor`, `memory`), and the
//! stages in `pipeline` move instructions between them. The `scheduler` plans each issue in a table
//! of `reservations`. `docs/core.md` describes the machine.

mod config;
mod feed;
mod groups;
mod handler;
mod log;
mod log_reader;
mod memory;
mod pipeline;
mod pools;
mod predictor;
mod queues;
mod reservations;
mod ring;
mod routes;
mod scheduler;
mod sets;
mod simulation;
mod stores;
mod summary;
#[cfg(test)]
mod tests;
mod watchdog;
mod window;

pub(crate) use config::parameters::LINE_BYTES;
pub use config::{CoreConfig, CoreConfigError};
pub use simulation::{Simulation, Span};
pub use summary::Summary;

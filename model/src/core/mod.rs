//! A cycle-level out-of-order core, which takes its micro-ops from a [`Feed`].
//!
//! Hardware units hold state (`window`, `queues`, `pools`, `stores`, `predictor`, `memory`), and the
//! stages in `pipeline` move instructions between them. The `scheduler` plans each issue in a table
//! of `reservations`. `docs/core.md` describes the machine.

mod config;
mod feed;
mod groups;
mod log;
mod memory;
mod paths;
mod pipeline;
mod pools;
mod position;
mod predictor;
mod queues;
mod reservations;
mod retries;
mod ring;
mod routes;
mod rows;
mod runner;
mod scheduler;
mod sets;
mod store_sets;
mod stores;
mod summary;
#[cfg(test)]
mod tests;
mod window;

pub use config::{CoreConfig, CoreConfigError, CoreField};
pub(crate) use feed::{Feed, Interrupts, PIECE};
pub(crate) use runner::Core;
pub(crate) use scheduler::{Planner, Scheduler};
pub use summary::Summary;

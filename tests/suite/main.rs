//! Properties that span crates, and the command line end to end.

mod docs;
mod eval;
mod explain;
mod overhead;
mod paper;
mod score;
mod statistics;
mod verify;

mod support;

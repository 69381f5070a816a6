//! Properties that span crates, and the command line end to end.

mod docs;
mod check;
mod eval;
mod explain;
mod overhead;
mod paper;
mod diff;
mod profile;
mod profile_formats;
mod score;
mod statistics;
mod sweep;
mod verify;

mod support;

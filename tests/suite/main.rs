//! Properties that span crates, and the command line end to end.

mod eval;
mod overhead;

mod support;

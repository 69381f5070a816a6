//! Properties that span crates, and the command line end to end.

mod boom;
mod cases;
mod caveats;
mod check;
mod cosim;
mod defaults;
mod diff;
mod docs;
mod eval;
mod explain;
mod instruction_traces;
mod interruptions;
mod overhead;
mod paper;
mod profile;
mod profile_formats;
mod programs;
mod record;
mod regions;
mod score;
mod statistics;
mod suites;
mod sweep;
mod traces;
mod verify;

mod support;

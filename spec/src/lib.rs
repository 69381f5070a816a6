//! The specification of cyclestack.

mod cause;
mod lifetime;
mod machine;
mod source;
mod units;
mod well_formed;

pub use cause::{Cause, Causes};
pub use lifetime::{Fate, Flush, FlushKind, Kind, Lifetime, Refusals};
pub use machine::Machine;
pub use source::{Execution, Sink, Source, SourceError};
pub use units::{Cycle, Pc};
pub use well_formed::{Checker, Flaw, IllFormed};

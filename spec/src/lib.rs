//! The specification of cyclestack: what an execution is, who owns each of its cycles, what
//! hardware can see of it, and how far a profile is from the truth. `README.md` gives it in words.
//!
//! An execution is a list of [`Lifetime`]s. [`rule`] attributes its time slot by slot, and
//! `Reference` does the same while streaming. A [`Policy`] sees only the [`Signals`] that
//! `signals_at.rs` derives from it. `laws` states what must hold of all of them.

mod attempts;
mod cause;
mod caveat;
mod code_map;
mod encoding;
mod error;
#[cfg(any(test, feature = "generators"))]
#[doc(hidden)]
pub mod generators;
#[doc(hidden)]
pub mod laws;
mod ledger;
mod lifetime;
mod machine;
mod owner;
mod parameters;
mod policy;
mod polling;
mod profile;
mod reference;
mod registers;
pub mod rule;
mod signals;
mod signals_at;
#[doc(hidden)]
pub mod small;
mod software;
mod source;
mod static_code;
#[cfg(test)]
mod tests;
mod units;
mod weighted;
mod well_formed;

pub use cause::{Cause, Causes};
pub use caveat::Caveat;
pub use error::Granularity;
pub use lifetime::{Fate, Flush, FlushKind, Kind, Lifetime, Refusals};
pub use machine::Machine;
pub use owner::{LastFlush, Owner};
pub use parameters::{Parameter, ParameterError, Parameters};
pub use policy::{About, Charges, Counter, Policy, Wait};
pub use profile::{Component, Profile, Stage, State, commit_share};
pub use registers::{Bits, Field, Register, Storage, Table};
pub use signals::{Announced, Committed, Dispatched, FetchTag, Fetched, Held, Position, Signals};
pub use source::{Execution, Sink, Source, SourceError};
pub use static_code::{StaticCode, StaticInstruction};
pub use units::{Cycle, Pc};

// What the other crates are built on. It is no part of the stable interface.
#[doc(hidden)]
pub use {
    attempts::Attempts,
    code_map::{CodeMap, Function},
    encoding::Encoding,
    error::Shares,
    policy::choices_of,
    polling::{Sample, every_trigger},
    reference::{Reference, Stacks},
    registers::Packed,
    signals_at::{OwnedSignals, all_signals, signals_at},
    weighted::{Weight, WeightedStacks},
    well_formed::{Checker, Flaw, IllFormed},
};

use profile::TICKS_PER_COMMIT_CYCLE;

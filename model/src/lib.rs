//! Whatever produces an execution: an out-of-order core, its RISC-V emulator, and trace readers.

#[cfg_attr(not(test), allow(dead_code, reason = "some instructions serve only the core's tests"))]
mod assembler;

mod digest;
mod emulator;
mod isa;
mod micro_op;
mod printable;
mod program;

pub use digest::Digest;
#[doc(hidden)]
pub use emulator::{BlockVector, block_vectors};
pub use emulator::{Environment, Fault, Outcome, Output, emulate};
#[doc(hidden)]
pub use printable::printable;
pub use program::{Frame, Program, ProgramError, Symbols};
#[doc(hidden)]
pub use program::{OpenedFiles, original_name};

#[doc(hidden)]
#[allow(missing_docs, reason = "it only joins the crates")]
pub mod toml_file;
pub mod trace;

mod random;
#[doc(hidden)]
pub use random::Knob;
pub use random::{RandomProgram, RandomProgramError};

mod core;
pub use self::core::{CoreConfig, CoreConfigError, CoreField, Summary};

mod simulation;
#[doc(hidden)]
pub use simulation::{FastForward, Survey};
pub use simulation::{Simulation, Span};

//! Tells CPU architects how wrong a hardware profiler is, and why.
//!
//! Implement [`Policy`], and [`run_with`] gives the whole `cyclestack` command line with that policy
//! beside the built-in ones. [`Experiment`] runs the same evaluation from a program:
//!
//! ```
//! use cyclestack::{Experiment, Input, Policies, Setup};
//!
//! let input = Input::named("late_store", &Setup::default())?;
//! let experiment = Experiment::new(Policies::builtin().select(&["dip", "nci"])?);
//! let scores = experiment.run(&[input])?;
//! assert_eq!(scores[0].bias_pct, Some(0.0));
//! assert!(scores[1].bias_pct > Some(1.0));
//! # Ok::<(), cyclestack::Error>(())
//! ```

mod commands;
mod error;
mod measure;
mod report;
mod run;

pub use commands::{run, run_quietly, run_with};
#[doc(hidden)]
pub use cyclestack_model as model;
pub use cyclestack_model::{CoreConfig, Span};
pub use cyclestack_policies::{AnyPolicy, Policies, SelectionError, Trigger};
pub use cyclestack_spec as spec;
pub use cyclestack_spec::{Caveat, Policy};
pub use error::Error;
pub use measure::experiment::{Experiment, Rate, Score};
pub use report::counterexample::{Counterexample, verify};
pub use run::input::Input;
pub use run::setup::Setup;

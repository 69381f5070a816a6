//! What must hold of every well-formed execution, and of every policy on one. Each law is a
//! function that says how an execution breaks it, so tests and `cyclestack verify` run the same code.

#[cfg(test)]
mod leaks;
mod of_policies;
#[cfg(test)]
mod of_the_machine;
mod of_the_rule;
mod variations;

pub use of_policies::{
    a_policy_ignores_later_cycles, a_sample_survives_its_record,
    a_time_proportional_policy_has_no_bias, ops_are_counted_only_where_something_moves,
    state_fits_its_declared_bits,
};
pub use of_the_rule::{
    OF_THE_RULE, every_slot_has_one_owner, moving_a_run_in_time_changes_nothing,
    renaming_addresses_changes_nothing_else, signals_ignore_later_cycles,
    streaming_equals_slot_by_slot, time_is_conserved, wrong_path_is_never_charged,
};

use crate::Stage;

/// How an execution breaks a law.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{law} fails at {stage}: {detail}")]
#[non_exhaustive]
pub struct Violation {
    /// The law's name.
    pub law: &'static str,
    /// The stage at which it fails.
    pub stage: Stage,
    /// What was found.
    pub detail: String,
}

/// Whether a law holds on one execution.
pub type Verdict = Result<(), Violation>;

/// The verdict on `law` at `stage`: it stands if `holds`, and else `detail` says what was found.
#[doc(hidden)]
pub fn verdict(
    law: &'static str,
    stage: Stage,
    holds: bool,
    detail: impl FnOnce() -> String,
) -> Verdict {
    if holds { Ok(()) } else { Err(Violation { law, stage, detail: detail() }) }
}

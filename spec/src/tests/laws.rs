//! Each law of the rule, on random executions and on all small ones.

use crate::Execution;
use crate::generators::{Size, every_execution, executions, runner};
use crate::laws::{self, Verdict};

fn holds(law: fn(&Execution) -> Verdict) {
    runner(1, 400).run(&executions(), |execution| Ok(law(&execution)?)).unwrap();
    for width in [1, 2] {
        for execution in every_execution(Size { records: 3, cycles: 3, width }) {
            law(&execution).unwrap_or_else(|violation| panic!("{violation} on {execution:#?}"));
        }
    }
}

macro_rules! tests_of {
    ($($law:ident),*) => {$(
        #[test]
        fn $law() {
            holds(laws::$law);
        }
    )*};
}

tests_of!(
    time_is_conserved,
    every_slot_has_one_owner,
    wrong_path_is_never_charged,
    moving_a_run_in_time_changes_nothing,
    renaming_addresses_changes_nothing_else,
    streaming_equals_slot_by_slot,
    signals_ignore_later_cycles
);

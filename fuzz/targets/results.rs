//! The reader of stored results, and the judgement of a check against them.

#![no_main]

use cyclestack_fuzz::commands::run_on;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    run_on("results.json", bytes, "check fixed.toml --baseline results.json --output report");
});

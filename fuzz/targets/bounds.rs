//! The reader of bounds files. A missing baseline stops the check before it simulates.

#![no_main]

use cyclestack_fuzz::commands::run_on;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    run_on("bounds.toml", bytes, "check bounds.toml --baseline missing.json");
});

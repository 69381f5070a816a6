//! The reader of samples, and their score.

#![no_main]

use cyclestack_fuzz::commands::run_on;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    run_on("samples.csv", bytes, "score tiny.kanata samples.csv --granularity all --output report");
});

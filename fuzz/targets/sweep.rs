//! The reader of sweep files, as far as the list of jobs.

#![no_main]

use cyclestack_fuzz::commands::run_on;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    run_on("sweep.toml", bytes, "sweep sweep.toml --slurm --dry-run --output script");
});

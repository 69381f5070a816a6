//! The reader of SimPoint's two files, which a `;` parts here, and a run of those regions.

#![no_main]

use cyclestack_fuzz::commands::{run_on, with_file};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut parts = bytes.splitn(2, |&byte| byte == b';');
    let (points, weights) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let command = "profile late_store --simpoints points --weights weights --region-length 100 \
                   --warmup 10 --jobs 1 --output report";
    with_file("points", points, |_| run_on("weights", weights, command));
});

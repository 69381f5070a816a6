//! The reader of suite files. The program that it names is not run.

#![no_main]

use cyclestack::{Input, Setup};
use cyclestack_fuzz::commands::with_file;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    with_file("suite.toml", bytes, |path| _ = Input::named(path, &Setup::default()));
});

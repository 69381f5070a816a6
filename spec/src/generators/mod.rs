//! Well-formed executions to test laws on: random ones that shrink, and all the small ones.

mod exhaustive;
mod random;
mod scripted;

pub use exhaustive::{Size, every_execution};
pub use random::{executions, executions_on};

use proptest::test_runner::{Config, RngSeed, TestRunner};

/// A runner of `cases` cases that depends on `seed` alone and writes no files.
pub fn runner(seed: u64, cases: u32) -> TestRunner {
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        max_shrink_iters: 1 << 16,
        ..Config::default()
    })
}

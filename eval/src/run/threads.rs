//! Work on several threads, with results that do not depend on how many there are.

use std::num::NonZeroUsize;

use rayon::prelude::*;

use super::progress::Progress;
use crate::error::{Error, Result};

/// The threads that each of so many items can have to itself.
pub(crate) fn threads_each(jobs: NonZeroUsize, items: usize) -> NonZeroUsize {
    NonZeroUsize::new(jobs.get() / items.max(1)).unwrap_or(NonZeroUsize::MIN)
}

/// Works on up to `jobs` items at a time, under a bar that calls them `noun`. They start in their
/// order, which the results, and which error is reported, follow too.
pub(crate) fn in_parallel<I: Sync, T: Send>(
    (items, noun): (&[I], &str),
    jobs: NonZeroUsize,
    progress: &Progress,
    work: impl Fn(&I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    if items.len() < 2 {
        return items.iter().map(work).collect();
    }
    let bar = progress.bar(&format!("{} {noun}", items.len()), Some(items.len() as u64));
    let counted = |(index, item)| {
        let result = work(item);
        bar.inc(1);
        (index, result)
    };
    // One queue for all threads: with halves to steal from, any item may be the last to start.
    let all = || items.iter().enumerate().par_bridge().map(counted).collect();
    let pool = || rayon::ThreadPoolBuilder::new().num_threads(jobs.get().min(items.len())).build();
    let mut results: Vec<_> = match jobs.get() {
        1 => items.iter().enumerate().map(counted).collect(),
        _ => pool().map_err(Error::new)?.install(all),
    };
    results.sort_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

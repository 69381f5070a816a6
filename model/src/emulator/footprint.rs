//! The memory that a run has used lately, with which a region warms its outer caches.

use rustc_hash::FxHashMap;

use super::Executed;
use crate::core::LINE_BYTES;

/// A footprint covers so many instructions before its checkpoint.
pub(super) const WINDOW: u64 = 16_000_000;
/// It keeps at most so many lines, which fill a cache of 64 MiB.
const MAX_LINES: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Footprint {
    /// For each line, how many instructions came before its last use.
    last_use: FxHashMap<u64, u64>,
}

impl Footprint {
    /// Records the step that `before` instructions came before.
    #[inline(always)]
    pub(super) fn record(&mut self, step: &Executed, before: u64) {
        if step.next_pc / LINE_BYTES != step.pc / LINE_BYTES {
            self.last_use.insert(step.pc / LINE_BYTES, before);
        }
        if step.inst.access_bytes() > 0 {
            self.last_use.insert(step.address / LINE_BYTES, before);
        }
    }

    /// The numbers of the lines used in the window that ends `now`, the least recently used first.
    pub(super) fn lines(&mut self, now: u64) -> Box<[u64]> {
        self.last_use.retain(|_, used| now - *used <= WINDOW);
        let mut lines: Vec<_> = self.last_use.iter().map(|(&line, &used)| (used, line)).collect();
        lines.sort_unstable();
        lines[lines.len().saturating_sub(MAX_LINES)..].iter().map(|&(_, line)| line).collect()
    }
}

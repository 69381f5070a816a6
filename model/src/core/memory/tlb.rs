//! Address translation: two first-level TLBs, a shared second level, and a walk of fixed length.

use cyclestack_spec::Cycle;

use crate::core::config::parameters;
use crate::core::sets::Sets;

const PAGE_BYTES: u64 = 4096;

/// A fully associative first-level TLB. It maps a page to the cycle in which its entry is filled.
#[derive(Clone)]
pub(super) struct Tlb(Option<Sets<Cycle>>);

/// What serves the misses of both first-level TLBs.
#[derive(Clone)]
pub(super) struct Walker {
    pages: Sets<Cycle>,
    latency: u64,
    walk_latency: u64,
}

impl Tlb {
    /// With no entries, it never misses.
    pub fn new(entries: u32) -> Tlb {
        Tlb((entries > 0).then(|| Sets::new(entries, entries)))
    }

    /// The short way through [`Tlb::translate`]: true for most hits, and for nothing else.
    #[inline(always)]
    pub fn plain_hit(&mut self, address: u64, at: Cycle) -> bool {
        let Some(pages) = &mut self.0 else { return true };
        pages.touch_hinted(address / PAGE_BYTES).is_some_and(|filled| *filled <= at)
    }

    /// When the translation is known: `at`, on a hit.
    pub fn translate(&mut self, address: u64, at: Cycle, walker: &mut Walker) -> Cycle {
        let Some(pages) = &mut self.0 else { return at };
        let page = address / PAGE_BYTES;
        if let Some(filled) = pages.touch(page) {
            return at.max(*filled);
        }
        let filled = walker.translate(page, at);
        pages.insert(page, filled);
        filled
    }
}

impl Walker {
    pub fn new(tlb: &parameters::Tlb) -> Walker {
        Walker {
            pages: Sets::new(tlb.l2_entries, tlb.l2_ways),
            latency: tlb.l2_latency.into(),
            walk_latency: tlb.walk_latency.into(),
        }
    }

    #[inline(never)]
    fn translate(&mut self, page: u64, at: Cycle) -> Cycle {
        let looked_up = at + self.latency;
        if let Some(filled) = self.pages.touch(page) {
            return looked_up.max(*filled);
        }
        let filled = looked_up + self.walk_latency;
        self.pages.insert(page, filled);
        filled
    }
}

//! A batch of samples on its way from the captures to the tally and the triggers.

use std::hash::BuildHasher;
use std::ops::Range;

use cyclestack_spec::{Charges, Component, Machine, Policy, Stage};
use rustc_hash::FxBuildHasher;

use super::captures::Span;

/// The charges of one sample.
pub(super) type SampleCharges = [(Component, u64)];

/// One distinct sample.
#[derive(Clone, Copy, Debug)]
pub(super) struct SampleKind(pub u32);

/// Finished captures after their software step, which the tally then counts in one go.
#[derive(Default)]
pub(super) struct Gathered {
    pub spans: Vec<Span>,
    pub samples: Vec<Uncounted>,
    /// Those of each sample in turn.
    pub charges: Charges,
}

pub(super) struct Uncounted {
    /// Where its charges are in [`Gathered::charges`].
    pub charges: Range<u32>,
    pub hash: u32,
    /// A guess until it is counted, and where that kind's charges are in the tally.
    pub kind: SampleKind,
    pub known: Range<u32>,
}

/// Past the end of every list of charges.
pub(super) const NOWHERE: Range<u32> = u32::MAX..u32::MAX;

/// It looks at the two ends alone, which needs no loop and tells nearly all samples apart.
#[inline(always)]
fn hash(sample: &SampleCharges) -> u32 {
    let Some(((first, _), (last, weight))) = sample.first().zip(sample.last()) else { return 0 };
    let places = first.pc.0.rotate_left(24) ^ last.pc.0 ^ (sample.len() as u64) << 56;
    let states = (last.state as u64) << 56 | (first.state as u64) << 48;
    FxBuildHasher.hash_one((places, weight ^ states, last.causes | first.causes)) as u32
}

impl Gathered {
    #[inline(always)]
    pub fn add<P: Policy>(
        &mut self,
        policy: &P,
        machine: &Machine,
        span: &Span,
        capture: &P::Capture,
    ) {
        let start = self.charges.of_all_samples().len();
        self.charges.next_sample();
        policy.attribute(capture, machine, &mut self.charges);
        let (all, hash) = (self.charges.of_all_samples(), hash(self.charges.as_slice()));
        let charges = start as u32..all.len() as u32;
        self.samples.push(Uncounted { charges, hash, kind: SampleKind(0), known: NOWHERE });
        self.spans.push(*span);
    }

    /// Those whose triggers fall in the time of `stage`.
    pub fn within(&self, stage: Stage) -> Option<Range<usize>> {
        let within = |span: &Span| span.within(stage);
        Some(self.spans.iter().position(within)?..self.spans.iter().rposition(within)? + 1)
    }

    pub fn clear(&mut self) {
        self.spans.clear();
        self.samples.clear();
        self.charges.clear();
    }
}

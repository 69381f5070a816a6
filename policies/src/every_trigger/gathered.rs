//! A batch of samples on its way from the captures to the counts and the triggers.

use std::ops::Range;

use cyclestack_spec::{Charges, Machine, Policy, Stage};

use super::captures::Span;
use super::counts::SampleCounts;
use super::encoded::SampleCharges;
use super::index::Fingerprint;
use crate::SamplingError;

/// Finished captures after their software step, which are then counted in one go.
#[derive(Default)]
pub(super) struct Gathered {
    pub spans: Vec<Span>,
    /// Each sample's fingerprint and triggers, and where its charges end.
    counts: Vec<(Fingerprint, u64)>,
    ends: Vec<usize>,
    charges: Charges,
}

impl Gathered {
    /// The sample is announced to the `counts` that it is likely to go to.
    #[inline(always)]
    pub fn add<P: Policy>(
        &mut self,
        (policy, machine): (&P, &Machine),
        span: &Span,
        capture: &P::Capture,
        counts: &SampleCounts,
    ) {
        self.charges.next_sample();
        policy.attribute(capture, machine, &mut self.charges);
        self.counts.push((counts.announce(self.charges.as_slice()), span.triggers));
        self.ends.push(self.charges.of_all_samples().len());
        self.spans.push(*span);
    }

    /// Those whose triggers fall in the time of each of these stages.
    pub fn within(&self, stages: impl Iterator<Item = Stage> + Clone) -> Option<Range<usize>> {
        let within = |span: &Span| stages.clone().all(|stage| span.within(stage));
        Some(self.spans.iter().position(within)?..self.spans.iter().rposition(within)? + 1)
    }

    #[inline]
    pub fn charges(&self, sample: usize) -> &SampleCharges {
        let start = sample.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.charges.of_all_samples()[start..self.ends[sample]]
    }

    /// Adds the samples in a range to `counts`.
    pub fn count(
        &self,
        range: Range<usize>,
        counts: &mut SampleCounts,
    ) -> Result<(), SamplingError> {
        counts.add(&self.counts[range.clone()], |place| self.charges(range.start + place))
    }

    pub fn clear(&mut self) {
        self.spans.clear();
        self.counts.clear();
        self.ends.clear();
        self.charges.clear();
    }
}

//! A batch of samples on its way from the captures to the counts and the triggers.

use std::ops::Range;

use cyclestack_spec::{Charges, Machine, Policy, Stage};

use super::captures::Span;
use super::counts::SampleCounts;
use super::encoded::{SampleCharges, encode};
use crate::SamplingError;

/// Finished captures after their software step, which are then counted in one go.
pub(super) struct Gathered {
    /// None, unless it `keeps_spans`.
    pub spans: Vec<Span>,
    keeps_spans: bool,
    samples: Vec<Sample>,
    charges: Charges,
}

struct Sample {
    triggers: u64,
    within: [bool; 2],
    /// Where its charges end.
    end: usize,
}

impl Gathered {
    pub fn new(keeps_spans: bool) -> Gathered {
        Gathered {
            spans: Vec::new(),
            keeps_spans,
            samples: Vec::new(),
            charges: Charges::default(),
        }
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.samples.len()
    }

    #[inline(always)]
    pub fn add<P: Policy>(
        &mut self,
        (policy, machine): (&P, &Machine),
        span: &Span,
        capture: &P::Capture,
    ) {
        self.charges.next_sample();
        policy.attribute(capture, machine, &mut self.charges);
        self.samples.push(Sample {
            triggers: span.triggers,
            within: span.within,
            end: self.charges.of_all_samples().len(),
        });
        if self.keeps_spans {
            self.spans.push(*span);
        }
    }

    /// Those whose triggers fall in the time of each of these stages.
    pub fn within(&self, stages: impl Iterator<Item = Stage> + Clone) -> Option<Range<usize>> {
        let within = |it: &Sample| stages.clone().all(|stage| it.within[stage as usize]);
        Some(self.samples.iter().position(within)?..self.samples.iter().rposition(within)? + 1)
    }

    #[inline]
    pub fn charges(&self, sample: usize) -> &SampleCharges {
        let start = sample.checked_sub(1).map_or(0, |before| self.samples[before].end);
        &self.charges.of_all_samples()[start..self.samples[sample].end]
    }

    /// Adds the samples in a range to `counts`.
    pub fn count(
        &self,
        range: Range<usize>,
        counts: &mut SampleCounts,
    ) -> Result<(), SamplingError> {
        let mut bytes = Vec::new();
        range.into_iter().try_for_each(|sample| {
            bytes.clear();
            encode(self.charges(sample), &mut bytes);
            counts.add(&bytes, self.samples[sample].triggers)
        })
    }

    pub fn clear(&mut self) {
        self.spans.clear();
        self.samples.clear();
        self.charges.clear();
    }
}

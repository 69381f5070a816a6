//! A batch of samples on its way from the captures to the counts and the triggers.

use std::ops::Range;

use cyclestack_spec::{Charges, Machine, Policy, Stage};

use super::captures::Span;
use super::encoded::SampleCharges;

/// Finished captures after their software step, which are then counted in one go.
#[derive(Default)]
pub(super) struct Gathered {
    pub spans: Vec<Span>,
    /// Where each sample's charges are.
    places: Vec<Range<usize>>,
    charges: Charges,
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
        self.places.push(start..self.charges.of_all_samples().len());
        self.spans.push(*span);
    }

    /// Those whose triggers fall in the time of `stage`.
    pub fn within(&self, stage: Stage) -> Option<Range<usize>> {
        let within = |span: &Span| span.within(stage);
        Some(self.spans.iter().position(within)?..self.spans.iter().rposition(within)? + 1)
    }

    #[inline]
    pub fn charges(&self, sample: usize) -> &SampleCharges {
        &self.charges.of_all_samples()[self.places[sample].clone()]
    }

    /// The charges of each sample in a range, and the number of its triggers.
    #[inline(always)]
    pub fn samples(
        &self,
        range: Range<usize>,
    ) -> impl ExactSizeIterator<Item = (&SampleCharges, u64)> + Clone {
        let (all, places) = (self.charges.of_all_samples(), &self.places[range.clone()]);
        places
            .iter()
            .zip(&self.spans[range])
            .map(|(place, span)| (&all[place.clone()], span.triggers))
    }

    pub fn clear(&mut self) {
        self.spans.clear();
        self.places.clear();
        self.charges.clear();
    }
}

//! A batch of samples on its way from the captures to the counts and the triggers.

use std::ops::Range;

use cyclestack_spec::{Charges, Machine, Policy, Stage};

use super::captures::Span;
use super::counts::hash;
use super::encoded::{SampleCharges, encode};
use crate::SamplingError;

/// Finished captures after their software step, which are then counted in one go.
#[derive(Default)]
pub(super) struct Gathered {
    pub spans: Vec<Span>,
    /// Where each sample's charges are, and where its bytes.
    places: Vec<(Range<usize>, Range<usize>)>,
    hashes: Vec<u32>,
    charges: Charges,
    bytes: Vec<u8>,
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
        let (charges, bytes) = (self.charges.of_all_samples().len(), self.bytes.len());
        self.charges.next_sample();
        policy.attribute(capture, machine, &mut self.charges);
        encode(self.charges.as_slice(), &mut self.bytes);
        self.places.push((charges..self.charges.of_all_samples().len(), bytes..self.bytes.len()));
        self.spans.push(*span);
    }

    /// Works out the hashes. Bytes that were only just written one by one would be slow to read.
    pub fn close(&mut self) {
        self.hashes.extend(self.places.iter().map(|(_, bytes)| hash(&self.bytes[bytes.clone()])));
    }

    /// Puts each single charge of `whole` here as a sample of weight 1. Its weight goes into the
    /// number of its triggers.
    pub fn split(&mut self, whole: &Gathered, range: Range<usize>) -> Result<(), SamplingError> {
        self.clear();
        for sample in range {
            for &(component, weight) in whole.charges(sample) {
                let (start, mut span) = (self.bytes.len(), whole.spans[sample]);
                encode(&[(component, 1)], &mut self.bytes);
                span.triggers = span.triggers.checked_mul(weight).ok_or(SamplingError::TooLong)?;
                self.places.push((0..0, start..self.bytes.len()));
                self.spans.push(span);
            }
        }
        self.close();
        Ok(())
    }

    /// Those whose triggers fall in the time of `stage`.
    pub fn within(&self, stage: Stage) -> Option<Range<usize>> {
        let within = |span: &Span| span.within(stage);
        Some(self.spans.iter().position(within)?..self.spans.iter().rposition(within)? + 1)
    }

    #[inline]
    pub fn charges(&self, sample: usize) -> &SampleCharges {
        &self.charges.of_all_samples()[self.places[sample].0.clone()]
    }

    /// A sample's bytes, their hash, and the number of its triggers.
    #[inline(always)]
    pub fn encoded(&self, sample: usize) -> (&[u8], u32, u64) {
        (
            &self.bytes[self.places[sample].1.clone()],
            self.hashes[sample],
            self.spans[sample].triggers,
        )
    }

    pub fn clear(&mut self) {
        self.spans.clear();
        self.places.clear();
        self.hashes.clear();
        self.charges.clear();
        self.bytes.clear();
    }
}

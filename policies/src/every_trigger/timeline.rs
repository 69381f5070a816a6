//! Matches triggers with captures that are already finished: finds the span that holds a value of
//! the counter, in a step or two.

use cyclestack_spec::Cycle;

use super::captures::Span;
use crate::evaluator::{MAX_SINGLE_STEPS, SamplingError};
use crate::hardware::trigger::Triggers;

/// The most buckets for each span. Up to that, each value of the counter has its own.
const BUCKETS_PER_SPAN: u64 = 4;

/// Consecutive spans, which any number of trigger streams may fire into.
pub(super) struct Timeline<'a> {
    pub spans: &'a [Span],
    /// Each value of the counter lies in so many spans, one for each random choice.
    choices: u32,
    /// The counter's value at the start of the first span, and after the last.
    pub start: u64,
    pub end: u64,
    /// A bucket covers 2 to the power of so many values.
    shift: u32,
    /// For each bucket, the spans that are over when it starts.
    over: Vec<u32>,
}

impl Timeline<'_> {
    pub fn new(spans: &[Span], choices: u32) -> Timeline<'_> {
        let start = spans.first().map_or(0, |span| span.end - span.triggers);
        let end = spans.last().map_or(0, |span| span.end);
        let per_bucket = (end - start).div_ceil(BUCKETS_PER_SPAN * spans.len().max(1) as u64);
        let shift = per_bucket.next_power_of_two().ilog2();
        let bucket_after = |count: u64| ((count - start + (1 << shift) - 1) >> shift) as usize;
        let mut over = vec![0; bucket_after(end) + 1];
        spans.iter().for_each(|span| over[bucket_after(span.end)] += 1);
        over.iter_mut().fold(0, |before, here| {
            *here += before;
            *here
        });
        Timeline { spans, choices, start, end, shift, over }
    }

    /// The index of the first span that holds `count`, which is from `start` to before `end`.
    #[inline(always)]
    pub fn find(&self, count: u64) -> usize {
        let bucket = ((count - self.start) >> self.shift) as usize;
        let first = self.over[bucket] as usize;
        if self.spans[first].end > count {
            return first;
        }
        first
            + self.spans[first..self.over[bucket + 1] as usize]
                .partition_point(|span| span.end <= count)
    }
}

impl Triggers {
    /// Fires the triggers that fall in a timeline. For each span that some of them capture, `taken`
    /// gets its index, their number, and the cycle in which the last of them finished.
    #[inline]
    pub(super) fn fire(
        &mut self,
        timeline: &Timeline,
        mut taken: impl FnMut(usize, u64, Cycle),
    ) -> Result<(), SamplingError> {
        let spans = timeline.spans;
        while self.next < timeline.end {
            let index = timeline.find(self.next);
            match self.free_from {
                None => {
                    let mut left = self.fire_before(spans[index].end);
                    for (index, others) in (index..).zip((1..=timeline.choices).rev()) {
                        let fired = self.among(left, others);
                        left -= fired;
                        if fired > 0 {
                            taken(index, fired, spans[index].finished);
                        }
                    }
                }
                Some(free_from) => {
                    let choices = &spans[index..][..timeline.choices as usize];
                    self.contend(choices, free_from, |choice, at| taken(index + choice, 1, at))?
                }
            }
        }
        Ok(())
    }

    /// Fires the triggers of a span, which comes with each of its choices, into the one set of capture registers.
    fn contend(
        &mut self,
        choices: &[Span],
        mut free_from: Cycle,
        mut taken: impl FnMut(usize, Cycle),
    ) -> Result<(), SamplingError> {
        let span = &choices[0];
        if choices.iter().all(|span| span.self_timed)
            && span.triggers as f64 / self.period.max(1.0) > MAX_SINGLE_STEPS as f64
        {
            return Err(SamplingError::Crowded);
        }
        while self.next < span.end {
            let cycle = span.cycle_of(self.next);
            if cycle < free_from {
                self.dropped +=
                    self.fire_before(self.next.saturating_add(free_from - cycle).min(span.end));
            } else {
                self.fired += 1;
                self.step();
                let choice =
                    if choices.len() > 1 { self.below(choices.len() as u64) as usize } else { 0 };
                taken(choice, choices[choice].finish_of(cycle));
                free_from = choices[choice].finish_of(cycle) + 1;
            }
        }
        self.free_from = Some(free_from);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_count_is_found_in_its_span_however_uneven_the_spans() {
        for lengths in [&[1, 1, 1][..], &[1, 5, 1, 2], &[1, 1, 1, 900, 1, 1, 7, 1, 64, 1]] {
            let (mut spans, mut holders) = (Vec::new(), Vec::new());
            for (index, &triggers) in lengths.iter().enumerate() {
                holders.extend((0..triggers).map(|_| index));
                let mut span = Span::default();
                (span.triggers, span.end) = (triggers, 10 + holders.len() as u64);
                spans.push(span);
            }
            let timeline = Timeline::new(&spans, 1);
            assert_eq!(
                (10..timeline.end).map(|count| timeline.find(count)).collect::<Vec<_>>(),
                holders
            );
        }
    }
}

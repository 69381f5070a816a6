//! Triggers that fire while the run goes on, one stream for each period and seed. Real counters
//! and collisions need this, because they depend on the order of the cycles.

use std::ops::Range;

use cyclestack_spec::{Component, Machine, Profile, Stage};
use rustc_hash::FxHashMap;

use super::gathered::Gathered;
use super::timeline::Timeline;
use crate::evaluator::MAX_WEIGHTS;
use crate::hardware::trigger::Triggers;
use crate::{Draw, Sampling, SamplingError};

#[derive(Clone, Debug, Default)]
pub(super) struct Streams {
    /// Each stream's triggers, and how many of them gave an empty sample.
    streams: Vec<(Triggers, u64)>,
    /// Whether the stage's time has begun.
    begun: bool,
    index_of: FxHashMap<Component, usize>,
    /// For each component in turn, what each stream has charged it. A part of a run charges few
    /// components, and so touches few pages. A float cannot overflow, and is exact below 2^53.
    weights: Vec<f64>,
}

impl Streams {
    pub fn new(sampling: &Sampling, dither_bits: u32) -> Streams {
        let Sampling { periods, seeds, trigger, collisions, .. } = sampling;
        let streams = periods.iter().flat_map(|&period| {
            let triggers =
                move |&seed| Triggers::new(*trigger, period, dither_bits, *collisions, seed);
            seeds.iter().map(triggers).map(|triggers| (triggers, 0))
        });
        Streams { streams: streams.collect(), ..Streams::default() }
    }

    /// Lets each stream pick from a range of the samples that are `gathered`.
    pub fn take(
        &mut self,
        gathered: &Gathered,
        range: Range<usize>,
        choices: u32,
    ) -> Result<(), SamplingError> {
        let (first, timeline) = (range.start, Timeline::new(&gathered.spans[range], choices));
        let (begins, streams) = (!std::mem::replace(&mut self.begun, true), self.streams.len());
        let mut picked = Vec::new();
        for (stream, (triggers, empty)) in self.streams.iter_mut().enumerate() {
            if begins {
                triggers.start_at(timeline.start);
            }
            triggers.fire(&timeline, |span, samples, _| {
                let charges = gathered.charges(first + span);
                if charges.is_empty() {
                    *empty = empty.saturating_add(samples);
                }
                for &(component, weight) in charges {
                    let new = self.index_of.len();
                    let index = *self.index_of.entry(component).or_insert(new);
                    picked.push((index * streams + stream, samples as f64 * weight as f64));
                }
            })?;
            if self.index_of.len() * streams > MAX_WEIGHTS {
                return Err(SamplingError::TooManyStreams);
            }
            self.weights.resize(self.index_of.len() * streams, 0.0);
            // The weights of many streams outgrow the host's caches. In a loop of their own, the
            // misses overlap.
            picked.drain(..).for_each(|(index, weight)| self.weights[index] += weight);
        }
        Ok(())
    }

    pub fn draw(&self, stream: usize, machine: &Machine, stage: Stage) -> Option<Draw> {
        let (triggers, empty) = self.streams.get(stream)?;
        let weight = |index: usize| self.weights[index * self.streams.len() + stream] as u128;
        let charges = self.index_of.iter().map(|(&component, &index)| (component, weight(index)));
        Some(Draw {
            profile: Profile::new(stage, machine, charges),
            triggers: triggers.fired,
            lost: empty.saturating_add(triggers.dropped),
            collisions: triggers.dropped,
        })
    }
}

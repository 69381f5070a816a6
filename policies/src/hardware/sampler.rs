//! Samples an execution with one policy, at every period and seed in one pass.

use cyclestack_spec::{Charges, Machine, Policy, Profile, SignalBatch, Stage};

use super::captures::{Captures, Span};
use super::census::{Census, Kind};
use super::trigger::Triggers;
use super::{Machinery, Period, SamplingError, Trigger, Unit};

/// The finished captures that are gathered before the streams pick from them, so that each stream
/// takes several at a time. Many more would no longer be in the host's cache by then.
const GATHERED: usize = 1024;

/// How to sample.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Sampling {
    /// Each period is run with each seed. With none, there is only the [`Census`].
    pub periods: Vec<Period>,
    /// The seeds of the triggers.
    pub seeds: Vec<u64>,
    /// How triggers are spread.
    pub trigger: Trigger,
    /// Whether there is one set of capture registers, which drops a trigger while it is busy.
    /// Otherwise each trigger has its own, as it would at a real period.
    pub collisions: bool,
}

/// Gives what a policy saw of an execution.
pub type Sampler = Unit<Sampled>;

/// What a policy saw of an execution at one stage.
#[derive(Clone, Debug)]
pub struct Sampled {
    census: Census,
    /// The indices of the census's components, in the components' order.
    order: Vec<usize>,
    seeds: usize,
    tallies: Vec<Tally>,
}

/// The profile of one period and seed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Draw {
    /// What the software step made of the samples.
    pub profile: Profile,
    /// The triggers that fired.
    pub triggers: u64,
    /// Those that gave no sample, collisions included.
    pub lost: u64,
    /// Those that found the capture registers busy.
    pub collisions: u64,
}

#[derive(Clone, Debug, Default)]
struct Tally {
    /// By the index of a component. A float cannot overflow, and is exact below 2^53.
    weights: Vec<f64>,
    triggers: u64,
    empty: u64,
    collisions: u64,
}

impl Sampled {
    /// What every trigger would give.
    pub fn census(&self) -> &Census {
        &self.census
    }

    /// One draw for each seed, at the period of this index in [`Sampling::periods`].
    pub fn draws(&self, period: usize) -> impl Iterator<Item = Draw> {
        self.tallies.iter().skip(period.saturating_mul(self.seeds)).take(self.seeds).map(|tally| {
            let weight =
                |index: usize| tally.weights.get(index).map_or(0, |&weight| weight as u128);
            let charges =
                self.order.iter().map(|&index| (self.census.components()[index], weight(index)));
            Draw {
                profile: self.census.profile_of(charges),
                triggers: tally.triggers,
                lost: tally.empty.saturating_add(tally.collisions),
                collisions: tally.collisions,
            }
        })
    }
}

impl Sampler {
    pub(crate) fn sampling<P: Policy>(
        policy: P,
        machine: &Machine,
        stage: Stage,
        sampling: &Sampling,
    ) -> Sampler {
        let dither_bits = policy.about().dither_bits;
        let streams = sampling.periods.iter().flat_map(|&period| {
            let triggers = move |&seed| {
                Triggers::new(sampling.trigger, period, dither_bits, sampling.collisions, seed)
            };
            sampling.seeds.iter().map(triggers).map(|triggers| (triggers, Tally::default()))
        });
        Unit(Box::new(Lane {
            captures: Captures::new(policy, stage),
            software: Software {
                machine: *machine,
                census: Census::new(machine, stage),
                charges: Charges::default(),
                spans: Vec::new(),
                kinds: Vec::new(),
                picked: Vec::new(),
            },
            streams: streams.collect(),
            seeds: sampling.seeds.len(),
        }))
    }
}

struct Lane<P: Policy> {
    captures: Captures<P>,
    software: Software,
    streams: Vec<(Triggers, Tally)>,
    seeds: usize,
}

/// The software step of every finished capture, kept until the streams have picked from them.
struct Software {
    machine: Machine,
    census: Census,
    charges: Charges,
    spans: Vec<Span>,
    kinds: Vec<Kind>,
    /// What the streams have picked: a stream, a component and a weight.
    picked: Vec<(usize, u32, f64)>,
}

impl Software {
    #[inline]
    fn attribute<P: Policy>(&mut self, policy: &P, span: &Span, capture: &P::Capture) {
        self.charges.clear();
        policy.attribute(capture, &self.machine, &mut self.charges);
        self.kinds.push(self.census.count(self.charges.as_slice(), span.triggers));
        self.spans.push(*span);
    }

    fn hand_out(&mut self, streams: &mut [(Triggers, Tally)]) -> Result<(), SamplingError> {
        for stream in 0..streams.len() {
            let (triggers, tally) = &mut streams[stream];
            tally.weights.resize(self.census.components().len(), 0.0);
            triggers.fire(&self.spans, |span, samples, _| {
                let charges = self.census.charges(self.kinds[span]);
                tally.empty =
                    tally.empty.saturating_add(if charges.is_empty() { samples } else { 0 });
                for &(index, weight) in charges {
                    self.picked.push((stream, index, samples as f64 * weight as f64));
                }
            })?;
            // The weights of many streams outgrow the host's caches. In a loop of their own, the
            // misses overlap.
            if self.picked.len() >= GATHERED || stream + 1 == streams.len() {
                for (stream, index, weight) in self.picked.drain(..) {
                    streams[stream].1.weights[index as usize] += weight;
                }
            }
        }
        self.spans.clear();
        self.kinds.clear();
        Ok(())
    }
}

impl<P: Policy> Machinery<Sampled> for Lane<P> {
    fn accept(&mut self, batch: &SignalBatch) -> Result<(), SamplingError> {
        self.captures.accept(batch, |policy, span, capture| {
            self.software.attribute(policy, span, capture)
        })?;
        if self.software.spans.len() < GATHERED {
            return Ok(());
        }
        self.software.hand_out(&mut self.streams)
    }

    fn finish(mut self: Box<Self>) -> Result<Sampled, SamplingError> {
        self.captures.drain(|policy, span, capture| self.software.attribute(policy, span, capture));
        self.software.hand_out(&mut self.streams)?;
        let census = self.software.census;
        let mut order: Vec<usize> = (0..census.components().len()).collect();
        order.sort_by_key(|&index| census.components()[index]);
        let tallies = self.streams.into_iter();
        let tallies = tallies.map(|(triggers, tally)| Tally {
            triggers: triggers.fired,
            collisions: triggers.dropped,
            ..tally
        });
        Ok(Sampled { census, order, seeds: self.seeds, tallies: tallies.collect() })
    }
}

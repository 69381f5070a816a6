//! Samples an execution with one policy, at every stage, period and seed in one pass.

use cyclestack_spec::{Machine, Policy, Profile, Stage};

use super::captures::Captures;
use super::gathered::Gathered;
use super::tally::{Charge, SampleTally};
use super::timeline::Timeline;
use crate::Stretch;
use crate::evaluator::{Evaluate, Evaluator, SamplingError};
use crate::hardware::trigger::{Period, Trigger, Triggers};

/// The finished captures that are gathered before the streams pick from them, so that each stream
/// takes several at a time. Many more would no longer be in the host's cache by then.
const GATHERED: usize = 1024;

/// How to sample.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Sampling {
    /// Each period is run with each seed. With none, there is only the [`SampleTally`].
    pub periods: Vec<Period>,
    /// The seeds of the triggers.
    pub seeds: Vec<u64>,
    /// How triggers are spread.
    pub trigger: Trigger,
    /// Whether there is one set of capture registers, which drops a trigger while it is busy.
    /// Otherwise each trigger has its own, as it would at a real period.
    pub collisions: bool,
}

/// Gives what a policy saw of an execution, at each stage that it was asked for.
pub type Sampler = Evaluator<Vec<Sampled>>;

/// What a policy saw of an execution at one stage.
#[derive(Clone, Debug)]
pub struct Sampled {
    tally: SampleTally,
    /// The indices of the tally's components, in the components' order.
    order: Vec<usize>,
    seeds: usize,
    outcomes: Vec<Outcome>,
    weights: Weights,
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

/// What became of one stream's triggers.
#[derive(Clone, Debug, Default)]
struct Outcome {
    triggers: u64,
    empty: u64,
    collisions: u64,
}

/// For each component in turn, what each stream has charged it. A part of a run charges few
/// components, and so touches few pages. A float cannot overflow, and is exact below 2^53.
type Weights = Vec<f64>;

impl Sampled {
    /// What every trigger would give.
    pub fn tally(&self) -> &SampleTally {
        &self.tally
    }

    /// One draw for each seed, at the period of this index in [`Sampling::periods`].
    pub fn draws(&self, period: usize) -> impl Iterator<Item = Draw> {
        let streams = self.outcomes.iter().enumerate().skip(period.saturating_mul(self.seeds));
        streams.take(self.seeds).map(|(stream, outcome)| {
            let weight = |index: usize| self.weights[index * self.outcomes.len() + stream] as u128;
            let charges =
                self.order.iter().map(|&index| (self.tally.components()[index], weight(index)));
            Draw {
                profile: self.tally.profile_of(charges),
                triggers: outcome.triggers,
                lost: outcome.empty.saturating_add(outcome.collisions),
                collisions: outcome.collisions,
            }
        })
    }
}

impl Sampler {
    pub(crate) fn sampling<P: Policy>(
        policy: P,
        machine: &Machine,
        samplings: &[(Stage, Sampling)],
    ) -> Sampler {
        let dither_bits = policy.about().dither_bits;
        let lane = |(stage, sampling): &(Stage, Sampling)| {
            Lane::new(machine, *stage, sampling, dither_bits)
        };
        let stages: Vec<Stage> = samplings.iter().map(|&(stage, _)| stage).collect();
        Evaluator(Box::new(SamplerOf {
            captures: Captures::new(policy, &stages),
            machine: *machine,
            gathered: Gathered::default(),
            lanes: samplings.iter().map(lane).collect(),
        }))
    }
}

struct SamplerOf<P: Policy> {
    captures: Captures<P>,
    machine: Machine,
    gathered: Gathered,
    lanes: Vec<Lane>,
}

#[inline(never)]
fn hand_out(gathered: &mut Gathered, lanes: &mut [Lane]) -> Result<(), SamplingError> {
    lanes.iter_mut().try_for_each(|lane| lane.take(gathered))?;
    gathered.clear();
    Ok(())
}

impl<P: Policy> Evaluate<Vec<Sampled>> for SamplerOf<P> {
    fn accept(&mut self, stretches: &[Stretch]) -> Result<(), SamplingError> {
        let SamplerOf { captures, machine, gathered, lanes } = self;
        captures.accept(stretches, |policy, span, capture| {
            gathered.add(policy, machine, span, capture);
            if gathered.spans.len() < GATHERED { Ok(()) } else { hand_out(gathered, lanes) }
        })
    }

    fn finish(self: Box<Self>) -> Result<Vec<Sampled>, SamplingError> {
        let SamplerOf { mut captures, machine, mut gathered, mut lanes } = *self;
        captures.drain(|policy, span, capture| gathered.add(policy, &machine, span, capture));
        hand_out(&mut gathered, &mut lanes)?;
        Ok(lanes.into_iter().map(Lane::finish).collect())
    }
}

/// The tally of one stage, and a stream of triggers for each period and seed.
struct Lane {
    stage: Stage,
    /// Whether the stage's time has begun.
    begun: bool,
    tally: SampleTally,
    streams: Vec<(Triggers, Outcome)>,
    weights: Weights,
    /// What is yet to be added to them: an index and a weight.
    picked: Vec<(usize, f64)>,
    seeds: usize,
}

impl Lane {
    fn new(machine: &Machine, stage: Stage, sampling: &Sampling, dither_bits: u32) -> Lane {
        let streams = sampling.periods.iter().flat_map(|&period| {
            let triggers = move |&seed| {
                Triggers::new(sampling.trigger, period, dither_bits, sampling.collisions, seed)
            };
            sampling.seeds.iter().map(triggers).map(|triggers| (triggers, Outcome::default()))
        });
        Lane {
            stage,
            begun: false,
            tally: SampleTally::new(machine, stage),
            streams: streams.collect(),
            weights: Vec::new(),
            picked: Vec::new(),
            seeds: sampling.seeds.len(),
        }
    }

    /// Counts the samples of its stage, and lets each stream pick its own.
    fn take(&mut self, gathered: &mut Gathered) -> Result<(), SamplingError> {
        let Some(range) = gathered.within(self.stage) else { return Ok(()) };
        self.tally.count(gathered, range.clone());
        let (first, timeline) = (range.start, Timeline::new(&gathered.spans[range]));
        let begins = !std::mem::replace(&mut self.begun, true);
        let streams = self.streams.len();
        self.weights.resize(self.tally.components().len() * streams, 0.0);
        for (stream, (triggers, outcome)) in self.streams.iter_mut().enumerate() {
            if begins {
                triggers.start_at(timeline.start);
            }
            triggers.fire(&timeline, |span, samples, _| {
                let charges = self.tally.charges(gathered, first + span);
                if charges.is_empty() {
                    outcome.empty = outcome.empty.saturating_add(samples);
                }
                for &Charge { index, weight, .. } in charges {
                    self.picked
                        .push((index as usize * streams + stream, samples as f64 * weight as f64));
                }
            })?;
            // The weights of many streams outgrow the host's caches. In a loop of their own, the
            // misses overlap.
            if self.picked.len() >= GATHERED || stream + 1 == streams {
                self.picked.drain(..).for_each(|(index, weight)| self.weights[index] += weight);
            }
        }
        Ok(())
    }

    fn finish(self) -> Sampled {
        let Lane { tally, streams, weights, seeds, .. } = self;
        let mut order: Vec<usize> = (0..tally.components().len()).collect();
        order.sort_by_key(|&index| tally.components()[index]);
        let outcomes = streams.into_iter().map(|(triggers, outcome)| Outcome {
            triggers: triggers.fired,
            collisions: triggers.dropped,
            ..outcome
        });
        Sampled { tally, order, seeds, outcomes: outcomes.collect(), weights }
    }
}

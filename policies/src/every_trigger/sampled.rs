//! What a policy saw of an execution: as it is stored and added up, and as it is drawn from.

use std::ops::Range;
use std::sync::Arc;

use cyclestack_spec::{About, Machine, Profile, Stage, StaticCode, Weight};
use serde::{Deserialize, Serialize};

use super::counts::SampleCounts;
use super::encoded::encode;
use super::gathered::Gathered;
use super::reservoir::Reservoir;
use super::streams::Streams;
use super::tally::Totals;
use crate::{AnyPolicy, Period, SampleTally, Sampling, SamplingError};

/// What a [`Sampler`](crate::Sampler) gives for one stage, or the weighted sum of several of those.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Counted {
    counts: SampleCounts,
    /// What one trigger adds to the counts: its choices, in a sum times [`Weight::UNIT`].
    unit: u64,
    /// Where samples seldom repeat, `counts` are of single charges. The totals are then kept here.
    totals: Option<Totals>,
    reservoirs: Vec<Reservoir>,
    /// The triggers that had to fire during the run. They are neither stored nor added up.
    #[serde(skip)]
    streams: Option<Streams>,
}

impl Counted {
    pub(super) fn new(about: &About, choices: u32, sampling: &Sampling) -> Counted {
        let fires = sampling.fires_during_run(about);
        Counted {
            counts: SampleCounts::default(),
            unit: choices.into(),
            totals: about.seldom_repeats.then(Totals::default),
            reservoirs: if about.seldom_repeats && !fires {
                Reservoir::all(sampling)
            } else {
                Vec::new()
            },
            streams: fires.then(|| Streams::new(sampling, about.dither_bits)),
        }
    }

    /// Whether [`Counted::take`] reads the spans of the samples.
    pub(super) fn needs_spans(&self) -> bool {
        self.totals.is_some() || self.streams.is_some()
    }

    /// Counts a range of the samples that are `gathered`, but for those in `common`, which
    /// [`Counted::closed`] will be given. Triggers pick from the whole range.
    pub(super) fn take(
        &mut self,
        gathered: &Gathered,
        range: Range<usize>,
        common: Option<Range<usize>>,
    ) -> Result<(), SamplingError> {
        let choices = self.unit as u32;
        if let Some(totals) = &mut self.totals {
            // Each charge counts as a sample of weight 1, with its weight in its number of triggers.
            let mut single = Vec::new();
            for sample in range.clone() {
                let (charges, triggers) =
                    (gathered.charges(sample), gathered.spans[sample].triggers);
                let kept = if charges.is_empty() { 0 } else { triggers };
                totals.add(Totals { triggers, kept }, 1)?;
                for &(component, weight) in charges {
                    single.clear();
                    encode(&[(component, 1)], &mut single);
                    self.counts.add(&single, triggers.saturating_mul(weight))?;
                }
            }
            Reservoir::take(&mut self.reservoirs, gathered, range.clone(), choices);
        } else {
            let common = common.unwrap_or(range.end..range.end);
            gathered.count(range.start..common.start, &mut self.counts)?;
            gathered.count(common.end..range.end, &mut self.counts)?;
        }
        self.streams
            .iter_mut()
            .try_for_each(|streams| streams.take(gathered, range.clone(), choices))
    }

    /// Takes in the `common` samples, and frees what only the run needed.
    pub(super) fn closed(mut self, mut common: SampleCounts) -> Result<Counted, SamplingError> {
        self.counts.close();
        if self.totals.is_none() {
            common.merge(&self.counts, 1)?;
            common.close();
            self.counts = common;
        }
        self.reservoirs.iter_mut().for_each(Reservoir::thin);
        Ok(self)
    }

    /// Adds what a sampler gave to a sum that began as [`Counted::default`].
    pub fn add(&mut self, region: Counted, weight: Weight) -> Result<(), SamplingError> {
        self.unit = region.unit.saturating_mul(Weight::UNIT);
        if let Some(totals) = region.totals {
            self.totals.get_or_insert_default().add(totals, weight.fixed())?;
        }
        if self.reservoirs.is_empty() {
            self.reservoirs = region.reservoirs.iter().map(Reservoir::emptied).collect();
        }
        self.reservoirs
            .iter_mut()
            .zip(region.reservoirs)
            .for_each(|(sum, one)| sum.add(&one, weight));
        self.counts.merge(&region.counts, weight.fixed())
    }

    /// Makes it ready to be drawn from with each of `seeds`. `periods` is told how many triggers
    /// could fire. If triggers fired during the run, both must be those of the `Sampling`.
    pub fn finish(
        mut self,
        machine: &Machine,
        stage: Stage,
        periods: impl FnOnce(u64) -> Vec<Period>,
        seeds: Vec<u64>,
    ) -> Sampled {
        self.counts.close();
        let tally = SampleTally::new(machine, stage, self.counts, self.unit.max(1), self.totals);
        let periods = periods(tally.triggers());
        let Counted { reservoirs, streams, .. } = self;
        Sampled { machine: *machine, stage, tally, periods, seeds, reservoirs, streams }
    }
}

/// What a policy saw of an execution at one stage.
#[derive(Clone, Debug)]
pub struct Sampled {
    machine: Machine,
    stage: Stage,
    tally: SampleTally,
    periods: Vec<Period>,
    seeds: Vec<u64>,
    reservoirs: Vec<Reservoir>,
    streams: Option<Streams>,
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

impl Sampled {
    /// Puts every profile through the software step of `policy` that reads this code.
    pub fn redistributed(mut self, policy: &AnyPolicy, code: Arc<StaticCode>) -> Sampled {
        self.tally.software = Some((policy.clone(), code));
        self
    }

    /// What every trigger would give.
    pub fn tally(&self) -> &SampleTally {
        &self.tally
    }

    /// One draw for each seed, at the period of this index. Each is made when it is asked for.
    pub fn draws(&self, period: usize) -> impl Iterator<Item = Draw> {
        self.seeds.iter().enumerate().map_while(move |(index, &seed)| {
            let (length, stream) = (*self.periods.get(period)?, period * self.seeds.len() + index);
            let draw = match &self.streams {
                Some(streams) => streams.draw(stream, &self.machine, self.stage)?,
                None if self.tally.is_whole() => self.tally.draw(length, seed),
                None => self.reservoirs.get(stream)?.draw(&self.machine, self.stage),
            };
            Some(Draw { profile: self.tally.redistribute(draw.profile), ..draw })
        })
    }
}

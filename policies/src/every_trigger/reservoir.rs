//! Independent triggers for a policy whose samples seldom repeat, and so cannot be tallied.
//!
//! The period is not known until the run ends. So each trigger gets a random *height*, and those
//! below a ceiling are kept. The ceiling is the number of samples wanted over the counts so far,
//! and only falls. What is left in the end is a Poisson process of exactly the rate wanted.

use std::ops::Range;

use cyclestack_spec::{Component, Machine, Profile, Stage, Weight};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::Exp1;
use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};

use super::encoded::{decode, put, put_sample, take};
use super::gathered::Gathered;
use super::timeline::Timeline;
use crate::{Draw, Sampling};

/// The triggers of one number of samples and one seed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Reservoir {
    samples: u64,
    /// The cycles or ops so far, in the fixed point of [`Weight`].
    counts: u128,
    /// For each trigger in turn: its height, the length of its encoded sample, and that sample.
    #[serde(with = "serde_bytes")]
    triggers: Vec<u8>,
    held: u64,
    #[serde(skip)]
    random: Option<ChaCha8Rng>,
}

/// Takes a height and a sample off the front of [`Reservoir::triggers`].
#[inline]
fn take_trigger<'a>(rest: &mut &'a [u8]) -> Option<(f32, &'a [u8])> {
    let height = f32::from_le_bytes(rest.split_off(..4)?.try_into().ok()?);
    let length = take(rest) as usize;
    Some((height, rest.split_off(..length)?))
}

impl Reservoir {
    /// One for each number of samples and each seed.
    pub fn all(sampling: &Sampling) -> Vec<Reservoir> {
        let new = |samples, seed| {
            let mut random = ChaCha8Rng::seed_from_u64(seed);
            random.set_stream(sampling.region);
            Reservoir { samples, counts: 0, triggers: Vec::new(), held: 0, random: Some(random) }
        };
        let of = |&samples| sampling.seeds.iter().map(move |&seed| new(samples, seed));
        sampling.samples.iter().flat_map(of).collect()
    }

    fn ceiling(&self) -> f64 {
        self.samples as f64 * Weight::UNIT as f64 / self.counts as f64
    }

    /// Lets each reservoir pick from a range of the samples that are `gathered`.
    pub fn take(all: &mut [Reservoir], gathered: &Gathered, range: Range<usize>, choices: u32) {
        let (first, timeline) = (range.start, Timeline::new(&gathered.spans[range], choices));
        let length = timeline.end - timeline.start;
        for reservoir in all {
            reservoir.counts += u128::from(length) * u128::from(Weight::UNIT);
            let (ceiling, mut at) = (reservoir.ceiling(), 0.0);
            let Some(mut random) = reservoir.random.take() else { continue };
            loop {
                at += random.sample::<f64, _>(Exp1) / ceiling;
                if at as u64 >= length {
                    break;
                }
                let choice = random.random_range(0..choices) as usize;
                let sample = first + timeline.find(timeline.start + at as u64) + choice;
                let height = (ceiling * random.random::<f64>()) as f32;
                put_sample(reservoir.push(height), gathered.charges(sample));
            }
            reservoir.random = Some(random);
            if reservoir.held > reservoir.samples + reservoir.samples / 4 {
                reservoir.thin();
            }
        }
    }

    /// Adds a trigger, whose sample the caller appends.
    #[inline]
    fn push(&mut self, height: f32) -> &mut Vec<u8> {
        self.triggers.extend(height.to_le_bytes());
        self.held += 1;
        &mut self.triggers
    }

    /// The height and the sample of each trigger that is under the ceiling.
    fn kept(&self) -> impl Iterator<Item = (f32, &[u8])> {
        let (mut rest, ceiling) = (&self.triggers[..], self.ceiling());
        let all = std::iter::from_fn(move || take_trigger(&mut rest));
        all.filter(move |&(height, _)| f64::from(height) < ceiling)
    }

    /// The same reservoir before anything was added to it.
    pub fn emptied(&self) -> Reservoir {
        Reservoir { samples: self.samples, counts: 0, triggers: Vec::new(), held: 0, random: None }
    }

    /// Drops the triggers that the ceiling has passed.
    pub fn thin(&mut self) {
        let (ceiling, mut read, mut written) = (self.ceiling(), 0, 0);
        self.held = 0;
        loop {
            let mut rest = &self.triggers[read..];
            let Some((height, _)) = take_trigger(&mut rest) else { break };
            let end = self.triggers.len() - rest.len();
            if f64::from(height) < ceiling {
                self.triggers.copy_within(read..end, written);
                (written, self.held) = (written + end - read, self.held + 1);
            }
            read = end;
        }
        self.triggers.truncate(written);
    }

    /// A region that counts twice must give twice the triggers, so its heights are halved.
    pub fn add(&mut self, region: &Reservoir, weight: Weight) {
        let ratio = weight.fixed() as f64 / Weight::UNIT as f64;
        let counts =
            (region.counts / u128::from(Weight::UNIT)).saturating_mul(weight.fixed().into());
        self.counts = self.counts.saturating_add(counts);
        self.thin();
        for (height, sample) in region.kept() {
            let bytes = self.push((f64::from(height) / ratio) as f32);
            put(bytes, sample.len() as u64);
            bytes.extend(sample);
        }
        self.thin();
    }

    pub fn draw(&self, machine: &Machine, stage: Stage) -> Draw {
        let (mut weights, mut sample) = (FxHashMap::<Component, u128>::default(), Vec::new());
        let (mut triggers, mut lost) = (0, 0);
        for (_, bytes) in self.kept() {
            decode(bytes, &mut sample);
            (triggers, lost) = (triggers + 1, lost + u64::from(sample.is_empty()));
            for &(component, weight) in &sample {
                *weights.entry(component).or_default() += u128::from(weight);
            }
        }
        Draw { profile: Profile::new(stage, machine, weights), triggers, lost, collisions: 0 }
    }
}

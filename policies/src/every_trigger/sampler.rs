//! Samples an execution with one policy, at every stage, period and seed in one pass.

use cyclestack_spec::{About, Machine, Policy, Stage};

use super::captures::Captures;
use super::counts::SampleCounts;
use super::gathered::Gathered;
use crate::evaluator::{Evaluate, Evaluator, SamplingError};
use crate::hardware::trigger::{Period, Trigger};
use crate::{Counted, Stretches};

/// The finished captures that are gathered before they are counted, and the streams pick from
/// them. Many more would no longer be in the host's cache by then.
const GATHERED: usize = 256;

/// How to sample.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Sampling {
    /// Each period is run with each seed. They are needed only where [`Sampling::fires_during_run`].
    pub periods: Vec<Period>,
    /// In place of periods, for a policy whose samples seldom repeat: the triggers expected at each.
    pub samples: Vec<u64>,
    /// With `samples`: tells this region of a run from the others, whose triggers are independent.
    pub region: u64,
    /// The seeds of the triggers.
    pub seeds: Vec<u64>,
    /// How triggers are spread.
    pub trigger: Trigger,
    /// Whether there is one set of capture registers, which drops a trigger while it is busy.
    /// Otherwise each trigger has its own, as it would at a real period.
    pub collisions: bool,
}

impl Sampling {
    /// Whether a policy's triggers fire during the run, so that their periods must be known before it.
    pub fn fires_during_run(&self, about: &About) -> bool {
        let untallied = about.seldom_repeats && self.samples.is_empty();
        self.trigger != Trigger::Independent || self.collisions || untallied
    }
}

/// Gives what a policy saw of an execution, at each stage that it was asked for.
pub type Sampler = Evaluator<Vec<Counted>>;

impl Sampler {
    pub(crate) fn sampling<P: Policy>(
        policy: P,
        machine: &Machine,
        samplings: &[(Stage, Sampling)],
    ) -> Sampler {
        let stages: Vec<Stage> = samplings.iter().map(|&(stage, _)| stage).collect();
        let (about, captures) = (policy.about(), Captures::new(policy, machine, &stages));
        let lane = |(stage, sampling): &(Stage, Sampling)| {
            (*stage, Counted::new(&about, captures.choices, sampling))
        };
        let all: Vec<_> = samplings.iter().map(lane).collect();
        let gathered = Gathered::new(all.iter().any(|(_, counted)| counted.needs_spans()));
        let lanes =
            Lanes { all, gathered, whole: !about.seldom_repeats, common: SampleCounts::default() };
        Evaluator(Box::new(SamplerOf { captures, machine: *machine, lanes }))
    }
}

struct SamplerOf<P: Policy> {
    captures: Captures<P>,
    machine: Machine,
    lanes: Lanes,
}

struct Lanes {
    all: Vec<(Stage, Counted)>,
    gathered: Gathered,
    /// Whether whole samples are counted. Those in the time of every stage then go to `common`.
    whole: bool,
    common: SampleCounts,
}

impl Lanes {
    #[inline(never)]
    fn hand_out(&mut self) -> Result<(), SamplingError> {
        let common = self.gathered.within(self.all.iter().map(|&(stage, _)| stage));
        if let Some(common) = common.clone().filter(|_| self.whole) {
            self.gathered.count(common, &mut self.common)?;
        }
        for (stage, counted) in &mut self.all {
            let Some(range) = self.gathered.within(std::iter::once(*stage)) else { continue };
            counted.take(&self.gathered, range, common.clone())?;
        }
        self.gathered.clear();
        Ok(())
    }
}

impl<P: Policy> Evaluate<Vec<Counted>> for SamplerOf<P> {
    fn accept(&mut self, stretches: &Stretches) -> Result<(), SamplingError> {
        let SamplerOf { captures, machine, lanes } = self;
        captures.accept(
            stretches,
            #[inline(always)]
            |policy, span, capture| {
                if lanes.gathered.len() >= GATHERED && span.choice == 0 {
                    lanes.hand_out()?;
                }
                lanes.gathered.add((policy, machine), span, capture);
                Ok(())
            },
        )
    }

    fn finish(self: Box<Self>) -> Result<Vec<Counted>, SamplingError> {
        let SamplerOf { mut captures, machine, mut lanes } = *self;
        captures
            .drain(|policy, span, capture| lanes.gathered.add((policy, &machine), span, capture));
        lanes.hand_out()?;
        let common = std::iter::repeat_n(lanes.common, lanes.all.len());
        lanes
            .all
            .into_iter()
            .zip(common)
            .map(|((_, counted), common)| counted.closed(common))
            .collect()
    }
}

//! Samples an execution with one policy, at every stage, period and seed in one pass.

use cyclestack_spec::{Machine, Policy, Stage};

use super::captures::Captures;
use super::gathered::Gathered;
use super::streams::Streams;
use crate::evaluator::{Evaluate, Evaluator, SamplingError};
use crate::hardware::trigger::{Period, Trigger};
use crate::{Counted, Stretch};

/// The finished captures that are gathered before they are counted, and the streams pick from
/// them. Many more would no longer be in the host's cache by then.
const GATHERED: usize = 1024;

/// How to sample.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Sampling {
    /// Each period is run with each seed. They are needed only where [`Sampling::fires_during_run`].
    pub periods: Vec<Period>,
    /// The seeds of the triggers.
    pub seeds: Vec<u64>,
    /// How triggers are spread.
    pub trigger: Trigger,
    /// Whether there is one set of capture registers, which drops a trigger while it is busy.
    /// Otherwise each trigger has its own, as it would at a real period.
    pub collisions: bool,
}

impl Sampling {
    /// Whether the triggers depend on the order of the cycles. Otherwise they are drawn afterwards.
    pub fn fires_during_run(&self) -> bool {
        self.trigger != Trigger::Independent || self.collisions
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
        let dither_bits = policy.about().dither_bits;
        let lane = |(stage, sampling): &(Stage, Sampling)| {
            let mut counted = Counted::default();
            counted.streams =
                sampling.fires_during_run().then(|| Streams::new(sampling, dither_bits));
            (*stage, counted)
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
    lanes: Vec<(Stage, Counted)>,
}

#[inline(never)]
fn hand_out(gathered: &mut Gathered, lanes: &mut [(Stage, Counted)]) -> Result<(), SamplingError> {
    gathered.close();
    for (stage, Counted { counts, streams, .. }) in lanes {
        let Some(range) = gathered.within(*stage) else { continue };
        counts.add(range.clone().map(|sample| gathered.encoded(sample)))?;
        streams.iter_mut().try_for_each(|streams| streams.take(gathered, range.clone()))?;
    }
    gathered.clear();
    Ok(())
}

impl<P: Policy> Evaluate<Vec<Counted>> for SamplerOf<P> {
    fn accept(&mut self, stretches: &[Stretch]) -> Result<(), SamplingError> {
        let SamplerOf { captures, machine, gathered, lanes } = self;
        captures.accept(stretches, |policy, span, capture| {
            gathered.add(policy, machine, span, capture);
            if gathered.spans.len() < GATHERED { Ok(()) } else { hand_out(gathered, lanes) }
        })
    }

    fn finish(self: Box<Self>) -> Result<Vec<Counted>, SamplingError> {
        let SamplerOf { mut captures, machine, mut gathered, mut lanes } = *self;
        captures.drain(|policy, span, capture| gathered.add(policy, &machine, span, capture));
        hand_out(&mut gathered, &mut lanes)?;
        lanes.iter_mut().for_each(|(_, counted)| counted.counts.close());
        Ok(lanes.into_iter().map(|(_, counted)| counted).collect())
    }
}

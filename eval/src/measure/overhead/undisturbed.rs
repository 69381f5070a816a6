//! What is known of an input from its run without interrupts.

use std::num::NonZeroUsize;

use cyclestack_policies::AnyPolicy;
use cyclestack_spec::Machine;
use serde::{Deserialize, Serialize};

use super::interrupted;
use crate::error::Result;
use crate::measure::{Experiment, Observation, Rate};
use crate::run::Input;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Undisturbed {
    pub(super) machine: Machine,
    /// From the first commit to the last.
    pub(super) cycles: u64,
    /// For each policy; none where the source lacks what it needs.
    pub(super) triggers: Vec<Option<Triggers>>,
    /// Its instructions, if it is a stretch of a run.
    pub(super) stretch: Option<u64>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Triggers {
    /// The cycles or ops in which one could fire.
    pub counts: u64,
    /// The share of those that give a sample.
    pub kept: f64,
}

impl Undisturbed {
    pub fn of(experiment: &Experiment, input: &Input, observation: &Observation) -> Undisturbed {
        let triggers = |policy: &AnyPolicy| {
            let mut lanes = experiment.lanes().zip(&observation.sampled);
            let (_, sampled) = lanes.find(|((lane, _), _)| lane.label() == policy.label())?;
            let sampled = sampled.as_ref()?;
            Some(Triggers { counts: sampled.counts(), kept: sampled.kept()? })
        };
        Undisturbed {
            machine: *observation.stacks.machine(),
            cycles: interrupted::cycles(&observation.stacks),
            triggers: experiment.policies.iter().map(triggers).collect(),
            stretch: input.stretch_length(),
        }
    }

    /// Plays `input` to the experiment's policies for this alone, so no samples are wanted.
    pub fn play(experiment: &Experiment, input: &Input) -> Result<Undisturbed> {
        let experiment =
            Experiment { rates: vec![Rate::Samples(1)], seeds: 0..1, ..experiment.clone() };
        let (observation, _) =
            experiment.play(&mut input.open(NonZeroUsize::MIN)?, NonZeroUsize::MIN)?;
        Ok(Undisturbed::of(&experiment, input, &observation))
    }
}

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
    #[serde(with = "stored_machine")]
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
            let tally = sampled.as_ref()?.tally();
            Some(Triggers { counts: tally.triggers(), kept: tally.kept() })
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
        let observation =
            experiment.observe(&mut input.open(NonZeroUsize::MIN)?, None, NonZeroUsize::MIN)?;
        Ok(Undisturbed::of(&experiment, input, &observation))
    }
}

/// A [`Machine`] as its fields, in order.
mod stored_machine {
    use cyclestack_spec::{Cause, Causes, Machine};
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    pub fn serialize<S: Serializer>(machine: &Machine, to: S) -> Result<S::Ok, S::Error> {
        let Machine { width, commit_width, window, address_bits, records, .. } = *machine;
        let records: Vec<_> = records.iter().map(Cause::name).collect();
        ([width, commit_width, window, address_bits], records).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Machine, D::Error> {
        let ([width, commit_width, window, address_bits], names) =
            <([u32; 4], Vec<String>)>::deserialize(from)?;
        let records: Vec<_> = names.iter().filter_map(|name| Cause::named(name)).collect();
        let mut machine = Machine::of_width(width);
        (machine.commit_width, machine.window) = (commit_width, window);
        (machine.address_bits, machine.records) = (address_bits, Causes::of(&records));
        Ok(machine)
    }
}

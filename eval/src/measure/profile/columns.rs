//! The stacks that stand side by side: exact at each stage, and as each policy sees them.

use cyclestack_policies::{AnyPolicy, Sampled};
use cyclestack_spec::{Causes, Granularity, Pc, Profile, Stacks, Stage};

use super::stack::{Part, Stack};
use crate::error::{Error, Result};
use crate::measure::{Experiment, Observation};

/// All the time of one stage.
pub(crate) struct Column {
    /// Its place among the columns.
    pub index: usize,
    pub stage: Stage,
    /// Whose view it is; none if it is exact.
    pub view: Option<View>,
    /// In order of address.
    pub charges: Vec<Charge>,
    pub total: Stack,
    /// The cycles of `total`.
    pub cycles: f64,
}

#[derive(Clone, Copy)]
pub(crate) struct Charge {
    pub pc: Pc,
    pub part: Part,
    pub ticks: u128,
}

/// How a policy came by its column.
pub(crate) struct View {
    pub policy: String,
    records_states: bool,
    records_causes: bool,
    /// The triggers that gave a sample, and those that gave none.
    pub samples: u64,
    pub lost: u64,
}

impl View {
    /// As much of a part as the policy records.
    pub fn told(&self, Part { state, causes }: Part) -> Part {
        let causes = if self.records_causes { causes } else { Causes::NONE };
        Part { state: state.filter(|_| self.records_states), causes }
    }
}

impl Column {
    /// So many cycles, in percent of the stage's time.
    pub fn percent(&self, cycles: f64) -> f64 {
        100.0 * cycles / self.cycles
    }

    /// Whose view it is, if it is not exact.
    pub fn policy(&self) -> Option<&str> {
        Some(&self.view.as_ref()?.policy)
    }

    /// As in `commit`, or `tip at commit`.
    pub fn name(&self) -> String {
        match &self.view {
            Some(view) => format!("{} at {}", view.policy, self.stage),
            None => self.stage.to_string(),
        }
    }
}

/// The exact columns, then one for each policy at each of its stages.
pub(crate) fn of(observation: &Observation, experiment: &Experiment) -> Result<Vec<Column>> {
    let stacks = &observation.stacks;
    let exact = |stage: Stage| {
        let ticks_per_cycle = stacks.at(stage).ticks_per_cycle() as f64;
        column(stage as usize, stage, None, stacks.at(stage), ticks_per_cycle)
    };
    let mut columns = Vec::from(Stage::BOTH.map(exact));
    for ((policy, stage), sampled) in experiment.lanes().zip(&observation.sampled) {
        let (view, profile) = pooled(experiment, (policy, stage), sampled.as_ref(), stacks)?;
        let ticks_per_cycle = profile.total_ticks() as f64 / stacks.at(stage).total_cycles();
        columns.push(column(columns.len(), stage, Some(view), &profile, ticks_per_cycle));
    }
    Ok(columns)
}

/// The samples of all seeds together.
fn pooled(
    experiment: &Experiment,
    (policy, stage): (&AnyPolicy, Stage),
    sampled: Option<&Sampled>,
    stacks: &Stacks,
) -> Result<(View, Profile)> {
    let name = policy.label();
    let sampled = sampled.ok_or_else(|| {
        let why = policy.why_unavailable(stacks.machine());
        Error::new(format!("{name} is unavailable: {why}; choose another policy"))
    })?;
    let [records_states, records_causes] = [Granularity::State, Granularity::Component]
        .map(|by| policy.about().unrecorded(stage, by).is_none());
    let mut view =
        View { policy: name.into(), records_states, records_causes, samples: 0, lost: 0 };
    let mut profile = Profile::new(stage, stacks.machine(), []);
    for draw in experiment.draws(sampled, 0) {
        let lost = draw.lost.round() as u64;
        view.samples = view.samples.saturating_add(draw.triggers.saturating_sub(lost));
        view.lost = view.lost.saturating_add(lost);
        let both = profile.ticks().chain(draw.profile.ticks());
        profile = Profile::new(stage, stacks.machine(), both);
    }
    if profile.total_ticks() == 0 {
        let advice = "give more --samples or a shorter --period";
        return Err(Error::new(format!("{name} took no sample at {stage}; {advice}")));
    }
    Ok((view, profile))
}

fn column(
    index: usize,
    stage: Stage,
    view: Option<View>,
    profile: &Profile,
    ticks_per_cycle: f64,
) -> Column {
    let charges: Vec<_> = (profile.ticks())
        .map(|(key, ticks)| {
            let part = Part { state: Some(key.state), causes: key.causes };
            Charge { pc: key.pc, part: view.as_ref().map_or(part, |view| view.told(part)), ticks }
        })
        .collect();
    let mut total = Stack::new(ticks_per_cycle);
    charges.iter().for_each(|charge| total.add(charge.part, charge.ticks));
    Column { index, stage, view, charges, cycles: total.cycles(), total }
}

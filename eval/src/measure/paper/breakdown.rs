//! Where one execution's time goes.

use cyclestack_spec::{Cause, Component, Stacks, Stage, State};
use serde::{Deserialize, Serialize};

use crate::run::addresses;

/// One execution's size, and its exact time in percent of each stage's.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Breakdown {
    /// Over regions, these two are weighted to stand for the whole run.
    pub instructions: u64,
    pub cycles: f64,
    /// How many addresses were seen to commit.
    pub distinct_instructions: u64,
    /// In the order of [`State::ALL`].
    pub dispatch: [f64; 4],
    pub commit: [f64; 4],
    /// Dispatch time lost for any reason but a full reorder buffer, which is commit's problem seen
    /// from behind. None if the source does not say why dispatch stalls.
    pub ingress: Option<f64>,
}

impl Breakdown {
    pub fn of(stacks: &Stacks) -> Breakdown {
        let share = |stage, counts: &dyn Fn(Component) -> bool| {
            let profile = stacks.at(stage);
            let ticks: u128 = profile.ticks().filter(|&(key, _)| counts(key)).map(|(_, t)| t).sum();
            100.0 * ticks as f64 / profile.total_ticks() as f64
        };
        let [dispatch, commit] = Stage::BOTH
            .map(|stage| State::ALL.map(|state| share(stage, &|key| key.state == state)));
        let ingress = |key: Component| key.state != State::Base && !key.causes.contains(Cause::Rob);
        let knows_why = stacks.machine().records.contains(Cause::Rob);
        Breakdown {
            instructions: stacks.instructions(),
            cycles: stacks.at(Stage::Commit).total_cycles(),
            distinct_instructions: addresses(stacks) as u64,
            dispatch,
            commit,
            ingress: knows_why.then(|| share(Stage::Dispatch, &ingress)),
        }
    }
}

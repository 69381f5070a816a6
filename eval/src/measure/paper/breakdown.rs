//! Where one execution's time goes.

use cyclestack_spec::{Cause, Component, Stacks, Stage, State};

/// One execution's exact time, in percent of each stage's.
#[derive(Clone, Debug)]
pub(crate) struct Breakdown {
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
        Breakdown { dispatch, commit, ingress: knows_why.then(|| share(Stage::Dispatch, &ingress)) }
    }
}

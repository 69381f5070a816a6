//! What makes a policy's figures doubtful, even where the execution is sound.

use cyclestack_policies::{AnyPolicy, Trigger};
use cyclestack_spec::{Caveat, Stacks};

use super::{Experiment, Observation, Score};
use crate::error::Result;
use crate::measure::verify::quickly_broken_law;
use crate::run::Played;

/// Evenly spread triggers at a period under this come close to a census.
const CENSUS_PERIOD: f64 = 16.0;
/// The most triggers that may collide without a caveat.
const COLLISIONS_PCT: f64 = 10.0;
/// Fewer instructions than this do not fill a core's window.
const SHORT_RUN: u64 = 100;

/// Whether the run is too short to rate any samples on.
pub(crate) fn short_run(stacks: &Stacks) -> Option<Caveat> {
    (stacks.instructions() < SHORT_RUN).then_some(Caveat::ShortRun)
}

/// Whether it is a user's own policy, and breaks a law. The built-in ones are tested.
pub(super) fn unsound(policy: &AnyPolicy) -> Option<Caveat> {
    (!policy.is_builtin() && quickly_broken_law(policy).is_some()).then_some(Caveat::Unsound)
}

impl Experiment {
    /// All that its policies' scores would have, besides those of the execution.
    pub(crate) fn caveats(&self, observation: &Observation) -> Result<Vec<Caveat>> {
        let scores = self.scores("", None, observation, &Played::default())?;
        Ok(scores.into_iter().flat_map(|it| it.caveats).collect())
    }

    /// Where a real counter gives figures that it would not at a real period. Independent triggers
    /// would have given a noise of `independent_pct`.
    pub(super) fn of_triggers(&self, score: &Score, independent_pct: Option<f64>) -> Vec<Caveat> {
        let census = self.trigger != Trigger::Independent && score.period < Some(CENSUS_PERIOD);
        let noisier = score.noise_pct > independent_pct.map(|noise| 1.5 * noise + 1.0);
        let aliasing = self.trigger == Trigger::Fixed && independent_pct.is_some() && noisier;
        let caveats = [
            (census, Caveat::Census),
            (score.collisions_pct > Some(COLLISIONS_PCT), Caveat::Collisions),
            (aliasing, Caveat::Aliasing),
        ];
        caveats.into_iter().filter_map(|(holds, caveat)| holds.then_some(caveat)).collect()
    }
}

//! Several experiments on one play of an execution. Each has samplers of its own, so it sees what
//! it would see alone.

use std::num::NonZeroUsize;

use cyclestack_policies::Counted;
use cyclestack_spec::{Source, Stacks};

use crate::error::Result;
use crate::measure::experiment::{ObservedRegion, Passed, RegionSum, pass};
use crate::measure::{Experiment, Observation, Rate};
use crate::run::{Input, Played, Player, Run};

/// What an experiment's policies sampled, for each of [`Experiment::lanes`].
type Lanes = Vec<Option<Counted>>;

/// Whether it can share a play. If not, it needs a counting pass first, or regions refuse it.
pub(super) fn can_share(experiment: &Experiment, input: &Input) -> bool {
    let periods_known = experiment.rates.iter().all(|rate| matches!(rate, Rate::Period(_)));
    experiment.fires_during_run().is_none() || periods_known && !input.options().has_regions()
}

/// As [`Experiment::play`] for each experiment. If there are several, all [`can_share`].
pub(super) fn play(
    experiments: &[&Experiment],
    run: &mut Run,
    threads: NonZeroUsize,
) -> Result<(Vec<Observation>, Played)> {
    if let [only] = experiments {
        return only.play(run, threads).map(|(observation, played)| (vec![observation], played));
    }
    let observations: Vec<_> = if let Player::Regions(regions) = &mut run.player {
        let mut sums: Vec<_> = experiments.iter().map(|_| RegionSum::default()).collect();
        let all = Vec::from_iter(0..regions.all.len());
        let observe =
            |run: &mut Run, index, threads| sample(experiments, run, index as u64, threads);
        regions.play(run.input, (&all, threads), observe, |(stacks, lanes), weight| {
            sums.iter_mut().zip(lanes).try_for_each(|(sum, lanes)| {
                sum.add(ObservedRegion { stacks: stacks.clone().into(), lanes }, weight)
            })
        })?;
        let sums = experiments.iter().zip(sums);
        sums.map(|(it, sum)| it.observe_sum(sum, || run.static_code())).collect::<Result<_>>()?
    } else {
        let (stacks, lanes) = sample(experiments, run, 0, threads)?;
        let lanes = experiments.iter().zip(lanes);
        lanes
            .map(|(it, lanes)| it.observation(stacks.clone(), lanes, || run.static_code()))
            .collect()
    };
    let played = run.finish(&observations[0].stacks)?;
    Ok((observations, played))
}

fn sample(
    experiments: &[&Experiment],
    source: &mut dyn Source,
    region: u64,
    threads: NonZeroUsize,
) -> Result<(Stacks, Vec<Lanes>)> {
    let Passed { stacks, results } = pass(source, threads, |machine| {
        experiments.iter().flat_map(|it| it.samplers(machine, &[], region)).collect()
    })?;
    let mut results = results.into_iter();
    let lanes = |it: &&Experiment| it.by_lane(results.by_ref().take(it.policies.len()).collect());
    Ok((stacks, experiments.iter().map(lanes).collect()))
}

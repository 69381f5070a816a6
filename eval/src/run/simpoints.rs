//! A program of which there are only some instruction traces, each with its weight. They play as the
//! regions of one run.

use std::num::NonZeroUsize;

use cyclestack_model::trace::TraceFile;
use cyclestack_spec::{Caveat, Weight};

use super::input::{Input, Origin};
use super::player::{BATCH, Run};
use super::regions::{ROUNDING, Regions};
use super::threads::{in_parallel, threads_each};
use crate::error::{Error, Result};

#[derive(Clone)]
pub(crate) struct SimPoint {
    pub file: TraceFile,
    /// Above 0. Its share of the run's instructions is this over the sum of all.
    pub weight: f64,
}

impl Input {
    /// The heaviest comes first. There are none unless a suite gave it several traces.
    pub(crate) fn simpoints(&self) -> &[SimPoint] {
        if let Origin::SimPoints(points) = self.origin() { points } else { &[] }
    }

    /// One of them alone.
    pub(super) fn at(&self, point: &SimPoint) -> Input {
        let mut input = self.clone();
        input.origin = Origin::Trace(point.file.clone());
        input
    }

    fn total_weight(&self) -> f64 {
        self.simpoints().iter().map(|point| point.weight).sum()
    }

    /// That its SimPoints are not all that were chosen, if their weights say so.
    pub(super) fn remark_on_weights(&self) -> Option<String> {
        let (name, total) = (self.name(), self.total_weight());
        (total > 0.0 && (total - 1.0).abs() > ROUNDING).then(|| {
            format!("The weights of {name} add up to {total:.3}, and each is divided by that.")
        })
    }
}

impl Regions {
    pub(super) fn of_simpoints() -> Regions {
        Regions { covered: 1.0, caveats: vec![Caveat::Partial], ..Regions::default() }
    }

    /// As [`Regions::play`], for all the SimPoints of `input`. The run is as long as if each were
    /// as long as the first, and each has its share of that whatever its own length.
    pub(super) fn play_simpoints<T: Send>(
        &mut self,
        input: &Input,
        jobs: NonZeroUsize,
        work: impl Fn(&mut Run, NonZeroUsize) -> Result<T> + Sync,
        mut gather: impl FnMut(T, Weight) -> Result<()>,
    ) -> Result<()> {
        let (points, mut length) = (input.simpoints(), None);
        let (threads, keeps_code) = (threads_each(jobs, points.len()), self.shown.is_some());
        let play = |point: &SimPoint| {
            let input = input.at(point);
            let mut run = input.open(threads)?;
            run.shown = keeps_code.then(Default::default);
            let result = work(&mut run, threads)?;
            let contents = Vec::from_iter(run.contents().map(|(it, _)| it.clone()));
            Ok((result, run.counters().unwrap_or_default(), contents, run.shown))
        };
        for batch in points.chunks(if jobs.get() == 1 { 1 } else { BATCH * jobs.get() }) {
            let played = in_parallel((batch, "SimPoints"), jobs, &input.setup.progress, play)?;
            for (point, (result, counters, contents, shown)) in batch.iter().zip(played) {
                let own = counters.instructions as f64;
                let all = *length.get_or_insert(own * points.len() as f64);
                let weight = Weight::new(point.weight / input.total_weight() * all / own);
                let cause = "its weight is too small to count; leave it out";
                let weight = weight.ok_or_else(|| Error::new(cause).about(point.file.name()))?;
                self.counters.add(&counters, weight);
                self.contents.extend(contents.into_iter().map(|it| (it, weight)));
                self.shown.iter_mut().zip(shown).for_each(|(all, own)| all.merge(own));
                gather(result, weight)?;
            }
        }
        Ok(())
    }
}

//! Samples recorded signals. Their parts run side by side, and add up to what one pass gives.

use std::num::NonZeroUsize;

use cyclestack_policies::{AlwaysOn, AnyPolicy, Evaluator, Period, Schedule, Stretches};
use cyclestack_spec::{Counter, Cycle, Stage, Weight};

use super::Experiment;
use super::observe::{Lanes, lanes_of, samplers};
use crate::error::{Error, Result};
use crate::run::recording::{Listener, Part, RecordedSignals};
use crate::run::{Progress, in_parallel, threads_each};

/// The parts whose results are held at a time, for each thread.
const BATCH: usize = 4;

pub(super) struct Replay<'a> {
    pub experiments: &'a [&'a Experiment],
    pub signals: &'a RecordedSignals,
    pub threads: NonZeroUsize,
    pub name: &'a str,
    pub progress: &'a Progress,
}

/// Some of the evaluators, on one part. Each has its place among all.
struct Share<T> {
    evaluators: Vec<(usize, Evaluator<T>)>,
    /// Their always-on registers at the part's beginning and at its end.
    boundaries: [Vec<AlwaysOn>; 2],
    /// Those that are given no more signals.
    ended: Vec<(usize, Evaluator<T>)>,
}

impl<T> Listener for Share<T> {
    fn accept(&mut self, stretches: &Stretches) -> Result<()> {
        Ok(self.evaluators.iter_mut().try_for_each(|(_, it)| it.accept(stretches))?)
    }

    fn boundary(&mut self, begins: bool) {
        let registers = self.evaluators.iter().map(|(_, it)| it.always_on());
        self.boundaries[usize::from(!begins)] = registers.collect();
    }

    fn go_round(&mut self) {
        self.ended.extend(self.evaluators.extract_if(.., |(_, it)| !it.goes_round()));
    }

    fn is_waiting(&self) -> bool {
        self.evaluators.iter().any(|(_, it)| it.is_waiting())
    }
}

impl Replay<'_> {
    pub fn sample(&self) -> Result<Lanes> {
        let each = threads_each(self.threads, self.signals.regions.len()).get();
        let sampled = match self.sample_in(&self.signals.parts(each))? {
            None => self.sample_in(&self.signals.parts(1))?,
            sampled => sampled,
        };
        sampled.ok_or_else(|| Error::new("the recording has no signals; record it again"))
    }

    /// None if these parts would not give what one pass gives.
    fn sample_in(&self, parts: &[Part]) -> Result<Option<Lanes>> {
        let RecordedSignals { machine, regions, .. } = self.signals;
        let lanes: Vec<_> = lanes_of(self.experiments).collect();
        let counts_ops = |(experiment, policy, _): &(&Experiment, &AnyPolicy, Stage)| {
            let ops = policy.about().counter != Counter::Cycles;
            ops && experiment.fires(policy) && policy.lacks(machine).is_none()
        };
        // For each part and lane that needs them.
        let mut ops = vec![Vec::new(); parts.len()];
        let counters = |_: usize, _| {
            lanes.iter().map(|it| counts_ops(it).then(|| it.1.op_counter(it.2))).collect()
        };
        let keep = |part: usize, counted| {
            ops[part] = counted;
            Ok(())
        };
        if lanes.iter().any(counts_ops) && !self.run(parts, lanes.len(), counters, keep)? {
            return Ok(None);
        }
        // Those of a lane, in the parts of one region before this one.
        let ops_before = |lane: usize, region: usize, part: usize| {
            let earlier =
                parts[..part].iter().zip(&ops).rev().take_while(|it| it.0.region == region);
            earlier.filter_map(|(_, ops)| ops[lane]).sum::<u64>()
        };
        let counts_in = |lane: usize, region: usize| match counts_ops(&lanes[lane]) {
            true => ops_before(lane, region, parts.partition_point(|it| it.region <= region)),
            false => regions[region].times[lanes[lane].2 as usize].1,
        };
        let weight = |region: usize| regions[region].weight.unwrap_or(Weight::ONE);
        let totals = Vec::from_iter((0..lanes.len()).map(|lane| {
            Weight::sum((0..regions.len()).map(|region| (weight(region), counts_in(lane, region))))
        }));

        let schedule = |lane: usize, part: usize, first: Cycle| {
            let ((experiment, policy, stage), region) = (lanes[lane], parts[part].region);
            let bytes = policy.storage(machine).sample_bytes();
            // A region that counts twice gets twice the triggers.
            let period = |&rate| {
                let period = experiment.period(rate, totals[lane], bytes).get();
                Period::nearest(period / weight(region).ratio())
            };
            let (start, cycles) = regions[region].times[stage as usize];
            Schedule {
                periods: experiment.rates.iter().map(period).collect(),
                seeds: experiment.seeds.clone().collect(),
                trigger: experiment.trigger,
                collisions: experiment.collisions,
                notes_finishes: false,
                region: region as u64,
                counts: counts_in(lane, region),
                before: match counts_ops(&lanes[lane]) {
                    true => ops_before(lane, region, part),
                    false => (first - start).min(cycles),
                },
            }
        };
        let splits = |part: usize| {
            let mut fired = (0..lanes.len()).filter(|&at| lanes[at].0.fires(lanes[at].1));
            parts[part].chunks.start == 0
                || fired.all(|at| schedule(at, part, Cycle(0)).can_be_split())
        };
        let mut sum = Lanes { counts: totals.clone(), ..Lanes::default() };
        let build =
            |part, first| samplers(self.experiments, machine, |at| schedule(at, part, first));
        let add = |part: usize, sampled| {
            sum.add(Lanes::of(self.experiments, sampled), regions[parts[part].region].weight)
        };
        let places = self.experiments.iter().map(|it| it.policies.len()).sum();
        let alike = (0..parts.len()).all(splits) && self.run(parts, places, build, add)?;
        Ok((alike && !parts.is_empty()).then_some(sum))
    }

    /// Runs the `places` evaluators that `build` makes for each part, and gives `gather` their results
    /// in order. It gives false if a part did not begin with the always-on registers that the one before
    /// it left, as those of a policy with a long memory do not.
    fn run<T: Send>(
        &self,
        parts: &[Part],
        places: usize,
        build: impl Fn(usize, Cycle) -> Vec<Option<Evaluator<T>>> + Sync,
        mut gather: impl FnMut(usize, Vec<Option<T>>) -> Result<()>,
    ) -> Result<bool> {
        let shares = threads_each(self.threads, parts.len()).get().min(places.max(1));
        let chunks: usize = parts.iter().map(|part| part.chunks.len()).sum();
        let bar = self.progress.bar(self.name, Some((chunks * shares) as u64));
        let play = |&(part, share): &(usize, usize)| {
            let build = |first| {
                let own = build(part, first).into_iter().enumerate().skip(share).step_by(shares);
                let evaluators = own.filter_map(|(place, it)| Some((place, it?))).collect();
                Share { evaluators, boundaries: Default::default(), ended: Vec::new() }
            };
            let Share { evaluators, boundaries, ended } =
                self.signals.replay(&parts[part], build, || bar.inc(1))?;
            let results =
                evaluators.into_iter().chain(ended).map(|(place, it)| Ok((place, it.finish()?)));
            Ok((results.collect::<Result<Vec<_>>>()?, boundaries))
        };
        let all =
            Vec::from_iter((0..parts.len()).flat_map(|at| (0..shares).map(move |it| (at, it))));
        let mut left: Vec<Vec<AlwaysOn>> = (0..shares).map(|_| Vec::new()).collect();
        for batch in all.chunks(shares * BATCH * self.threads.get()) {
            let played = in_parallel((batch, "parts"), self.threads, &Progress::default(), play)?;
            let mut played = played.into_iter();
            for &(part, _) in batch.iter().step_by(shares) {
                let mut by_place: Vec<_> = (0..places).map(|_| None).collect();
                for (left, (results, [began, ended])) in left.iter_mut().zip(played.by_ref()) {
                    if std::mem::replace(left, ended) != began {
                        return Ok(false);
                    }
                    results.into_iter().for_each(|(place, it)| by_place[place] = Some(it));
                }
                gather(part, by_place)?;
            }
        }
        Ok(true)
    }
}

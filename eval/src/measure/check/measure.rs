//! SharedRuns each input once for all the bounds that can share it.

use std::collections::HashMap;
use std::num::NonZeroUsize;

use cyclestack_spec::{Caveat, Stage};

use super::blame::{Blame, Inquiry};
use super::bounds::{Bound, Question};
use crate::error::{Error, Result};
use crate::measure::{Experiment, Score};
use crate::run::{Input, MAX_DRAWS, Progress, in_order, in_parallel, threads_each};

/// The answer to one question on one input. No figure in it is blank.
pub(crate) struct Finding {
    pub score: Score,
    pub error_pct: f64,
    pub bias_pct: f64,
    pub storage_bytes: u64,
    /// Where the error lies, and where the bias does.
    pub error_blame: Blame,
    pub bias_blame: Blame,
}

/// One execution, and all that is asked of it.
struct SharedRun<'a> {
    input: &'a Input,
    experiment: Experiment,
    /// Each with the first bound to ask it.
    questions: Vec<(Question, &'a Bound)>,
}

/// A bound, with a finding for each of its inputs.
pub(crate) struct Measured<'a> {
    pub bound: &'a Bound,
    pub own: Vec<&'a Finding>,
    /// In the order of its rivals.
    pub rivals: Vec<Vec<&'a Finding>>,
}

impl Measured<'_> {
    /// Its own scores, and its rivals'.
    pub fn scores(&self) -> impl Iterator<Item = &Score> {
        self.own.iter().chain(self.rivals.iter().flatten()).map(|finding| &finding.score)
    }

    pub fn caveats(&self) -> Vec<Caveat> {
        in_order(self.scores().flat_map(|score| score.caveats.iter().copied()))
    }
}

/// What the runs that some bounds need have found.
pub(crate) struct Measurements {
    findings: Vec<Vec<Finding>>,
    /// By bound, then by [`Bound::questions`], then by input: the run, and the question's place in it.
    places: Vec<Vec<Vec<(usize, usize)>>>,
}

impl Measurements {
    pub fn of(bounds: &[Bound], jobs: NonZeroUsize, progress: &Progress) -> Result<Measurements> {
        let (mut runs, mut latest, mut places) = (Vec::<SharedRun>::new(), HashMap::new(), vec![]);
        for bound in bounds {
            let mut by_question = vec![Vec::new(); bound.questions().count()];
            for input in bound.inputs.iter() {
                let key = (bound.plan.conditions(input).to_string(), input.files());
                let index = latest.entry(key).or_insert(runs.len());
                if runs.get(*index).is_none_or(|run| !run.has_room_for(&bound.question)) {
                    *index = runs.len();
                    runs.push(SharedRun::new(input, bound));
                }
                for (question, places) in bound.questions().zip(&mut by_question) {
                    places.push((*index, runs[*index].ask(question, bound)));
                }
            }
            places.push(by_question);
        }
        let threads = threads_each(jobs, runs.len());
        let findings = in_parallel((&runs, "inputs"), jobs, progress, |run| run.answer(threads))?;
        Ok(Measurements { findings, places })
    }

    /// The findings of each of the bounds that were measured.
    pub fn by_bound<'a>(&'a self, bounds: &'a [Bound]) -> Vec<Measured<'a>> {
        let found =
            |at: &Vec<(usize, usize)>| at.iter().map(|at| &self.findings[at.0][at.1]).collect();
        let measured = bounds.iter().zip(&self.places).map(|(bound, by_question)| {
            let mut findings = by_question.iter().map(found);
            Measured { bound, own: findings.next().unwrap_or_default(), rivals: findings.collect() }
        });
        measured.collect()
    }
}

impl<'a> SharedRun<'a> {
    fn new(input: &'a Input, bound: &Bound) -> SharedRun<'a> {
        let experiment = Experiment {
            policies: Vec::new(),
            stages: Stage::BOTH.into(),
            granularities: Vec::new(),
            rates: Vec::new(),
            ..bound.plan.experiment.clone()
        };
        SharedRun { input, experiment, questions: Vec::new() }
    }

    fn has_room_for(&self, question: &Question) -> bool {
        let Experiment { rates, seeds, .. } = &self.experiment;
        let draws = (rates.len() as u64 + 1) * (seeds.end - seeds.start);
        rates.contains(&question.rate) || draws <= MAX_DRAWS
    }

    /// The question's place among this run's.
    fn ask(&mut self, question: Question, bound: &'a Bound) -> usize {
        if let Some(index) = self.questions.iter().position(|(asked, _)| *asked == question) {
            return index;
        }
        let Experiment { policies, only, granularities, rates, .. } = &mut self.experiment;
        if policies.iter().all(|policy| policy.label() != question.policy.label()) {
            policies.push(question.policy.clone());
        }
        include(only.get_or_insert_default(), (question.policy.label().into(), question.stage));
        include(granularities, question.granularity);
        include(rates, question.rate);
        self.questions.push((question, bound));
        self.questions.len() - 1
    }

    fn answer(&self, threads: NonZeroUsize) -> Result<Vec<Finding>> {
        let SharedRun { input, experiment, .. } = self;
        let mut run = input.open(threads)?;
        let (observation, played) = experiment.play(&mut run, threads)?;
        run.tell();
        let scores = experiment.scores_of(input, &observation, &played)?;

        let answer = |question: &Question| {
            let &Question { ref policy, stage, granularity, rate } = question;
            let lane =
                experiment.lanes().position(|(p, s)| (p.label(), s) == (policy.label(), stage));
            let score = scores.iter().find(|score| {
                (score.policy.as_str(), score.stage, score.granularity, score.rate)
                    == (policy.label(), stage, granularity, rate)
            });
            let figures = || {
                let sampled = observation.sampled.get(lane?)?.as_ref()?;
                let draws = sampled.draws(experiment.rates.iter().position(|&r| r == rate)?);
                let exact = observation.stacks.at(stage);
                let inquiry = Inquiry { exact, granularity, code: &played.code, run: &run };
                Some(Finding {
                    error_pct: score?.error_pct?,
                    bias_pct: score?.bias_pct?,
                    storage_bytes: policy.storage(observation.stacks.machine()).bytes(),
                    error_blame: inquiry.blame(draws.map(|draw| draw.profile)),
                    bias_blame: inquiry.blame([sampled.tally().profile()]),
                    score: score?.clone(),
                })
            };
            figures().ok_or_else(|| {
                let why = score.and_then(|score| score.note.as_deref()).unwrap_or_default();
                Error::new(format!("{policy} has no figures on {}: {why}", input.name()))
            })
        };
        let located =
            |(asked, bound): &(_, &Bound)| Ok(answer(asked).map_err(|e| bound.place.error(e))?);
        self.questions.iter().map(located).collect()
    }
}

fn include<T: PartialEq>(items: &mut Vec<T>, item: T) {
    if !items.contains(&item) {
        items.push(item);
    }
}

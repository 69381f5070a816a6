//! SharedRuns each input once for all the bounds that can share it.

use std::collections::HashMap;
use std::num::NonZeroUsize;

use cyclestack_spec::Stage;

use super::blame::{Blame, Inquiry};
use super::bounds::{Bound, Question};
use crate::error::{Error, Result};
use crate::measure::experiment::{Experiment, Score};
use crate::run::description::MAX_DRAWS;
use crate::run::input::Input;
use crate::run::progress::Progress;
use crate::run::threads::{in_parallel, threads_each};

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

/// Which run answers a question, and which of that run's questions it is.
type Address = (usize, usize);

/// The runs that some bounds need.
pub(crate) struct SharedRuns<'a> {
    bounds: &'a [Bound],
    runs: Vec<SharedRun<'a>>,
    /// By bound, then by [`Bound::questions`], then by input.
    addresses: Vec<Vec<Vec<Address>>>,
}

/// What those runs found.
pub(crate) struct Measurements<'a> {
    runs: SharedRuns<'a>,
    findings: Vec<Vec<Finding>>,
}

/// A bound, with a finding for each of its inputs.
pub(crate) struct Measured<'a> {
    pub bound: &'a Bound,
    pub own: Vec<&'a Finding>,
    /// In the order of its rivals.
    pub rivals: Vec<Vec<&'a Finding>>,
}

impl<'a> SharedRuns<'a> {
    pub fn new(bounds: &'a [Bound]) -> SharedRuns<'a> {
        let (mut runs, mut latest) = (Vec::<SharedRun>::new(), HashMap::new());
        let mut addresses = Vec::new();
        for bound in bounds {
            let mut by_question = vec![Vec::new(); bound.questions().count()];
            for input in bound.inputs.iter() {
                let key = (bound.plan.conditions(input).to_string(), input.files());
                let index = latest.entry(key).or_insert(runs.len());
                if runs.get(*index).is_none_or(|run| !run.has_room_for(&bound.question)) {
                    *index = runs.len();
                    runs.push(SharedRun::new(input, bound));
                }
                for (question, addresses) in bound.questions().zip(&mut by_question) {
                    addresses.push((*index, runs[*index].ask(question, bound)));
                }
            }
            addresses.push(by_question);
        }
        SharedRuns { bounds, runs, addresses }
    }

    pub fn measure(self, jobs: NonZeroUsize, progress: &Progress) -> Result<Measurements<'a>> {
        let threads = threads_each(jobs, self.runs.len());
        let findings =
            in_parallel((&self.runs, "inputs"), jobs, progress, |run| run.answer(threads))?;
        Ok(Measurements { runs: self, findings })
    }
}

impl Measurements<'_> {
    /// Each bound's findings, in the order of the bounds.
    pub fn by_bound(&self) -> Vec<Measured<'_>> {
        let found = |addresses: &Vec<Address>| {
            addresses.iter().map(|&(run, question)| &self.findings[run][question]).collect()
        };
        let bounds = self.runs.bounds.iter().zip(&self.runs.addresses);
        let measured = bounds.map(|(bound, by_question)| {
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
        let mut played = input.open(threads)?;
        let observation = experiment.observe(&mut played, threads)?;
        played.tell();
        let scores = experiment.scores_of(input, &observation)?;
        let code = input.code_map(&observation.stacks)?;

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
                let inquiry = Inquiry { exact, granularity, code: &code, run: &played };
                Some(Finding {
                    error_pct: score?.error_pct?,
                    bias_pct: score?.bias_pct?,
                    storage_bytes: policy.storage(observation.stacks.machine()).bytes(),
                    error_blame: inquiry.blame(draws.map(|draw| draw.profile)),
                    bias_blame: inquiry.blame([sampled.census().profile()]),
                    score: score?.clone(),
                })
            };
            figures().ok_or_else(|| {
                let why = score.and_then(|score| score.note.as_deref()).unwrap_or_default();
                Error::new(format!("{policy} has no figures on {}: {why}", input.name()))
            })
        };
        let answers = self.questions.iter();
        answers
            .map(|(question, bound)| answer(question).map_err(|e| bound.place.error(e).into()))
            .collect()
    }
}

fn include<T: PartialEq>(items: &mut Vec<T>, item: T) {
    if !items.contains(&item) {
        items.push(item);
    }
}

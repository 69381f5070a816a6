//! Plays each execution once for all the bounds that can share it.

use std::collections::HashMap;
use std::num::NonZeroUsize;

use cyclestack_policies::Trigger;
use cyclestack_spec::{Caveat, Stage};

use super::blame::{Blame, Inquiry};
use super::bounds::{Bound, Question};
use crate::error::{Error, Result};
use crate::measure::experiment::{Nothing, play_together};
use crate::measure::{Experiment, Observation, Score};
use crate::run::{Input, MAX_DRAWS, Played, Progress, Run, in_order, in_parallel, threads_each};

/// The most groups that share a play. Each keeps samples and stacks of its own.
const MAX_GROUPS: usize = 16;

/// The answer to one question on one input. Its error is never blank.
pub(crate) struct Finding {
    pub score: Score,
    pub error_pct: f64,
    pub storage_bytes: u64,
    /// Where the error lies, and where the bias does.
    pub error_blame: Blame,
    pub bias_blame: Blame,
}

/// The questions on one execution that one experiment answers, each as it would alone.
struct Group<'a> {
    input: &'a Input,
    /// The same number for all groups on the same execution.
    execution: usize,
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
    /// By group.
    findings: HashMap<usize, Vec<Finding>>,
    /// By bound, then by [`Bound::questions`], then by input: the group, and the question's place in it.
    places: Vec<Vec<Vec<(usize, usize)>>>,
}

impl Measurements {
    /// Bias is worked out for the bounds that limit it, and for all if the results are `compared`.
    pub fn of(
        bounds: &[Bound],
        compared: bool,
        jobs: NonZeroUsize,
        progress: &Progress,
    ) -> Result<Measurements> {
        let (mut groups, mut places) = (Vec::<Group>::new(), Vec::new());
        let (mut executions, mut latest) = (HashMap::new(), HashMap::new());
        for bound in bounds {
            let mut by_question = vec![Vec::new(); bound.questions().count()];
            let experiment = &bound.plan.experiment;
            // A fixed period can alias, which shows only against the noise that the tally predicts.
            let wanted = compared || experiment.trigger == Trigger::Fixed;
            let bias = bound.limits.max_bias_pct.is_some() || wanted && experiment.bias;
            for input in bound.inputs.iter() {
                let mut conditions = bound.plan.conditions(input);
                let sampling = conditions["sampling"].take().to_string();
                let (key, next) = ((conditions.to_string(), input.files()), executions.len());
                let execution = *executions.entry(key).or_insert(next);
                for (question, places) in bound.questions().zip(&mut by_question) {
                    let key = (execution, sampling.clone(), experiment.target_pct.to_bits(), bias);
                    let index = latest.entry(key).or_insert(groups.len());
                    if groups.get(*index).is_none_or(|group| !group.has_room_for(&question)) {
                        *index = groups.len();
                        groups.push(Group::new(input, execution, bound, bias));
                    }
                    places.push((*index, groups[*index].ask(question, bound)));
                }
            }
            places.push(by_question);
        }
        let plays = plays(&groups);
        let threads = threads_each(jobs, plays.len());
        let found = in_parallel((&plays, "inputs"), jobs, progress, |indices| {
            play(&indices.iter().map(|&index| &groups[index]).collect::<Vec<_>>(), threads)
        })?;
        let findings = plays.concat().into_iter().zip(found.into_iter().flatten()).collect();
        Ok(Measurements { findings, places })
    }

    /// The findings of each of the bounds that were measured.
    pub fn by_bound<'a>(&'a self, bounds: &'a [Bound]) -> Vec<Measured<'a>> {
        let found =
            |at: &Vec<(usize, usize)>| at.iter().map(|at| &self.findings[&at.0][at.1]).collect();
        let measured = bounds.iter().zip(&self.places).map(|(bound, by_question)| {
            let mut findings = by_question.iter().map(found);
            Measured { bound, own: findings.next().unwrap_or_default(), rivals: findings.collect() }
        });
        measured.collect()
    }
}

/// The indices of the groups that share each play.
fn plays(groups: &[Group]) -> Vec<Vec<usize>> {
    let (mut plays, mut latest) = (Vec::<Vec<usize>>::new(), HashMap::new());
    for (index, group) in groups.iter().enumerate() {
        let play = latest.entry(group.execution).or_insert(plays.len());
        if plays.get(*play).is_none_or(|play| play.len() == MAX_GROUPS) {
            *play = plays.len();
            plays.push(Vec::new());
        }
        plays[*play].push(index);
    }
    plays
}

/// The findings of each of some groups on one execution.
fn play(groups: &[&Group], threads: NonZeroUsize) -> Result<Vec<Vec<Finding>>> {
    let mut run = groups[0].input.open(threads)?;
    let experiments: Vec<_> = groups.iter().map(|group| &group.experiment).collect();
    let (observations, played) = play_together::<Nothing>(&experiments, &mut run, threads, None)?;
    run.tell();
    groups.iter().zip(observations).map(|(it, seen)| it.answer(&run, &seen, &played)).collect()
}

impl<'a> Group<'a> {
    fn new(input: &'a Input, execution: usize, bound: &Bound, bias: bool) -> Group<'a> {
        let experiment = Experiment {
            bias,
            policies: Vec::new(),
            stages: Stage::BOTH.into(),
            granularities: Vec::new(),
            rates: Vec::new(),
            ..bound.plan.experiment.clone()
        };
        Group { input, execution, experiment, questions: Vec::new() }
    }

    fn has_room_for(&self, question: &Question) -> bool {
        let Experiment { rates, seeds, .. } = &self.experiment;
        let draws = (rates.len() as u64 + 1) * (seeds.end - seeds.start);
        rates.contains(&question.rate) || draws <= MAX_DRAWS
    }

    /// The question's place among this group's.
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

    fn answer(
        &self,
        run: &Run,
        observation: &Observation,
        played: &Played,
    ) -> Result<Vec<Finding>> {
        let Group { input, experiment, .. } = self;
        let scores = experiment.scores_of(input, observation, played)?;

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
                let draws =
                    experiment.draws(sampled, experiment.rates.iter().position(|&r| r == rate)?);
                let exact = observation.stacks.at(stage);
                let inquiry = Inquiry { exact, granularity, code: &played.code, run };
                Some(Finding {
                    error_pct: score?.error_pct?,
                    storage_bytes: policy.storage(observation.stacks.machine()).bytes(),
                    error_blame: inquiry.blame(draws.map(|draw| draw.profile)),
                    bias_blame: inquiry.blame(sampled.every_trigger()),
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

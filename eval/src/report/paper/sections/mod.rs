//! The paper's four sections, each made from the evidence.

mod accuracy;
mod cost;
mod cuts;
mod samples_needed;
mod sensitivity;
mod setup;
mod stacks;

use cyclestack_spec::{Caveat, Granularity, Stage};

use super::document::{Basis, Section};
use crate::measure::paper::Evidence;
use crate::measure::{Score, SuiteScore, summarise};
use crate::report::chart::{Axis, Panel, Series};

const ERROR: &str = "mean error (% of time)";

pub(super) fn all(evidence: &Evidence) -> Vec<Section> {
    let sections = [accuracy::section, sensitivity::section, stacks::section, cost::section];
    let mut sections = sections.map(|section| section(evidence));
    for exhibit in sections.iter_mut().flat_map(|section| &mut section.exhibits) {
        exhibit.qualify(evidence.cuts(exhibit.basis), &evidence.caveats(exhibit.basis));
    }
    sections.into()
}

/// The summaries of these scores at one stage and granularity.
fn at(scores: &[Score], stage: Stage, granularity: Granularity) -> Vec<SuiteScore<'_>> {
    summarise(
        scores.iter().filter(|score| (score.stage, score.granularity) == (stage, granularity)),
    )
}

/// The summaries by instruction at `stage`, the most accurate first.
fn ranked(scores: &[Score], stage: Stage) -> Vec<SuiteScore<'_>> {
    let mut summaries = at(scores, stage, Granularity::Instruction);
    let error = |summary: &SuiteScore| summary.error().map_or(f64::INFINITY, |error| error.mean);
    summaries.sort_by(|a, b| error(a).total_cmp(&error(b)));
    summaries
}

/// A panel for each stage, from its y axis and series.
fn by_stage(x: &Axis, panel: impl Fn(Stage) -> (Axis, Vec<Series>)) -> Vec<Panel> {
    let titled = |stage| {
        let (y, series) = panel(stage);
        Panel { title: format!("At {stage}"), x: x.clone(), y, series }
    };
    Stage::BOTH.map(titled).into()
}

impl Evidence<'_> {
    /// Each input's caveats on these measurements.
    pub(super) fn caveats(&self, basis: Basis) -> Vec<(&str, &[Caveat])> {
        let by_instruction = |score: &&Score| score.granularity == Granularity::Instruction;
        let scores: Vec<&Score> = match basis {
            Basis::Main | Basis::Interrupts => {
                self.results.scores.iter().filter(by_instruction).collect()
            }
            Basis::Granularities => self.results.scores.iter().collect(),
            Basis::Shortened => self.every_policy.iter().collect(),
            Basis::Triggers => self.by_trigger.iter().flat_map(|(_, scores)| scores).collect(),
            Basis::Parameters => Vec::new(),
        };
        let costs = self.costs.iter().filter(|_| basis == Basis::Interrupts);
        let scores = scores.into_iter().map(|score| (&*score.workload, &score.caveats[..]));
        scores.chain(costs.map(|cost| (&*cost.workload, &cost.caveats[..]))).collect()
    }

    /// The main experiment's summaries by instruction at `stage`, the most accurate first.
    pub(super) fn ranked(&self, stage: Stage) -> Vec<SuiteScore<'_>> {
        ranked(&self.results.scores, stage)
    }

    /// The main experiment's scores by instruction.
    fn main_scores(&self) -> Vec<Score> {
        let scores = self.results.scores.iter();
        scores.filter(|score| score.granularity == Granularity::Instruction).cloned().collect()
    }

    /// Those of these scores that are of featured policies.
    fn of_featured(&self, scores: &[Score]) -> Vec<Score> {
        scores.iter().filter(|score| self.paper.features(&score.policy)).cloned().collect()
    }

    /// Whether some policies were left out of the main experiment, because it has long runs.
    fn leaves_policies_out(&self) -> bool {
        self.every_policy.len() > self.results.scores.len()
    }

    /// The featured policies' names, each with the index of its mark in every figure.
    fn featured(&self) -> impl Iterator<Item = (usize, &str)> {
        self.paper.featured.iter().map(|policy| policy.label()).enumerate()
    }

    /// What was run, as in "24 workloads on boom".
    pub(super) fn subject(&self) -> String {
        let workloads = match self.inputs {
            [only] => only.name().to_owned(),
            all => format!("{} workloads", all.len()),
        };
        match self.inputs.iter().map(|input| input.core()).collect::<Option<Vec<_>>>().as_deref() {
            Some([core, ..]) => format!("{workloads} on {}", core.name()),
            _ => workloads,
        }
    }

    pub(super) fn intervals(&self) -> String {
        match self.paper.experiment.seeds.clone().count() {
            1 => "One seed gives no intervals.".into(),
            seeds => format!("Intervals are 95% t intervals over {seeds} seeds."),
        }
    }
}

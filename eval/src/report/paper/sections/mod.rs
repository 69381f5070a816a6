//! The paper's four sections, each made from the evidence.

mod accuracy;
mod cost;
mod sensitivity;
mod stacks;

use cyclestack_spec::{Caveat, Granularity, Stage};

use super::document::Section;
use crate::measure::paper::Evidence;
use crate::measure::{Score, SuiteScore, summarise};
use crate::report::chart::{Axis, Panel, Series};

const ERROR: &str = "mean error (% of time)";

pub(super) fn all(evidence: &Evidence) -> Vec<Section> {
    let sections = [accuracy::section, sensitivity::section, stacks::section, cost::section];
    let mut sections = sections.map(|section| section(evidence));
    for exhibit in sections.iter_mut().flat_map(|section| &mut section.exhibits) {
        exhibit.qualify(&evidence.caveats(exhibit.name));
    }
    sections.into()
}

/// The summaries of these scores at one stage and granularity.
fn at(scores: &[Score], stage: Stage, granularity: Granularity) -> Vec<SuiteScore<'_>> {
    summarise(
        scores.iter().filter(|score| (score.stage, score.granularity) == (stage, granularity)),
    )
}

/// The summaries by instruction: those at dispatch, then those at commit.
fn by_instruction(scores: &[Score]) -> Vec<SuiteScore<'_>> {
    Stage::BOTH.map(|stage| at(scores, stage, Granularity::Instruction)).concat()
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
    /// Each input's caveats on what the exhibit of this name shows.
    fn caveats(&self, exhibit: &str) -> Vec<(&str, &[Caveat])> {
        let scores: Vec<&Score> = match exhibit {
            "triggers" => self.by_trigger.iter().flat_map(|(_, scores)| scores).collect(),
            "granularity" => self.results.scores.iter().collect(),
            _ => self
                .results
                .scores
                .iter()
                .filter(|it| it.granularity == Granularity::Instruction)
                .collect(),
        };
        let costs = self
            .costs
            .iter()
            .filter(|_| ["cost", "overhead", "error-by-slowdown"].contains(&exhibit));
        let scores = scores.into_iter().map(|score| (&*score.workload, &score.caveats[..]));
        scores.chain(costs.map(|cost| (&*cost.workload, &cost.caveats[..]))).collect()
    }

    /// Every policy's summary by instruction at `stage`, the most accurate first.
    fn ranked(&self, stage: Stage) -> Vec<SuiteScore<'_>> {
        let mut summaries = at(&self.results.scores, stage, Granularity::Instruction);
        let error =
            |summary: &SuiteScore| summary.error().map_or(f64::INFINITY, |error| error.mean);
        summaries.sort_by(|a, b| error(a).total_cmp(&error(b)));
        summaries
    }

    /// The featured policies' names, each with the index of its mark in every figure.
    fn featured(&self) -> impl Iterator<Item = (usize, &str)> {
        self.paper.featured.iter().map(|policy| policy.label()).enumerate()
    }

    /// What was run, as in "24 workloads on boom".
    fn subject(&self) -> String {
        let workloads = match self.inputs {
            [only] => only.name().to_owned(),
            all => format!("{} workloads", all.len()),
        };
        match self.inputs.iter().map(|input| input.core()).collect::<Option<Vec<_>>>().as_deref() {
            Some([core, ..]) => format!("{workloads} on {}", core.name()),
            _ => workloads,
        }
    }

    fn intervals(&self) -> String {
        match self.paper.experiment.seeds.clone().count() {
            1 => "One seed gives no intervals.".into(),
            seeds => format!("Intervals are 95% t intervals over {seeds} seeds."),
        }
    }
}

//! The workloads themselves: their exact stacks, their classes, and where their problems lie.

use cyclestack_spec::{Stage, State};

use super::{by_stage, setup};
use crate::measure::paper::{Breakdown, Evidence};
use crate::report::chart::{Axis, Look, Series, Value};
use crate::report::paper::cells;
use crate::report::paper::document::{Exhibit, Section};
use crate::report::{Cell, Colour, Table};

/// The share of a stage's time from which a loss counts as a problem.
const THRESHOLD_PCT: f64 = 10.0;

impl Breakdown {
    fn at(&self, stage: Stage) -> [f64; 4] {
        match stage {
            Stage::Dispatch => self.dispatch,
            Stage::Commit => self.commit,
        }
    }

    /// The TIP paper's classes.
    fn class(&self) -> &'static str {
        match self.commit {
            [base, ..] if base > 50.0 => "compute",
            [_, _, flush, _] if flush > 3.0 => "flush",
            _ => "stall",
        }
    }

    fn egress(&self) -> f64 {
        let [_, stall, ..] = self.commit;
        stall
    }

    fn has_both(&self, threshold_pct: f64) -> Option<bool> {
        Some(self.ingress? >= threshold_pct && self.egress() >= threshold_pct)
    }
}

pub(super) fn section(evidence: &Evidence) -> Section {
    let classes = "A workload's class is the TIP paper's (S): compute where over 50% of commit time is base, \
                   else flush where over 3% is flush, else stall.";
    let problems = format!(
        "It has an ingress problem where at least {THRESHOLD_PCT}% of dispatch time is lost for any reason \
         but a full reorder buffer, and an egress problem where at least {THRESHOLD_PCT}% of commit time is stall."
    );
    let paragraphs = vec![format!("{classes} {problems}"), tally(&evidence.breakdowns)];
    Section {
        title: "The workloads and the core",
        exhibits: vec![
            setup::programs(evidence),
            setup::core(evidence),
            figure(evidence),
            Exhibit::table("stacks", table(evidence).noted(&paragraphs)),
        ],
        paragraphs,
    }
}

fn tally(breakdowns: &[Breakdown]) -> String {
    let known = breakdowns.iter().filter(|breakdown| breakdown.ingress.is_some()).count();
    let both =
        |threshold| breakdowns.iter().filter(|b| b.has_both(threshold) == Some(true)).count();
    let (half, twice) = (THRESHOLD_PCT / 2.0, THRESHOLD_PCT * 2.0);
    let mut sentences = Vec::new();
    if known > 0 {
        sentences.push(format!(
            "Both problems are found in {} of {known} (in {} at a threshold of {half}%, and in {} at {twice}%).",
            both(THRESHOLD_PCT),
            both(half),
            both(twice)
        ));
    }
    if known < breakdowns.len() {
        sentences.push("A trace that does not record why dispatch stalls is not judged.".into());
    }
    sentences.push("The DIP paper finds both in 18 of its 22 benchmarks (A), under a threshold that we do not know.".into());
    sentences.join(" ")
}

fn figure(evidence: &Evidence) -> Exhibit {
    let mut rows: Vec<_> = evidence.inputs.iter().zip(&evidence.breakdowns).collect();
    rows.sort_by_key(|(_, breakdown)| breakdown.class());
    let names = rows.iter().map(|(input, breakdown)| {
        let both = if breakdown.has_both(THRESHOLD_PCT) == Some(true) { "* " } else { "" };
        format!("{both}{} ({})", input.name(), breakdown.class())
    });
    let names = Axis::rows(names);
    let panels = by_stage(&Axis::Whole("share of the stage's time (%)"), |stage| {
        let series = State::ALL.iter().enumerate().map(|(index, &state)| {
            let spans = rows.iter().map(|(_, breakdown)| {
                let shares = breakdown.at(stage);
                let before = shares[..index].iter().sum();
                Some(Value::span(before, before + shares[index]))
            });
            Series::by_row(state, Look::Bars(Colour::of(state)), spans)
        });
        (names.clone(), series.collect())
    });
    let words = (
        "Each workload's exact stacks, and its class",
        "* marks both an ingress and an egress problem.",
    );
    Exhibit::figure("stacks", words, panels, table(evidence).for_scripts())
}

fn table(evidence: &Evidence) -> Table {
    let states = Stage::BOTH.map(|stage| State::ALL.map(|state| format!("{stage} {state} %")));
    let header = ["workload", "class"].map(String::from).into_iter().chain(states.concat());
    let rows = evidence.inputs.iter().zip(&evidence.breakdowns).map(|(input, breakdown)| {
        let shares = [breakdown.dispatch, breakdown.commit].concat();
        let both = breakdown.has_both(THRESHOLD_PCT).map(|both| if both { "yes" } else { "no" });
        let mut row = vec![Cell::text(input.name()), Cell::text(breakdown.class())];
        row.extend(shares.into_iter().map(|share| cells::percent(Some(share))));
        row.extend([cells::percent(breakdown.ingress), Cell::text(both.unwrap_or_default())]);
        row
    });
    Table::new(header.chain(["ingress %".into(), "both".into()]))
        .titled("Exact time by state")
        .with_rows(rows)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_commit(commit: [f64; 4], ingress: Option<f64>) -> Breakdown {
        Breakdown { dispatch: [25.0; 4], commit, ingress, ..Breakdown::default() }
    }

    #[test]
    fn the_first_class_that_applies_decides() {
        let shares = [[51.0, 9.0, 40.0, 0.0], [50.0, 46.0, 4.0, 0.0], [50.0, 47.0, 3.0, 0.0]];
        assert_eq!(
            shares.map(|commit| with_commit(commit, None).class()),
            ["compute", "flush", "stall"]
        );
    }

    #[test]
    fn the_tally_counts_only_what_can_be_judged() {
        let stalled = |ingress| with_commit([85.0, 15.0, 0.0, 0.0], ingress);
        let tally = tally(&[Some(30.0), Some(7.0), Some(1.0), None].map(stalled));
        assert!(
            tally.contains("in 1 of 3 (in 2 at a threshold of 5%, and in 0 at 20%)"),
            "{tally}"
        );
        assert!(tally.contains("is not judged"));
    }
}

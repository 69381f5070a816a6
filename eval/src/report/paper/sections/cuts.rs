//! Says what part of each run a table or figure was measured on, where that is not all of it.

use indicatif::HumanCount;

use crate::measure::paper::Evidence;
use crate::report::caveats;
use crate::report::overhead::stretches;
use crate::report::paper::document::Basis;
use crate::run::{Input, grouped};

impl Evidence<'_> {
    pub(in crate::report::paper) fn cuts(&self, basis: Basis) -> Vec<String> {
        match basis {
            Basis::Main | Basis::Granularities => sentences(self.inputs, true),
            Basis::Shortened => {
                let seeds = self.every_policy.iter().map(|score| score.errors_pct.len()).max();
                let fewer =
                    seeds.filter(|&seeds| seeds < self.paper.experiment.seeds.clone().count());
                let fewer = fewer.map(|seeds| format!("Only the first {seeds} seeds are run."));
                sentences(&self.shortened, true).into_iter().chain(fewer).collect()
            }
            Basis::Triggers => {
                [sentences(self.inputs, false), stretches(&self.costs, "the triggers are tried")]
                    .concat()
            }
            Basis::Interrupts => {
                [sentences(self.inputs, true), stretches(&self.costs, "slowdown is measured")]
                    .concat()
            }
            Basis::Parameters => Vec::new(),
        }
    }
}

/// One for all the inputs that are cut alike.
fn sentences(inputs: &[Input], with_regions: bool) -> Vec<String> {
    let cuts = inputs.iter().map(|input| {
        let regions = regions(input).filter(|_| with_regions);
        (input.name(), span(input).into_iter().chain(regions).collect::<Vec<_>>().join("; "))
    });
    let sentence = |same: Vec<(&str, String)>| {
        format!("On {}, the run is cut: {}.", caveats::names(same.iter().map(|it| it.0)), same[0].1)
    };
    let cuts = cuts.filter(|(_, how)| !how.is_empty());
    let traces = inputs.iter().filter(|it| it.program().is_none() && it.core_name().is_some());
    let traces = traces.filter(|it| it.recording().is_none_or(|it| !it.recorded.program));
    let names = Some(caveats::names(traces.map(Input::name))).filter(|names| !names.is_empty());
    let rebuilt = names.map(|it| format!("On {it}, the wrong path is rebuilt from a trace."));
    grouped(cuts, |(_, how)| how.clone()).into_iter().map(sentence).chain(rebuilt).collect()
}

fn span(input: &Input) -> Vec<String> {
    let (span, options) = (input.setup.span, input.options());
    let skipped = if options.executable.between_markers { span.skip } else { span.range().start };
    let parts = [
        options
            .executable
            .between_markers
            .then(|| "only what lies between its markers counts".into()),
        (skipped > 0)
            .then(|| format!("the first {} instructions are left out", HumanCount(skipped))),
        span.instructions
            .map(|most| format!("it ends after at most {} instructions", HumanCount(most))),
    ];
    parts.into_iter().flatten().collect()
}

fn regions(input: &Input) -> Option<String> {
    if !input.simpoints().is_empty() {
        return Some("only the traces of its SimPoints are measured".into());
    }
    let regions = input.options().regions;
    let (count, length) = (regions.count().ok()??, HumanCount(regions.interval()));
    Some(match (&regions.simpoints, regions.region_length) {
        (Some(_), _) => format!("only SimPoint's intervals of {length} instructions are measured"),
        (None, Some(_)) => {
            format!("only {count} regions of at most {length} instructions are measured")
        }
        (None, None) => format!("it is simulated in {count} regions, each on a warmed core"),
    })
}

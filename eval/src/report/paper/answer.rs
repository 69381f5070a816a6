//! The results in a few sentences, for the top of the page.

use cyclestack_spec::Stage;
use indicatif::HumanCount;

use super::document::Basis;
use crate::measure::SuiteScore;
use crate::measure::overhead::{Study, measured};
use crate::measure::paper::Evidence;
use crate::report::caveats;
use crate::report::overhead::decimals;

/// A bias under this is not worth naming.
const NO_BIAS_PCT: f64 = 0.01;
/// How many policies are named after the best.
const RUNNERS_UP: usize = 3;

/// A paragraph on what was measured, one for each stage, and one on what limits the results.
pub(super) fn sentences(evidence: &Evidence) -> Vec<String> {
    let subject = format!(
        "A profile's error is the share of time that it puts on the wrong instruction. Here it is \
         measured on {}, with {} samples in a run.",
        evidence.subject(),
        HumanCount(evidence.paper.samples)
    );
    let stages = Stage::BOTH.into_iter().filter_map(|stage| at_stage(evidence, stage));
    let remarks = caveats::remarks(evidence.results.scores.iter());
    let limits =
        [evidence.cuts(Basis::Main), caveats::words(evidence.caveats(Basis::Main)), remarks]
            .concat();
    let limits = (!limits.is_empty()).then(|| limits.join(" "));
    std::iter::once(subject).chain(stages).chain(limits).collect()
}

fn at_stage(evidence: &Evidence, stage: Stage) -> Option<String> {
    let mut ranked = evidence.ranked(stage);
    ranked.retain(|summary| summary.error().is_some());
    let (best, others) = ranked.split_first()?;
    let least = match others.len() {
        0 => String::new(),
        others => format!(", the least of {} policies", others + 1),
    };
    let mut text =
        format!("At {stage}, {} has a mean error of {}{least}.", best.policy, error(best)?);
    if let Some(worst) = best.worst().filter(|_| best.scores.len() > 1) {
        text += &format!(" It does worst on {}, with {:.1}%.", worst.workload, worst.error_pct?);
    }
    text.extend(cost(evidence, best.policy));
    let biased = |summary: &&SuiteScore| summary.mean(|it| it.bias_pct) >= Some(NO_BIAS_PCT);
    if let Some((worst, between)) = others.split_last() {
        let named = |it: &SuiteScore| Some(format!("{} ({})", it.policy, error(it)?));
        let next: Vec<_> = between.iter().take(RUNNERS_UP).filter_map(named).collect();
        text.extend((!next.is_empty()).then(|| format!(" After it: {}.", next.join(", "))));
        text +=
            &format!(" The greatest mean error is that of {}, {}.", worst.policy, error(worst)?);
        if biased(&worst) {
            let bias = worst.mean(|score| score.bias_pct)?;
            text += &format!(" However many samples it took, a bias of {bias:.2}% would remain.");
        }
    }
    let unbiased: Vec<_> = ranked.iter().filter(|it| !biased(it)).map(|it| it.policy).collect();
    if !unbiased.is_empty() {
        text += &format!(" The bias is under {NO_BIAS_PCT}% for {}.", unbiased.join(", "));
    }
    Some(text)
}

fn error(summary: &SuiteScore) -> Option<String> {
    Some(format!("{:.2}%", summary.error()?.mean))
}

fn cost(evidence: &Evidence, policy: &str) -> Option<String> {
    let costs = evidence.costs.iter().filter(|it| it.policy == policy && it.rate == Study::RATE);
    let costs: Vec<_> = costs.collect();
    let bytes = costs.iter().map(|cost| cost.storage.bytes()).max()?;
    let slowdown = measured(&costs, |effect| effect.slowdown_pct).map(|it| it.mean);
    let slowdown = slowdown.filter(|&mean| mean > 0.0).map(|mean| {
        let (decimals, rate) = (decimals(mean, 0).saturating_sub(1), Study::RATE);
        format!(", and at {rate} its interrupts slow a program by {mean:.decimals$}%, without the operating system's share")
    });
    Some(format!(" Its registers take {bytes} bytes{}.", slowdown.unwrap_or_default()))
}

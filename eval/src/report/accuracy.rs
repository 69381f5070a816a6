//! The accuracy table: every score for scripts, and for people a summary by policy.

use crate::measure::{
    Comparison, Experiment, Rate, Results, Score, SuiteScore, compare, summarise,
};
use crate::report::{Cell, Format, Table, caveats, render_all};
use crate::run::{distinct, grouped, in_order};

/// The decimals of a percentage in CSV.
const DECIMALS: usize = 6;

/// What a reader must know of the built-in suite.
const SMALL: &str = "The built-in programs are small: real ones have several times their noise.";

/// The results in any format, which may be those of the `built_in` suite.
pub(crate) fn render(
    results: &Results,
    experiment: &Experiment,
    built_in: bool,
    format: Format,
) -> String {
    match format {
        Format::Json => results.to_json(),
        Format::Csv => every_score(&results.scores).render(format),
        _ => {
            let mut tables = for_people(results, experiment);
            if let Some(last) = tables.last_mut().filter(|_| built_in) {
                last.caveats.push(SMALL.into());
            }
            render_all(&tables, format)
        }
    }
}

/// Why figures are missing, each reason once.
pub(crate) fn blanks<'a>(scores: impl IntoIterator<Item = &'a Score>) -> Vec<String> {
    let note = |score: &Score| Some(format!("{}: {}", score.policy, score.note.as_ref()?));
    distinct(scores.into_iter().filter_map(note))
}

/// One row for each score.
pub(crate) fn every_score(scores: &[Score]) -> Table {
    type Column = (&'static str, fn(&Score) -> Cell);
    let columns: [Column; 20] = [
        ("workload", |s| Cell::text(&s.workload)),
        ("policy", |s| Cell::text(&s.policy)),
        ("stage", |s| Cell::text(s.stage)),
        ("granularity", |s| Cell::text(s.granularity)),
        ("period", |s| {
            s.period.map_or(Cell::Blank, |period| {
                Cell::Number(period, if period.fract() == 0.0 { 0 } else { DECIMALS })
            })
        }),
        ("samples", |s| s.samples.into()),
        ("error_pct", |s| Cell::number(s.error_pct, DECIMALS)),
        ("ci_low_pct", |s| Cell::number(s.ci_low_pct, DECIMALS)),
        ("ci_high_pct", |s| Cell::number(s.ci_high_pct, DECIMALS)),
        ("bias_pct", |s| Cell::number(s.bias_pct, DECIMALS)),
        ("noise_pct", |s| Cell::number(s.noise_pct, DECIMALS)),
        ("lost_pct", |s| Cell::number(s.lost_pct, DECIMALS)),
        ("collisions_pct", |s| Cell::number(s.collisions_pct, DECIMALS)),
        ("predicted_noise_pct", |s| Cell::number(s.predicted_noise_pct, DECIMALS)),
        ("samples_needed", |s| s.samples_needed.into()),
        ("core", |s| s.core.as_ref().map_or(Cell::Blank, Cell::text)),
        ("note", |s| s.note.as_ref().map_or(Cell::Blank, Cell::text)),
        ("caveats", |s| caveats::cell(&s.caveats)),
        ("coverage_pct", |s| Cell::number(s.coverage_pct, DECIMALS)),
        ("sample_bytes", |s| s.sample_bytes.into()),
    ];
    let mut table = Table::new(columns.map(|(name, _)| name));
    scores.iter().for_each(|score| table.push(columns.map(|(_, cell)| cell(score))));
    table
}

/// With several workloads, a table of them for each setting; then for each granularity and rate,
/// the summary.
fn for_people(results: &Results, experiment: &Experiment) -> Vec<Table> {
    let summaries = summarise(&results.scores);
    let mut tables = Vec::new();
    for summaries in grouped(summaries.iter(), |summary| (summary.granularity, summary.rate)) {
        let mut stages = grouped(summaries.into_iter(), |summary| summary.stage);
        stages.sort_by_key(|peers| peers[0].stage);
        tables.extend(
            stages.iter().filter(|peers| peers[0].scores.len() > 1).map(|peers| by_workload(peers)),
        );
        tables.push(by_policy(&stages.concat(), experiment));
    }
    tables
}

/// Workloads down and policies across, for summaries of one setting on the same workloads.
pub(crate) fn by_workload(peers: &[&SuiteScore]) -> Table {
    let mut table =
        Table::new(std::iter::once("workload").chain(peers.iter().map(|summary| summary.policy)));
    let Some(first) = peers.first() else { return table };
    let row = |name: &str, figure: &dyn Fn(&SuiteScore) -> Option<f64>| {
        std::iter::once(Cell::text(name))
            .chain(peers.iter().map(|summary| Cell::number(figure(summary), 2)))
            .collect::<Vec<_>>()
    };
    for (index, score) in first.scores.iter().enumerate() {
        table.push(row(&score.workload, &|summary| summary.scores.get(index)?.error_pct));
    }
    table.caveats = caveats::of_scores(peers.iter().flat_map(|peer| peer.scores.iter().copied()));
    table.summary.push(row("mean", &|summary| Some(summary.error()?.mean)));
    table.summary.push(row("worst", &|summary| summary.worst()?.error_pct));
    table.titled(format!(
        "Error at {} by {}, % of time ({})",
        first.stage,
        first.granularity,
        sampling(peers)
    ))
}

/// One row for each of these summaries, which share granularity, rate and workloads.
fn by_policy(summaries: &[&SuiteScore], experiment: &Experiment) -> Table {
    let Some(first) = summaries.first() else { return Table::default() };
    let needed = format!("samples for {}%", experiment.target_pct);
    let mut header = vec!["stage", "policy", "error %", "bias %", "noise %", "lost %"];
    // The exact policy of the papers at a summary's stage.
    let yardstick = |of: &SuiteScore| {
        let name = ["dip", "tip"][of.stage as usize];
        summaries.iter().find(|it| (it.policy, it.stage) == (name, of.stage))
    };
    let compared =
        summaries.iter().filter(|it| yardstick(it).is_some_and(|own| own.policy != it.policy));
    let names = distinct(compared.filter_map(|it| yardstick(it)).map(|it| it.policy));
    let ratio = format!("× {}", names.join(" or "));
    header.splice(3..3, (!names.is_empty()).then_some(ratio.as_str()));
    header.extend(experiment.collisions.then_some("collided %"));
    let subject = match &first.scores[..] {
        [only] => {
            header.push(&needed);
            only.workload.clone()
        }
        scores => {
            header.extend(["worst %", "on"]);
            format!("mean of {} workloads", scores.len())
        }
    };
    let mut table = Table::new(header);
    for summary in summaries {
        let figure = |figure: fn(&Score) -> Option<f64>| Cell::number(summary.mean(figure), 2);
        let error = Cell::figure(summary.error());
        let mut row = vec![Cell::text(summary.stage), Cell::text(summary.policy), error];
        let ratio = || Some(summary.error()?.mean / yardstick(summary)?.error()?.mean);
        let ratio = Cell::number(ratio().filter(|it| it.is_finite()), 2);
        row.extend((!names.is_empty()).then_some(ratio));
        row.extend([figure(|s| s.bias_pct), figure(|s| s.noise_pct), figure(|s| s.lost_pct)]);
        row.extend(experiment.collisions.then(|| figure(|s| s.collisions_pct)));
        match (&summary.scores[..], summary.worst()) {
            ([only], _) => row.push(samples_needed(only)),
            (_, worst) => row.extend([
                Cell::number(worst.and_then(|worst| worst.error_pct), 2),
                worst.map_or(Cell::Blank, |worst| Cell::text(&worst.workload)),
            ]),
        }
        table.push(row);
        let note = summary.scores.iter().find_map(|score| score.note.as_ref());
        let note = note.map(|note| format!("{}: {note}", summary.policy));
        table.notes.extend(note.filter(|note| !table.notes.contains(note)));
    }
    let seeds = first.scores.iter().map(|score| score.errors_pct.len()).max().unwrap_or(0);
    let seeds = summaries.iter().map(|summary| summary.errors_pct().len()).fold(seeds, usize::max);
    if seeds > 1 {
        table.notes.push(format!("± is the 95% interval over {seeds} seeds. Bias is the error that no number of samples removes."));
    }
    let scores = || summaries.iter().flat_map(|summary| summary.scores.iter().copied());
    table.caveats = caveats::of_scores(scores());
    table.notes.extend(caveats::remarks(scores()));
    let least = scores().filter_map(|score| score.coverage_pct).fold(100.0, f64::min);
    let covered = format!("The regions saw at least {least:.1}% of a run's distinct instructions.");
    table.notes.extend((least < 100.0).then_some(covered));
    let cores = distinct(first.scores.iter().filter_map(|score| score.core.as_deref()));
    let core = if let [core] = cores[..] { format!(" on {core}") } else { String::new() };
    table.titled(format!(
        "Error by {}: {subject}{core}, {}",
        first.granularity,
        sampling(summaries)
    ))
}

/// The rate, with the samples that were really taken where a whole period could not give it.
fn sampling(summaries: &[&SuiteScore]) -> String {
    let scores = summaries.iter().flat_map(|summary| &summary.scores);
    let taken = scores.filter_map(|score| score.samples);
    match (summaries.first().map(|first| first.rate), taken.clone().min(), taken.max()) {
        (Some(Rate::Samples(asked)), Some(fewest), Some(most))
            if (fewest, most) != (asked, asked) =>
        {
            format!("{fewest} to {most} samples for the {asked} asked")
        }
        (rate, ..) => rate.map(|rate| rate.to_string()).unwrap_or_default(),
    }
}

fn samples_needed(score: &Score) -> Cell {
    // Where noise is not predicted, a missing number does not mean that none would do.
    match (score.samples_needed, score.predicted_noise_pct.and(score.bias_pct)) {
        (Some(samples), _) => Cell::Integer(samples),
        (None, Some(bias)) if score.predicted_noise_pct.is_some() => {
            Cell::Figure(format!("never: the bias is {bias:.1}%"))
        }
        _ => Cell::Blank,
    }
}

/// Every pair of policies: the first one's error less the second one's.
pub(crate) fn comparisons(scores: &[Score], format: Format) -> Table {
    let decimals = if format.for_people() { 2 } else { DECIMALS };
    let header = ["stage", "granularity", "rate", "policy", "against", "paired_by", "pairs"];
    let figures =
        ["difference_pct", "ci_low_pct", "ci_high_pct", "p", "holm_p", "better", "caveats"];
    let mut table = Table::new(header.into_iter().chain(figures))
        .titled("Paired differences in error, in percentage points");
    let summaries = summarise(scores);
    for comparison in compare(&summaries) {
        let Comparison { first, second, pairing, difference, p, holm_p } = comparison;
        let (low, high) = difference.limits().unzip();
        let p_value = |p: f64| match format {
            Format::Json => Cell::Number(p, 0),
            _ => Cell::Figure(format!("{p:.1e}")),
        };
        let names = [
            first.stage.name(),
            first.granularity.name(),
            &first.rate.to_string(),
            first.policy,
            second.policy,
            pairing.name(),
        ];
        let figures = [Some(difference.mean), low, high].map(|value| Cell::number(value, decimals));
        let both = first.scores.iter().chain(&second.scores);
        let doubts = caveats::cell(&in_order(both.flat_map(|score| score.caveats.clone())));
        let verdict = [
            p_value(p),
            p_value(holm_p),
            comparison.better().map_or(Cell::Blank, Cell::text),
            doubts,
        ];
        let count = Cell::Integer(difference.count as u64);
        table.push([&names.map(Cell::text)[..], &[count], &figures, &verdict].concat());
    }
    table.caveats = caveats::of_scores(scores);
    table.notes.push(
        "Pairs of seeds speak of these workloads; pairs of workloads, of others like them.".into(),
    );
    table.notes.push("Holm's correction is over the pairs of one stage, granularity, rate and pairing; `better` is at 5%.".into());
    table
}

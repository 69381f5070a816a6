//! Verdicts for people and for scripts.

use crate::measure::check::{Blame, Figure, Outcome, Undecided, Verdict};
use crate::report::{Cell, Format, Table, caveats, render_all, signed};
use crate::run::distinct;

/// How many failures are explained in a report for people.
const EXPLAINED: usize = 10;

pub(crate) fn render(verdicts: &[Verdict], notes: &[String], format: Format) -> String {
    match format {
        Format::Csv => for_scripts(verdicts).render(format),
        Format::Json => {
            let mut rows = for_scripts(verdicts).json();
            for (row, verdict) in rows.as_array_mut().into_iter().flatten().zip(verdicts) {
                let blame = verdict.blame().filter(|_| !verdict.holds);
                row["blame"] = blame.map(|blame| culprits(blame).json()).into();
            }
            format!("{rows:#}\n")
        }
        _ => {
            let failures = verdicts.iter().filter(|verdict| !verdict.holds);
            let explained = failures.filter_map(explanation).take(EXPLAINED);
            render_all(
                &std::iter::once(for_people(verdicts).noted(notes))
                    .chain(explained)
                    .collect::<Vec<_>>(),
                format,
            )
        }
    }
}

fn for_scripts(verdicts: &[Verdict]) -> Table {
    let names = ["result", "line", "policy", "stage", "granularity", "rate", "workload", "core"];
    let figures = ["figure", "value", "ci_high", "limit", "holm_p", "caveats"];
    let mut table = Table::new(names.into_iter().chain(figures));
    for verdict in verdicts {
        let question = &verdict.bound.question;
        let p = if let Figure::ErrorGrowth(p) = verdict.figure { p } else { None };
        table.push([
            Cell::text(["pass", "fail", "doubt"][verdict.outcome() as usize]),
            line(verdict),
            Cell::text(&question.policy),
            Cell::text(question.stage),
            Cell::text(question.granularity),
            Cell::text(question.rate),
            Cell::text(workload(verdict)),
            core(verdict).map_or(Cell::Blank, Cell::text),
            Cell::text(verdict.figure),
            Cell::number(value(verdict), 6),
            Cell::number(verdict.upper, 6),
            Cell::number(verdict.limit, 6),
            Cell::number(p, 6),
            caveats::cell(&verdict.measured.caveats()),
        ]);
    }
    table
}

fn for_people(verdicts: &[Verdict]) -> Table {
    let common =
        verdicts.first().map(setting).filter(|s| verdicts.iter().all(|v| setting(v) == *s));
    let mut header = vec!["result", "line", "policy", "stage", "on", "figure"];
    header.extend(
        ["value", "at most", "limit"].into_iter().chain(common.is_none().then_some("setting")),
    );
    let mut table = Table::new(header);
    for verdict in verdicts {
        let (question, decimals) = (&verdict.bound.question, decimals(verdict));
        let row = [
            Cell::text(["pass", "FAIL", "DOUBT"][verdict.outcome() as usize]),
            line(verdict),
            Cell::text(&question.policy),
            Cell::text(question.stage),
            Cell::text(workload(verdict)),
            Cell::text(verdict.figure),
            Cell::number(value(verdict), decimals),
            Cell::number(verdict.upper, decimals),
            Cell::Figure(verdict.limit.to_string()),
        ];
        table.push(row.into_iter().chain(common.is_none().then(|| Cell::text(setting(verdict)))));
    }
    if verdicts.iter().any(|verdict| verdict.upper.is_some()) {
        table.notes.push("Where there is noise, the limit is held against \"at most\": the upper end of the 95% interval.".into());
    }
    table.caveats = caveats::of_scores(verdicts.iter().flat_map(|it| it.measured.scores()));
    table.notes.extend(distinct(verdicts.iter().filter_map(doubt)));
    let count = |outcome| verdicts.iter().filter(|verdict| verdict.outcome() == outcome).count();
    let outcome = match (count(Outcome::Doubt), count(Outcome::Fail), verdicts.len()) {
        (0, 0, all) => format!("Passed: {all} of {all} checks hold"),
        (0, failed, all) => format!("Failed: {failed} of {all} checks"),
        (doubtful, _, all) => format!("Cannot be judged: {doubtful} of {all} checks"),
    };
    table.titled(common.map_or(outcome.clone(), |setting| format!("{outcome} ({setting})")))
}

/// Why a verdict cannot be judged, if it cannot, and what to do.
pub(crate) fn doubt(verdict: &Verdict) -> Option<String> {
    let place = &verdict.bound.place;
    let names: Vec<_> = verdict.refused().iter().map(|caveat| format!("\"{caveat}\"")).collect();
    if !names.is_empty() {
        let names = names.join(", ");
        return Some(format!(
            "{place}a caveat stops this bound; mend its cause, or add allow = [{names}]"
        ));
    }
    let (on, upper) = (workload(verdict), verdict.judged());
    Some(match verdict.undecided? {
        Undecided::FewSeeds => format!(
            "{place}too few seeds to see a regression: the error on {on} may have grown by {upper:.2} points; use more seeds, for the baseline too"
        ),
        Undecided::NotInBaseline => format!(
            "{place}the baseline lacks {} on {on}; store one that has it with `check --save`",
            verdict.bound.question.policy
        ),
    })
}

fn value(verdict: &Verdict) -> Option<f64> {
    (verdict.undecided != Some(Undecided::NotInBaseline)).then_some(verdict.value)
}

/// Why a verdict failed, over the instructions that took the wrong time.
pub(super) fn explanation(verdict: &Verdict) -> Option<Table> {
    let mut table = culprits(verdict.blame()?).titled(complaint(verdict));
    let finding = verdict.finding;
    let bias = finding.score.bias_pct.map(|bias| format!(" and the bias {bias:.2}%"));
    table.notes.push(format!(
        "These took the wrong time on {}, where the error is {:.2}%{}.",
        finding.score.workload,
        finding.error_pct,
        bias.unwrap_or_default()
    ));
    Some(table)
}

fn culprits(blame: &Blame) -> Table {
    let header = ["pc", "function", "instruction", "exact_pct", "seen_pct", "error_pct"];
    let mut table = Table::new(header);
    for culprit in &blame.0 {
        let names = [&culprit.address, &culprit.function, &culprit.what].map(Cell::text);
        let figures = [culprit.exact_pct, culprit.seen_pct, culprit.error_pct];
        table.push(names.into_iter().chain(figures.map(|value| Cell::Number(value, 2))));
    }
    table
}

/// A failure in one line: policy, workload, figure and bound.
pub(super) fn complaint(verdict: &Verdict) -> String {
    let &Verdict { bound, figure, value, limit, .. } = verdict;
    let (decimals, upper) = (decimals(verdict), verdict.judged());
    let what = match figure {
        Figure::MeanError | Figure::Error => format!(
            "the error is {value:.decimals$}% and may be {upper:.decimals$}%, over {figure} = {limit}"
        ),
        Figure::Bias => format!("the bias is {value:.decimals$}%, over {figure} = {limit}"),
        Figure::Storage => format!("the storage is {value} bytes, over {figure} = {limit}"),
        Figure::BetterThan(rival) => format!(
            "its error less {rival}'s is {} points and may be {}, so it fails {figure}",
            signed(value, 2),
            signed(upper, 2)
        ),
        Figure::ErrorGrowth(None) => {
            format!("the expected error has grown by {value:.decimals$} points since the baseline")
        }
        Figure::ErrorGrowth(Some(p)) => format!(
            "the error has grown by {value:.decimals$} points since the baseline (corrected p = {p:.1e})"
        ),
        Figure::BiasGrowth => {
            format!("the bias has grown by {value:.decimals$} points since the baseline")
        }
    };
    let question = &bound.question;
    format!(
        "{}{} at {} on {}: {what}",
        bound.place,
        question.policy,
        question.stage,
        workload(verdict)
    )
}

/// Two, or as many as show that a failing figure is over its limit.
fn decimals(verdict: &Verdict) -> usize {
    let shows = |&decimals: &usize| {
        let shown = format!("{:.decimals$}", verdict.judged());
        shown.parse::<f64>().is_ok_and(|shown| shown > verdict.limit)
    };
    match verdict.figure {
        Figure::Storage => 0,
        _ if verdict.holds => 2,
        _ => (2..10).find(shows).unwrap_or(2),
    }
}

fn line(verdict: &Verdict) -> Cell {
    verdict.bound.place.line.map_or(Cell::Blank, |line| Cell::Integer(line as u64))
}

fn workload(verdict: &Verdict) -> String {
    match verdict.inputs {
        1 => verdict.finding.score.workload.clone(),
        inputs => format!("the mean of {inputs}"),
    }
}

fn core<'a>(verdict: &Verdict<'a>) -> Option<&'a str> {
    match verdict.inputs {
        1 => verdict.finding.score.core.as_deref(),
        _ => verdict.bound.inputs.iter().find_map(|input| input.core_name()),
    }
}

/// As `by instruction, 187500 samples, boom`.
fn setting(verdict: &Verdict) -> String {
    let question = &verdict.bound.question;
    let core = core(verdict).map(|core| format!(", {core}")).unwrap_or_default();
    format!("by {}, {}{core}", question.granularity, question.rate)
}

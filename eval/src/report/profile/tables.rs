//! The profile as plain tables, and the pieces of text that the formats for people share.

use cyclestack_spec::{Pc, Stage};

use super::Layout;
use crate::measure::profile::columns::Column;
use crate::measure::profile::findings::Finding;
use crate::measure::profile::places::{Place, rank};
use crate::measure::profile::{By, Profiled};
use crate::report::profile::wording::{count, counted};
use crate::report::{Cell, Table, signed};

pub(super) fn no_findings(profiled: &Profiled) -> &'static str {
    match profiled.recorded {
        true => {
            "A recording holds the stacks alone. For findings, profile the program or trace itself."
        }
        false => "No one instruction loses 1% of the time.",
    }
}

pub(super) fn all(profiled: &Profiled, layout: &Layout) -> Vec<Table> {
    let [leading, following] = layout.sections(profiled);
    let mut tables = vec![summary(profiled)];
    tables.extend(leading.map(|(by, rows)| places(profiled, by, rows)));
    tables.extend(comparisons(profiled, layout));
    match findings(profiled, layout.brief_rows()) {
        none if none.rows.is_empty() => tables[0].notes.push(no_findings(profiled).into()),
        findings => tables.push(findings),
    }
    tables.extend(following.map(|(by, rows)| places(profiled, by, rows)));
    tables
}

fn summary(profiled: &Profiled) -> Table {
    let shares = profiled.top_down();
    let mut table = Table::new(shares.map(|(name, ..)| format!("{name} %"))).titled(format!(
        "{}: {}",
        profiled.title(),
        profiled.totals()
    ));
    table.push(shares.map(|(.., percent)| Cell::Number(percent, 1)));
    table.caveats = profiled.summary().split_off(1);
    table
}

fn places(profiled: &Profiled, by: By, rows: usize) -> Table {
    let columns = || profiled.stages.iter().map(|&stage| profiled.exact(stage));
    let shares = columns().flat_map(|column| [format!("{} %", column.stage), "main loss".into()]);
    let mut table =
        Table::new([by.name().into()].into_iter().chain(shares).chain(["holder".into()]));
    let places = profiled.ranked(by);
    let (shown, rest) = places.split_at(rows.min(places.len()));
    for place in shown {
        let shares = columns().flat_map(|column| {
            [Cell::Number(place.percent(column), 1), Cell::text(place.stack(column).main_loss())]
        });
        let holder = Cell::Text(holder(profiled, place).map(|(_, text)| text).unwrap_or_default());
        table.push(
            [Cell::Text(full_name(profiled, place))].into_iter().chain(shares).chain([holder]),
        );
    }
    if !rest.is_empty() {
        let shares = columns().flat_map(|column| {
            [Cell::Number(rest.iter().map(|place| place.percent(column)).sum(), 1), Cell::Blank]
        });
        let name = Cell::Text(format!("{} more", rest.len()));
        table.push([name].into_iter().chain(shares).chain([Cell::Blank]));
    }
    table
}

fn findings(profiled: &Profiled, rows: usize) -> Table {
    let mut table = Table::new(["finding", "why"]);
    for finding in profiled.findings().iter().take(rows) {
        table.push([heading(profiled, finding), profiled.explanation(finding)].map(Cell::Text));
    }
    table
}

/// For each stage that a policy samples, the exact shares beside the policies', most wrong first.
pub(super) fn comparisons(profiled: &Profiled, layout: &Layout) -> Vec<Table> {
    let at = |&stage: &Stage| {
        let views: Vec<_> = profiled.views().iter().filter(|view| view.stage == stage).collect();
        (!views.is_empty()).then(|| comparison(profiled, profiled.exact(stage), &views, layout))
    };
    profiled.stages.iter().filter_map(at).collect()
}

fn comparison(profiled: &Profiled, exact: &Column, views: &[&Column], layout: &Layout) -> Table {
    let mut places = profiled.places(layout.by());
    let moved = |place: &Place, view: &Column| place.percent(view) - place.percent(exact);
    rank(&mut places, |place| views.iter().map(|it| moved(place, it).abs()).fold(0.0, f64::max));
    // With several policies there is room for their shares alone.
    let sole = views.first().filter(|_| views.len() == 1);
    let policies = views.iter().filter_map(|column| column.view.as_ref());
    let header = [layout.by().name().to_owned(), "exact %".into()].into_iter();
    let header = header.chain(policies.map(|view| format!("{} %", view.policy)));
    let header =
        header.chain(sole.into_iter().flat_map(|_| ["moved".into(), "true main loss".into()]));
    let mut table = Table::new(header).titled(format!("Where the blame goes at {}", exact.stage));
    for place in places.iter().take(layout.top.unwrap_or(10)) {
        let shares = [&exact].into_iter().chain(views).map(|c| Cell::Number(place.percent(c), 1));
        let moved = sole.into_iter().flat_map(|view| {
            [
                Cell::Figure(signed(moved(place, view), 1)),
                Cell::Text(place.stack(exact).main_loss()),
            ]
        });
        table.push([Cell::Text(full_name(profiled, place))].into_iter().chain(shares).chain(moved));
    }
    table.notes = views.iter().filter_map(|view| verdict(profiled, view, &places)).collect();
    table
}

/// The percentage of time that a column puts in the wrong one of these places.
pub(super) fn misplaced(profiled: &Profiled, column: &Column, places: &[Place]) -> f64 {
    let exact = profiled.exact(column.stage);
    places.iter().map(|place| (place.percent(column) - place.percent(exact)).abs()).sum::<f64>()
        / 2.0
}

/// How much blame a policy moves, from where and to where.
pub(super) fn verdict(profiled: &Profiled, column: &Column, places: &[Place]) -> Option<String> {
    let view = column.view.as_ref()?;
    let moved = |place: &Place| place.percent(column) - place.percent(profiled.exact(column.stage));
    let from = places.iter().min_by(|a, b| moved(a).total_cmp(&moved(b)))?;
    let to = places.iter().max_by(|a, b| moved(a).total_cmp(&moved(b)))?;
    let end = |place| format!("{} ({})", profiled.label(place), signed(moved(place), 1));
    let route =
        (moved(to) >= 0.05).then(|| format!(", most of all from {} and to {}", end(from), end(to)));
    Some(format!(
        "{} ({}, {} lost) moves {:.1}% of the time{}.",
        column.name(),
        counted(view.samples, "sample"),
        count(view.lost),
        misplaced(profiled, column, places),
        route.unwrap_or_default(),
    ))
}

/// A place's label with its context.
pub(super) fn full_name(profiled: &Profiled, place: &Place) -> String {
    match profiled.context(place) {
        context if context.is_empty() => profiled.label(place),
        context => format!("{} ({context})", profiled.label(place)),
    }
}

/// The instruction for which a place waits longest at dispatch, and in words that with its
/// resources and its share of the stage's time; none if that is a small part of the place's.
pub(super) fn holder(profiled: &Profiled, place: &Place) -> Option<(Pc, String)> {
    let (dispatch, hold) = (profiled.exact(Stage::Dispatch), *profiled.holders(place).first()?);
    let percent = dispatch.percent(hold.cycles);
    let shown = percent >= f64::max(0.05, place.percent(dispatch) / 10.0);
    let name = profiled.instruction(hold.holder);
    (shown && profiled.stages.contains(&Stage::Dispatch))
        .then(|| (hold.holder, format!("{name} ({}, {percent:.1}%)", hold.resources)))
}

/// A finding's cost, name and place.
pub(super) fn heading(profiled: &Profiled, finding: &Finding) -> String {
    let place = match (finding.spread_over, profiled.location(finding.pc).whereabouts()) {
        (Some(_), _) => ", spread thin".into(),
        (None, place) if place.is_empty() => place,
        (None, place) => format!(" in {place}"),
    };
    let (stage, percent) = (finding.problem.stage(), finding.percent);
    format!("{}{place}: {percent:.1}% at {stage}", profiled.headline(finding))
}

//! A diff in each format.

use cyclestack_spec::Stage;
use serde_json::json;

use super::{Changes, Diff, Row, change};
use crate::measure::profile::By;
use crate::measure::profile::places::rank;
use crate::report::caveats;
use crate::report::profile::screen::abridge;
use crate::report::profile::wording::{count, whole};
use crate::report::profile::{Layout, json};
use crate::report::table::{self, Cell, Format, Table, signed};
use crate::run::in_order;

/// A change of fewer cycles is shown as none.
const UNCHANGED: f64 = 0.5;

fn signed_cycles(cycles: f64) -> String {
    let sign = if cycles < 0.0 { "-" } else { "+" };
    if cycles.abs() < UNCHANGED { "0".into() } else { format!("{sign}{}", whole(cycles.abs())) }
}

impl Diff {
    pub fn render(&self, format: Format, layout: &Layout) -> String {
        match format {
            Format::Csv => self.every_part().render(format),
            Format::Json => {
                let [before, after] = self.sides.each_ref().map(json::summary);
                let distance =
                    |&stage: &Stage| (stage.name().into(), json!(self.distance_pct(stage)));
                let body = json!({
                    "before": before,
                    "after": after,
                    "speed_up": self.speed_up(),
                    "distance_pct": serde_json::Map::from_iter(self.stages().iter().map(distance)),
                    "by": self.by.name(),
                    "changes": self.every_part().json(),
                });
                format!("{:#}\n", json::merged([json::stamp(), body]))
            }
            Format::Table => {
                let tables = self.tables(layout).into_iter();
                tables.map(|table| layout.screen.table(table)).collect::<Vec<_>>().join("\n")
            }
            _ => table::render_all(&self.tables(layout), format),
        }
    }

    fn tables(&self, layout: &Layout) -> Vec<Table> {
        let mut tables = vec![self.summary(), self.by_part(layout.top.unwrap_or(4))];
        if layout.by.is_none() && self.by == By::Line {
            tables.push(self.by_place(By::Function, layout.top.unwrap_or(6)));
        }
        tables.push(self.by_place(self.by, layout.top.unwrap_or(10)));
        tables.retain(|table| !table.rows.is_empty());
        tables
    }

    fn summary(&self) -> Table {
        let [before, after] = &self.sides;
        let title = format!("From {} to {}", before.title(), after.title());
        let mut table = Table::new(["", "before", "after", "change"]).titled(title);
        let mut push = |name: &str, figures: [String; 3]| {
            table.push([Cell::text(name)].into_iter().chain(figures.map(Cell::Figure)));
        };
        let relative = |before: f64, after: f64| signed(100.0 * (after / before - 1.0), 1) + "%";
        let (a, b) = (before.stacks.instructions(), after.stacks.instructions());
        push("instructions", [count(a), count(b), relative(a as f64, b as f64)]);
        let (a, b) = (before.cycles(), after.cycles());
        push("cycles", [whole(a), whole(b), relative(a, b)]);
        let (a, b) = (before.ipc(), after.ipc());
        push("IPC", [format!("{a:.2}"), format!("{b:.2}"), relative(a, b)]);
        for ((name, _, a), (.., b)) in before.top_down().into_iter().zip(after.top_down()) {
            push(name, [format!("{a:.1}%"), format!("{b:.1}%"), signed(b - a, 1)]);
        }
        table.caveats = caveats::words(self.sides.iter().map(|it| (&*it.name, &it.caveats[..])));
        table.caveats.extend(self.remarks());
        table.notes.push(format!("Speed-up, in cycles: {:.3}×", self.speed_up()));
        let distance =
            |&stage: &Stage| Some(format!("{:.1}% at {stage}", self.distance_pct(stage)?));
        if let Some(distances) = self.stages().iter().map(distance).collect::<Option<Vec<_>>>() {
            table.notes.push(format!("Distance between the stacks: {}", distances.join(", ")));
        }
        if before.stacks.machine().records != after.stacks.machine().records {
            table
                .notes
                .push("The two sources record different causes: compare states alone.".into());
        }
        table
    }

    /// The parts of each stage's stack that changed most.
    fn by_part(&self, rows: usize) -> Table {
        let mut table = Table::new(["stage", "state and causes", "before", "after", "change"]);
        let totals = self.totals();
        for &stage in self.stages() {
            let changed =
                totals.parts(stage).filter(|&(_, cycles)| change(cycles).abs() >= UNCHANGED);
            let mut parts: Vec<_> = changed.collect();
            rank(&mut parts, |&(_, cycles)| change(cycles));
            for (part, cycles) in parts.into_iter().take(rows) {
                let name = format!("{} {}", part.state_name(), part.causes);
                let figures = [whole(cycles[0]), whole(cycles[1]), signed_cycles(change(cycles))];
                let names = [stage.name(), name.trim()].map(Cell::text);
                table.push(names.into_iter().chain(figures.map(Cell::Figure)));
            }
        }
        table
    }

    /// The places that changed most, with the change in cycles at each stage.
    fn by_place(&self, by: By, rows: usize) -> Table {
        let stages = self.stages().iter().flat_map(|stage| [stage.name(), "most of all"]);
        let mut table = Table::new([by.name()].into_iter().chain(stages));
        let mut changed = self.rows(by);
        changed.retain(|row| self.weight(row) >= UNCHANGED);
        for row in changed.iter().take(rows) {
            let changes = self.stages().iter().flat_map(|&stage| cells(&row.changes, stage));
            table.push([Cell::Text(name(row, by))].into_iter().chain(changes));
        }
        if by == By::Line && self.edited && !self.shared_files().is_empty() {
            let caveat = "Where both name the same file, lines are matched by number: an edit that moves lines shows as a change in each.";
            table.notes.push(caveat.into());
        }
        if changed.len() > rows {
            table.notes.push(format!("{} more with --top {}", changed.len() - rows, changed.len()));
        }
        table
    }

    fn every_part(&self) -> Table {
        let names = ["stage", "function", "place_before", "place_after", "state", "causes"];
        let figures = ["cycles_before", "cycles_after", "change", "text", "distance_pct"];
        let mut table = Table::new(names.into_iter().chain(figures));
        let rows = self.rows(self.by);
        for &stage in self.stages() {
            let distance = Cell::number(self.distance_pct(stage), 6);
            for row in &rows {
                let [before, after] =
                    row.labels.clone().map(|label| label.map_or(Cell::Blank, Cell::Text));
                let place = [Cell::text(stage), Cell::text(&row.function), before, after];
                for (part, cycles) in row.changes.parts(stage) {
                    let part = [Cell::text(part.state_name()), Cell::text(part.causes)];
                    let cycles = [cycles[0], cycles[1], change(cycles)].map(|n| Cell::Number(n, 6));
                    let rest = [Cell::text(&row.text), distance.clone()];
                    table.push([&place[..], &part, &cycles, &rest].concat());
                }
            }
        }
        let all = in_order(self.sides.iter().flat_map(|side| side.caveats.clone()));
        table.with_column("caveats", caveats::cell(&all))
    }
}

/// A place's change at one stage, and the part that changed most.
fn cells(changes: &Changes, stage: Stage) -> [Cell; 2] {
    let largest = changes.largest(stage).filter(|&(_, cycles)| change(cycles).abs() >= UNCHANGED);
    let part = largest.map(|(part, _)| abridge(&part.label(), 21)).unwrap_or_default();
    [Cell::Figure(signed_cycles(change(changes.at(stage)))), Cell::Text(part)]
}

fn name(row: &Row, by: By) -> String {
    let label = match &row.labels {
        [_, Some(label)] if row.labels[0].is_some() => label.clone(),
        [_, Some(label)] => format!("new: {label}"),
        [label, None] => format!("gone: {}", label.as_deref().unwrap_or_default()),
    };
    match by {
        By::Function => label,
        _ if row.text.is_empty() => format!("{label} {}", row.function),
        _ => format!("{label} {}", row.text),
    }
}

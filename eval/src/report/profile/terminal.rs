//! The profile on a terminal: a summary, both stacks side by side as bars, and the findings.

use console::Style;
use cyclestack_spec::{Stage, State};

use super::screen::{Screen, abridge, cut, fit};
use super::{Layout, tables};
use crate::measure::profile::places::Place;
use crate::measure::profile::stack::Stack;
use crate::measure::profile::{By, Profiled};

/// The columns of a share, as in ` 12.3% `.
const SHARE: usize = 7;

pub(super) fn render(profiled: &Profiled, layout: &Layout) -> String {
    let page = Page { profiled, screen: layout.screen };
    let [leading, following] = layout.sections(profiled);
    let mut sections = vec![page.summary()];
    sections.extend(leading.map(|(by, rows)| page.places(by, rows)));
    for table in tables::comparisons(profiled, layout) {
        sections.push(layout.screen.table(table).lines().map(String::from).collect());
    }
    sections.push(page.findings(layout.brief_rows()));
    sections.extend(following.map(|(by, rows)| page.places(by, rows)));
    sections.iter().map(|lines| lines.join("\n") + "\n").collect::<Vec<_>>().join("\n")
}

struct Page<'a> {
    profiled: &'a Profiled,
    screen: Screen,
}

/// The columns given to a place's name, and at each stage to its bar and its main cause.
struct Widths {
    name: usize,
    bar: usize,
    cause: usize,
}

impl Widths {
    fn new(screen: usize, longest_name: usize, stages: usize) -> Widths {
        let name = longest_name.min(screen * 3 / 10);
        let rest = ((screen - name) / stages.max(1)).saturating_sub(SHARE + 1);
        let bar = if rest < 16 { rest } else { (rest / 4).max(rest.saturating_sub(32)) };
        Widths { name, bar, cause: rest - bar }
    }
}

impl Page<'_> {
    fn bold(&self, text: &str) -> String {
        self.screen.paint(Style::new().bold(), text)
    }

    /// A state's shade, which tells it from the others without colour too.
    fn shade(&self, state: Option<State>, cells: usize) -> String {
        let (glyph, colour) = match state {
            Some(State::Base) | None => ("█", 250),
            Some(State::Stall) => ("▓", 32),
            Some(State::Flush) => ("▒", 167),
            Some(State::Starved) => ("░", 178),
        };
        self.screen.paint(Style::new().color256(colour), &glyph.repeat(cells))
    }

    /// A bar in `width` columns, which `full` cycles would fill.
    fn bar(&self, stack: &Stack, full: f64, width: usize) -> String {
        let (mut text, mut sum, mut drawn) = (String::new(), 0.0, 0);
        for (state, cycles) in stack.states() {
            sum += cycles;
            let end = ((sum / full * width as f64).round() as usize).min(width);
            text += &self.shade(state, end - drawn);
            drawn = end;
        }
        text + &" ".repeat(width - drawn)
    }

    fn summary(&self) -> Vec<String> {
        let (profiled, screen) = (self.profiled, self.screen);
        let title = screen.wrap("", &format!("{}: {}", profiled.title(), profiled.totals()));
        let mut lines: Vec<_> = title.iter().map(|line| self.bold(line)).collect();
        lines.extend(profiled.summary().iter().flat_map(|text| screen.wrap("", text)));
        lines
    }

    fn places(&self, by: By, rows: usize) -> Vec<String> {
        let profiled = self.profiled;
        let places = profiled.ranked(by);
        let (shown, rest) = places.split_at(rows.min(places.len()));
        let others = format!("{} more", rest.len());
        let labels: Vec<_> = shown.iter().map(|place| profiled.label(place)).collect();
        let names = labels.iter().map(String::as_str).chain([by.name(), &others]);
        let longest = names.map(console::measure_text_width).max().unwrap_or(0);
        let widths = Widths::new(self.screen.width, longest, profiled.stages.len());
        let columns = || profiled.stages.iter().map(|&stage| profiled.exact(stage));
        let largest = shown.first().map_or(100.0, |place| place.weight(columns()));

        let line = |name: &str, panel: &dyn Fn(Stage) -> String| {
            let panels: String = profiled.stages.iter().map(|&stage| panel(stage)).collect();
            (fit(name, widths.name) + &panels).trim_end().to_owned()
        };
        let panel = 1 + SHARE + widths.bar + widths.cause;
        let mut lines =
            vec![self.bold(&line(by.name(), &|stage| fit(&format!("  {stage}"), panel)))];
        for (place, label) in shown.iter().zip(&labels) {
            lines.push(line(label, &|stage| {
                let (column, stack) = (profiled.exact(stage), place.exact(stage));
                let bar = self.bar(stack, column.cycles * largest / 100.0, widths.bar);
                let cause = abridge(&format!(" {}", stack.main_loss()), widths.cause);
                format!(" {:5.1}% {bar}{}", place.percent(column), fit(&cause, widths.cause))
            }));
            lines.extend(self.remarks(place));
        }
        if !rest.is_empty() {
            lines.push(line(&others, &|stage| {
                let percent: f64 =
                    rest.iter().map(|place| place.percent(profiled.exact(stage))).sum();
                fit(&format!(" {percent:5.1}%"), panel)
            }));
        }
        lines.extend(self.legend());
        lines
    }

    /// Where a place is, and for whom it waits.
    fn remarks(&self, place: &Place) -> Vec<String> {
        let holder = tables::holder(self.profiled, place).filter(|_| place.by != By::Function);
        let remarks =
            [Some(self.profiled.context(place)), holder.map(|(_, text)| format!("holder: {text}"))];
        let remarks: Vec<_> =
            remarks.into_iter().flatten().filter(|text| !text.is_empty()).collect();
        let (joined, room) = (remarks.join(" · "), self.screen.width - 2);
        let fits = !remarks.is_empty() && console::measure_text_width(&joined) <= room;
        let lines = if fits { vec![joined] } else { remarks };
        let dim = |text: &String| self.screen.paint(Style::new().dim(), &cut(text, room));
        lines.iter().map(|text| format!("  {}", dim(text))).collect()
    }

    fn legend(&self) -> Vec<String> {
        let entries = State::ALL
            .map(|state| format!("{} {}", self.shade(Some(state), 1), super::gloss(Some(state))));
        let line = entries.join("  ");
        let fits = console::measure_text_width(&line) <= self.screen.width;
        if fits { vec![line] } else { entries.into() }
    }

    fn findings(&self, rows: usize) -> Vec<String> {
        let (profiled, screen) = (self.profiled, self.screen);
        let findings = profiled.findings();
        let mut lines = vec![self.bold("Findings")];
        for (finding, number) in findings.iter().take(rows).zip(1..) {
            let lead = format!("{number}. ");
            let headline = screen.wrap(&lead, &tables::heading(profiled, finding));
            lines.extend(headline.iter().map(|line| self.bold(line)));
            lines.extend(screen.wrap(&" ".repeat(lead.len()), &profiled.explanation(finding)));
        }
        match findings.len() {
            0 => lines.extend(screen.wrap("", tables::no_findings(profiled))),
            all if all > rows => lines.push(format!("{} more with --top {all}", all - rows)),
            _ => {}
        }
        lines
    }
}

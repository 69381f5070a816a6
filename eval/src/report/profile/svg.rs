//! The costliest places as a figure: one panel of stacked bars for each column, on one scale.

use cyclestack_spec::State;
use maud::{Markup, html};

use super::screen::{abridge, cut};
use super::{Layout, fill, gloss, legend, tables};
use crate::measure::profile::Profiled;
use crate::measure::profile::columns::Column;
use crate::measure::profile::places::{Place, rank};
use crate::report::html::{background, svg};
use crate::report::printable;

/// Lengths in pixels. The font is monospaced, so that text can be cut to fit.
const FONT: u32 = 12;
const CHARACTER: f64 = 7.3;
const MARGIN: f64 = 12.0;
const ROW: f64 = 20.0;
const BAR: f64 = 150.0;
const PANEL: f64 = 400.0;
/// The most characters of a place's name, and of the words after its bar.
const NAME: usize = 60;
const WORDS: usize = 32;

pub(super) fn render(profiled: &Profiled, layout: &Layout) -> String {
    let mut places = profiled.places(layout.by());
    rank(&mut places, |place| place.weight(profiled.shown()));
    places.truncate(layout.rows());
    let largest = places.first().map_or(100.0, |place| place.weight(profiled.shown()));
    let names: Vec<_> = places.iter().map(|place| tables::full_name(profiled, place)).collect();
    let longest = names.iter().map(|name| console::measure_text_width(name)).max().unwrap_or(0);
    let panel = |index: usize| {
        (2.0 * MARGIN + CHARACTER * longest.clamp(12, NAME) as f64 + PANEL * index as f64).round()
    };
    let row = |index: usize| MARGIN + ROW * (index + 1) as f64;
    let width = panel(profiled.shown().count()).max(2.0 * PANEL);
    let columns = ((width - 2.0 * MARGIN) / CHARACTER) as usize;
    let wrapped = |line: &String| textwrap::fill(&printable(line), columns) + "\n";
    let summary: String = profiled.summary().iter().map(wrapped).collect();
    let heading = summary.lines().count() + 2;
    let keys = heading + places.len() + 2;
    let height = row(keys + legend(profiled).count() - 1) + MARGIN;
    let title = printable(&format!("{}: {}", profiled.title(), profiled.totals()));

    let figure = html! {
        title { (title) }
        (background())
        text x=(MARGIN) y=(row(0)) font-weight="bold" { (title) }
        @for (index, line) in summary.lines().enumerate() { text x=(MARGIN) y=(row(index + 1)) { (line) } }
        text x=(MARGIN) y=(row(heading)) font-weight="bold" { (layout.by().name()) }
        @for (index, name) in names.iter().enumerate() {
            text x=(MARGIN) y=(row(heading + 1 + index)) { (cut(name, NAME)) }
        }
        @for (index, column) in profiled.shown().enumerate() {
            g transform={ "translate(" (panel(index)) ")" } {
                text y=(row(heading)) font-weight="bold" { (printable(&column.name())) }
                @for (index, place) in places.iter().enumerate() {
                    g transform={ "translate(0 " (row(heading + 1 + index)) ")" } { (bar(column, place, largest)) }
                }
            }
        }
        @for (index, state) in legend(profiled).enumerate() {
            rect x=(MARGIN) y=(row(keys + index) - 10.0) width="12" height="12" fill=(fill(state)) {}
            text x=(MARGIN + 17.0) y=(row(keys + index)) { (gloss(state)) }
        }
    };
    svg((width, height), ("monospace", FONT), &figure)
}

/// A place's bar, which a share of `largest` percent would fill, and its figure.
fn bar(column: &Column, place: &Place, largest: f64) -> Markup {
    let stack = place.stack(column);
    let pixels = |cycles: f64| BAR * column.percent(cycles) / largest;
    let segments = stack.states().scan(0.0, |end, (state, cycles)| {
        Some((state, cycles, std::mem::replace(end, *end + pixels(cycles))))
    });
    let words = format!("{:.1}% {}", place.percent(column), stack.main_loss());
    html! {
        @for (state, cycles, x) in segments {
            rect x=(format!("{x:.2}")) y="-11" width=(format!("{:.2}", pixels(cycles))) height="14" fill=(fill(state)) {
                title { (format!("{} {:.2}%", state.map_or("sampled", State::name), column.percent(cycles))) }
            }
        }
        text x=(format!("{:.2}", pixels(stack.cycles()) + 5.0)) { (abridge(&words, WORDS)) }
    }
}

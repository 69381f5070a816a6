//! Figures as SVG: panels side by side under one legend, as wide as a page of two columns.

mod axis;
mod marks;

use maud::{Markup, html};

pub(super) use axis::Axis;
use axis::Fitted;
use marks::{Anchor, Pixel};

use crate::measure::Estimate;
use crate::report::{Colour, html};

/// Sizes are in pixels. At a width of 7 inches the text is 8 points.
const WIDTH: i32 = 1600;
const FONT: (&str, u32) = ("Helvetica, Arial, Liberation Sans, sans-serif", 25);
const ROW: i32 = 38;
const PLOT: i32 = 480;
const LEGEND_LINE: i32 = 44;
const TITLE: i32 = 56;
const FOOT: i32 = 92;
/// A character, generously: no font is at hand to measure.
const LETTER: i32 = 13;

pub(super) struct Panel {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
}

pub(super) struct Series {
    /// In the legend, unless it is empty.
    name: String,
    look: Look,
    points: Vec<(Value, Value)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Look {
    /// The mark of this index, with whiskers.
    Marks(usize),
    /// The same, joined.
    Line(usize),
    /// A wide, pale band, which cannot be taken for a whisker.
    Front,
    /// From the low end of x to its high end.
    Bars(Colour),
    Whiskers,
    Rings,
    /// The value of x with so many decimals, at the right edge.
    Numbers(usize),
}

/// A coordinate with its interval.
#[derive(Clone, Copy, Debug)]
pub(super) struct Value {
    at: f64,
    low: f64,
    high: f64,
}

impl Value {
    pub fn span(low: f64, high: f64) -> Value {
        Value { at: high, low, high }
    }
}

impl From<f64> for Value {
    fn from(at: f64) -> Value {
        Value::span(at, at)
    }
}

impl From<Estimate> for Value {
    fn from(estimate: Estimate) -> Value {
        let (low, high) = estimate.limits().unwrap_or((estimate.mean, estimate.mean));
        Value { at: estimate.mean, low, high }
    }
}

impl Series {
    pub fn new(
        name: impl ToString,
        look: Look,
        points: impl IntoIterator<Item = (impl Into<Value>, impl Into<Value>)>,
    ) -> Series {
        let points = points.into_iter().map(|(x, y)| (x.into(), y.into())).collect();
        Series { name: axis::shortened(&name.to_string()), look, points }
    }

    /// One value, or none, for each row of an [`Axis::Rows`].
    pub fn by_row(
        name: impl ToString,
        look: Look,
        values: impl IntoIterator<Item = Option<impl Into<Value>>>,
    ) -> Series {
        let rows = values.into_iter().enumerate();
        Series::new(name, look, rows.filter_map(|(row, value)| Some((value?, row as f64))))
    }
}

/// The figure of those panels that have something to show. Axes of one label have one range.
pub(super) fn svg(mut panels: Vec<Panel>) -> String {
    panels.iter_mut().for_each(|panel| panel.series.retain(|series| !series.points.is_empty()));
    panels.retain(|panel| !panel.series.is_empty());
    let legend = legend(&panels);
    let top = legend.last().map_or(0, |&(_, (_, y))| y + LEGEND_LINE / 2);
    let plot = panels.iter().map(|panel| match &panel.y {
        Axis::Rows(names) => (ROW * names.len() as i32).max(PLOT.min(2 * ROW * names.len() as i32)),
        _ => PLOT,
    });
    let height = top + TITLE + plot.max().unwrap_or(0) + FOOT;

    let figure = html! {
        (html::background())
        @for &(series, at) in &legend { (key(series, at)) }
        @for panel in draw_panels(&panels, top, height) { (panel) }
        @if panels.is_empty() {
            (marks::text("These inputs and policies give nothing to show here.", (WIDTH / 2, height / 2), Anchor::Middle))
        }
    };
    html::svg((WIDTH.into(), height.into()), FONT, &figure)
}

/// Each named series once, with the place of its key.
fn legend(panels: &[Panel]) -> Vec<(&Series, Pixel)> {
    let mut keys: Vec<(&Series, Pixel)> = Vec::new();
    let (mut x, mut y) = (LETTER, 6 + LEGEND_LINE / 2);
    for series in panels.iter().flat_map(|panel| &panel.series) {
        if series.name.is_empty() || keys.iter().any(|(known, _)| known.name == series.name) {
            continue;
        }
        let width = LETTER * (series.name.chars().count() as i32 + 7);
        if x + width > WIDTH {
            (x, y) = (LETTER, y + LEGEND_LINE);
        }
        keys.push((series, (x, y)));
        x += width;
    }
    keys
}

fn key(series: &Series, (x, y): Pixel) -> Markup {
    let (left, middle, right) = ((x, y), (x + 20, y), (x + 40, y));
    html! {
        @match series.look {
            Look::Marks(index) => (marks::mark(index, middle)),
            Look::Line(index) => { (marks::line([left, right], marks::series_colour(index), 3)) (marks::mark(index, middle)) }
            Look::Front => (marks::line([left, right], Colour::GRID, 16)),
            Look::Bars(colour) => (marks::bar(left, right.0, colour)),
            Look::Whiskers => (marks::whisker(left, right)),
            Look::Rings => (marks::ring(middle)),
            Look::Numbers(_) => {}
        }
        (marks::text(&series.name, (right.0 + 10, y), Anchor::Start))
    }
}

fn draw_panels(panels: &[Panel], top: i32, height: i32) -> Vec<Markup> {
    let fit = |panel: &Panel, axis: fn(&Panel) -> &Axis, value: fn(&(Value, Value)) -> Value| {
        let alike = panels.iter().filter(|other| axis(other) == axis(panel));
        let points = alike.flat_map(|panel| &panel.series).flat_map(|series| &series.points);
        let numbered = panel.series.iter().any(|series| matches!(series.look, Look::Numbers(_)));
        let values = points.map(value).flat_map(|value| [value.at, value.high]);
        axis(panel).fit(values, if numbered { 1.15 } else { 1.05 })
    };
    let axes: Vec<(Fitted, Fitted, i32)> = (panels.iter().enumerate())
        .map(|(index, panel)| {
            let (x, y) = (fit(panel, |p| &p.x, |p| p.0), fit(panel, |p| &p.y, |p| p.1));
            let names = LETTER * (y.longest() as i32 + 2);
            let margin = match panel.y {
                Axis::Rows(_) if index > 0 && panel.y == panels[0].y => 0,
                Axis::Rows(_) => names,
                _ => names + 4 * LETTER,
            };
            (x, y, margin)
        })
        .collect();
    let gap = 3 * LETTER;
    let margins: i32 = axes.iter().map(|(.., margin)| margin + gap).sum();
    let plot = (WIDTH - LETTER - margins) / panels.len().max(1) as i32;
    let mut right = LETTER - gap;
    let drawn = panels.iter().zip(axes).map(|(panel, (x, y, margin))| {
        right += gap + margin + plot;
        let area = Area { x, y, across: (right - plot, right), up: (height - FOOT, top + TITLE) };
        html! {
            (area.frame(panel, margin))
            @for index in 0..panel.series.len() { (area.series(panel, index)) }
        }
    });
    drawn.collect()
}

/// Where a panel's values are drawn: its axes, and the pixels from and to which each runs.
struct Area {
    x: Fitted,
    y: Fitted,
    across: (i32, i32),
    up: (i32, i32),
}

impl Area {
    /// Title, grid and axes. The names on the y axis have `margin` pixels, and with none are left out.
    fn frame(&self, panel: &Panel, margin: i32) -> Markup {
        let ((left, right), (bottom, top)) = (self.across, self.up);
        let bars = panel.series.iter().any(|series| matches!(series.look, Look::Bars(_)));
        html! {
            (marks::text(&panel.title, ((left + right) / 2, top - TITLE / 2 + 4), Anchor::Middle))
            @for (value, name) in &self.x.ticks {
                @let x = self.x.pixel(*value, self.across);
                (marks::line([(x, bottom), (x, top)], Colour::GRID, 2))
                (marks::text(name, (x, bottom + 22), Anchor::Middle))
            }
            @for (value, name) in &self.y.ticks {
                @let y = self.y.pixel(*value, self.up);
                @if !bars { (marks::line([(left, y), (right, y)], Colour::GRID, 2)) }
                @if margin > 0 { (marks::text(name, (left - 12, y), Anchor::End)) }
            }
            (marks::line([(left, top), (left, bottom), (right, bottom)], Colour::INK, 2))
            (marks::text(panel.x.label(), ((left + right) / 2, bottom + FOOT - 26), Anchor::Middle))
            g transform="rotate(-90)" {
                (marks::text(panel.y.label(), (-(top + bottom) / 2, left - margin + LETTER), Anchor::Middle))
            }
        }
    }

    fn series(&self, panel: &Panel, index: usize) -> Markup {
        let (series, others) = (&panel.series[index], panel.series.len() as i32 - 1);
        // Marks of one row are set a little apart, so that equal values do not hide each other.
        let apart = match (series.look, &panel.y) {
            (Look::Marks(_), Axis::Rows(_)) => (2 * index as i32 - others) * 8 / others.max(3),
            _ => 0,
        };
        let pixel = |x, y| (self.x.pixel(x, self.across), self.y.pixel(y, self.up) + apart);
        let points = series.points.iter().filter(|(x, y)| self.x.holds(x.at) && self.y.holds(y.at));
        html! {
            @if let Look::Line(index) = series.look {
                (marks::line(points.clone().map(|(x, y)| pixel(x.at, y.at)), marks::series_colour(index), 3))
            }
            @if series.look == Look::Front {
                (marks::line(points.clone().map(|(x, y)| pixel(x.at, y.at)), Colour::GRID, 16))
            }
            @for (x, y) in points {
                @let (at, low, high) = (pixel(x.at, y.at), pixel(x.low, y.at), pixel(x.high, y.at));
                @match series.look {
                    Look::Marks(index) | Look::Line(index) => {
                        (marks::whisker(low, high))
                        (marks::whisker(pixel(x.at, y.low), pixel(x.at, y.high)))
                        (marks::mark(index, at))
                    }
                    Look::Front => {}
                    Look::Bars(colour) => (marks::bar(low, high.0, colour)),
                    Look::Whiskers => (marks::whisker(low, high)),
                    Look::Rings => (marks::ring(at)),
                    Look::Numbers(decimals) => (marks::text(&format!("{:.decimals$}", x.at), (self.across.1, at.1), Anchor::End)),
                }
            }
        }
    }
}

//! Figures as SVG: panels under one legend, side by side across a page or stacked in a column.

mod area;
mod axis;
mod marks;
mod spacing;

use maud::{Markup, html};

use area::Area;
pub(super) use axis::Axis;
use axis::Fitted;
use marks::{Anchor, Pixel};

use crate::measure::Estimate;
use crate::report::{Colour, html};

// Sizes are in pixels.
const FONT: (&str, u32) = ("Helvetica, Arial, Liberation Sans, sans-serif", 25);
const PLOT: i32 = 540;
const LEGEND_LINE: i32 = 44;
const TITLE: i32 = 56;
const FOOT: i32 = 92;
/// From the plot to the names of its marks.
const LEAD: i32 = 60;
/// How far an axis reaches, as a multiple of its greatest value.
const ROOM: f64 = 1.05;
/// A character, generously: no font is at hand to measure.
const LETTER: i32 = 13;

/// A figure's width, in pixels. Its text is 8 points at 7 inches across a page, or 3.4 in a column.
#[derive(Clone, Copy, PartialEq)]
enum Width {
    Page = 1600,
    Column = 780,
}

pub(super) struct Panel {
    pub title: String,
    pub x: Axis,
    pub y: Axis,
    pub series: Vec<Series>,
}

impl Panel {
    pub fn is_empty(&self) -> bool {
        self.series.iter().all(|series| series.points.is_empty())
    }

    /// The room to the right of the plot, for the names of marks.
    fn names_width(&self) -> i32 {
        let named = self.series.iter().filter(|series| matches!(series.look, Look::Named(_)));
        named.map(|it| LEAD + LETTER * it.name.chars().count() as i32).max().unwrap_or(0)
    }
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
    /// A line through points that are measured both ways, so no mark can be set aside. Only one
    /// point has the mark, and that is another one for the next index.
    Curve(usize),
    /// The mark of this index, with a line to its name beside the plot. It is not in the legend.
    Named(usize),
    /// A wide, pale band, which cannot be taken for a whisker.
    Front,
    /// From the low end of x to its high end.
    Bars(Colour),
    Whiskers,
    Rings,
    /// The value of x with so many decimals, just after the end of its bar.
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

/// The figure of those panels that have something to show, across a page and in a column.
pub(super) fn svgs(mut panels: Vec<Panel>) -> [String; 2] {
    panels.iter_mut().for_each(|panel| panel.series.retain(|series| !series.points.is_empty()));
    panels.retain(|panel| !panel.series.is_empty());
    [Width::Page, Width::Column].map(|width| svg(&panels, width))
}

fn svg(panels: &[Panel], width: Width) -> String {
    let abreast = if width == Width::Page { panels.len().max(1) } else { 1 };
    let (width, legend) = (width as i32, legend(panels, width as i32));
    let mut bottom = legend.last().map_or(0, |&(_, (_, y))| y + LEGEND_LINE / 2);
    let mut drawn = Vec::new();
    for row in panels.chunks(abreast) {
        let mut areas = areas(row, panels, width);
        let (top, height) = (bottom + TITLE, areas.iter().map(Area::height).max().unwrap_or(0));
        areas.iter_mut().for_each(|area| area.up = (top + height, top));
        drawn.extend(areas.iter().map(|area| area.draw(width)));
        bottom = top + height + FOOT;
    }
    let height = bottom.max(FOOT);
    let figure = html! {
        (html::background())
        @for &(series, at) in &legend { (key(series, at)) }
        @for panel in drawn { (panel) }
        @if panels.is_empty() {
            (marks::text("These inputs and policies give nothing to show here.", (width / 2, height / 2), Anchor::Middle))
        }
    };
    html::svg((width.into(), height.into()), FONT, &figure)
}

/// Each named series once, with the place of its key.
fn legend(panels: &[Panel], figure_width: i32) -> Vec<(&Series, Pixel)> {
    let mut keys: Vec<(&Series, Pixel)> = Vec::new();
    let (mut x, mut y) = (LETTER, 6 + LEGEND_LINE / 2);
    for series in panels.iter().flat_map(|panel| &panel.series) {
        let unlisted = series.name.is_empty() || matches!(series.look, Look::Named(_));
        if unlisted || keys.iter().any(|(known, _)| known.name == series.name) {
            continue;
        }
        let width = LETTER * (series.name.chars().count() as i32 + 7);
        if x + width > figure_width {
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
            Look::Line(index) | Look::Curve(index) => { (marks::line([left, right], marks::series_colour(index), 3)) (marks::mark(index, middle)) }
            Look::Front => (marks::line([left, right], Colour::GRID, 16)),
            Look::Bars(colour) => (marks::bar(left, right.0, colour)),
            Look::Whiskers => (marks::whisker(left, right)),
            Look::Rings => (marks::ring(middle)),
            Look::Numbers(_) | Look::Named(_) => {}
        }
        (marks::text(&series.name, (right.0 + 10, y), Anchor::Start))
    }
}

/// Shares the width among a row of panels. Axes of one label have one range in `all` of them.
fn areas<'a>(row: &'a [Panel], all: &[Panel], width: i32) -> Vec<Area<'a>> {
    let fit = |axis: fn(&Panel) -> &Axis, value: fn(&(Value, Value)) -> Value, panel, room| {
        let alike = all.iter().filter(|other| axis(other) == axis(panel));
        let points = alike.flat_map(|panel| &panel.series).flat_map(|series| &series.points);
        axis(panel).fit(points.map(value).flat_map(|value| [value.at, value.high]), room)
    };
    // Text stands to the right of the values.
    let room = |series: &Series| match series.look {
        Look::Numbers(_) => 1.15,
        _ => ROOM,
    };
    let axes: Vec<(Fitted, Fitted, i32)> = (row.iter().enumerate())
        .map(|(index, panel)| {
            let x =
                fit(|p| &p.x, |p| p.0, panel, panel.series.iter().map(room).fold(ROOM, f64::max));
            let y = fit(|p| &p.y, |p| p.1, panel, ROOM);
            let names = LETTER * (y.longest() as i32 + 2);
            let margin = match panel.y {
                Axis::Rows(_) if index > 0 && panel.y == row[0].y => 0,
                Axis::Rows(_) => names,
                _ => names + 4 * LETTER,
            };
            (x, y, margin)
        })
        .collect();
    let gap = 3 * LETTER;
    let margins: i32 = axes
        .iter()
        .map(|(.., margin)| margin + gap)
        .chain(row.iter().map(Panel::names_width))
        .sum();
    let plot = (width - LETTER - margins) / row.len().max(1) as i32;
    let mut right = LETTER - gap;
    let area = |(panel, (x, y, margin)): (&'a Panel, _)| {
        let left = right + gap + margin;
        right = left + plot + panel.names_width();
        Area { panel, x, y, margin, across: (left, left + plot), up: (PLOT, 0) }
    };
    row.iter().zip(axes).map(area).collect()
}

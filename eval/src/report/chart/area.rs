//! One panel of a figure, once it has its place.

use maud::{Markup, html};

use super::axis::Fitted;
use super::marks::{self, Anchor, Pixel};
use super::spacing::{self, LINE, MARK};
use super::{Axis, FOOT, LEAD, LETTER, Look, PLOT, Panel, Series, TITLE, Value};
use crate::report::Colour;

/// The least height of a row.
const ROW: i32 = 38;

/// A panel with its axes, and the pixels from and to which each runs.
pub(super) struct Area<'a> {
    pub panel: &'a Panel,
    pub x: Fitted,
    pub y: Fitted,
    /// The room for the names on the y axis. With none, they are left out.
    pub margin: i32,
    pub across: (i32, i32),
    pub up: (i32, i32),
}

/// A value of a series, and how far its mark is set aside.
struct Point<'a> {
    series: &'a Series,
    x: Value,
    y: Value,
    aside: Pixel,
}

impl Area<'_> {
    /// What it needs. A row is as high as the most marks that stand above each other in any.
    pub fn height(&self) -> i32 {
        let Axis::Rows(names) = &self.panel.y else {
            return PLOT.max(LINE * self.panel.series.len() as i32);
        };
        let aside = self.points().iter().map(|point| point.aside.1).max().unwrap_or(0);
        let rows = names.len() as i32;
        (rows * (ROW + 2 * aside)).max(PLOT.min(3 * ROW * rows / 2))
    }

    fn pixel(&self, x: f64, y: f64) -> Pixel {
        (self.x.pixel(x, self.across), self.y.pixel(y, self.up))
    }

    /// Marks that would overlap are set apart, across the axis of their values.
    fn points(&self) -> Vec<Point<'_>> {
        let points = self.panel.series.iter().flat_map(|series| {
            let held =
                series.points.iter().filter(|(x, y)| self.x.holds(x.at) && self.y.holds(y.at));
            held.map(move |&(x, y)| Point { series, x, y, aside: (0, 0) })
        });
        let mut points: Vec<_> = points.collect();
        let rows = matches!(self.panel.y, Axis::Rows(_));
        let mut marked: Vec<_> = (points.iter_mut())
            .filter(|point| matches!(point.series.look, Look::Marks(_) | Look::Line(_)))
            .collect();
        let place = |point: &&mut Point| match self.pixel(point.x.at, point.y.at) {
            (x, _) if rows => (point.y.at as i32, x),
            pixel => pixel,
        };
        let offsets = spacing::apart(&marked.iter().map(place).collect::<Vec<_>>());
        for (point, offset) in marked.iter_mut().zip(offsets) {
            point.aside = if rows { (0, offset) } else { (offset, 0) };
        }
        points
    }

    pub fn draw(&self, figure_width: i32) -> Markup {
        let points = self.points();
        let at = |point: &Point| self.pixel(point.x.at, point.y.at);
        let named = points.iter().filter_map(|point| match point.series.look {
            Look::Named(index) => Some((at(point), index, &point.series.name)),
            _ => None,
        });
        let mut named: Vec<_> = named.collect();
        named.sort_by_key(|&((_, y), ..)| y);
        let heights = spacing::column(named.iter().map(|&((_, y), ..)| y), self.up);
        let right = self.across.1;
        html! {
            (self.frame(figure_width))
            @for same in points.chunk_by(|a, b| std::ptr::eq(a.series, b.series)) {
                @match same[0].series.look {
                    Look::Line(index) | Look::Curve(index) => (marks::line(same.iter().map(at), marks::series_colour(index), 3)),
                    Look::Front => (marks::line(same.iter().map(at), Colour::GRID, 16)),
                    _ => {}
                }
            }
            @for (&(dot, index, name), y) in named.iter().zip(heights) {
                g.named {
                    (marks::line([dot, (right + LEAD - 20, y), (right + LEAD - 6, y)], marks::series_colour(index), 2))
                    (marks::text(name, (right + LEAD, y), Anchor::Start))
                }
            }
            @for point in &points { (self.ink(point, &points)) }
        }
    }

    /// Title, grid and axes.
    fn frame(&self, figure_width: i32) -> Markup {
        let (panel, (left, right), (bottom, top)) = (self.panel, self.across, self.up);
        let bars = panel.series.iter().any(|series| matches!(series.look, Look::Bars(_)));
        let centred = |words: &str, y| {
            let most = figure_width - LETTER * words.chars().count() as i32 / 2;
            marks::text(words, (most.min((left + right) / 2), y), Anchor::Middle)
        };
        // Between the rows of marks, since those may stand off their row's middle.
        let between = if matches!(panel.y, Axis::Rows(_)) { -0.5 } else { 0.0 };
        html! {
            g font-weight="bold" { (centred(&panel.title, top - TITLE / 2 + 4)) }
            @for (value, name) in &self.x.ticks {
                @let x = self.x.pixel(*value, self.across);
                (marks::line([(x, bottom), (x, top)], Colour::GRID, 2))
                (marks::text(name, (x, bottom + 22), Anchor::Middle))
            }
            @for (value, name) in &self.y.ticks {
                @let [y, rule] = [*value, value + between].map(|value| self.y.pixel(value, self.up));
                @if !bars { (marks::line([(left, rule), (right, rule)], Colour::GRID, 2)) }
                @if self.margin > 0 { (marks::text(name, (left - 12, y), Anchor::End)) }
            }
            (marks::line([(left, top), (left, bottom), (right, bottom)], Colour::INK, 2))
            (centred(panel.x.label(), bottom + FOOT - 26))
            g transform="rotate(-90)" {
                (marks::text(panel.y.label(), (-(top + bottom) / 2, left - self.margin + LETTER), Anchor::Middle))
            }
        }
    }

    fn ink(&self, &Point { series, x, y, aside }: &Point, all: &[Point]) -> Markup {
        let pixel = |x, y| {
            let (x, y) = self.pixel(x, y);
            (x + aside.0, y + aside.1)
        };
        let (at, low, high) = (pixel(x.at, y.at), pixel(x.low, y.at), pixel(x.high, y.at));
        let whiskers = || {
            html! {
                (marks::whisker(low, high)) (marks::whisker(pixel(x.at, y.low), pixel(x.at, y.high)))
            }
        };
        match series.look {
            Look::Marks(index) | Look::Line(index) | Look::Named(index) => {
                html! { (whiskers()) (marks::mark(index, at)) }
            }
            Look::Curve(index) if series.points[index % series.points.len()].0.at == x.at => {
                html! { (whiskers()) (marks::mark(index, at)) }
            }
            Look::Front | Look::Curve(_) => Markup::default(),
            Look::Bars(colour) => marks::bar(low, high.0, colour),
            Look::Whiskers => marks::whisker(low, high),
            Look::Rings => marks::ring(at),
            Look::Numbers(decimals) => {
                let number = format!("{:.decimals$}", x.at);
                let covered = high.0 - MARK / 2..high.0 + LETTER * number.len() as i32 + MARK;
                let rings =
                    all.iter().filter(|it| it.series.look == Look::Rings && it.y.at == y.at);
                let ring = rings.map(|it| pixel(it.x.at, y.at).0).find(|x| covered.contains(x));
                let end = ring.map_or(high.0, |ring| ring + MARK / 2);
                marks::text(&number, (end + MARK / 2, at.1), Anchor::Start)
            }
        }
    }
}

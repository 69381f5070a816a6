//! Figures as SVG: panels side by side under one legend, as wide as a page of two columns.

mod axis;
mod marks;

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

pub(super) use axis::Axis;
use axis::Fitted;
use marks::{Canvas, Drawn, Pixel};

use crate::error::{Error, Result};
use crate::report::palette::Colour;
use crate::statistics::Estimate;

/// Sizes are in the whole pixels that plotters draws in. At a width of 7 inches the text is 8 points.
const WIDTH: i32 = 1600;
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
pub(super) fn svg(mut panels: Vec<Panel>) -> Result<String> {
    panels.iter_mut().for_each(|panel| panel.series.retain(|series| !series.points.is_empty()));
    panels.retain(|panel| !panel.series.is_empty());
    let legend = legend(&panels);
    let top = legend.last().map_or(0, |&(_, (_, y))| y + LEGEND_LINE / 2);
    let plot = panels.iter().map(|panel| match &panel.y {
        Axis::Rows(names) => (ROW * names.len() as i32).max(PLOT.min(2 * ROW * names.len() as i32)),
        _ => PLOT,
    });
    let height = top + TITLE + plot.max().unwrap_or(0) + FOOT;

    let mut svg = String::new();
    let canvas =
        SVGBackend::with_string(&mut svg, (WIDTH as u32, height as u32)).into_drawing_area();
    let drawn = || {
        canvas.fill(&marks::rgb(Colour::PAPER))?;
        legend.iter().try_for_each(|&(series, at)| draw_key(&canvas, series, at))?;
        draw_panels(&canvas, &panels, top, height)?;
        canvas.present()
    };
    drawn().map_err(|error| Error::new(format!("cannot draw a figure: {error}")))?;
    drop(canvas);
    Ok(svg)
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

fn draw_key(canvas: &Canvas, series: &Series, (x, y): Pixel) -> Drawn {
    let (left, middle, right) = ((x, y), (x + 20, y), (x + 40, y));
    match series.look {
        Look::Marks(index) => marks::mark(canvas, index, middle)?,
        Look::Line(index) => {
            marks::line(canvas, vec![left, right], marks::series_colour(index), 3)?;
            marks::mark(canvas, index, middle)?;
        }
        Look::Bars(colour) => marks::bar(canvas, left, right.0, colour)?,
        Look::Whiskers => marks::whisker(canvas, left, right)?,
        Look::Rings => marks::ring(canvas, middle)?,
        Look::Numbers(_) => {}
    }
    marks::text(canvas, &series.name, (right.0 + 10, y), HPos::Left)
}

fn draw_panels(canvas: &Canvas, panels: &[Panel], top: i32, height: i32) -> Drawn {
    if panels.is_empty() {
        let words = "These inputs and policies give nothing to show here.";
        return marks::text(canvas, words, (WIDTH / 2, height / 2), HPos::Center);
    }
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
    let plot = (WIDTH - LETTER - margins) / panels.len() as i32;
    let mut left = LETTER;
    for (panel, (x, y, margin)) in panels.iter().zip(axes) {
        let title_at = (left + margin + plot / 2, top + TITLE / 2 + 4);
        marks::text(canvas, &panel.title, title_at, HPos::Center)?;
        let area =
            canvas.clone().shrink((left, top + TITLE), (margin + plot, height - top - TITLE - 6));
        draw_panel(canvas, &area, panel, (x, y), margin)?;
        left += margin + plot + gap;
    }
    Ok(())
}

fn draw_panel(
    canvas: &Canvas,
    area: &Canvas,
    panel: &Panel,
    (x, y): (Fitted, Fitted),
    margin: i32,
) -> Drawn {
    let mut chart = ChartBuilder::on(area)
        .x_label_area_size(FOOT - 6)
        .y_label_area_size(margin)
        .build_cartesian_2d(x.clone(), y.clone())?;
    let mut mesh = chart.configure_mesh();
    if panel.series.iter().any(|series| matches!(series.look, Look::Bars(_))) {
        mesh.disable_y_mesh();
    }
    mesh.x_desc(panel.x.label())
        .y_desc(panel.y.label())
        .label_style(marks::font())
        .axis_desc_style(marks::font())
        .axis_style(marks::rgb(Colour::INK).stroke_width(2))
        .bold_line_style(marks::rgb(Colour::GRID).stroke_width(2))
        .draw()?;
    let right_edge = area.get_pixel_range().0.end;
    for (index, series) in panel.series.iter().enumerate() {
        // Marks of one row are set a little apart, so that equal values do not hide each other.
        let apart = match (series.look, &panel.y) {
            (Look::Marks(_), Axis::Rows(_)) => {
                let others = panel.series.len() as i32 - 1;
                (2 * index as i32 - others) * 8 / others.max(3)
            }
            _ => 0,
        };
        let pixel = |x: f64, y: f64| {
            let (right, down) = chart.backend_coord(&(x, y));
            (right, down + apart)
        };
        let points =
            series.points.iter().filter(|(across, up)| x.holds(across.at) && y.holds(up.at));
        if let Look::Line(index) = series.look {
            let through = points.clone().map(|(x, y)| pixel(x.at, y.at)).collect();
            marks::line(canvas, through, marks::series_colour(index), 3)?;
        }
        for (x, y) in points {
            let (at, low, high) = (pixel(x.at, y.at), pixel(x.low, y.at), pixel(x.high, y.at));
            match series.look {
                Look::Marks(index) | Look::Line(index) => {
                    marks::whisker(canvas, low, high)?;
                    marks::whisker(canvas, pixel(x.at, y.low), pixel(x.at, y.high))?;
                    marks::mark(canvas, index, at)?;
                }
                Look::Bars(colour) => marks::bar(canvas, low, high.0, colour)?,
                Look::Whiskers => marks::whisker(canvas, low, high)?,
                Look::Rings => marks::ring(canvas, at)?,
                Look::Numbers(decimals) => {
                    let number = format!("{:.decimals$}", x.at);
                    marks::text(canvas, &number, (right_edge, at.1), HPos::Right)?;
                }
            }
        }
    }
    Ok(())
}

//! The ink of a series, in pixels: shapes, bars, whiskers and text.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::report::palette::Colour;

pub(super) type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub(super) type Drawn = DrawResult<(), SVGBackend<'static>>;
pub(super) type Pixel = (i32, i32);

/// Half the thickness of a bar.
const BAR: i32 = 13;

/// Five shapes on four colours, so that twenty series differ in one or the other.
const SHAPES: [&[Pixel]; 5] = [
    &[(-3, -8), (3, -8), (8, -3), (8, 3), (3, 8), (-3, 8), (-8, 3), (-8, -3)],
    &[(-7, -7), (7, -7), (7, 7), (-7, 7)],
    &[(0, -10), (9, 7), (-9, 7)],
    &[(0, -10), (9, 0), (0, 10), (-9, 0)],
    &[(0, 10), (9, -7), (-9, -7)],
];

pub(super) fn rgb(colour: Colour) -> RGBColor {
    colour.into()
}

pub(super) fn series_colour(index: usize) -> Colour {
    Colour::SERIES[index % Colour::SERIES.len()]
}

pub(super) fn font() -> TextStyle<'static> {
    ("Helvetica, Arial, Liberation Sans, sans-serif", 31).into_font().color(&rgb(Colour::INK))
}

pub(super) fn text(canvas: &Canvas, words: &str, at: Pixel, side: HPos) -> Drawn {
    canvas.draw(&Text::new(words, at, font().pos(Pos::new(side, VPos::Center))))
}

pub(super) fn line(canvas: &Canvas, through: Vec<Pixel>, colour: Colour, width: u32) -> Drawn {
    canvas.draw(&PathElement::new(through, rgb(colour).stroke_width(width)))
}

/// The mark of the series of this index. Once the colours run out, marks are hollow.
pub(super) fn mark(canvas: &Canvas, index: usize, (x, y): Pixel) -> Drawn {
    let hollow = index / Colour::SERIES.len() % 2 == 1;
    let (fill, edge) = if hollow {
        (Colour::PAPER, series_colour(index))
    } else {
        (series_colour(index), Colour::INK)
    };
    let corners = SHAPES[index % SHAPES.len()].iter().map(|(right, down)| (x + right, y + down));
    canvas.draw(&Polygon::new(corners.clone().collect::<Vec<_>>(), rgb(fill)))?;
    let outline = corners.clone().chain(corners.take(2)).collect();
    line(canvas, outline, edge, if hollow { 3 } else { 1 })
}

/// The mark of a figure that is not ours. It shows on any fill.
pub(super) fn ring(canvas: &Canvas, at: Pixel) -> Drawn {
    canvas.draw(&Circle::new(at, 9, rgb(Colour::PAPER).filled()))?;
    canvas.draw(&Circle::new(at, 9, rgb(Colour::INK).stroke_width(3)))
}

pub(super) fn bar(canvas: &Canvas, (from, y): Pixel, to: i32, colour: Colour) -> Drawn {
    if to <= from {
        return Ok(());
    }
    let corners = [(from, y - BAR), (to, y + BAR)];
    canvas.draw(&Rectangle::new(corners, rgb(colour).filled()))?;
    canvas.draw(&Rectangle::new(corners, rgb(Colour::INK).stroke_width(1)))
}

/// An interval, across or up. One too short to see is left out.
pub(super) fn whisker(canvas: &Canvas, from: Pixel, to: Pixel) -> Drawn {
    if from == to {
        return Ok(());
    }
    let (right, down) = if from.1 == to.1 { (0, 6) } else { (6, 0) };
    let cap = |(x, y): Pixel| [(x - right, y - down), (x + right, y + down), (x, y)];
    let (start, mut end) = (cap(from), cap(to));
    end.reverse();
    line(canvas, [start, end].concat(), Colour::INK, 2)
}

//! The ink of a series, in pixels: shapes, bars, whiskers and text.

use maud::{Markup, html};

use crate::report::Colour;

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

/// The point of a text that lies at its pixel.
pub(super) enum Anchor {
    Start,
    Middle,
    End,
}

pub(super) fn series_colour(index: usize) -> Colour {
    Colour::SERIES[index % Colour::SERIES.len()]
}

pub(super) fn text(words: &str, (x, y): Pixel, anchor: Anchor) -> Markup {
    let anchor = ["start", "middle", "end"][anchor as usize];
    html! { text x=(x) y=(y) dy="0.5ex" text-anchor=(anchor) { (words) } }
}

fn points(pixels: impl IntoIterator<Item = Pixel>) -> String {
    pixels.into_iter().map(|(x, y)| format!("{x},{y}")).collect::<Vec<_>>().join(" ")
}

pub(super) fn line(through: impl IntoIterator<Item = Pixel>, colour: Colour, width: u32) -> Markup {
    html! { polyline points=(points(through)) fill="none" stroke=(colour) stroke-width=(width) {} }
}

/// The mark of the series of this index. Once the colours run out, marks are hollow.
pub(super) fn mark(index: usize, (x, y): Pixel) -> Markup {
    let (fill, edge, width) = match index / Colour::SERIES.len() % 2 {
        0 => (series_colour(index), Colour::INK, 1),
        _ => (Colour::PAPER, series_colour(index), 3),
    };
    let corners = SHAPES[index % SHAPES.len()].iter().map(|(right, down)| (x + right, y + down));
    html! { polygon points=(points(corners)) fill=(fill) stroke=(edge) stroke-width=(width) {} }
}

/// The mark of a figure that is not ours. It shows on any fill.
pub(super) fn ring((x, y): Pixel) -> Markup {
    html! { circle cx=(x) cy=(y) r="9" fill=(Colour::PAPER) stroke=(Colour::INK) stroke-width="3" {} }
}

pub(super) fn bar((from, y): Pixel, to: i32, colour: Colour) -> Markup {
    html! {
        @if from < to {
            rect x=(from) y=(y - BAR) width=(to - from) height=(2 * BAR) fill=(colour) stroke=(Colour::INK) {}
        }
    }
}

/// An interval, across or up. One too short to see is left out.
pub(super) fn whisker(from: Pixel, to: Pixel) -> Markup {
    let (right, down) = if from.1 == to.1 { (0, 6) } else { (6, 0) };
    let cap = |(x, y): Pixel| [(x - right, y - down), (x + right, y + down), (x, y)];
    let outline = cap(from).into_iter().chain(cap(to).into_iter().rev());
    html! { @if from != to { (line(outline, Colour::INK, 2)) } }
}

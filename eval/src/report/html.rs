//! The frames of a self-contained HTML page and of an SVG figure.

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::palette::Colour;

/// A page with `title` as its heading. `style` is a style sheet of our own, never a user's text.
pub(crate) fn page(title: &str, style: &str, body: &Markup) -> String {
    let (ink, paper, grid) = (Colour::INK, Colour::PAPER, Colour::GRID);
    let colours = format!(":root{{--ink:{ink};--paper:{paper};--grid:{grid}}}");
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped([&colours, include_str!("page.css"), style].concat())) }
            }
            body { h1 { (title) } (body) }
        }
    };
    page.into_string() + "\n"
}

/// A figure of this size in pixels, whose text is in this family and size of font.
pub(crate) fn svg(
    (width, height): (f64, f64),
    (family, size): (&str, u32),
    body: &Markup,
) -> String {
    let figure = html! {
        svg xmlns="http://www.w3.org/2000/svg" width=(width) height=(height)
            viewBox={ "0 0 " (width) " " (height) } font-family=(family) font-size=(size) fill=(Colour::INK) { (body) }
    };
    figure.into_string() + "\n"
}

/// What lies behind a figure.
pub(crate) fn background() -> Markup {
    html! { rect width="100%" height="100%" fill=(Colour::PAPER) {} }
}

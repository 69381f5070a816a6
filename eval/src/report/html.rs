//! The frame of a self-contained HTML page.

use maud::{DOCTYPE, Markup, PreEscaped, html};

/// A page with `title` as its heading. `style` is a style sheet of our own, never a user's text.
pub(crate) fn page(title: &str, style: &str, body: &Markup) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { (title) }
                style { (PreEscaped(style)) }
            }
            body { h1 { (title) } (body) }
        }
    };
    page.into_string() + "\n"
}

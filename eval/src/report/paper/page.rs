//! One HTML page that holds every table and figure, and needs no other file.

use maud::{Markup, PreEscaped, html};

use super::Provenance;
use super::document::{Content, Exhibit, Section};
use crate::report::html::page;

const TITLE: &str = "How wrong are hardware profilers?";

pub(super) fn html(sections: &[Section], record: &Provenance) -> String {
    let body = html! {
        p { "Measured by cyclestack " (record.cyclestack) "." }
        nav {
            @for (index, section) in sections.iter().enumerate() {
                a href={ "#section-" (index + 1) } { (section.title) } " "
            }
            a href="#record" { "Record" }
        }
        @for (index, section) in sections.iter().enumerate() {
            h2 id={ "section-" (index + 1) } { (section.title) }
            @for paragraph in &section.paragraphs { p { (paragraph) } }
            @for exhibit in &section.exhibits { (shown(exhibit)) }
        }
        h2 id="record" { "Record" }
        p {
            "With this saved as " (Provenance::FILE) ", "
            code { "cyclestack paper --repeat " (Provenance::FILE) " --out DIR" }
            " writes every file again, byte for byte."
        }
        details { summary { "Version, arguments, seeds and core" } pre { (record.to_json()) } }
    };
    page(TITLE, include_str!("page.css"), &body)
}

fn shown(exhibit: &Exhibit) -> Markup {
    html! {
        figure {
            @match &exhibit.content {
                Content::Table { shown, .. } => {
                    figcaption {
                        b { (shown.title.as_deref().unwrap_or_default()) }
                        " " code { "tables/" (exhibit.name) }
                    }
                    div.scroll { (shown.html()) }
                    @for note in shown.caveats.iter().chain(&shown.notes) { p.note { (note) } }
                }
                Content::Figure { caption, svg } => {
                    div role="img" aria-label=(caption) { (PreEscaped(svg)) }
                    figcaption { (caption) " " code { "figures/" (exhibit.name) } }
                }
            }
        }
    }
}

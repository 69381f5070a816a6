//! One HTML page that holds every table and figure, and needs no other file.

use maud::{Markup, PreEscaped, html};

use super::answer::Answer;
use super::document::{Content, Exhibit, Section};
use crate::measure::paper::Provenance;
use crate::report::html::page;

pub(super) const TITLE: &str = "How wrong are hardware profilers?";

pub(super) fn html(
    answer: &Answer,
    sections: &[Section],
    latex: &str,
    record: &Provenance,
) -> String {
    let body = html! {
        div.answer {
            @for (paragraph, table) in answer { p { (paragraph) } @if let Some(table) = table { (table.html()) } }
        }
        p {
            "Measured by cyclestack " (record.cyclestack) ". Each workload's scores are in "
            (download("CSV", "results.csv", "")) " and " a href="results.json" download target="_blank" { "JSON" } ", and every table is in one "
            (download("LaTeX document", super::DOCUMENT, latex)) "."
        }
        nav {
            @for (index, section) in sections.iter().enumerate() {
                a href={ "#section-" (index + 1) } { (section.title) } " "
            }
            a href="#record" { "Record" }
        }
        @for (index, section) in sections.iter().enumerate() {
            h2 id={ "section-" (index + 1) } { (section.title) }
            @for paragraph in &section.paragraphs { p { (paragraph) } }
            @for exhibit in section.shown() { (shown(exhibit)) }
        }
        h2 id="record" { "Record" }
        p {
            "With " (download("this record", Provenance::FILE, &record.to_json())) ", "
            code { "cyclestack paper --repeat " (Provenance::FILE) " --out DIR" }
            " writes every file again, byte for byte."
        }
        details { summary { "Version, arguments, seeds and core" } pre { (record.to_json()) } }
        script { (PreEscaped(include_str!("page.js"))) }
    };
    page(TITLE, include_str!("page.css"), &body)
}

/// A link that saves a file. The script needs its `text`, except for CSV, which no browser shows.
fn download(words: &str, path: &str, text: &str) -> Markup {
    html! { a href=(path) download data-text=[(!path.ends_with(".csv")).then_some(text)] { (words) } }
}

fn shown(exhibit: &Exhibit) -> Markup {
    let title = match &exhibit.content {
        Content::Table(table) => table.title.as_deref().unwrap_or_default(),
        Content::Figure { title, .. } => title,
    };
    html! {
        figure {
            figcaption {
                h3 { (title) }
                span.files { @for (words, path, text) in exhibit.files() { (download(words, &path, &text)) " " } }
            }
            @match &exhibit.content {
                Content::Table(table) => {
                    (table.html())
                    @for note in table.caveats.iter().chain(&table.notes) { p.note { (note) } }
                }
                Content::Figure { caption, svgs: [page, column], .. } => {
                    div.wide role="img" aria-label=(title) { (PreEscaped(page)) }
                    div.narrow role="img" aria-label=(title) { (PreEscaped(column)) }
                    p.note { (caption) }
                }
            }
        }
    }
}

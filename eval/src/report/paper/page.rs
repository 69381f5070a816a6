//! One HTML page that holds every table and figure, and needs no other file.

use maud::{Markup, PreEscaped, html};

use super::document::{Content, Exhibit, Section};
use crate::measure::paper::Provenance;
use crate::report::html::page;

pub(super) const TITLE: &str = "How wrong are hardware profilers?";

pub(super) fn html(answer: &[String], sections: &[Section], record: &Provenance) -> String {
    let body = html! {
        div.answer { @for paragraph in answer { p { (paragraph) } } }
        p {
            "Measured by cyclestack " (record.cyclestack) ". Each workload's scores are in "
            a href="results.csv" { "CSV" } " and " a href="results.json" { "JSON" } ", and every table is in one "
            a href="main.tex" { "LaTeX document" } "."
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
            @for exhibit in &section.exhibits { (shown(exhibit)) }
        }
        h2 id="record" { "Record" }
        p {
            "With " a href=(Provenance::FILE) { "this record" } ", "
            code { "cyclestack paper --repeat " (Provenance::FILE) " --out DIR" }
            " writes every file again, byte for byte."
        }
        details { summary { "Version, arguments, seeds and core" } pre { (record.to_json()) } }
    };
    page(TITLE, include_str!("page.css"), &body)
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
                span.files { @for (words, path) in exhibit.paths() { a href=(path) { (words) } " " } }
            }
            @match &exhibit.content {
                Content::Table(table) => {
                    @if !table.rows.is_empty() { div.scroll tabindex="0" { (table.html()) } }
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

//! One self-contained page: the summary, the findings, each policy's blame, and a tree from
//! functions down to source lines and instructions. Its size does not grow with the program's.

mod tree;

use cyclestack_spec::State;
use maud::{Markup, PreEscaped, html};

use super::{Layout, fill, tables};
use crate::measure::profile::Profiled;
use crate::measure::profile::findings::Finding;
use crate::report::html::page;
use crate::report::{Colour, Table, printable};
use tree::Tree;

const MAX_FINDINGS: usize = 50;

pub(super) fn render(profiled: &Profiled, layout: &Layout) -> String {
    let all = profiled.findings();
    let (shown, rest) = all.split_at(MAX_FINDINGS.min(all.len()));
    let comparisons = tables::comparisons(profiled, layout);
    let tree = Tree::new(profiled, layout.by, shown.iter().map(|finding| finding.pc));
    let body = html! {
        (summary(profiled))
        (findings(profiled, shown, rest.len()))
        @for table in &comparisons { (comparison(table)) }
        h2 { "Cycle stacks" }
        (tree.render())
        script { (PreEscaped(include_str!("page.js"))) }
    };
    let style = [include_str!("page.css"), &colours(), &wide_rows(profiled.shown().count())];
    page(&printable(&profiled.title()), &style.concat(), &body)
}

/// Where the window has room for all columns, a row of the tree is one line. Otherwise it wraps.
fn wide_rows(columns: usize) -> String {
    format!(
        "@media (min-width:{}rem){{#tree{{--columns:minmax(0,2.2fr) repeat({columns},minmax(0,1fr)) 6.5rem;\
         --name:auto}}}}",
        32 + 9 * columns
    )
}

fn class(state: Option<State>) -> &'static str {
    state.map_or("sampled", State::name)
}

fn colours() -> String {
    let rule = |state| {
        format!(".{}{{background:{};color:{}}}", class(state), fill(state), fill(state).text())
    };
    let states: String = State::ALL.map(Some).into_iter().chain([None]).map(rule).collect();
    let (ink, paper, grid) = (Colour::INK, Colour::PAPER, Colour::GRID);
    format!("{states}:root{{--ink:{ink};--paper:{paper};--grid:{grid}}}")
}

fn summary(profiled: &Profiled) -> Markup {
    html! {
        p { (profiled.totals()) }
        @for doubt in profiled.doubts() { p { strong { (printable(&doubt)) } } }
        div.shares {
            @for (name, state, percent) in profiled.top_down() {
                span class=(state) style=(format!("width:{percent:.2}%")) title=(name) {
                    @if percent >= 10.0 { (name) }
                }
            }
        }
        p { "Top-down: " (profiled.top_down_line()) }
        @if let Some(provenance) = profiled.provenance() { p { (provenance) } }
    }
}

fn findings(profiled: &Profiled, shown: &[Finding], more: usize) -> Markup {
    html! {
        h2 { "Findings" }
        @if shown.is_empty() { p { (tables::no_findings(profiled)) } }
        ol #findings {
            @for finding in shown {
                li {
                    a href={ "#" (finding.pc) } { (printable(&tables::heading(profiled, finding))) }
                    br;
                    @for (index, text) in printable(&profiled.explanation(finding)).split('`').enumerate() {
                        @if index % 2 == 1 { code { (text) } } @else { (text) }
                    }
                }
            }
        }
        @if more > 0 { p { (more) " more with " code { "--format json" } } }
    }
}

fn comparison(table: &Table) -> Markup {
    html! {
        h2 { (table.title.as_deref().unwrap_or_default()) }
        div.blame { (table.html()) }
        @for note in &table.notes { p { (printable(note)) } }
    }
}

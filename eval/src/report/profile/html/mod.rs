//! One self-contained page: the summary, the findings, each policy's blame, and a tree from
//! functions down to source lines and instructions. Its size does not grow with the program's.

mod tree;

use cyclestack_spec::State;
use maud::{Markup, PreEscaped, html};

use super::wording::sighting;
use super::{Layout, fill, tables};
use crate::measure::profile::Profiled;
use crate::measure::profile::columns::Column;
use crate::measure::profile::findings::Finding;
use crate::report::html::page;
use crate::report::{Table, printable};
use crate::run::distinct;
use tree::Tree;

const MAX_FINDINGS: usize = 50;
/// With more columns of policies than this, the page shows one policy at a time.
const MAX_VIEWS: usize = 2;

pub(super) fn render(profiled: &Profiled, layout: &Layout) -> String {
    let all = profiled.findings();
    let (shown, rest) = all.split_at(MAX_FINDINGS.min(all.len()));
    let comparisons = tables::comparisons(profiled, layout);
    let tree = Tree::new(profiled, layout.by, shown.iter().map(|finding| finding.pc));
    let body = html! {
        (summary(profiled))
        nav {
            a href="#found" { "Findings" }
            @for (index, table) in comparisons.iter().enumerate() {
                a href={ "#blame-" (index) } { (table.title.as_deref().unwrap_or_default()) }
            }
            a href="#stacks" { (tree.title()) }
        }
        (findings(profiled, shown, rest.len()))
        @for (index, table) in comparisons.iter().enumerate() { (comparison(index, table)) }
        h2 #stacks { (tree.title()) }
        (picker(profiled))
        (tree.render())
        script { (PreEscaped(include_str!("page.js"))) }
    };
    page(&printable(&profiled.title()), &[include_str!("page.css"), &colours()].concat(), &body)
}

/// Chooses the policy whose parts of the page are shown. Each has its name as `data-policy`.
fn picker(profiled: &Profiled) -> Markup {
    let policies = distinct(profiled.views().iter().filter_map(Column::policy));
    html! {
        @if profiled.views().len() > MAX_VIEWS {
            p { label { "Policy " select autocomplete="off" { @for name in policies { option value=(name) { (printable(name)) } } } } }
        }
    }
}

fn class(state: Option<State>) -> &'static str {
    state.map_or("sampled", State::name)
}

fn colours() -> String {
    let rule = |state| {
        format!(".{}{{background:{};color:{}}}", class(state), fill(state), fill(state).text())
    };
    State::ALL.map(Some).into_iter().chain([None]).map(rule).collect()
}

fn summary(profiled: &Profiled) -> Markup {
    let doubts = profiled.doubts();
    html! {
        p { (profiled.totals()) }
        div.shares {
            @for (name, state, percent) in profiled.top_down() {
                span class=(state) style=(format!("width:{percent:.2}%")) title=(name) {
                    @if percent >= 10.0 { (name) }
                }
            }
        }
        @for line in profiled.summary() { p.doubt[doubts.contains(&line)] { (printable(&line)) } }
    }
}

fn findings(profiled: &Profiled, shown: &[Finding], more: usize) -> Markup {
    html! {
        h2 #found { "Findings" }
        @if shown.is_empty() { p { (tables::no_findings(profiled)) } } @else { (picker(profiled)) }
        ol #findings {
            @for finding in shown {
                li {
                    a href={ "#" (finding.pc) } { (printable(&tables::heading(profiled, finding))) }
                    br;
                    @for (index, text) in printable(&profiled.exact_explanation(finding)).split('`').enumerate() {
                        @if index % 2 == 1 { code { (text) } } @else { (text) }
                    }
                    @for seen in &finding.sightings {
                        span data-policy=(seen.policy) { " " (printable(&sighting(finding, seen))) }
                    }
                }
            }
        }
        @if more > 0 { p { (more) " more with " code { "--format json" } } }
    }
}

fn comparison(index: usize, table: &Table) -> Markup {
    html! {
        h2 id={ "blame-" (index) } { (table.title.as_deref().unwrap_or_default()) }
        div.blame { (table.html()) }
        @for note in &table.notes { p { (printable(note)) } }
    }
}

//! One self-contained page: the summary, the findings, and a sortable tree from functions down
//! to source lines and instructions.

use cyclestack_spec::{Pc, State};
use maud::{Markup, PreEscaped, html};
use rustc_hash::FxHashMap;

use super::{Layout, fill, gloss, tables};
use crate::measure::profile::columns::Column;
use crate::measure::profile::places::Place;
use crate::measure::profile::{By, Profiled};
use crate::report::html::page;
use crate::report::profile::wording::{count, whole};
use crate::report::{Colour, printable};

pub(super) fn render(profiled: &Profiled, layout: &Layout) -> String {
    let tree = Tree::new(profiled, layout.by);
    let title = printable(&profiled.title());
    let body = html! {
        (summary(profiled))
        (findings(profiled))
        h2 { "Cycle stacks" }
        (tree.render())
        script { (PreEscaped(include_str!("page.js"))) }
    };
    page(&title, &(include_str!("page.css").to_owned() + &colours()), &body)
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

fn findings(profiled: &Profiled) -> Markup {
    let findings = profiled.findings();
    html! {
        h2 { "Findings" }
        @if findings.is_empty() { p { (tables::NO_FINDINGS) } }
        ol {
            @for finding in &findings {
                li {
                    a href={ "#" (finding.pc) } { (printable(&tables::heading(profiled, finding))) }
                    br;
                    (printable(&profiled.explanation(finding)))
                }
            }
        }
    }
}

/// The places of each level, costliest first.
struct Tree<'a> {
    profiled: &'a Profiled,
    levels: Vec<Vec<Place>>,
    /// The places of the next level, by a level and an index in it.
    children: FxHashMap<(usize, usize), Vec<usize>>,
    /// The share that fills a bar, in percent.
    largest: f64,
}

impl<'a> Tree<'a> {
    fn new(profiled: &'a Profiled, top: Option<By>) -> Tree<'a> {
        let levels: &[By] = match top.or(profiled.knows(By::Function).then_some(By::Function)) {
            Some(By::Function) if profiled.knows(By::Line) => &[By::Function, By::Line],
            Some(By::Function) => &[By::Function],
            Some(By::Line) => &[By::Line],
            Some(By::Block) | None => &[By::Block],
            Some(By::Instruction) => &[],
        };
        let levels: Vec<_> =
            levels.iter().chain([&By::Instruction]).map(|&by| profiled.ranked(by)).collect();
        let mut children: FxHashMap<_, Vec<usize>> = FxHashMap::default();
        for (level, pair) in levels.windows(2).enumerate() {
            let parents = pair[0].iter().enumerate();
            let parent_of: FxHashMap<Pc, usize> = parents
                .flat_map(|(index, place)| place.members.iter().map(move |&pc| (pc, index)))
                .collect();
            for (index, child) in pair[1].iter().enumerate() {
                children.entry((level, parent_of[&child.pc])).or_default().push(index);
            }
        }
        let largest =
            levels[0].iter().map(|place| place.weight(profiled.shown())).fold(0.0, f64::max);
        Tree { profiled, levels, children, largest }
    }

    fn render(&self) -> Markup {
        let (profiled, top) = (self.profiled, &self.levels[0]);
        let names = self.levels.iter().filter_map(|places| Some(places.first()?.by.name()));
        let header = [names.collect::<Vec<_>>().join(" › ")].into_iter();
        let header = header.chain(profiled.shown().map(Column::name)).chain(["runs".into()]);
        html! {
            @for verdict in profiled.views().iter().filter_map(|view| tables::verdict(profiled, view, top)) {
                p { (printable(&verdict)) }
            }
            p.legend {
                @for state in State::ALL { span { i class=(state) {} (state) (gloss(state)) } }
                span { "Select a row to open it, and a heading to sort." }
            }
            div #tree style={ "--columns:" (profiled.shown().count()) } {
                div.row #headings { @for name in header { button { (printable(&name)) } } }
                div.children { @for index in 0..top.len() { (self.node(0, index)) } }
            }
        }
    }

    fn node(&self, level: usize, index: usize) -> Markup {
        let (profiled, place) = (self.profiled, &self.levels[level][index]);
        let runs =
            place.members.iter().map(|&pc| profiled.activity(pc).executions).max().unwrap_or(0);
        // What each heading sorts by: address, cycles and runs.
        let cycles = profiled.shown().map(|column| format!("{:.3}", place.stack(column).cycles()));
        let keys: Vec<_> =
            [place.pc.0.to_string()].into_iter().chain(cycles).chain([runs.to_string()]).collect();
        let row = html! {
            (self.name(level, place))
            @for column in profiled.shown() { (self.cell(column, place)) }
            span.number { (count(runs)) }
        };
        html! {
            @match self.children.get(&(level, index)) {
                Some(children) => details data-keys=(keys.join(" ")) open[index == 0] {
                    summary.row { (row) }
                    div.children { @for &child in children { (self.node(level + 1, child)) } }
                },
                None => div.row id=(place.pc) data-keys=(keys.join(" ")) { (row) },
            }
        }
    }

    fn name(&self, level: usize, place: &Place) -> Markup {
        let (profiled, location) = (self.profiled, self.profiled.location(place.pc));
        let context = match (level, place.by) {
            (0, _) => profiled.context(place),
            (_, By::Line) => location.source.clone().unwrap_or_default(),
            _ => String::new(),
        };
        let holder = tables::holder(profiled, place).filter(|_| place.by == By::Instruction);
        html! {
            span.name style={ "--level:" (level) } title=(printable(&tables::full_name(profiled, place))) {
                (printable(&profiled.label(place))) " " small { (printable(&context)) }
                @if let Some((holder, text)) = holder {
                    br;
                    small { "holder: " a href={ "#" (holder) } { (printable(&text)) } }
                }
            }
        }
    }

    fn cell(&self, column: &Column, place: &Place) -> Markup {
        let stack = place.stack(column);
        let parts = stack
            .parts()
            .map(|(part, cycles)| format!("{} {} cycles", part.label(), whole(cycles)));
        html! {
            span.cell title=(parts.collect::<Vec<_>>().join("\n")) {
                span.number { (format!("{:.1}%", place.percent(column))) }
                span.bar {
                    @for (state, cycles) in stack.states() {
                        @let width = 100.0 * column.percent(cycles) / self.largest;
                        @if width >= 0.05 { i class=(class(state)) style=(format!("width:{width:.1}%")) {} }
                    }
                }
                small { (stack.main_loss()) }
            }
        }
    }
}

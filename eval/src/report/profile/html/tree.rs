//! The page's tree of places. The costliest get a row, until the bytes set aside for rows are spent.

use std::collections::BTreeSet;

use cyclestack_spec::Pc;
use maud::{Markup, html};
use rustc_hash::FxHashMap;

use super::class;
use crate::measure::profile::columns::Column;
use crate::measure::profile::places::{Place, rank};
use crate::measure::profile::{By, Profiled};
use crate::report::printable;
use crate::report::profile::wording::{count, counted, whole};
use crate::report::profile::{gloss, legend, tables};

/// The bytes for the rows of the top level. Each function adds to them, up to the most, so that
/// a large program's functions can still be found by name.
const TOP_BYTES: usize = 1_200_000;
const BYTES_PER_FUNCTION: usize = 700;
const MAX_TOP_BYTES: usize = 4_000_000;
/// The bytes for instructions, and for the rows that lead to them.
const INSTRUCTION_BYTES: usize = 1_400_000;
/// What a row with children takes besides itself: its frame, and the line on those left out.
const FRAME_BYTES: usize = 170;
/// The costliest place starts open, unless it has more instructions than this.
const OPEN_INSTRUCTIONS: usize = 40;
/// The least share of a column that a tooltip lists, in percent.
const TOOLTIP_PCT: f64 = 0.005;

pub(super) struct Tree<'a> {
    profiled: &'a Profiled,
    /// From the top down to instructions.
    levels: Vec<Level>,
    /// The share that fills a bar, in percent.
    largest: f64,
}

struct Level {
    by: By,
    /// Costliest first.
    places: Vec<Place>,
    /// The index of each instruction's place.
    index_of: FxHashMap<Pc, usize>,
    /// Whether each place has a row.
    kept: Vec<bool>,
}

impl Level {
    fn new(profiled: &Profiled, by: By) -> Level {
        let places = profiled.ranked(by);
        let members = places.iter().enumerate();
        let members = members.flat_map(|(at, place)| place.members.iter().map(move |&pc| (pc, at)));
        Level { by, index_of: members.collect(), kept: vec![false; places.len()], places }
    }

    fn left_out(&self) -> Vec<&Place> {
        self.places.iter().zip(&self.kept).filter(|(_, kept)| !**kept).map(|it| it.0).collect()
    }
}

impl<'a> Tree<'a> {
    /// The instructions that are `linked` to get a row whatever their cost.
    pub fn new(profiled: &'a Profiled, top: Option<By>, linked: impl Iterator<Item = Pc>) -> Self {
        let levels: &[By] = match top.or(profiled.knows(By::Function).then_some(By::Function)) {
            Some(By::Function) if profiled.knows(By::Line) => &[By::Function, By::Line],
            Some(By::Function) => &[By::Function],
            Some(By::Line) => &[By::Line],
            Some(By::Block) | None => &[By::Block],
            Some(By::Instruction) => &[],
        };
        let levels: Vec<_> =
            levels.iter().chain([&By::Instruction]).map(|&by| Level::new(profiled, by)).collect();
        let (top, last) = (&levels[0], levels.len() - 1);
        let largest = top.places.iter().map(|it| it.weight(profiled.shown())).fold(0.0, f64::max);
        let functions = if top.by == By::Function { top.places.len() } else { 0 };
        let mut tree = Tree { profiled, levels, largest };
        for pc in linked {
            tree.keep(last, pc);
        }
        tree.keep_costliest(0, (functions * BYTES_PER_FUNCTION).clamp(TOP_BYTES, MAX_TOP_BYTES));
        tree.keep_costliest(last, INSTRUCTION_BYTES);
        tree
    }

    /// A place counts by its largest share, be that exact or a policy's.
    fn keep_costliest(&mut self, level: usize, bytes: usize) {
        let weighed = |place: &Place| (place.pc, place.weight(self.profiled.shown()));
        let mut places: Vec<_> = self.levels[level].places.iter().map(weighed).collect();
        rank(&mut places, |&(_, weight)| weight);
        let mut spent = 0;
        for (pc, _) in places {
            spent += self.keep(level, pc);
            if spent >= bytes {
                break;
            }
        }
    }

    /// Gives a row to the places of `pc`, from the top down to `level`. Returns the bytes added.
    fn keep(&mut self, level: usize, pc: Pc) -> usize {
        let mut bytes = 0;
        for depth in 0..=level {
            let Level { by, places, index_of, kept } = &self.levels[depth];
            if let Some(&index) = index_of.get(&pc).filter(|&&index| !kept[index]) {
                bytes += self.node(depth, &places[index], None).0.len();
                bytes += if *by == By::Instruction { 0 } else { FRAME_BYTES };
                self.levels[depth].kept[index] = true;
            }
        }
        bytes
    }

    fn has_row(&self, pc: Pc) -> bool {
        self.levels.last().is_some_and(|it| it.index_of.get(&pc).is_some_and(|&at| it.kept[at]))
    }

    pub fn title(&self) -> String {
        format!("Cycle stacks by {}", self.levels[0].by.name())
    }

    pub fn render(&self) -> Markup {
        let (profiled, top) = (self.profiled, &self.levels[0]);
        let names: Vec<_> = self.levels.iter().map(|level| level.by.name()).collect();
        html! {
            @for view in profiled.views() {
                @if let Some(verdict) = tables::verdict(profiled, view, &top.places) {
                    p data-policy=[view.policy()] { "By " (top.by.name()) ", " (printable(&verdict)) }
                }
            }
            (self.omissions())
            p.legend {
                @for state in legend(profiled) { span { i class=(class(state)) {} (gloss(state)) } }
                span { "Select a row to open it, and a heading to sort." }
            }
            p.tools {
                input #search type="search" aria-label="Search" placeholder="Function, source or address";
                button #collapse { "Collapse all" }
                span #matches role="status" {}
            }
            div #tree {
                div.row #headings {
                    button { (names.join(" › ")) }
                    @for column in profiled.shown() { button data-policy=[column.policy()] { (printable(&column.name())) } }
                    button { "runs" }
                }
                (self.children(0, 0..top.places.len()))
            }
        }
    }

    fn omissions(&self) -> Markup {
        let cuts = self.levels.iter().map(|level| (level, level.left_out()));
        let cuts: Vec<_> = cuts.filter(|(_, rest)| !rest.is_empty()).collect();
        html! {
            @if !cuts.is_empty() {
                p #omitted {
                    "To stay small, this page leaves out the cheapest "
                    @for (index, (level, rest)) in cuts.iter().enumerate() {
                        @if index > 0 { "; " }
                        (count(rest.len() as u64)) " of "
                        (counted(level.places.len() as u64, level.by.name())) " (" (self.shares(rest)) ")"
                    }
                    ". Each row still counts all its time. "
                    code { "--format csv" } " gives every instruction."
                }
            }
        }
    }

    /// As in `1.2% at dispatch, 0.9% at commit`.
    fn shares(&self, places: &[&Place]) -> String {
        let share = |&stage| {
            let percent = places.iter().map(|place| place.percent(self.profiled.exact(stage)));
            format!("{:.1}% at {stage}", percent.sum::<f64>())
        };
        self.profiled.stages.iter().map(share).collect::<Vec<_>>().join(", ")
    }

    /// The rows of those of these places that have one, and a line on the others.
    fn children(&self, depth: usize, indices: impl Iterator<Item = usize>) -> Markup {
        let Level { by, places, kept, .. } = &self.levels[depth];
        let (shown, rest): (Vec<_>, Vec<_>) = indices.partition(|&index| kept[index]);
        let rest: Vec<_> = rest.into_iter().map(|index| &places[index]).collect();
        html! {
            div.children {
                @for index in shown {
                    (self.node(depth, &places[index], self.below(depth, &places[index])))
                }
                @if !rest.is_empty() {
                    div.rest { (counted(rest.len() as u64, by.name())) " left out: " (self.shares(&rest)) }
                }
            }
        }
    }

    /// The children of a place, if any has a row.
    fn below(&self, depth: usize, place: &Place) -> Option<Markup> {
        let next = self.levels.get(depth + 1)?;
        let indices: BTreeSet<_> = place.members.iter().map(|pc| next.index_of[pc]).collect();
        let any = indices.iter().any(|&index| next.kept[index]);
        any.then(|| self.children(depth + 1, indices.into_iter()))
    }

    fn node(&self, depth: usize, place: &Place, children: Option<Markup>) -> Markup {
        let profiled = self.profiled;
        let runs =
            place.members.iter().map(|&pc| profiled.activity(pc).executions).max().unwrap_or(0);
        // What each heading sorts by: address, cycles and runs.
        let cycles = profiled.shown().map(|column| format!("{:.2}", place.stack(column).cycles()));
        let keys: Vec<_> =
            [place.pc.to_string()].into_iter().chain(cycles).chain([runs.to_string()]).collect();
        let row = html! {
            (self.name(depth, place))
            @for column in profiled.shown() { (self.cell(column, place)) }
            span.number { @if !profiled.recorded { (count(runs)) } }
        };
        let costliest = std::ptr::eq(place, &self.levels[depth].places[0]);
        html! {
            @match children {
                Some(children) => details data-keys=(keys.join(" ")) open[costliest && place.members.len() <= OPEN_INSTRUCTIONS] {
                    summary.row { (row) }
                    (children)
                },
                None => div.row id=[(place.by == By::Instruction).then_some(place.pc)] data-keys=(keys.join(" ")) { (row) },
            }
        }
    }

    fn name(&self, depth: usize, place: &Place) -> Markup {
        let profiled = self.profiled;
        let context = match (depth, place.by) {
            (0, _) => profiled.context(place),
            (_, By::Line) => profiled.location(place.pc).source().unwrap_or_default().into(),
            _ => String::new(),
        };
        let holder = (place.by == By::Instruction).then(|| tables::holder(profiled, place));
        html! {
            span.name {
                (printable(&profiled.label(place)))
                @if !context.is_empty() { " " small { (printable(&context)) } }
                @if let Some((holder, text)) = holder.flatten() {
                    small.holder {
                        "holder: "
                        a href=[self.has_row(holder).then(|| format!("#{holder}"))] { (printable(&text)) }
                    }
                }
            }
        }
    }

    fn cell(&self, column: &Column, place: &Place) -> Markup {
        let stack = place.stack(column);
        let parts = stack.parts().filter(|&(_, cycles)| column.percent(cycles) >= TOOLTIP_PCT);
        let parts =
            parts.map(|(part, cycles)| format!("{} {} cycles", part.label(), whole(cycles)));
        let widths = stack
            .states()
            .map(|(state, cycles)| (state, 100.0 * column.percent(cycles) / self.largest));
        let widths: Vec<_> = widths.filter(|&(_, width)| width >= 0.2).collect();
        html! {
            span.cell data-policy=[column.policy()] title=[parts.reduce(|parts, part| parts + "\n" + &part)] {
                (format!("{:5.1}%", place.percent(column)))
                @if !widths.is_empty() {
                    span.bar {
                        @for (state, width) in widths {
                            i class=(class(state)) style=(format!("width:{width:.1}%")) {}
                        }
                    }
                }
                small { (stack.main_loss()) }
            }
        }
    }
}

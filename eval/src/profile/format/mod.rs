//! A profile in each format.

mod csv;
mod folded;
mod html;
pub(super) mod json;
mod pprof;
pub(super) mod screen;
mod svg;
mod tables;
mod terminal;

use std::io::{self, Write};

use cyclestack_spec::State;

pub(crate) use screen::Screen;

use super::{By, Profiled};
use crate::report::palette::Colour;
use crate::table;

/// A format for profiles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// Bars and findings, for a terminal
    #[default]
    Table,
    /// One row for each stage, place, state and causes
    Csv,
    /// Everything, for scripts
    Json,
    /// For a README or a pull request
    Markdown,
    /// For a paper; needs the booktabs package
    Latex,
    /// One page, from functions down to instructions
    Html,
    /// A figure of the costliest places
    Svg,
    /// For pprof
    Pprof,
    /// For flame graphs
    Folded,
}

impl Format {
    /// Whether it shows findings or holders.
    pub fn needs_activity(self) -> bool {
        !matches!(self, Format::Csv | Format::Svg | Format::Pprof | Format::Folded)
    }
}

/// How much of a profile is shown.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layout {
    /// With none, formats for people give functions and then instructions.
    pub by: Option<By>,
    /// The most rows in a table for people.
    pub top: Option<usize>,
    pub screen: Screen,
}

impl Layout {
    fn by(&self) -> By {
        self.by.unwrap_or(By::Instruction)
    }

    fn rows(&self) -> usize {
        self.top.unwrap_or(20)
    }

    /// The rows of what shares the first screen: the functions, and the findings.
    fn brief_rows(&self) -> usize {
        self.top.unwrap_or(6)
    }

    /// The table before the findings and the one after them, each with its rows.
    fn sections(&self, profiled: &Profiled) -> [Option<(By, usize)>; 2] {
        let functions = profiled.knows(By::Function).then_some((By::Function, self.brief_rows()));
        match self.by {
            Some(by) => [Some((by, self.rows())), None],
            None => [functions, Some((By::Instruction, self.rows()))],
        }
    }
}

pub(crate) fn write(
    profiled: &Profiled,
    format: Format,
    layout: &Layout,
    out: &mut dyn Write,
) -> io::Result<()> {
    let tables = |format| table::render_all(&tables::all(profiled, layout), format);
    let text = match format {
        Format::Table => terminal::render(profiled, layout),
        Format::Csv => csv::table(profiled, layout.by()).render(table::Format::Csv),
        Format::Json => json::render(profiled, layout.by()),
        Format::Markdown => tables(table::Format::Markdown),
        Format::Latex => tables(table::Format::Latex),
        Format::Html => html::render(profiled, layout),
        Format::Svg => svg::render(profiled, layout),
        Format::Folded => folded::render(profiled, layout.by()),
        Format::Pprof => return pprof::write(profiled, out),
    };
    out.write_all(text.as_bytes())
}

/// Rounds amounts to whole cycles so that the errors do not add up.
#[derive(Default)]
struct Rounder {
    sum: f64,
}

impl Rounder {
    fn whole(&mut self, cycles: f64) -> u64 {
        let before = self.sum.round();
        self.sum += cycles;
        (self.sum.round() - before) as u64
    }
}

/// The colour of time in a state, or of time whose state a policy does not record.
fn fill(state: Option<State>) -> Colour {
    state.map_or(Colour::INK, Colour::of)
}

/// What a legend adds to a state's name.
fn gloss(state: State) -> &'static str {
    match state {
        State::Base => " (useful work)",
        State::Stall => " (held up)",
        State::Flush => " (wrong path, refill)",
        State::Starved => " (nothing arrived)",
    }
}

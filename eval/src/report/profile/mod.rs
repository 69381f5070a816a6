//! A profile in each format.

mod csv;
mod diff;
mod folded;
mod html;
mod json;
mod pprof;
mod screen;
mod svg;
mod tables;
mod terminal;
mod wording;

use std::io::{self, Write};

use cyclestack_spec::State;

pub(crate) use diff::Diff;
pub(crate) use screen::Screen;

use crate::measure::profile::{By, Profiled};
use crate::report::Colour;
use crate::report::table::{self, Format};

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
    let text = match format {
        Format::Table => terminal::render(profiled, layout),
        Format::Csv => return csv::write(profiled, layout.by(), out),
        Format::Json => return json::write(profiled, layout.by(), out),
        Format::Markdown | Format::Latex => {
            table::render_all(&tables::all(profiled, layout), format)
        }
        Format::Html => html::render(profiled, layout),
        Format::Svg => svg::render(profiled, layout),
        Format::Folded => return folded::write(profiled, layout.by(), out),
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

/// What a legend says of that colour.
fn gloss(state: Option<State>) -> &'static str {
    match state {
        Some(State::Base) => "base (useful work)",
        Some(State::Stall) => "stall (held up)",
        Some(State::Flush) => "flush (wrong path, refill)",
        Some(State::Starved) => "starved (nothing arrived)",
        None => "sampled (the policy records no state)",
    }
}

/// The colours that a legend must explain.
fn legend(profiled: &Profiled) -> impl Iterator<Item = Option<State>> {
    let mut states = profiled.shown().flat_map(|column| column.total.states());
    let stateless = states.any(|(state, _)| state.is_none());
    State::ALL.map(Some).into_iter().chain(stateless.then_some(None))
}

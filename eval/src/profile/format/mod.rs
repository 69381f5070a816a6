//! A profile in each format.

mod csv;
mod screen;
mod tables;
mod terminal;

use cyclestack_spec::State;

pub(crate) use screen::Screen;

use super::{By, Profiled};
use crate::table;

/// A format for profiles.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// Bars and findings, for a terminal
    #[default]
    Table,
    /// One row for each stage, place, state and causes
    Csv,
    /// For a README or a pull request
    Markdown,
    /// For a paper; needs the booktabs package
    Latex,
}

impl Format {
    /// Whether it shows findings or holders.
    pub fn needs_activity(self) -> bool {
        !matches!(self, Format::Csv)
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

    pub(super) fn rows(&self) -> usize {
        self.top.unwrap_or(20)
    }

    /// The rows of what shares the first screen: the functions, and the findings.
    fn brief_rows(&self) -> usize {
        self.top.unwrap_or(6)
    }

    /// The table that leads, with its rows, and the one that follows the findings.
    fn sections(&self, profiled: &Profiled) -> (Option<(By, usize)>, Option<(By, usize)>) {
        match self.by {
            Some(by) => (Some((by, self.rows())), None),
            None => (
                profiled.knows(By::Function).then_some((By::Function, self.brief_rows())),
                Some((By::Instruction, self.rows())),
            ),
        }
    }
}

pub(crate) fn render(profiled: &Profiled, format: Format, layout: &Layout) -> Vec<u8> {
    let tables = |format| table::render_all(&tables::all(profiled, layout), format);
    match format {
        Format::Table => terminal::render(profiled, layout).into(),
        Format::Csv => csv::table(profiled, layout.by()).render(table::Format::Csv).into(),
        Format::Markdown => tables(table::Format::Markdown).into(),
        Format::Latex => tables(table::Format::Latex).into(),
    }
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

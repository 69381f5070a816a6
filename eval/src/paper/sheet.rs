//! A table whose intervals and marks share a cell for people, and have columns of their own in CSV.

use super::published::Published;
use crate::overhead::tables::{significant, with_interval};
use crate::statistics::Estimate;
use crate::table::{Cell, Table};

pub(super) enum Entry {
    Text(String),
    Count(Option<u64>),
    Percent(Option<f64>),
    /// A percentage with its interval.
    Estimate(Option<Estimate>),
    /// A percentage that may be tiny, and keeps three digits.
    Small(Option<f64>),
    /// The same with its interval.
    SmallEstimate(Option<Estimate>),
    Published(Option<Published>),
}

impl Entry {
    pub fn text(text: impl ToString) -> Entry {
        Entry::Text(text.to_string())
    }

    fn shown(&self) -> Cell {
        let figure = |text: Option<String>| text.map_or(Cell::Blank, Cell::Figure);
        match self {
            Entry::Text(text) => Cell::text(text),
            Entry::Count(count) => count.map_or(Cell::Blank, Cell::Integer),
            Entry::Percent(value) => Cell::number(*value, 2),
            Entry::Estimate(estimate) => figure(estimate.map(|estimate| estimate.to_string())),
            Entry::Small(value) => significant(*value, 1),
            Entry::SmallEstimate(estimate) => figure(estimate.map(with_interval)),
            Entry::Published(published) => figure(published.map(|figure| figure.to_string())),
        }
    }

    /// Each cell, with what its column adds to the name.
    fn data(&self) -> Vec<(&'static str, Cell)> {
        let number = |value| significant(value, 6);
        match self {
            Entry::Text(_) | Entry::Count(_) => vec![("", self.shown())],
            Entry::Percent(value) | Entry::Small(value) => vec![("", number(*value))],
            Entry::Estimate(estimate) | Entry::SmallEstimate(estimate) => vec![
                ("", number(estimate.map(|estimate| estimate.mean))),
                ("_margin", number(estimate.and_then(Estimate::margin))),
            ],
            Entry::Published(published) => vec![
                (
                    "",
                    published.map_or(Cell::Blank, |figure| Cell::Figure(figure.value.to_string())),
                ),
                ("_mark", published.map_or(Cell::Blank, |figure| Cell::text(figure.mark))),
            ],
        }
    }
}

pub(super) struct Sheet {
    title: String,
    header: Vec<String>,
    rows: Vec<Vec<Entry>>,
    notes: Vec<String>,
}

impl Sheet {
    pub fn new(
        title: impl ToString,
        header: impl IntoIterator<Item = impl ToString>,
        rows: impl IntoIterator<Item = Vec<Entry>>,
    ) -> Sheet {
        Sheet {
            title: title.to_string(),
            header: header.into_iter().map(|name| name.to_string()).collect(),
            rows: rows.into_iter().collect(),
            notes: Vec::new(),
        }
    }

    pub fn noted(mut self, notes: impl IntoIterator<Item = impl ToString>) -> Sheet {
        self.notes.extend(notes.into_iter().map(|note| note.to_string()));
        self
    }

    pub fn shown(&self) -> Table {
        let mut table = Table::new(&self.header).titled(&self.title);
        self.rows.iter().for_each(|row| table.push(row.iter().map(Entry::shown)));
        table.notes.clone_from(&self.notes);
        table
    }

    pub fn data(&self) -> Table {
        let header = self.header.iter().enumerate().flat_map(|(column, name)| {
            let name = name.replace('%', "pct").replace(['(', ')'], "").replace([' ', '/'], "_");
            let parts = self.rows.first().map_or(vec![("", Cell::Blank)], |row| row[column].data());
            parts.into_iter().map(move |(suffix, _)| name.to_lowercase() + suffix)
        });
        let mut table = Table::new(header);
        for row in &self.rows {
            table.push(row.iter().flat_map(Entry::data).map(|(_, cell)| cell));
        }
        table
    }
}

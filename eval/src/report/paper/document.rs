//! What a paper is made of, before it is put in any format.

use cyclestack_spec::Caveat;

use crate::report::chart::{self, Panel};
use crate::report::{Format, Table, caveats};
use crate::run::in_order;

/// The words that stand over those columns whose names were made for scripts.
const HEADINGS: [(&str, &str); 10] = [
    ("on", "worst workload"),
    ("both", "both problems"),
    ("paired_by", "paired by"),
    ("difference_pct", "difference"),
    ("ci_low_pct", "95% interval, from"),
    ("ci_high_pct", "to"),
    ("p", "p-value"),
    ("holm_p", "after Holm's correction"),
    ("pipeline", "pipeline bytes"),
    ("sample", "sample bytes"),
];

pub(super) struct Section {
    pub title: &'static str,
    pub paragraphs: Vec<String>,
    pub exhibits: Vec<Exhibit>,
}

impl Section {
    /// The exhibits that have something to show. The others only get their files.
    pub fn shown(&self) -> impl Iterator<Item = &Exhibit> {
        self.exhibits.iter().filter(|exhibit| !exhibit.empty)
    }
}

pub(super) struct Exhibit {
    /// The stem of its files' names.
    pub name: &'static str,
    pub content: Content,
    /// Its figures for scripts. Those of a figure are for each workload.
    data: Table,
    pub basis: Basis,
    empty: bool,
}

pub(super) enum Content {
    Table(Table),
    Figure {
        title: String,
        caption: String,
        /// Across a page, and in a column.
        svgs: [String; 2],
    },
}

/// The measurements that an exhibit shows. They decide its caveats, and what it says of cut runs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Basis {
    /// The main experiment, by instruction.
    Main,
    Granularities,
    /// Where regions stand for a long run.
    Shortened,
    Triggers,
    /// The slowdown, with the main experiment's errors.
    Interrupts,
    /// None: it follows from the core's parameters.
    Parameters,
}

impl Exhibit {
    /// A table for people, and the same figures for scripts.
    pub fn with_data(name: &'static str, mut shown: Table, data: Table) -> Exhibit {
        for (name, words) in HEADINGS {
            shown.header.iter_mut().filter(|it| *it == name).for_each(|it| *it = words.into());
        }
        let empty = shown.rows.is_empty();
        Exhibit { name, content: Content::Table(shown), data, basis: Basis::Main, empty }
    }

    pub fn table(name: &'static str, table: Table) -> Exhibit {
        let data = table.for_scripts();
        Exhibit::with_data(name, table, data)
    }

    pub fn figure(
        name: &'static str,
        (title, caption): (&str, &str),
        panels: Vec<Panel>,
        data: Table,
    ) -> Exhibit {
        let empty = panels.iter().all(Panel::is_empty);
        let (title, caption, svgs) = (title.into(), caption.into(), chart::svgs(panels));
        Exhibit {
            name,
            content: Content::Figure { title, caption, svgs },
            data,
            basis: Basis::Main,
            empty,
        }
    }

    pub fn of(self, basis: Basis) -> Exhibit {
        Exhibit { basis, ..self }
    }

    /// Adds these sentences on how the runs were cut, and the caveats of these inputs.
    pub fn qualify(&mut self, mut words: Vec<String>, inputs: &[(&str, &[Caveat])]) {
        words.extend(caveats::words(inputs.iter().copied()));
        match &mut self.content {
            Content::Figure { caption, .. } => {
                caption.extend(words.iter().map(|it| format!(" {it}")))
            }
            Content::Table(shown) => shown.caveats = words,
        }
        if self.data.header.iter().all(|name| name != "caveats") {
            let all = in_order(inputs.iter().flat_map(|(_, caveats)| caveats.iter().copied()));
            self.data = std::mem::take(&mut self.data).with_column("caveats", caveats::cell(&all));
        }
    }

    /// Its files: what each is in words, its path in the folder, and its text.
    pub fn files(&self) -> [(&'static str, String, String); 3] {
        let (name, data) = (self.name, self.data.render(Format::Csv));
        match &self.content {
            Content::Table(shown) => [
                ("CSV", format!("tables/{name}.csv"), data),
                ("LaTeX", format!("tables/{name}.tex"), shown.render(Format::Latex)),
                ("Markdown", format!("tables/{name}.md"), shown.render(Format::Markdown)),
            ],
            Content::Figure { svgs: [page, column], .. } => [
                ("data as CSV", format!("figures/{name}.csv"), data),
                ("SVG", format!("figures/{name}.svg"), page.clone()),
                ("SVG for one column", format!("figures/{name}.column.svg"), column.clone()),
            ],
        }
    }
}

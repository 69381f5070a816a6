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

pub(super) struct Exhibit {
    /// The stem of its files' names.
    pub name: &'static str,
    pub content: Content,
    /// Its figures for scripts. Those of a figure are for each workload.
    data: Table,
    pub basis: Basis,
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
        Exhibit { name, content: Content::Table(shown), data, basis: Basis::Main }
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
        let (title, caption, svgs) = (title.into(), caption.into(), chart::svgs(panels));
        Exhibit {
            name,
            content: Content::Figure { title, caption, svgs },
            data,
            basis: Basis::Main,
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

    /// Its files: what each is, in words, and its path in the folder.
    pub fn paths(&self) -> [(&'static str, String); 3] {
        let name = self.name;
        match self.content {
            Content::Table(_) => [("CSV", "csv"), ("LaTeX", "tex"), ("Markdown", "md")]
                .map(|(words, extension)| (words, format!("tables/{name}.{extension}"))),
            Content::Figure { .. } => {
                [("data as CSV", ".csv"), ("SVG", ".svg"), ("SVG for one column", ".column.svg")]
                    .map(|(words, end)| (words, format!("figures/{name}{end}")))
            }
        }
    }

    /// The text of each of [`Exhibit::paths`].
    pub fn texts(&self) -> [String; 3] {
        let [second, third] = match &self.content {
            Content::Table(shown) => [Format::Latex, Format::Markdown].map(|it| shown.render(it)),
            Content::Figure { svgs, .. } => svgs.clone(),
        };
        [self.data.render(Format::Csv), second, third]
    }
}

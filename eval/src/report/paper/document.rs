//! What a paper is made of, before it is put in any format.

use cyclestack_spec::Caveat;

use crate::report::chart::{self, Panel};
use crate::report::{Table, caveats};
use crate::run::in_order;

pub(super) struct Section {
    pub title: &'static str,
    pub paragraphs: Vec<String>,
    pub exhibits: Vec<Exhibit>,
}

pub(super) struct Exhibit {
    /// The stem of its files' names.
    pub name: &'static str,
    pub content: Content,
}

pub(super) enum Content {
    /// A table for people, and the same figures for scripts.
    Table {
        shown: Box<Table>,
        data: Box<Table>,
    },
    Figure {
        caption: String,
        svg: String,
    },
}

impl Exhibit {
    /// Adds the caveats of these inputs.
    pub fn qualify(&mut self, inputs: &[(&str, &[Caveat])]) {
        let words = caveats::words(inputs.iter().copied());
        match &mut self.content {
            Content::Figure { caption, .. } => {
                caption.extend(words.iter().map(|it| format!(" {it}")))
            }
            Content::Table { shown, data } => {
                shown.caveats = words;
                if data.header.iter().all(|name| name != "caveats") {
                    let all =
                        in_order(inputs.iter().flat_map(|(_, caveats)| caveats.iter().copied()));
                    **data =
                        std::mem::take(&mut **data).with_column("caveats", caveats::cell(&all));
                }
            }
        }
    }

    pub fn with_data(name: &'static str, shown: Table, data: Table) -> Exhibit {
        Exhibit { name, content: Content::Table { shown: shown.into(), data: data.into() } }
    }

    pub fn table(name: &'static str, table: Table) -> Exhibit {
        let data = table.for_scripts();
        Exhibit::with_data(name, table, data)
    }

    pub fn figure(name: &'static str, caption: impl ToString, panels: Vec<Panel>) -> Exhibit {
        let content = Content::Figure { caption: caption.to_string(), svg: chart::svg(panels) };
        Exhibit { name, content }
    }
}

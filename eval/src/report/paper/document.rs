//! What a paper is made of, before it is put in any format.

use crate::report::Table;
use crate::report::chart::{self, Panel};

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

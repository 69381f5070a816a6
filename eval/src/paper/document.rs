//! What a paper is made of, before it is put in any format.

use super::chart::{self, Panel};
use super::sheet::Sheet;
use crate::error::Result;
use crate::table::Table;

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
    pub fn table(name: &'static str, shown: Table, data: Table) -> Exhibit {
        Exhibit { name, content: Content::Table { shown: shown.into(), data: data.into() } }
    }

    pub fn sheet(name: &'static str, sheet: &Sheet) -> Exhibit {
        Exhibit::table(name, sheet.shown(), sheet.data())
    }

    pub fn figure(
        name: &'static str,
        caption: impl ToString,
        panels: Vec<Panel>,
    ) -> Result<Exhibit> {
        let content = Content::Figure { caption: caption.to_string(), svg: chart::svg(panels)? };
        Ok(Exhibit { name, content })
    }
}

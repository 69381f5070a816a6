//! Every table and figure of a paper on profilers, from one run. `docs/paper.md` lists them.

mod cells;
mod document;
mod latex;
mod page;
mod published;
mod sections;

use std::path::Path;

use crate::measure::paper::{Evidence, Provenance};
use crate::report::Format;

use crate::error::{Error, Result};
use crate::run::output::write_bytes;
use document::Content;

/// The page that holds everything.
pub(crate) const PAGE: &str = "index.html";

/// Makes sure that `folder` can be written: better to fail now than after minutes of simulation.
pub(crate) fn prepare(folder: &Path) -> Result<()> {
    ["tables", "figures"].map(|name| folder.join(name)).iter().try_for_each(|folder| {
        let written = std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder));
        let unwritable =
            |error| Error::new(format!("cannot write in {}: {error}", folder.display()));
        written.map(drop).map_err(unwritable)
    })
}

/// Fills `folder`. Every run writes the same names, so none goes stale.
pub(crate) fn write(folder: &Path, evidence: &Evidence, record: &Provenance) -> Result<()> {
    let (tables, figures) = (folder.join("tables"), folder.join("figures"));
    let sections = sections::all(evidence);
    let mut files = vec![
        (folder.join("results.json"), evidence.results.to_json()),
        (folder.join("main.tex"), latex::document(&sections)),
        (folder.join(PAGE), page::html(&sections, record)),
    ];
    for exhibit in sections.iter().flat_map(|section| &section.exhibits) {
        let table = |extension| tables.join(exhibit.name).with_extension(extension);
        match &exhibit.content {
            Content::Table { shown, data } => files.extend([
                (table("csv"), data.render(Format::Csv)),
                (table("md"), shown.render(Format::Markdown)),
                (table("tex"), shown.render(Format::Latex)),
            ]),
            Content::Figure { svg, .. } => {
                files.push((figures.join(exhibit.name).with_extension("svg"), svg.clone()));
            }
        }
    }
    files.push((folder.join(Provenance::FILE), record.to_json()));
    files.iter().try_for_each(|(path, text)| write_bytes(Some(path), text))
}

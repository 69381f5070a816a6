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
use crate::run::output;
use document::Content;

/// The page that holds everything.
pub(crate) const PAGE: &str = "index.html";

/// Makes sure that `folder` can be written: better to fail now than after minutes of simulation.
pub(crate) fn prepare(folder: &Path) -> Result<()> {
    let whole = std::path::absolute(folder).map_err(Error::new)?;
    let written = match whole.parent().filter(|_| !whole.exists()) {
        Some(parent) => {
            std::fs::create_dir_all(parent).and_then(|()| tempfile::tempfile_in(parent))
        }
        None => tempfile::tempfile_in(&whole),
    };
    written
        .map(drop)
        .map_err(|error| Error::new(format!("cannot write in {}: {error}", folder.display())))
}

/// Fills `folder`. Every run writes the same names, so none goes stale.
pub(crate) fn write(folder: &Path, evidence: &Evidence, record: &Provenance) -> Result<()> {
    let (tables, figures) = (Path::new("tables"), Path::new("figures"));
    let sections = sections::all(evidence);
    let mut files = vec![
        ("results.json".into(), evidence.results.to_json()),
        ("main.tex".into(), latex::document(&sections)),
        (PAGE.into(), page::html(&sections, record)),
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
    files.push((Provenance::FILE.into(), record.to_json()));
    output::write_all(folder, &files)
}

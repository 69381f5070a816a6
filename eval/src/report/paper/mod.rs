//! Every table and figure of a paper on profilers, from one run. `docs/paper.md` lists them.

mod answer;
mod cells;
mod document;
mod latex;
mod page;
mod published;
mod sections;

use std::path::Path;

use crate::error::{Error, Result};
use crate::measure::paper::{Evidence, Provenance};
use crate::report::Format;
use crate::report::accuracy::every_score;
use crate::run::output;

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
    let (answer, sections) = (answer::sentences(evidence), sections::all(evidence));
    let mut files = vec![
        ("results.json".into(), evidence.results.to_json()),
        ("results.csv".into(), every_score(&evidence.results.scores).render(Format::Csv)),
        ("main.tex".into(), latex::document(&answer, &sections)),
        (PAGE.into(), page::html(&answer, &sections, record)),
    ];
    for exhibit in sections.iter().flat_map(|section| &section.exhibits) {
        files.extend(exhibit.paths().map(|(_, path)| path.into()).into_iter().zip(exhibit.texts()));
    }
    files.push((Provenance::FILE.into(), record.to_json()));
    output::write_all(folder, &files)
}

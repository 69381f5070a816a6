//! Every table and figure of a paper on profilers, from one run. `docs/paper.md` lists them.

mod answer;
mod cells;
mod document;
mod latex;
mod page;
mod published;
mod sections;

use std::path::Path;

use crate::error::Result;
use crate::measure::paper::{Evidence, Provenance};
use crate::report::Format;
use crate::report::accuracy::every_score;
use crate::run::Folder;
use crate::run::folder::begins_with_words;

/// The page that holds everything.
pub(crate) const PAGE: &str = "index.html";
const DOCUMENT: &str = "main.tex";
/// The files that speak for all the others.
const COVERS: [&str; 3] = [Provenance::FILE, DOCUMENT, PAGE];

/// The folder, if a paper can be written there. Better to fail now than after minutes of simulation.
pub(crate) fn open(folder: &Path) -> Result<Folder> {
    let folder = Folder::open(folder, "paper", |folder, name| {
        let own = match name.to_str() {
            Some(DOCUMENT) => begins_with_words(&folder.join(name), latex::PREAMBLE),
            Some(PAGE) => begins_with_words(&folder.join(name), page::TITLE),
            _ => true,
        };
        own && Provenance::load(&folder.join(Provenance::FILE)).is_ok()
    })?;
    folder.check(&COVERS).and(folder.check(&["results.json", "results.csv"])).map(|()| folder)
}

pub(crate) fn write(folder: &Path, evidence: &Evidence, record: &Provenance) -> Result<()> {
    let (answer, sections) = (answer::of(evidence), sections::all(evidence));
    let mut folder = open(folder)?;
    folder.write("results.json", evidence.results.to_json())?;
    folder.write("results.csv", every_score(&evidence.results.scores).render(Format::Csv))?;
    for exhibit in sections.iter().flat_map(|section| &section.exhibits) {
        for (_, path, text) in exhibit.files() {
            folder.write(&path, text)?;
        }
    }
    folder.write(Provenance::FILE, record.to_json())?;
    let latex = latex::document(&answer, &sections);
    folder.write(DOCUMENT, &latex)?;
    folder.write(PAGE, page::html(&answer, &sections, &latex, record))?;
    folder.commit(&COVERS)
}

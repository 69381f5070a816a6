//! Every table and figure of a paper on profilers, from one run. `docs/paper.md` lists them.

mod chart;
mod document;
mod evidence;
mod latex;
mod page;
mod published;
mod record;
mod sections;
mod sheet;

use std::path::Path;

pub(crate) use evidence::Plan;
pub(crate) use record::Record;

use crate::error::{Error, Result};
use crate::input::Input;
use crate::output::write_bytes;
use crate::table::Format;
use document::Content;

/// The page that holds everything.
pub(crate) const PAGE: &str = "index.html";

/// Runs the experiments and fills `folder`. Every run writes the same names, so none goes stale.
pub(crate) fn write(folder: &Path, plan: &Plan, inputs: &[Input], record: &Record) -> Result<()> {
    plan.validate(inputs)?;
    let (tables, figures) = (folder.join("tables"), folder.join("figures"));
    for folder in [&tables, &figures] {
        // Better to fail now than after minutes of simulation.
        std::fs::create_dir_all(folder).and_then(|()| tempfile::tempfile_in(folder)).map_err(
            |error| Error::new(format!("cannot write in {}: {error}", folder.display())),
        )?;
    }
    let evidence = plan.gather(inputs)?;
    let sections = sections::all(&evidence)?;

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
    files.push((folder.join(Record::FILE), record.to_json()));
    files.iter().try_for_each(|(path, text)| write_bytes(Some(path), text))
}

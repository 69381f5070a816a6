//! Caveats in a table's cell, and in words.

use std::collections::BTreeMap;

use cyclestack_spec::Caveat;

use super::table::Cell;
use crate::measure::Score;
use crate::run::distinct;

/// The names, joined by `+`.
pub(crate) fn cell(caveats: &[Caveat]) -> Cell {
    Cell::Text(caveats.iter().map(|caveat| caveat.name()).collect::<Vec<_>>().join("+"))
}

/// A sentence for each caveat, with the inputs that it is on.
pub(crate) fn words<'a>(inputs: impl IntoIterator<Item = (&'a str, &'a [Caveat])>) -> Vec<String> {
    let mut names: BTreeMap<Caveat, Vec<&str>> = BTreeMap::new();
    for (name, caveats) in inputs {
        caveats.iter().for_each(|&caveat| names.entry(caveat).or_default().push(name));
    }
    let sentence = |(caveat, on): (Caveat, Vec<&str>)| {
        format!("Caveat {caveat}, on {}: {}", self::names(on.into_iter()), caveat.meaning())
    };
    names.into_iter().map(sentence).collect()
}

/// A few inputs by name, and more by their number.
pub(crate) fn names<'a>(inputs: impl Iterator<Item = &'a str>) -> String {
    match &distinct(inputs)[..] {
        [first, others @ ..] if others.len() > 2 => format!("{first} and {} more", others.len()),
        names => names.join(", "),
    }
}

pub(crate) fn of_scores<'a>(scores: impl IntoIterator<Item = &'a Score>) -> Vec<String> {
    words(scores.into_iter().map(|score| (score.workload.as_str(), &score.caveats[..])))
}

/// Their remarks, each once.
pub(crate) fn remarks<'a>(scores: impl Iterator<Item = &'a Score>) -> Vec<String> {
    distinct(scores.flat_map(|score| &score.remarks)).into_iter().cloned().collect()
}

//! Figures whose intervals and marks share a cell for people, and have columns of their own in CSV.

use indicatif::HumanCount;

use super::published::Published;
use crate::measure::Estimate;
use crate::report::Cell;
use crate::report::overhead::{significant, with_interval};

pub(super) fn percent(value: Option<f64>) -> Cell {
    Cell::Split(Cell::number(value, 2).into(), vec![("", significant(value, 6))])
}

/// A percentage that may be tiny, and keeps three digits.
pub(super) fn small(value: Option<f64>) -> Cell {
    Cell::Split(significant(value, 1).into(), vec![("", significant(value, 6))])
}

pub(super) fn count(count: u64) -> Cell {
    Cell::Split(Cell::figure(Some(HumanCount(count))).into(), vec![("", Cell::Integer(count))])
}

pub(super) fn estimate(estimate: Option<Estimate>) -> Cell {
    with_margin(Cell::figure(estimate), estimate)
}

pub(super) fn small_estimate(estimate: Option<Estimate>) -> Cell {
    with_margin(Cell::figure(estimate.map(with_interval)), estimate)
}

fn with_margin(shown: Cell, estimate: Option<Estimate>) -> Cell {
    let (mean, margin) = (estimate.map(|it| it.mean), estimate.and_then(Estimate::margin));
    Cell::Split(shown.into(), vec![("", significant(mean, 6)), ("_margin", significant(margin, 6))])
}

pub(super) fn published(figure: Option<Published>) -> Cell {
    let mark = figure.map_or(Cell::Blank, |figure| Cell::text(figure.mark));
    let value = Cell::figure(figure.map(|figure| figure.value));
    Cell::Split(Cell::figure(figure).into(), vec![("", value), ("_mark", mark)])
}

//! Shows what was measured: as tables, charts, pages and files for other programs.

pub(crate) mod accuracy;
pub(crate) mod caveats;
pub(crate) mod chart;
pub(crate) mod check;
pub(crate) mod cosim;
pub(crate) mod counterexample;
pub(crate) mod diagram;
pub(crate) mod html;
pub(crate) mod junit;
pub(crate) mod overhead;
pub(crate) mod palette;
pub(crate) mod paper;
pub(crate) mod profile;
pub(crate) mod sweep;
pub(crate) mod table;

pub(crate) use palette::Colour;
pub(crate) use table::{Cell, Format, Table, latex_text, printable, render_all, signed};

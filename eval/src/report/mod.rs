//! Results as tables.

pub(crate) mod accuracy;
pub(crate) mod html;
pub(crate) mod palette;

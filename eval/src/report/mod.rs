//! Results as tables.

pub(crate) mod accuracy;
pub(crate) mod palette;

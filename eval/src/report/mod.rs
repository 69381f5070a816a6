//! Results as tables.

pub(crate) mod accuracy;

//! One parameter of a core as a user sees it, and the macro that declares its type, limit and help together.

use std::fmt;

use serde::Serialize;

/// The values that a number may have.
#[derive(Clone, Copy, Debug)]
pub(super) struct Limit {
    least: f64,
    most: f64,
    power_of_two: bool,
}

pub(super) const fn from(least: f64, most: f64) -> Limit {
    Limit { least, most, power_of_two: false }
}

pub(super) const fn whole(least: u32, most: u32) -> Limit {
    from(least as f64, most as f64)
}

/// A power of two, or 0 if that is the `least`.
pub(super) const fn power(least: u32, most: u32) -> Limit {
    Limit { power_of_two: true, ..whole(least, most) }
}

impl Limit {
    pub fn admits(self, value: f64) -> bool {
        (self.least..=self.most).contains(&value)
            && (!self.power_of_two || (value as u32).count_ones() <= 1)
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Limit { least, most, power_of_two: false } => write!(f, "{least} to {most}"),
            Limit { least: 0.0, most, .. } => write!(f, "0, or a power of two up to {most}"),
            Limit { least, most, .. } => write!(f, "a power of two from {least} to {most}"),
        }
    }
}

/// A field of a core file.
#[derive(Clone, Debug)]
pub struct CoreField {
    /// Its name, with those of the tables around it, as in `l1d.kib`.
    pub name: String,
    /// What it means.
    pub help: &'static str,
    pub(super) value: toml::Value,
    pub(super) limit: Option<Limit>,
}

impl CoreField {
    /// Its value, as a core file gives it.
    pub fn value(&self) -> String {
        self.value.to_string()
    }

    /// The values that it, or each item of its list, may have.
    pub fn takes(&self) -> String {
        let flag = self.value.is_bool().then(|| "true or false".into());
        self.limit.map(|limit| limit.to_string()).or(flag).unwrap_or_default()
    }
}

/// What a core file can set.
pub(super) trait Fields: Serialize {
    /// Adds its fields to a list. `own` is the one that it is, unless it is a table.
    fn list(&self, own: CoreField, fields: &mut Vec<CoreField>) {
        fields.extend(toml::Value::try_from(self).map(|value| CoreField { value, ..own }));
    }
}

impl Fields for bool {}
impl Fields for u32 {}
impl Fields for f64 {}
impl Fields for String {}
impl Fields for Vec<u32> {}

/// Declares tables of a core file. A field's comment is its help, and `= limit` follows its type.
macro_rules! tables {
    ($(
        $(#[$attribute:meta])*
        struct $table:ident { $($(#[doc = $help:literal])* $field:ident: $type:ty $(= $limit:expr)?,)* }
    )*) => {$(
        $(#[$attribute])*
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub(crate) struct $table { $($(#[doc = $help])* pub $field: $type,)* }

        impl Fields for $table {
            fn list(&self, own: CoreField, fields: &mut Vec<CoreField>) {$(
                let name = format!("{}.{}", own.name, stringify!($field)).trim_start_matches('.').into();
                let (help, limit) = (concat!("", $($help),*).trim_start(), None $(.or(Some($limit)))?);
                self.$field.list(CoreField { name, help, limit, value: false.into() }, fields);
            )*}
        }
    )*};
}
pub(super) use tables;

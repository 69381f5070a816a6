//! Choices that flags and files give by name, in any letter case.

use cyclestack_policies::Trigger;
use cyclestack_spec::{Caveat, Granularity, Stage, State};
use serde::{Deserialize, Deserializer, Serializer};

/// One of a few named values.
pub(crate) trait Named: Copy + 'static {
    /// What such a value is called, as in "unknown stage".
    const WHAT: &str;
    const CHOICES: &[Self];
    /// The word for all of them.
    const EVERY: &str;

    fn label(self) -> &'static str;
}

macro_rules! named {
    ($($type:ty, $what:literal, $every:literal, $choices:expr;)*) => {$(
        impl Named for $type {
            const WHAT: &str = $what;
            const CHOICES: &[Self] = $choices;
            const EVERY: &str = $every;

            fn label(self) -> &'static str {
                self.name()
            }
        }
    )*};
}

named! {
    Stage, "stage", "both", &Stage::BOTH;
    State, "state", "all", &State::ALL;
    Granularity, "granularity", "all", Granularity::ALL;
    Caveat, "caveat", "", Caveat::ALL;
    Trigger, "trigger", "all", Trigger::ALL;
}

/// The value of that name, or a message that lists the choices.
pub(crate) fn parse<T: Named>(text: &str) -> Result<T, String> {
    let found = T::CHOICES.iter().find(|choice| choice.label().eq_ignore_ascii_case(text.trim()));
    found.copied().ok_or_else(|| {
        let choices: Vec<_> = T::CHOICES.iter().map(|choice| choice.label()).collect();
        format!("unknown {} `{text}`; choose from {}", T::WHAT, choices.join(", "))
    })
}

/// One of the named values, or with none all of them.
#[derive(Clone)]
pub(crate) struct Choice<T>(Option<T>);

impl<T: Named + PartialEq> Choice<T> {
    /// What these choose, each once and in its own order.
    pub fn all(choices: &[Choice<T>], default: &[T]) -> Vec<T> {
        let chosen = |value: &T| choices.iter().any(|it| it.0.is_none_or(|it| it == *value));
        let values = T::CHOICES.iter().copied().filter(chosen);
        if choices.is_empty() { default.into() } else { values.collect() }
    }
}

impl<T: Named> std::str::FromStr for Choice<T> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let every = text.trim().eq_ignore_ascii_case(T::EVERY);
        (!every).then(|| parse(text)).transpose().map(Choice)
    }
}

/// For `#[serde(with = "crate::run::names")]`.
pub(crate) fn serialize<T: Named, S: Serializer>(
    value: &T,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(value.label())
}

/// For `#[serde(with = "crate::run::names")]`.
pub(crate) fn deserialize<'de, T: Named, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    parse(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

/// The same for a list.
pub(crate) mod list {
    use super::*;

    pub(crate) fn serialize<T: Named, S: Serializer>(list: &[T], to: S) -> Result<S::Ok, S::Error> {
        to.collect_seq(list.iter().map(|value| value.label()))
    }

    pub(crate) fn deserialize<'de, T: Named, D: Deserializer<'de>>(
        from: D,
    ) -> Result<Vec<T>, D::Error> {
        let names = Vec::<String>::deserialize(from)?;
        names.iter().map(|name| parse(name).map_err(serde::de::Error::custom)).collect()
    }
}

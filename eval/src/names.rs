//! Choices that flags and files give by name, in any letter case.

use cyclestack_policies::Trigger;
use cyclestack_spec::{Granularity, Stage, State};
use serde::{Deserialize, Deserializer, Serializer};

/// One of a few named values.
pub(crate) trait Named: Copy + 'static {
    /// What such a value is called, as in "unknown stage".
    const WHAT: &str;
    const CHOICES: &[Self];

    fn label(self) -> &'static str;
}

macro_rules! named {
    ($($type:ty, $what:literal, $choices:expr;)*) => {$(
        impl Named for $type {
            const WHAT: &str = $what;
            const CHOICES: &[Self] = $choices;

            fn label(self) -> &'static str {
                self.name()
            }
        }
    )*};
}

named! {
    Stage, "stage", &Stage::BOTH;
    State, "state", &State::ALL;
    Granularity, "granularity", Granularity::ALL;
    Trigger, "trigger", Trigger::ALL;
}

/// The value of that name, or a message that lists the choices.
pub(crate) fn parse<T: Named>(text: &str) -> Result<T, String> {
    let found = T::CHOICES.iter().find(|choice| choice.label().eq_ignore_ascii_case(text.trim()));
    found.copied().ok_or_else(|| {
        let choices: Vec<_> = T::CHOICES.iter().map(|choice| choice.label()).collect();
        format!("unknown {} `{text}`; choose from {}", T::WHAT, choices.join(", "))
    })
}

/// For `#[serde(with = "crate::names")]`.
pub(crate) fn serialize<T: Named, S: Serializer>(
    value: &T,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(value.label())
}

/// For `#[serde(with = "crate::names")]`.
pub(crate) fn deserialize<'de, T: Named, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    parse(&String::deserialize(deserializer)?).map_err(serde::de::Error::custom)
}

//! A policy's settings: each one's name, range and help stand together, for listing and parsing.

use std::ops::RangeInclusive;

use crate::{Cause, Causes, Policy};

/// One setting of a policy.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Its name.
    pub name: &'static str,
    /// What it does.
    pub help: &'static str,
    /// Its present value.
    pub value: String,
    /// The values that it takes.
    pub takes: String,
}

/// A setting that a policy does not have, or a value that it does not take.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct ParameterError(String);

/// What [`Policy::parameters`] names its settings to.
#[derive(Debug, Default)]
pub struct Parameters {
    named: Vec<Parameter>,
    /// The name and value to assign.
    assignment: Option<(String, String)>,
    assigned: bool,
}

impl Parameters {
    /// The settings of `policy`.
    #[doc(hidden)]
    pub fn of(policy: &impl Policy) -> Vec<Parameter> {
        let mut parameters = Parameters::default();
        policy.clone().parameters(&mut parameters);
        parameters.named
    }

    /// Changes one setting of `policy`.
    #[doc(hidden)]
    pub fn assign(policy: &mut impl Policy, name: &str, value: &str) -> Result<(), ParameterError> {
        let assignment = Some((name.to_lowercase(), value.to_lowercase()));
        let mut parameters = Parameters { assignment, ..Parameters::default() };
        policy.parameters(&mut parameters);
        if parameters.assigned {
            return Ok(());
        }
        let names: Vec<_> = parameters.named.iter().map(|parameter| parameter.name).collect();
        let found =
            parameters.named.iter().find(|parameter| parameter.name.eq_ignore_ascii_case(name));
        Err(ParameterError(match found {
            Some(Parameter { name, takes, .. }) => format!("`{name}` takes {takes}, not `{value}`"),
            None if names.is_empty() => format!("it has no setting `{name}`, nor any other"),
            None => format!("it has no setting `{name}`; it has {}", names.join(", ")),
        }))
    }

    /// A whole number within `range`.
    pub fn number(
        &mut self,
        name: &'static str,
        help: &'static str,
        value: &mut u32,
        range: RangeInclusive<u32>,
    ) {
        let takes = format!("a whole number from {} to {}", range.start(), range.end());
        let parameter = Parameter { name, help, value: value.to_string(), takes };
        self.offer(parameter, value, |text| {
            text.parse().ok().filter(|number| range.contains(number))
        });
    }

    /// One of a few named values.
    pub fn choice<T: Copy + PartialEq>(
        &mut self,
        name: &'static str,
        help: &'static str,
        value: &mut T,
        choices: &[(&str, T)],
    ) {
        let present =
            choices.iter().find(|(_, choice)| choice == value).map_or("", |(name, _)| name);
        let takes = choices.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(" or ");
        let parameter = Parameter { name, help, value: present.to_owned(), takes };
        self.offer(parameter, value, |text| {
            choices
                .iter()
                .find(|(name, _)| name.eq_ignore_ascii_case(text))
                .map(|(_, choice)| *choice)
        });
    }

    /// A set of events, joined by `+`; or `all`, or `none`.
    pub fn events(&mut self, name: &'static str, help: &'static str, value: &mut Causes) {
        let present = if value.is_empty() { "none".to_owned() } else { value.to_string() };
        let takes = format!("none, all, or some of {}", Causes::EVENTS);
        self.offer(Parameter { name, help, value: present, takes }, value, |text| match text {
            "none" => Some(Causes::NONE),
            "all" => Some(Causes::EVENTS),
            _ => text
                .split('+')
                .map(|name| Cause::named(name).filter(|&c| Causes::EVENTS.contains(c)))
                .collect(),
        });
    }

    fn offer<T>(&mut self, parameter: Parameter, value: &mut T, parse: impl Fn(&str) -> Option<T>) {
        if let Some((name, text)) = &self.assignment
            && parameter.name.eq_ignore_ascii_case(name)
            && let Some(parsed) = parse(text)
        {
            *value = parsed;
            self.assigned = true;
        }
        self.named.push(parameter);
    }
}

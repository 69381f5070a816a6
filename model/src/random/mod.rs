//! Random workloads: RISC-V programs generated from a seed and a few knobs.

mod functions;
mod generator;
mod knobs;
#[cfg(test)]
mod tests;

use std::{fmt, str::FromStr};

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;

use crate::Program;
use generator::Generator;
pub use knobs::Knob;
use knobs::{Chosen, KNOBS, Settings};

/// A generated program, written `random:SEED` or `random:SEED:knob=value:knob=value`.
///
/// The seed draws the knobs that are not set, so seeds differ widely in behaviour.
///
/// ```
/// use cyclestack_model::{Environment, RandomProgram, emulate};
///
/// let random: RandomProgram = "random:7:instructions=50K:footprint=8M".parse()?;
/// assert_eq!(emulate(&random.program(), &Environment::default())?.exit_status, 0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RandomProgram {
    seed: u64,
    chosen: Chosen,
}

/// Why a text does not name a [`RandomProgram`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{text:?}: {problem}")]
pub struct RandomProgramError {
    text: String,
    problem: Problem,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
enum Problem {
    #[error(
        "write random:SEED or random:SEED:knob=value:knob=value, with a whole number below 2^64 as the seed"
    )]
    Form,
    #[error("there is no knob {:?}; the knobs are {}", .0, KNOBS.each_ref().map(Knob::name).join(", "))]
    Unknown(String),
    #[error("{knob} must be a whole number from {limits}, not {value:?}")]
    Value { knob: &'static str, limits: String, value: String },
    #[error("{0} is set twice")]
    Twice(&'static str),
    #[error("{names} are shares of all operations, and add up to {total}%; keep them to 100")]
    Shares { names: String, total: u64 },
}

impl RandomProgram {
    /// How the name of every random program starts.
    #[doc(hidden)]
    pub const PREFIX: &str = "random:";

    /// The program of this seed, with no knob set.
    pub fn new(seed: u64) -> Self {
        Self { seed, chosen: Chosen::default() }
    }

    /// Everything that can be set.
    #[doc(hidden)]
    pub fn knobs() -> &'static [Knob] {
        &KNOBS
    }

    /// The same code under a name that sets every knob, which shows what the seed drew.
    #[cfg(test)]
    fn spelled_out(&self) -> Self {
        Self { seed: self.seed, chosen: self.draw().0.0.map(Some) }
    }

    /// Generates it. It always ends, with exit status 0, and prints nothing.
    pub fn program(&self) -> Program {
        let (settings, rng) = self.draw();
        Generator::new(settings, rng).program(&self.to_string())
    }

    fn draw(&self) -> (Settings, ChaCha8Rng) {
        let mut rng = ChaCha8Rng::seed_from_u64(self.seed);
        (Settings::draw(&self.chosen, &mut rng), rng)
    }

    fn parse(text: &str) -> Result<Self, Problem> {
        let mut parts = text.strip_prefix(Self::PREFIX).ok_or(Problem::Form)?.split(':');
        let seed = parts.next().and_then(|seed| seed.parse().ok()).ok_or(Problem::Form)?;
        let mut chosen = Chosen::default();
        for part in parts {
            let (name, value) = part.split_once('=').ok_or(Problem::Form)?;
            let (knob, slot) = (KNOBS.iter().zip(&mut chosen))
                .find(|(knob, _)| knob.name() == name)
                .ok_or_else(|| Problem::Unknown(name.into()))?;
            let value = knob.parse(value).ok_or_else(|| Problem::Value {
                knob: knob.name(),
                limits: knob.limits(),
                value: value.into(),
            })?;
            if slot.replace(value).is_some() {
                return Err(Problem::Twice(knob.name()));
            }
        }
        let (names, shares): (Vec<_>, Vec<_>) =
            knobs::shares().filter_map(|place| Some((KNOBS[place].name(), chosen[place]?))).unzip();
        match shares.iter().sum() {
            0..=100 => Ok(Self { seed, chosen }),
            total => Err(Problem::Shares { names: names.join(", "), total }),
        }
    }
}

impl FromStr for RandomProgram {
    type Err = RandomProgramError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::parse(text).map_err(|problem| RandomProgramError { text: text.into(), problem })
    }
}

impl fmt::Display for RandomProgram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", Self::PREFIX, self.seed)?;
        for (knob, value) in KNOBS.iter().zip(self.chosen) {
            if let Some(value) = value {
                write!(f, ":{}={}", knob.name(), knob.format(value))?;
            }
        }
        Ok(())
    }
}

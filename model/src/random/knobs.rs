//! What can be set in a random program, within which limits, and how the seed draws the rest.

use std::ops::{Index, RangeInclusive};

use rand::Rng;

const KIB: u64 = 1 << 10;
const MIB: u64 = 1 << 20;

/// How a knob's value is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Quantity {
    /// A number, where K, M and G are powers of 1000.
    Count,
    /// A size, where K, M and G are powers of 1024.
    Bytes,
    /// A percentage of all operations. The shares add up to at most 100.
    Share,
    /// Any other percentage.
    Percent,
}

/// Where the value of a knob that is not set comes from.
#[derive(Debug)]
enum Draw {
    Fixed(u64),
    Uniform(RangeInclusive<u64>),
    /// From the first number up to the second, each doubling equally likely.
    Doublings(u64, u64),
    /// Zero for three seeds in four, and otherwise up to this.
    Seldom(u64),
}

/// One setting of a [`RandomProgram`](super::RandomProgram).
#[derive(Debug)]
pub struct Knob {
    name: &'static str,
    unit: Quantity,
    limits: RangeInclusive<u64>,
    draw: Draw,
    help: &'static str,
}

macro_rules! knobs {
    ($($id:ident $name:literal $unit:ident $limits:expr, $draw:expr, $help:literal;)*) => {
        /// A knob's place in [`KNOBS`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(super) enum Id { $($id),* }

        pub(super) const COUNT: usize = [$(Id::$id),*].len();

        pub(super) static KNOBS: [Knob; COUNT] = {
            use Draw::*;
            [$(Knob { name: $name, unit: Quantity::$unit, limits: $limits, draw: $draw, help: $help }),*]
        };
    };
}

knobs! {
    Instructions "instructions" Count 10_000..=10_000_000_000, Fixed(300_000),
        "about how many instructions it executes";
    Code "code" Bytes KIB..=512 * KIB, Doublings(2 * KIB, 256 * KIB),
        "about how many bytes of code it has; a short run may not reach them all";
    Trips "trips" Count 1..=1000, Doublings(1, 64),
        "mean trips of a loop, fewer where one loop would take over the run";
    Chain "chain" Count 1..=1000, Doublings(1, 32),
        "arithmetic operations in a dependence chain";
    Footprint "footprint" Bytes KIB..=256 * MIB, Doublings(4 * KIB, 32 * MIB),
        "bytes over which loads and stores range";
    Loads "loads" Share 0..=100, Uniform(5..=35), "% of operations that load";
    Stores "stores" Share 0..=100, Uniform(0..=20), "% of operations that store";
    Branches "branches" Share 0..=100, Uniform(1..=20), "% of operations that branch forward";
    Calls "calls" Share 0..=100, Uniform(0..=5), "% of operations that call a function";
    Float "float" Share 0..=100, Uniform(0..=30), "% of operations that are floating-point";
    Divides "divides" Share 0..=100, Seldom(4), "% of operations that divide integers";
    Predictable "predictable" Percent 0..=100, Uniform(60..=100),
        "% of branches and indirect calls that follow a pattern; the rest are random";
    Indirect "indirect" Percent 0..=100, Uniform(0..=60),
        "% of calls that go through a table of four functions";
    Scatter "scatter" Percent 0..=100, Doublings(1, 64),
        "% of loads and stores that go to a random address; the rest stream or stay in a line";
    Chase "chase" Percent 0..=100, Uniform(0..=100),
        "% of random addresses and outcomes that depend on the last load";
    Aliasing "aliasing" Percent 0..=100, Seldom(30),
        "% of stores whose address comes late, followed by a load that may alias it";
    Serialize "serialize" Count 0..=1000, Seldom(10),
        "saves and restores of the FP flags per 1000 operations";
    Syscalls "syscalls" Count 0..=1000, Seldom(3), "system calls per 1000 operations";
}

impl Knob {
    /// Its name in `random:SEED:name=value`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// What it sets, in one line.
    pub fn help(&self) -> &'static str {
        self.help
    }

    /// The values that it takes, such as `1K to 512K`.
    pub fn limits(&self) -> String {
        format!("{} to {}", self.format(*self.limits.start()), self.format(*self.limits.end()))
    }

    /// The value that `text` stands for, if it is a whole number within the limits.
    pub(super) fn parse(&self, text: &str) -> Option<u64> {
        let text = text.to_ascii_uppercase();
        let scaled =
            self.suffixes().find_map(|(suffix, by)| Some((text.strip_suffix(suffix)?, by)));
        let (digits, scale) = scaled.unwrap_or((&text, 1));
        digits.parse::<u64>().ok()?.checked_mul(scale).filter(|value| self.limits.contains(value))
    }

    pub(super) fn format(&self, value: u64) -> String {
        match self.suffixes().find(|&(_, by)| value > 0 && value.is_multiple_of(by)) {
            Some((suffix, by)) => format!("{}{suffix}", value / by),
            None => value.to_string(),
        }
    }

    fn suffixes(&self) -> impl Iterator<Item = (char, u64)> {
        let k = if self.unit == Quantity::Bytes { KIB } else { 1000 };
        [('G', k * k * k), ('M', k * k), ('K', k)].into_iter()
    }

    fn draw(&self, rng: &mut impl Rng) -> u64 {
        match self.draw {
            Draw::Fixed(value) => value,
            Draw::Uniform(ref range) => rng.random_range(range.clone()),
            Draw::Doublings(low, high) => {
                let octave = low << rng.random_range(0..(high / low).ilog2());
                rng.random_range(octave..=2 * octave)
            }
            Draw::Seldom(most) => rng.random_range(1..=most) * u64::from(rng.random_ratio(1, 4)),
        }
    }
}

/// The knobs that the user set, in the order of [`KNOBS`].
pub(super) type Chosen = [Option<u64>; COUNT];

/// The places of the knobs that are shares of all operations.
pub(super) fn shares() -> impl Iterator<Item = usize> {
    (0..COUNT).filter(|&place| KNOBS[place].unit == Quantity::Share)
}

/// A value for every knob.
pub(super) struct Settings(pub(super) [u64; COUNT]);

impl Settings {
    /// Draws every knob, set or not, so that setting one leaves the others as they were. Only
    /// drawn shares change: they shrink if the chosen ones leave too little room.
    pub(super) fn draw(chosen: &Chosen, rng: &mut impl Rng) -> Self {
        let mut values = KNOBS.each_ref().map(|knob| knob.draw(rng));
        let room = 100 - shares().filter_map(|place| chosen[place]).sum::<u64>();
        let drawn = || shares().filter(|&place| chosen[place].is_none());
        let wanted: u64 = drawn().map(|place| values[place]).sum();
        if wanted > room {
            drawn().for_each(|place| values[place] = values[place] * room / wanted);
        }
        Self(std::array::from_fn(|place| chosen[place].unwrap_or(values[place])))
    }
}

impl Index<Id> for Settings {
    type Output = u64;

    fn index(&self, knob: Id) -> &u64 {
        &self.0[knob as usize]
    }
}

//! When triggers fire. Time here is the counter's: cycles or ops since the stage's time began.

use std::fmt;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rand_distr::{Binomial, Distribution, Exp1, Poisson};

/// Past so many periods at once, their triggers are counted in one draw.
const BULK_PERIODS: f64 = 1000.0;

/// How triggers are spread.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Trigger {
    /// A Poisson count in each cycle or op. At a short period this alone is as noisy as a real
    /// profile of as many samples.
    #[default]
    Independent,
    /// A counter that is reloaded with the period, from a random start. The policy's random low
    /// bits apply.
    Fixed,
    /// One random point in each period.
    Jitter,
}

impl Trigger {
    /// Every kind.
    pub const ALL: &[Trigger] = &[Trigger::Independent, Trigger::Fixed, Trigger::Jitter];

    /// The name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Trigger::Independent => "independent",
            Trigger::Fixed => "fixed",
            Trigger::Jitter => "jitter",
        }
    }

    /// The kind of that name, in any letter case.
    pub fn named(name: &str) -> Option<Trigger> {
        Trigger::ALL.iter().copied().find(|trigger| trigger.name().eq_ignore_ascii_case(name))
    }

    /// The period nearest to `wanted` that this kind can have: a real counter's is a whole number.
    #[doc(hidden)]
    pub fn nearest(self, wanted: Period) -> Period {
        match self {
            Trigger::Independent => wanted,
            Trigger::Fixed | Trigger::Jitter => Period(wanted.0.round().max(1.0)),
        }
    }
}

/// The mean number of cycles or ops from one trigger to the next.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub struct Period(f64);

impl Period {
    const RANGE: std::ops::RangeInclusive<f64> = 1e-9..=1e18;

    /// The period at which `counts` cycles or ops are expected to give `samples` triggers.
    pub fn giving(samples: u64, counts: u64) -> Period {
        Period::nearest(counts.max(1) as f64 / samples.max(1) as f64)
    }

    /// The nearest one in range.
    pub fn nearest(counts: f64) -> Period {
        Period(counts.max(*Period::RANGE.start()).min(*Period::RANGE.end()))
    }

    /// The number of cycles or ops.
    pub fn get(self) -> f64 {
        self.0
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// How many of so many trials succeed, each with this chance.
#[inline]
pub(crate) fn binomial(trials: u64, chance: f64, random: &mut impl Rng) -> u64 {
    match trials {
        _ if chance >= 1.0 => trials,
        0..=8 => (0..trials).filter(|_| random.random::<f64>() < chance).count() as u64,
        // Past this the library's method overflows, and the spread is a billionth of the mean.
        0x1000_0000_0000_0000.. => ((trials as f64 * chance) as u64).min(trials),
        _ => Binomial::new(trials, chance).map_or(0, |binomial| binomial.sample(random)),
    }
}

/// The triggers of one period and seed.
#[derive(Clone, Debug)]
pub(crate) struct Triggers {
    kind: Trigger,
    pub period: f64,
    /// The period of a real counter.
    whole: u64,
    /// Whether it may pass many triggers in one draw. They then depend on where it is asked to stop.
    pub leaps: bool,
    /// How far a fixed counter's reload may lie from the period.
    dither: u64,
    random: ChaCha8Rng,
    /// The counter's value at the next trigger.
    pub next: u64,
    /// Independent: how far into that cycle or op it falls.
    fraction: f64,
    /// Jitter: where its period starts.
    interval: u64,
    pub fired: u64,
}

impl Triggers {
    pub fn new(
        kind: Trigger,
        period: Period,
        dither_bits: u32,
        (seed, region): (u64, u64),
    ) -> Triggers {
        let period = kind.nearest(period).0;
        let mut triggers = Triggers {
            kind,
            period,
            whole: period as u64,
            leaps: false,
            dither: ((1 << dither_bits.min(32)) / 2).min((period as u64).saturating_sub(1)),
            random: ChaCha8Rng::seed_from_u64(seed),
            next: 0,
            fraction: 0.0,
            interval: 0,
            fired: 0,
        };
        triggers.random.set_stream(region);
        match kind {
            Trigger::Independent => triggers.step(),
            Trigger::Fixed | Trigger::Jitter => triggers.next = triggers.below(period as u64),
        }
        triggers
    }

    /// A random number below `bound`, from this seed's stream.
    fn below(&mut self, bound: u64) -> u64 {
        self.random.random_range(0..bound.max(1))
    }

    /// Fires the next trigger.
    pub fn fire_next(&mut self) {
        self.fired += 1;
        self.step();
    }

    /// Fires the triggers before the counter reaches `end`, and gives their number.
    #[inline(always)]
    pub fn fire_before(&mut self, end: u64) -> u64 {
        let mut fired = 0;
        if self.leaps && end.saturating_sub(self.next) as f64 > BULK_PERIODS * self.period {
            fired = self.leap(end);
        }
        while self.next < end {
            fired += 1;
            self.step();
        }
        self.fired = self.fired.saturating_add(fired);
        fired
    }

    /// Passes all or most of the triggers before `end` at once, and gives their number.
    #[cold]
    fn leap(&mut self, end: u64) -> u64 {
        let periods = ((end - self.next) as f64 - self.fraction) / self.period;
        if self.kind == Trigger::Independent {
            // The process has no memory, so it may start afresh at `end`.
            let others =
                Poisson::new(periods).map_or(periods, |poisson| poisson.sample(&mut self.random));
            (self.next, self.fraction) = (end, 0.0);
            self.step();
            return (others as u64).saturating_add(1);
        }
        let periods = (end - self.next) / self.whole - 1;
        self.next += periods * self.whole;
        self.interval += periods * self.whole;
        periods
    }

    #[inline(always)]
    fn step(&mut self) {
        let whole = self.whole;
        self.next = match self.kind {
            Trigger::Independent => {
                let gap: f64 = Exp1.sample(&mut self.random);
                let ahead = self.fraction + gap * self.period;
                // Signed conversions are the quick ones, and reach past the end of every run.
                self.fraction = ahead - (ahead as i64) as f64;
                self.next.saturating_add(ahead as i64 as u64)
            }
            Trigger::Fixed => {
                self.next.saturating_add(whole - self.dither + self.below(2 * self.dither + 1))
            }
            Trigger::Jitter => {
                self.interval = self.interval.saturating_add(whole);
                self.interval.saturating_add(self.below(whole))
            }
        };
    }
}

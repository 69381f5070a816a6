//! Cycle stacks: exact amounts of time by address, state and causes.

use std::fmt;

use crate::{Cause, Causes, Machine, Pc};

/// A point in the pipeline at which time is attributed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Stage {
    /// Where instructions enter the window.
    Dispatch,
    /// Where they leave it.
    Commit,
}

impl Stage {
    /// Both stages, in pipeline order.
    pub const BOTH: [Stage; 2] = [Stage::Dispatch, Stage::Commit];

    /// The name used in every report.
    pub fn name(self) -> &'static str {
        match self {
            Stage::Dispatch => "dispatch",
            Stage::Commit => "commit",
        }
    }

    /// The stage of that name, in any letter case.
    pub fn named(name: &str) -> Option<Stage> {
        Stage::BOTH.into_iter().find(|stage| stage.name().eq_ignore_ascii_case(name))
    }

    /// How many ticks, the unit of exact time, make one cycle of this stage.
    pub fn ticks_per_cycle(self, machine: &Machine) -> u64 {
        match self {
            Stage::Dispatch => machine.width.into(),
            Stage::Commit => TICKS_PER_COMMIT_CYCLE,
        }
    }
}

impl fmt::Display for Stage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The ticks in a cycle at commit: the smallest number that every group of up to 16 divides.
pub(crate) const TICKS_PER_COMMIT_CYCLE: u64 = 720_720;

/// The ticks of the instruction at `index` in a group of `size` that commit together.
/// The oldest takes what does not divide.
#[inline]
pub fn commit_share(index: usize, size: usize) -> u64 {
    const TICKS: u64 = TICKS_PER_COMMIT_CYCLE;
    // The usual sizes are spared a division.
    const SHARES: [u64; 5] = [TICKS, TICKS, TICKS / 2, TICKS / 3, TICKS / 4];
    let divided = || TICKS / size as u64 + if index == 0 { TICKS % size as u64 } else { 0 };
    SHARES.get(size).copied().unwrap_or_else(divided)
}

/// What a stage was doing with a piece of time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum State {
    /// Passing a committed instruction.
    #[default]
    Base,
    /// Holding the next committed instruction, which has arrived.
    Stall,
    /// On a wrong path, or refilling after one.
    Flush,
    /// Waiting for the next committed instruction to arrive.
    Starved,
}

impl State {
    /// Every state.
    pub const ALL: [State; 4] = [State::Base, State::Stall, State::Flush, State::Starved];

    /// The name used in every report.
    pub fn name(self) -> &'static str {
        match self {
            State::Base => "base",
            State::Stall => "stall",
            State::Flush => "flush",
            State::Starved => "starved",
        }
    }

    /// The state of that name, in any letter case.
    pub fn named(name: &str) -> Option<State> {
        State::ALL.into_iter().find(|state| state.name().eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The finest key of a cycle stack.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Component {
    /// The instruction that is charged.
    pub pc: Pc,
    /// In which state.
    pub state: State,
    /// For which causes.
    pub causes: Causes,
}

impl Component {
    /// Its state and causes as one small number.
    #[doc(hidden)]
    #[inline]
    pub fn tag(self) -> u32 {
        self.causes.bits() << 2 | self.state as u32
    }

    /// The component with this [`Component::tag`].
    #[doc(hidden)]
    #[inline]
    pub fn tagged(pc: Pc, tag: u32) -> Component {
        Component { pc, state: State::ALL[tag as usize % 4], causes: Causes::from_bits(tag >> 2) }
    }

    /// This component with only the causes that the source records, and `unknown` where that
    /// leaves none although there may have been some. A guess is never shown as a measurement.
    #[doc(hidden)]
    #[inline]
    pub fn as_recorded(self, stage: Stage, machine: &Machine) -> Component {
        let seen = self.causes & machine.records;
        let causes = match (stage, self.state) {
            (Stage::Dispatch, State::Base) => seen,
            (Stage::Dispatch, State::Stall | State::Flush) => seen.or(Cause::Unknown),
            (Stage::Dispatch, State::Starved) if machine.records.contains(Causes::FETCH_MISSES) => {
                (seen - Cause::Bubble).or(Cause::Bubble)
            }
            (Stage::Dispatch, State::Starved) => (seen - Cause::Bubble).or(Cause::Unknown),
            (Stage::Commit, _) if machine.records.contains(Causes::EVENTS) => seen,
            (Stage::Commit, _) => seen.or(Cause::Unknown),
        };
        Component { causes, ..self }
    }
}

/// Time by component, in exact ticks.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Profile {
    stage: Stage,
    ticks_per_cycle: u64,
    /// Sorted, with no key twice and no zero.
    entries: Vec<(Component, u128)>,
}

impl Profile {
    /// Sums what was charged at `stage` of `machine`, keeping only the causes that it records.
    pub fn new(
        stage: Stage,
        machine: &Machine,
        charges: impl IntoIterator<Item = (Component, u128)>,
    ) -> Profile {
        let charges = charges.into_iter();
        Profile {
            stage,
            ticks_per_cycle: stage.ticks_per_cycle(machine),
            entries: summed(charges.map(|(key, ticks)| (key.as_recorded(stage, machine), ticks))),
        }
    }

    /// One of the same stage, with these charges.
    pub(crate) fn with(&self, charges: Vec<(Component, u128)>) -> Profile {
        Profile { entries: summed(charges.into_iter()), ..*self }
    }

    /// The stage whose time it is.
    pub fn stage(&self) -> Stage {
        self.stage
    }

    /// The same ticks, each a `factor` times shorter.
    pub(crate) fn with_finer_ticks(self, factor: u64) -> Profile {
        Profile { ticks_per_cycle: self.ticks_per_cycle * factor, ..self }
    }

    /// [`Stage::ticks_per_cycle`], or a multiple of it where weighted regions were added up.
    #[doc(hidden)]
    pub fn ticks_per_cycle(&self) -> u64 {
        self.ticks_per_cycle
    }

    /// Each component's ticks, in order of address.
    pub fn ticks(&self) -> impl Iterator<Item = (Component, u128)> + Clone {
        self.entries.iter().copied()
    }

    /// Each component's cycles, in order of address. A policy's weights have no unit: scale
    /// them by [`Profile::total_cycles`].
    pub fn cycles(&self) -> impl Iterator<Item = (Component, f64)> + Clone {
        self.ticks().map(|(component, ticks)| (component, self.in_cycles(ticks)))
    }

    /// The ticks of all components.
    pub fn total_ticks(&self) -> u128 {
        self.ticks().fold(0, |total, (_, ticks)| total.saturating_add(ticks))
    }

    /// The cycles of all components.
    pub fn total_cycles(&self) -> f64 {
        self.in_cycles(self.total_ticks())
    }

    /// So many of this profile's ticks, in cycles.
    fn in_cycles(&self, ticks: u128) -> f64 {
        ticks as f64 / self.ticks_per_cycle as f64
    }
}

/// The amounts summed by key, in order of key, without zeros.
pub(crate) fn summed<K: Ord + Copy>(amounts: impl Iterator<Item = (K, u128)>) -> Vec<(K, u128)> {
    // Keys mostly come in order, or nearly: such a list is short, and quickly sorted.
    let mut entries: Vec<(K, u128)> = Vec::new();
    amounts.filter(|&(_, amount)| amount > 0).for_each(|(key, amount)| match entries.last_mut() {
        Some(last) if last.0 == key => last.1 = last.1.saturating_add(amount),
        _ => entries.push((key, amount)),
    });
    if !entries.is_sorted_by_key(|&(key, _)| key) {
        entries.sort_unstable_by_key(|&(key, _)| key);
        entries.dedup_by(|later, first| {
            let same = later.0 == first.0;
            if same {
                first.1 = first.1.saturating_add(later.1);
            }
            same
        });
    }
    entries.shrink_to_fit();
    entries
}

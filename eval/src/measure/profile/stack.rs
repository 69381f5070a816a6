//! The time of one place, by state and causes.

use std::cmp::Reverse;

use cyclestack_spec::{Cause, Causes, State};
use smallvec::SmallVec;

/// With a larger share of `base` time than this, a place has no loss worth naming.
const EFFICIENT: f64 = 0.75;

/// What a piece of time was spent on. A policy may record no causes, or no state either.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Part {
    pub state: Option<State>,
    pub causes: Causes,
}

impl Part {
    pub fn state_name(self) -> &'static str {
        self.state.map_or("", State::name)
    }

    /// As in `stall rob+registers`. An unknown cause is left unsaid.
    pub fn label(self) -> String {
        format!("{} {}", self.state_name(), self.causes - Cause::Unknown).trim().to_owned()
    }
}

/// Exact ticks by part.
#[derive(Clone, Debug)]
pub(crate) struct Stack {
    ticks_per_cycle: f64,
    /// In order of part.
    ticks: SmallVec<[(Part, u128); 1]>,
}

impl Stack {
    pub fn new(ticks_per_cycle: f64) -> Stack {
        Stack { ticks_per_cycle, ticks: SmallVec::new() }
    }

    /// An empty stack in the same unit.
    pub fn emptied(&self) -> Stack {
        Stack::new(self.ticks_per_cycle)
    }

    pub fn add(&mut self, part: Part, ticks: u128) {
        match self.ticks.binary_search_by_key(&part, |&(part, _)| part) {
            Ok(index) => self.ticks[index].1 = self.ticks[index].1.saturating_add(ticks),
            Err(index) => {
                // Most stacks have one part or two, and there may be millions.
                self.ticks.reserve_exact(1);
                self.ticks.insert(index, (part, ticks));
            }
        }
    }

    /// Each part's cycles.
    pub fn parts(&self) -> impl Iterator<Item = (Part, f64)> {
        self.ticks.iter().map(|&(part, ticks)| (part, ticks as f64 / self.ticks_per_cycle))
    }

    /// The cycles of the parts that pass `test`.
    pub fn sum(&self, test: impl Fn(Part) -> bool) -> f64 {
        let passed = self.ticks.iter().filter(|&&(part, _)| test(part));
        passed.fold(0u128, |sum, &(_, ticks)| sum.saturating_add(ticks)) as f64
            / self.ticks_per_cycle
    }

    pub fn cycles(&self) -> f64 {
        self.sum(|_| true)
    }

    pub fn within(&self, state: State) -> f64 {
        self.sum(|part| part.state == Some(state))
    }

    /// The cycles of each state that has some, in the order in which bars show them.
    pub fn states(&self) -> impl Iterator<Item = (Option<State>, f64)> {
        let states = State::ALL.map(Some).into_iter().chain([None]);
        let cycles = states.map(|state| (state, self.sum(|part| part.state == state)));
        cycles.filter(|&(_, cycles)| cycles > 0.0)
    }

    /// The largest part of the state that loses most, in words; `base` where little is lost.
    pub fn main_loss(&self) -> String {
        let efficient = self.within(State::Base) > EFFICIENT * self.cycles();
        let states = self.states().filter(|&(state, _)| (state == Some(State::Base)) == efficient);
        let Some((state, _)) = states.max_by(|a, b| a.1.total_cmp(&b.1)) else {
            return String::new();
        };
        let within = self.ticks.iter().filter(|(part, _)| part.state == state);
        let largest = within.min_by_key(|&&(_, ticks)| Reverse(ticks));
        largest.map(|(part, _)| part.label()).unwrap_or_default()
    }
}

//! The error measure: the fraction of time that a profile puts in the wrong place.

use std::cmp::Ordering;
use std::fmt;

use crate::profile::summed;
use crate::{CodeMap, Component, Pc, Profile};

/// What counts as the same place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Granularity {
    /// The same address, state and causes.
    Component,
    /// The same address.
    Instruction,
    /// The same basic block.
    Block,
    /// The same function. All code outside the known functions is one place.
    Function,
    /// The same state, at any address. At dispatch this is the top-down split.
    State,
}

impl Granularity {
    /// Every granularity, finest first.
    pub const ALL: &[Granularity] = &[
        Granularity::Component,
        Granularity::Instruction,
        Granularity::Block,
        Granularity::Function,
        Granularity::State,
    ];

    /// The name used in every report.
    pub fn name(self) -> &'static str {
        match self {
            Granularity::Component => "component",
            Granularity::Instruction => "instruction",
            Granularity::Block => "block",
            Granularity::Function => "function",
            Granularity::State => "state",
        }
    }

    /// The granularity of that name, in any letter case.
    pub fn named(name: &str) -> Option<Granularity> {
        Granularity::ALL.iter().copied().find(|g| g.name().eq_ignore_ascii_case(name))
    }

    /// The component that stands for all those in the same place as this one.
    #[inline]
    pub fn key(self, component: Component, code: &CodeMap) -> Component {
        let pc = match self {
            Granularity::Component => return component,
            Granularity::State => {
                return Component { state: component.state, ..Component::default() };
            }
            Granularity::Instruction => component.pc,
            Granularity::Block => code.block(component.pc),
            Granularity::Function => {
                code.function(component.pc).map_or(Pc(u64::MAX), |f| f.range.start)
            }
        };
        Component { pc, ..Component::default() }
    }
}

impl fmt::Display for Granularity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A profile at one granularity, scaled to a total of 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Shares(Vec<(Component, f64)>);

impl Shares {
    /// The shares of `profile`, by [`Granularity::key`].
    pub fn new(profile: &Profile, granularity: Granularity, code: &CodeMap) -> Shares {
        let total = profile.total_ticks() as f64;
        let keyed =
            profile.ticks().map(|(component, ticks)| (granularity.key(component, code), ticks));
        Shares(summed(keyed).into_iter().map(|(key, ticks)| (key, ticks as f64 / total)).collect())
    }

    /// Each key's share, in order of key.
    pub fn iter(&self) -> impl Iterator<Item = (Component, f64)> + Clone {
        self.0.iter().copied()
    }

    /// Each key of either profile, with its share here and its share in `other`.
    pub fn beside(&self, other: &Shares) -> impl Iterator<Item = (Component, f64, f64)> {
        let (mut ours, mut theirs) = (&self.0[..], &other.0[..]);
        std::iter::from_fn(move || {
            let order = match (ours.first(), theirs.first()) {
                (Some(ours), Some(theirs)) => ours.0.cmp(&theirs.0),
                (Some(_), None) => Ordering::Less,
                (None, _) => Ordering::Greater,
            };
            let here = order.is_le().then(|| ours.split_off_first()).flatten();
            let there = order.is_ge().then(|| theirs.split_off_first()).flatten();
            let share = |entry: Option<&(Component, f64)>| entry.map_or(0.0, |entry| entry.1);
            Some((here.or(there)?.0, share(here), share(there)))
        })
    }

    /// The total variation distance, from 0 to 1; 1 if either profile is empty.
    ///
    /// This equals 1 minus the sum of the smaller shares. Summing differences instead makes it
    /// exactly 0 for profiles in proportion.
    pub fn error(&self, other: &Shares) -> f64 {
        if self.0.is_empty() || other.0.is_empty() {
            return 1.0;
        }
        let misplaced: f64 =
            self.beside(other).map(|(_, ours, theirs)| (ours - theirs).abs()).sum();
        (misplaced / 2.0).min(1.0)
    }
}

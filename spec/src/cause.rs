//! Why time was lost: resources that refuse an instruction, and events that befall one.

use std::fmt;
use std::ops::{BitAnd, BitOr, BitOrAssign, Sub};

use serde::{Deserialize, Serialize};

/// One reason for lost time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// The reorder buffer is full.
    Rob,
    /// The instruction's issue queue is full.
    IssueQueue,
    /// The load queue is full.
    LoadQueue,
    /// The store queue is full. As an event: the instruction was held at dispatch by it.
    StoreQueue,
    /// No physical register is free.
    Registers,
    /// No branch tag is free.
    BranchTags,
    /// A serialising instruction holds dispatch, or flushes what follows it.
    Serialize,
    /// Rename is still recovering from a flush.
    Recovery,
    /// The fetch missed the instruction cache.
    IcacheMiss,
    /// The fetch missed the instruction TLB.
    ItlbMiss,
    /// The front end delivered nothing, though it missed nowhere.
    Bubble,
    /// The instruction's direction or target was mispredicted.
    Mispredict,
    /// The instruction was thrown away and fetched again.
    Replay,
    /// The instruction trapped.
    Exception,
    /// The access missed the first-level data cache.
    DcacheMiss,
    /// The access missed the data TLB.
    DtlbMiss,
    /// The access missed the last-level cache.
    LlcMiss,
    /// The source does not record the cause.
    Unknown,
}

/// Every cause with its name, in the order of the enum.
const NAMES: [(Cause, &str); 18] = [
    (Cause::Rob, "rob"),
    (Cause::IssueQueue, "issue-queue"),
    (Cause::LoadQueue, "load-queue"),
    (Cause::StoreQueue, "store-queue"),
    (Cause::Registers, "registers"),
    (Cause::BranchTags, "branch-tags"),
    (Cause::Serialize, "serialize"),
    (Cause::Recovery, "recovery"),
    (Cause::IcacheMiss, "icache-miss"),
    (Cause::ItlbMiss, "itlb-miss"),
    (Cause::Bubble, "bubble"),
    (Cause::Mispredict, "mispredict"),
    (Cause::Replay, "replay"),
    (Cause::Exception, "exception"),
    (Cause::DcacheMiss, "dcache-miss"),
    (Cause::DtlbMiss, "dtlb-miss"),
    (Cause::LlcMiss, "llc-miss"),
    (Cause::Unknown, "unknown"),
];

impl Cause {
    /// The set of this cause if it `holds`, or else the empty one.
    #[inline]
    pub fn when(self, holds: bool) -> Causes {
        if holds { self.into() } else { Causes::NONE }
    }

    /// The name used in every report, such as `issue-queue`.
    pub fn name(self) -> &'static str {
        NAMES[self as usize].1
    }

    /// The cause of that name, in any letter case.
    pub fn named(name: &str) -> Option<Cause> {
        Causes::ALL.iter().find(|cause| cause.name().eq_ignore_ascii_case(name))
    }
}

impl fmt::Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// A set of causes. It prints as their names joined by `+`.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Causes(u32);

/// Recordings hold these bits, so a new cause goes last.
impl<'de> Deserialize<'de> for Causes {
    fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Causes, D::Error> {
        u32::deserialize(from).map(Causes::from_bits)
    }
}

impl Causes {
    /// One bit for each cause.
    #[inline]
    pub(crate) fn bits(self) -> u32 {
        self.0
    }

    /// The set with these [`Causes::bits`]. Others are ignored.
    #[inline]
    pub(crate) fn from_bits(bits: u32) -> Causes {
        Causes(bits) & Causes::ALL
    }

    /// The empty set.
    pub const NONE: Causes = Causes(0);
    /// Every cause.
    pub const ALL: Causes = Causes((1 << NAMES.len()) - 1);
    /// The eight resources that can refuse an instruction at dispatch.
    pub const RESOURCES: Causes = Causes((1 << (Cause::Recovery as u32 + 1)) - 1);
    /// The events that starve dispatch.
    pub const FETCH_MISSES: Causes = Causes::of(&[Cause::IcacheMiss, Cause::ItlbMiss]);
    /// The nine events that an instruction carries to commit.
    pub const EVENTS: Causes = Causes::of(&[
        Cause::IcacheMiss,
        Cause::ItlbMiss,
        Cause::StoreQueue,
        Cause::Mispredict,
        Cause::Exception,
        Cause::Replay,
        Cause::DcacheMiss,
        Cause::DtlbMiss,
        Cause::LlcMiss,
    ]);

    /// The set of these causes.
    pub const fn of(causes: &[Cause]) -> Causes {
        match causes {
            [] => Causes::NONE,
            [first, rest @ ..] => Causes(1 << *first as u32 | Causes::of(rest).0),
        }
    }

    /// Whether the set is empty.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// How many causes the set holds.
    #[inline]
    pub fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    /// Whether the set holds that cause, or every one of those causes.
    #[inline]
    pub fn contains(self, causes: impl Into<Causes>) -> bool {
        (causes.into() - self).is_empty()
    }

    /// This set, or `fallback` alone if it is empty.
    #[inline]
    pub fn or(self, fallback: Cause) -> Causes {
        if self.is_empty() { fallback.into() } else { self }
    }

    /// The causes, in the order of [`Cause`].
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = Cause> + Clone {
        let mut rest = self.0;
        std::iter::from_fn(move || {
            let (cause, _) = NAMES.get(rest.trailing_zeros() as usize)?;
            rest &= rest - 1;
            Some(*cause)
        })
    }
}

impl From<Cause> for Causes {
    #[inline]
    fn from(cause: Cause) -> Causes {
        Causes(1 << cause as u32)
    }
}

impl FromIterator<Cause> for Causes {
    #[inline]
    fn from_iter<I: IntoIterator<Item = Cause>>(causes: I) -> Causes {
        causes.into_iter().fold(Causes::NONE, BitOr::bitor)
    }
}

impl<T: Into<Causes>> BitOr<T> for Causes {
    type Output = Causes;

    #[inline]
    fn bitor(self, other: T) -> Causes {
        Causes(self.0 | other.into().0)
    }
}

impl<T: Into<Causes>> BitOrAssign<T> for Causes {
    #[inline]
    fn bitor_assign(&mut self, other: T) {
        *self = *self | other;
    }
}

impl<T: Into<Causes>> BitAnd<T> for Causes {
    type Output = Causes;

    #[inline]
    fn bitand(self, other: T) -> Causes {
        Causes(self.0 & other.into().0)
    }
}

impl<T: Into<Causes>> Sub<T> for Causes {
    type Output = Causes;

    #[inline]
    fn sub(self, other: T) -> Causes {
        Causes(self.0 & !other.into().0)
    }
}

impl fmt::Display for Causes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.iter().map(Cause::name).collect::<Vec<_>>().join("+"))
    }
}

impl fmt::Debug for Causes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{{{self}}}")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_cause_is_found_by_its_own_name() {
        for (cause, name) in NAMES {
            assert_eq!(cause.name(), name);
            assert_eq!(Cause::named(&name.to_uppercase()), Some(cause));
        }
    }

    #[test]
    fn a_set_prints_joined_by_plus() {
        let causes = Causes::of(&[Cause::LlcMiss, Cause::DcacheMiss]);
        assert_eq!(causes.to_string(), "dcache-miss+llc-miss");
    }
}

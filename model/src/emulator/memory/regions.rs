//! Which addresses are mapped, with what permissions, and to what.

use std::{collections::BTreeMap, ops::Range};

use crate::program::Permissions;

/// What the pages of a mapping have in common.
#[derive(Clone, Copy, PartialEq)]
pub struct Region {
    pub may: Permissions,
    pub backing: Backing,
}

/// Where a mapping's pages come from.
#[derive(Clone, Copy, PartialEq)]
pub enum Backing {
    Anonymous,
    SharedAnonymous,
    /// The executable, its interpreter or the vDSO.
    Image,
    File(View),
}

/// A mapping of a file.
#[derive(Clone, Copy, PartialEq)]
pub struct View {
    /// The file's number among those that have been mapped.
    pub file: usize,
    /// The address that the file's first byte would have. It may wrap.
    pub base: u64,
    pub is_shared: bool,
    pub may_become_writable: bool,
    /// Whether these pages lie wholly past the file's end.
    pub is_past_end: bool,
}

impl Region {
    pub const DATA: Self = Self { may: Permissions::DATA, backing: Backing::Anonymous };

    pub fn view(&self) -> Option<View> {
        if let Backing::File(view) = self.backing { Some(view) } else { None }
    }
}

#[derive(Clone, Default)]
pub struct Regions {
    all: Ranges<Region>,
    /// The same addresses, in as few ranges as there are gaps between them.
    taken: Ranges<()>,
}

impl Regions {
    pub fn count(&self) -> usize {
        self.all.0.len()
    }

    pub fn at(&self, address: u64) -> Option<(Range<u64>, Region)> {
        self.all.at(address)
    }

    /// The mapped parts of `range`, in ascending order.
    pub fn within(&self, range: Range<u64>) -> impl Iterator<Item = (Range<u64>, Region)> {
        let first = self.at(range.start).map_or(range.start, |(first, _)| first.start);
        let parts = self.all.0.range(first..range.end).map(move |(&start, &(end, region))| {
            (start.max(range.start)..end.min(range.end), region)
        });
        parts.filter(|(part, _)| !part.is_empty())
    }

    pub fn is_free(&self, range: &Range<u64>) -> bool {
        self.within(range.clone()).next().is_none()
    }

    pub fn has_code(&self, range: &Range<u64>) -> bool {
        self.within(range.clone()).any(|(_, region)| region.may.execute)
    }

    /// The part of `range` before its first gap.
    pub fn mapped_start(&self, range: &Range<u64>) -> Range<u64> {
        let end = self.taken.at(range.start).map_or(range.start, |(taken, ())| taken.end);
        range.start..end.min(range.end)
    }

    /// The highest start of `length` free bytes within `bounds`.
    pub fn highest_gap(&self, length: u64, bounds: Range<u64>) -> Option<u64> {
        let mut start = bounds.end.checked_sub(length)?;
        for (&used_start, &(used_end, ())) in self.taken.0.range(..bounds.end).rev() {
            if used_end <= start {
                break;
            }
            start = used_start.checked_sub(length)?;
        }
        (start >= bounds.start).then_some(start)
    }

    /// Maps `range`, or unmaps it.
    pub fn set(&mut self, range: Range<u64>, region: Option<Region>) {
        self.taken.set(range.clone(), region.map(drop));
        self.all.set(range, region);
    }
}

/// Disjoint ranges, each stored as its end and its value under its start.
#[derive(Clone)]
struct Ranges<T>(BTreeMap<u64, (u64, T)>);

impl<T> Default for Ranges<T> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<T: Copy + PartialEq> Ranges<T> {
    fn at(&self, address: u64) -> Option<(Range<u64>, T)> {
        let (&start, &(end, value)) = self.0.range(..=address).next_back()?;
        (address < end).then_some((start..end, value))
    }

    fn set(&mut self, mut range: Range<u64>, value: Option<T>) {
        if range.is_empty() {
            return;
        }
        self.split(range.start);
        self.split(range.end);
        self.0.extract_if(range.clone(), |_, _| true).for_each(drop);
        let Some(value) = value else { return };

        // Merging with equal neighbours keeps a growing heap one region.
        let equal = |address| self.at(address).filter(|(_, other)| *other == value);
        let (before, after) = (range.start.checked_sub(1).and_then(equal), equal(range.end));
        if let Some((before, _)) = before {
            range.start = before.start;
        }
        if let Some((after, _)) = after {
            self.0.remove(&after.start);
            range.end = after.end;
        }
        self.0.insert(range.start, (range.end, value));
    }

    fn split(&mut self, address: u64) {
        if let Some((range, value)) = self.at(address) {
            self.0.insert(range.start, (address, value));
            self.0.insert(address, (range.end, value));
        }
    }
}

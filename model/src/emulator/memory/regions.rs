//! Which addresses are mapped, and with what permissions.

use std::{collections::BTreeMap, ops::Range};

use crate::program::Permissions;

/// Disjoint ranges, each stored as its end and permissions under its start.
#[derive(Clone, Default)]
pub struct Regions(BTreeMap<u64, (u64, Permissions)>);

impl Regions {
    pub fn count(&self) -> usize {
        self.0.len()
    }

    pub fn at(&self, address: u64) -> Option<(Range<u64>, Permissions)> {
        let (&start, &(end, permissions)) = self.0.range(..=address).next_back()?;
        (address < end).then_some((start..end, permissions))
    }

    pub fn is_free(&self, range: &Range<u64>) -> bool {
        self.0.range(..range.end).next_back().is_none_or(|(_, &(end, _))| end <= range.start)
    }

    pub fn has_code(&self, range: &Range<u64>) -> bool {
        let below_end = self.0.range(..range.end).rev().map(|(_, region)| region);
        below_end.take_while(|(end, _)| *end > range.start).any(|(_, may)| may.execute)
    }

    pub fn covers(&self, range: &Range<u64>) -> bool {
        let mut address = range.start;
        while address < range.end {
            let Some((region, _)) = self.at(address) else { return false };
            address = region.end;
        }
        true
    }

    /// The highest start of `length` free bytes within `bounds`.
    pub fn highest_gap(&self, length: u64, bounds: Range<u64>) -> Option<u64> {
        let mut start = bounds.end.checked_sub(length)?;
        for (&used_start, &(used_end, _)) in self.0.range(..bounds.end).rev() {
            if used_end <= start {
                break;
            }
            start = used_start.checked_sub(length)?;
        }
        (start >= bounds.start).then_some(start)
    }

    /// Gives `range` these permissions, or unmaps it.
    pub fn set(&mut self, mut range: Range<u64>, permissions: Option<Permissions>) {
        if range.is_empty() {
            return;
        }
        self.split(range.start);
        self.split(range.end);
        self.0.extract_if(range.clone(), |_, _| true).for_each(drop);
        let Some(permissions) = permissions else { return };

        // Merging with equal neighbours keeps a growing heap one region.
        let equal = |address| self.at(address).filter(|(_, other)| *other == permissions);
        let (before, after) = (range.start.checked_sub(1).and_then(equal), equal(range.end));
        if let Some((before, _)) = before {
            range.start = before.start;
        }
        if let Some((after, _)) = after {
            self.0.remove(&after.start);
            range.end = after.end;
        }
        self.0.insert(range.start, (range.end, permissions));
    }

    fn split(&mut self, address: u64) {
        if let Some((region, permissions)) = self.at(address) {
            self.0.insert(region.start, (address, permissions));
            self.0.insert(address, (region.end, permissions));
        }
    }
}

//! The lifetimes in the making, in fetch order. The stages write them in place.

use std::ops::{Index, IndexMut};

use cyclestack_spec::Lifetime;

/// A record's number in fetch order.
#[derive(Clone, Copy)]
pub(super) struct RecordId(u64);

impl RecordId {
    pub const FIRST: RecordId = RecordId(0);
}

#[derive(Default)]
pub(super) struct Log {
    records: Vec<Lifetime>,
    /// The records that came before those.
    removed: u64,
    /// How many of `records` are final: those up to the last that committed.
    settled: usize,
}

impl Log {
    #[inline]
    pub fn push(&mut self, life: Lifetime) -> RecordId {
        let id = RecordId(self.removed + self.records.len() as u64);
        self.records.push(life);
        id
    }

    #[inline]
    fn offset(&self, id: RecordId) -> usize {
        (id.0 - self.removed) as usize
    }

    /// The records that were fetched after that one.
    pub fn after(&mut self, id: RecordId) -> &mut [Lifetime] {
        let next = self.offset(id) + 1;
        &mut self.records[next..]
    }

    /// Marks as final the record of an instruction that commits, and all before it.
    #[inline]
    pub fn settle(&mut self, id: RecordId) {
        self.settled = self.offset(id) + 1;
    }

    #[inline]
    pub fn settled(&mut self) -> &mut [Lifetime] {
        &mut self.records[..self.settled]
    }

    pub fn remove_settled(&mut self) {
        self.records.drain(..self.settled);
        self.removed += std::mem::take(&mut self.settled) as u64;
    }
}

impl Index<RecordId> for Log {
    type Output = Lifetime;

    #[inline]
    fn index(&self, id: RecordId) -> &Lifetime {
        &self.records[self.offset(id)]
    }
}

impl IndexMut<RecordId> for Log {
    #[inline]
    fn index_mut(&mut self, id: RecordId) -> &mut Lifetime {
        let offset = self.offset(id);
        &mut self.records[offset]
    }
}

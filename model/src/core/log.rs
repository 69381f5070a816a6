//! The lifetimes of the instructions, in fetch order. Each is begun at fetch, and completed when its
//! instruction leaves.

use std::ops::{Index, IndexMut};

use cyclestack_spec::Lifetime;

/// A record's number in fetch order. It wraps.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct RecordId(u32);

#[derive(Default)]
pub(super) struct Log {
    records: Vec<Lifetime>,
    first: RecordId,
    /// How many records are final: those up to the last that committed.
    settled: usize,
}

impl Log {
    /// The numbers of the records that are yet to be added.
    #[inline(always)]
    pub fn next_ids(&self) -> impl Iterator<Item = RecordId> + use<> {
        let first = self.first.0.wrapping_add(self.records.len() as u32);
        std::iter::successors(Some(RecordId(first)), |id| Some(RecordId(id.0.wrapping_add(1))))
    }

    #[inline(always)]
    pub fn extend(&mut self, records: impl IntoIterator<Item = Lifetime>) {
        self.records.extend(records);
    }

    #[inline(always)]
    fn offset(&self, id: RecordId) -> usize {
        id.0.wrapping_sub(self.first.0) as usize
    }

    /// Notes that a record is final, as are all before it.
    #[inline(always)]
    pub fn settle(&mut self, id: RecordId) -> &mut Lifetime {
        self.settled = self.offset(id) + 1;
        &mut self.records[self.settled - 1]
    }

    #[inline]
    pub fn settled(&self) -> usize {
        self.settled
    }

    pub fn after(&mut self, id: RecordId) -> &mut [Lifetime] {
        let next = self.offset(id) + 1;
        &mut self.records[next..]
    }

    /// Gives the final records, and goes on in the storage of `spare`.
    pub fn turn_page(&mut self, mut spare: Vec<Lifetime>) -> Vec<Lifetime> {
        spare.clear();
        spare.extend(self.records.drain(self.settled..));
        self.first.0 = self.first.0.wrapping_add(std::mem::take(&mut self.settled) as u32);
        std::mem::replace(&mut self.records, spare)
    }
}

impl Index<RecordId> for Log {
    type Output = Lifetime;

    #[inline(always)]
    fn index(&self, id: RecordId) -> &Lifetime {
        &self.records[self.offset(id)]
    }
}

impl IndexMut<RecordId> for Log {
    #[inline(always)]
    fn index_mut(&mut self, id: RecordId) -> &mut Lifetime {
        let offset = self.offset(id);
        &mut self.records[offset]
    }
}

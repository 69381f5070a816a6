//! Pages that checkpoints have in common.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use super::Page;

/// The addresses that one table covers. Tables are shared too, so that a clone is small.
const TABLE_BYTES: u64 = 1 << 20;

type Table = BTreeMap<u64, Arc<Page>>;

/// Pages by their address. Changing a clone leaves the original as it was.
#[derive(Clone, Default)]
pub(super) struct SharedPages(BTreeMap<u64, Arc<Table>>);

impl SharedPages {
    pub(super) fn get(&self, page: u64) -> Option<&Page> {
        Some(self.0.get(&(page / TABLE_BYTES))?.get(&page)?)
    }

    pub(super) fn insert(&mut self, page: u64, contents: Arc<Page>) {
        Arc::make_mut(self.0.entry(page / TABLE_BYTES).or_default()).insert(page, contents);
    }

    pub(super) fn take(&mut self, range: Range<u64>) -> Vec<(u64, Arc<Page>)> {
        let tables = self.0.range_mut(range.start / TABLE_BYTES..range.end.div_ceil(TABLE_BYTES));
        tables
            .flat_map(|(_, table)| Arc::make_mut(table).extract_if(range.clone(), |_, _| true))
            .collect()
    }

    /// How many pages are the very same in both.
    #[cfg(test)]
    pub(super) fn in_common(&self, other: &Self) -> usize {
        let pages = self.0.values().flat_map(|table| table.iter());
        pages.filter(|&(&at, page)| other.get(at).is_some_and(|o| std::ptr::eq(o, &**page))).count()
    }
}

//! The loads that have left their issue queue, and wait in the load queue to try again.

use cyclestack_spec::Cycle;

use super::position::Position;
use super::stores::{Extent, StoreId};

#[derive(Clone, Copy)]
pub(super) struct Sleeper {
    pub load: Position,
    pub bytes: Extent,
    /// When it last tried, and the first cycle in which it may again.
    pub tried: Cycle,
    pub wakes: Cycle,
    /// The store that would have forwarded to it, but for its data.
    pub store: Option<StoreId>,
}

/// The oldest first.
#[derive(Default)]
pub(super) struct Retries(Vec<Sleeper>);

impl Retries {
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn add(&mut self, sleeper: Sleeper) {
        self.0.insert(self.0.partition_point(|older| older.load < sleeper.load), sleeper);
    }

    /// Removes the oldest that is `wanted`.
    #[inline]
    pub fn take(&mut self, wanted: impl FnMut(&Sleeper) -> bool) -> Option<Sleeper> {
        self.0.iter().position(wanted).map(|index| self.0.remove(index))
    }

    pub fn holds(&self, load: Position) -> bool {
        self.0.iter().any(|sleeper| sleeper.load == load)
    }

    /// Whether one that is older than `load` waits for some of the same bytes.
    #[inline]
    pub fn precedes(&self, load: Position, bytes: Extent) -> bool {
        self.0.iter().take_while(|it| it.load < load).any(|older| older.bytes.overlaps(bytes))
    }

    /// The first cycle in which one may try again.
    pub fn next_event(&self) -> Cycle {
        self.0.iter().map(|sleeper| sleeper.wakes).min().unwrap_or(Cycle::NEVER)
    }

    /// Forgets the loads from position `first` on.
    pub fn squash(&mut self, first: Position) {
        self.0.retain(|sleeper| sleeper.load < first);
    }
}

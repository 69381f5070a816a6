//! Which replays count, for code that reads records as a stream. [`rule`](crate::rule) defines it.

use crate::{Causes, Cycle, FlushKind, Lifetime};

/// The replayed attempts, so far, at the next instruction to commit.
#[derive(Clone, Copy, Debug, Default)]
pub struct Attempts {
    /// How many there are.
    pub count: u64,
    /// When the first one arrived at each stage.
    pub first: Option<[Cycle; 2]>,
    /// The union of their events.
    pub events: Causes,
    /// The latest flush by the previous committed instruction or by an attempt. A replay up to
    /// then is on a wrong path.
    horizon: Option<Cycle>,
}

impl Attempts {
    /// Starts afresh after a committed record.
    #[inline]
    pub fn after(committed: &Lifetime) -> Attempts {
        Attempts { horizon: committed.flush.map(|flush| flush.at), ..Attempts::default() }
    }

    /// Takes the next squashed record, and counts it if it is an attempt.
    #[inline]
    pub fn note(&mut self, squashed: &Lifetime) {
        if let Some(flush) = squashed.flush
            && flush.kind == FlushKind::Replay
            && self.horizon < Some(flush.at)
        {
            self.horizon = Some(flush.at);
            self.count += 1;
            self.first.get_or_insert([squashed.arrived, squashed.dispatched]);
            self.events |= squashed.all_events();
        }
    }
}

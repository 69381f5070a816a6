//! Entries that dispatch learns of late, because the news must first travel back up the pipeline.

use cyclestack_spec::{Cause, Cycle};

use super::Pipeline;
use crate::core::pools::Entries;
use crate::core::scheduler::Way;
use crate::core::window::Position;

/// What one instruction gives back when it issues or commits.
#[derive(Clone, Copy)]
pub(super) struct Release {
    /// The first cycle in which dispatch can use it.
    pub at: Cycle,
    pub pc: u64,
    pub entries: Entries,
    /// Its way through an issue queue. With none, it gives back its entry of the reorder buffer.
    pub way: Option<Way>,
}

impl Pipeline {
    /// Follows up on what an instruction has just freed, and is done with in cycle `done`: tells the
    /// instruction that is held, or takes the entries again until that may know.
    #[inline(always)]
    pub(super) fn announce<const GENERAL: bool>(
        &mut self,
        pc: u64,
        entries: Entries,
        way: Option<Way>,
        done: Cycle,
    ) {
        let at = done + (1 + u64::from(self.core.release_delay));
        let release = Release { at, pc, entries, way };
        if !GENERAL || at == self.now + 1 {
            return self.tell_hold(release);
        }
        self.pools.take(entries);
        match way {
            Some(way) => self.scheduler.take_entry(way),
            None => self.withheld += 1,
        }
        let place = self.releases.iter().rposition(|earlier| earlier.at <= at);
        self.releases.insert(place.map_or(0, |place| place + 1), release);
    }

    /// Frees the entries whose time has come.
    #[inline(never)]
    pub(super) fn release(&mut self) {
        while let Some(release) = self.releases.pop_front_if(|release| release.at <= self.now) {
            self.pools.free(release.entries);
            match release.way {
                Some(way) => self.scheduler.free_entry(way),
                None => self.withheld -= 1,
            }
            self.tell_hold(release);
        }
    }

    #[inline(always)]
    fn tell_hold(&mut self, Release { pc, entries, way, .. }: Release) {
        let pools = entries.shared_with(self.hold.entries);
        let resources = match way {
            Some(way) if self.hold.queues & 1 << way.queue() == 0 => pools,
            Some(_) => pools | Cause::IssueQueue,
            None => pools | Cause::Rob,
        };
        self.hold.freed(resources, pc);
    }

    /// The oldest position whose entry of the reorder buffer is in use, as far as dispatch knows.
    #[inline(always)]
    pub(super) fn known_head<const GENERAL: bool>(&self) -> Position {
        self.window.head - if GENERAL { self.withheld } else { 0 }
    }

    /// Whether the store queue is full, as far as dispatch knows.
    #[inline(always)]
    pub(super) fn stores_are_full<const GENERAL: bool>(&self) -> bool {
        self.store_entry_is_free::<GENERAL>() > self.now
    }

    #[inline(always)]
    pub(super) fn store_entry_is_free<const GENERAL: bool>(&self) -> Cycle {
        match self.stores.blocker().drained {
            // In cycle 0, the entry has been free all along.
            drained if !GENERAL || drained == Cycle(0) => drained,
            drained => drained + self.core.release_delay.into(),
        }
    }
}

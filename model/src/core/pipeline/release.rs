//! Entries that dispatch learns of late, because the news must first travel back up the pipeline.

use cyclestack_spec::{Cause, Cycle};

use super::Pipeline;
use crate::core::config::parameters::Parameters;
use crate::core::pools::Entries;
use crate::core::queues::Queue;
use crate::core::window::Position;

/// What one instruction gives back when it issues or commits.
#[derive(Clone, Copy)]
pub(super) struct Release {
    /// The first cycle in which dispatch can use it.
    pub at: Cycle,
    pub pc: u64,
    pub entries: Entries,
    /// Its issue queue. With none, it gives back its entry of the reorder buffer.
    pub queue: Option<Queue>,
}

/// Whether dispatch may learn late of a free entry.
pub(super) fn releases_late(core: &Parameters) -> bool {
    core.release_delay > 0 || core.memory_keeps_entries
}

impl Pipeline {
    /// Follows up on what an instruction has just freed, and is done with in cycle `done`: tells the
    /// instruction that is held, or takes the entries again until that may know.
    #[inline(always)]
    pub(super) fn announce<const GENERAL: bool>(
        &mut self,
        pc: u64,
        entries: Entries,
        queue: Option<Queue>,
        done: Cycle,
    ) {
        let at = done + (1 + u64::from(self.core.release_delay));
        let release = Release { at, pc, entries, queue };
        if !GENERAL || at == self.now + 1 {
            return self.tell_hold::<GENERAL>(release);
        }
        self.pools.take(entries);
        match queue {
            Some(queue) => self.queues.take_entry(queue),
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
            match release.queue {
                Some(queue) => self.queues.free_entries_of(queue, 1),
                None => self.withheld -= 1,
            }
            self.tell_hold::<true>(release);
        }
    }

    #[inline(always)]
    fn tell_hold<const GENERAL: bool>(&mut self, Release { pc, entries, queue, .. }: Release) {
        let pools = self.pools.shared(entries, self.hold.entries);
        let resources = match queue {
            Some(queue) if !GENERAL || self.hold.queues & 1 << queue.index() == 0 => pools,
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
}

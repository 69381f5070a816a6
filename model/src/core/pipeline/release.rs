//! Entries go back to dispatch, which may learn of them late: the news must travel back up the pipeline.

use cyclestack_spec::{Cause, Cycle};

use super::Pipeline;
use crate::core::pools::Entries;
use crate::core::position::Position;
use crate::core::queues::Queue;

/// What one instruction gives back when it issues or commits.
#[derive(Clone, Copy)]
pub(super) struct Release {
    pub pc: u64,
    pub entries: Entries,
    pub also: Also,
}

/// Its entry of something that is no pool.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Also {
    Nothing,
    Queue(Queue),
    Rob,
}

impl<S> Pipeline<S> {
    /// Gives back what an instruction is done with at the end of cycle `done`.
    #[inline(always)]
    pub(super) fn release(&mut self, release: Release, done: Cycle) {
        let known = Cycle(done.0 + u64::from(self.core.release_delay));
        if known == self.now { self.free(release) } else { self.withhold(release, known + 1) }
    }

    #[inline]
    fn withhold(&mut self, release: Release, until: Cycle) {
        self.withheld += u64::from(release.also == Also::Rob);
        if self.releases.back().is_none_or(|&(last, _)| last <= until) {
            return self.releases.push_back((until, release));
        }
        let place = self.releases.partition_point(|&(earlier, _)| earlier <= until);
        self.releases.insert(place, (until, release));
    }

    /// Frees the entries whose time has come.
    #[inline(always)]
    pub(super) fn deliver_releases(&mut self) {
        while let Some((_, release)) = self.releases.pop_front_if(|(at, _)| *at <= self.now) {
            self.withheld -= u64::from(release.also == Also::Rob);
            self.free(release);
        }
    }

    #[inline(always)]
    fn free(&mut self, Release { pc, entries, also }: Release) {
        self.pools.free(entries);
        if let Also::Queue(queue) = also {
            self.queues.free_entry(queue);
        }
        if !self.hold.awaited.is_empty() {
            let pools = entries.shared(self.hold.entries);
            let resources = match also {
                Also::Queue(queue) if self.hold.queues & queue.bit() != 0 => {
                    pools | Cause::IssueQueue
                }
                Also::Rob => pools | Cause::Rob,
                _ => pools,
            };
            self.hold.freed(resources, pc);
        }
    }

    /// The oldest position whose entry of the reorder buffer is in use, as far as dispatch knows.
    #[inline(always)]
    pub(super) fn known_head(&self) -> Position {
        self.window.head - self.withheld
    }
}

//! Issue: the instructions that were scheduled for this cycle leave their queues, and access memory.

use cyclestack_spec::{Cause, Causes, Cycle};

use super::Pipeline;
use crate::core::window::Slot;
use crate::isa::Class;

const FREED_AT_ISSUE: Causes = Causes::of(&[Cause::IssueQueue, Cause::BranchTags]);

impl Pipeline {
    /// Returns whether any instruction used a port.
    #[inline(always)]
    pub(super) fn issue<const GENERAL: bool>(&mut self) -> bool {
        let now = self.now;
        if self.scheduler.table.outdated <= now {
            self.reschedule::<GENERAL>();
        }
        let row = self.scheduler.table.take_row::<GENERAL>(now);
        self.queues.free_entries(row.queues);
        self.pools.free(row.entries);
        for index in 0..row.active {
            self.execute::<GENERAL>(self.scheduler.table.active(now, index), now);
        }
        if self.is_watched::<GENERAL>() && row.youngest != Slot::NONE {
            self.announce_issues::<GENERAL>(row.youngest, now);
        }
        row.used
    }

    /// Whether it matters which instruction frees an entry as it issues.
    #[inline(always)]
    fn is_watched<const GENERAL: bool>(&self) -> bool {
        !(self.hold.awaited & FREED_AT_ISSUE).is_empty() || GENERAL && self.releases_late
    }

    /// Takes those that issue in this cycle up to the one in `slot`, the oldest first.
    fn announce_issues<const GENERAL: bool>(&mut self, slot: Slot, now: Cycle) {
        let older = self.window[slot].issues_after;
        if older != Slot::NONE {
            self.announce_issues::<GENERAL>(older, now);
        }
        if self.is_watched::<GENERAL>() {
            self.announce_issue::<GENERAL>(slot, now);
        }
    }

    /// Follows up on what an instruction has freed, unless it used its port and stays in its queue.
    #[inline(always)]
    fn announce_issue<const GENERAL: bool>(&mut self, slot: Slot, now: Cycle) {
        let uop = &self.window[slot];
        if uop.record.issued == now {
            let (pc, queue, class) = (uop.step.pc, uop.queue, uop.step.inst.class());
            let keeps = self.core.memory_keeps_entries && (class.loads() || class == Class::Store);
            let done = if keeps { uop.record.done.cycle() } else { now };
            self.announce::<GENERAL>(
                pc,
                self.routes.of(uop.record.shape).until_issue,
                Some(queue),
                done,
            );
        }
    }
}

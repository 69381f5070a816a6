//! Issue: the instructions that were scheduled for this cycle leave their queues, and access memory.

use cyclestack_spec::{Cause, Causes, Cycle};

use super::Pipeline;
use crate::core::reservations::List;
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
        let row = self.scheduler.table.take_row(now);
        self.queues.free_entries(row.queues);
        self.pools.free(row.entries);
        for index in 0..row.len(List::Active) {
            let slot = self.scheduler.table.member(now, List::Active, index);
            self.execute::<GENERAL>(slot, now);
        }
        let mut index = 0;
        while (!(self.hold.awaited & FREED_AT_ISSUE).is_empty() || GENERAL && self.releases_late)
            && index < row.len(List::All)
        {
            let slot = self.scheduler.table.member(now, List::All, index);
            self.announce_issue::<GENERAL>(slot, now);
            index += 1;
        }
        row.len(List::All) > 0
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

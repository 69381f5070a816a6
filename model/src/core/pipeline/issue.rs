//! Issue: the instructions that have a port in this cycle leave their queues, and start their work.

use cyclestack_spec::{Cycle, FlushKind};

use super::Pipeline;
use super::release::{Also, Release};
use crate::core::pools::Entries;
use crate::core::position::Stamp;
use crate::core::reservations::Grant;
use crate::core::routes::Routes;
use crate::core::scheduler::{Scheduler, Units};

impl<S: Scheduler> Pipeline<S> {
    /// Returns whether any instruction used a port.
    #[inline(always)]
    pub(super) fn issue(&mut self, routes: &Routes) -> bool {
        let now = self.now;
        let Pipeline { scheduler, window, queues, memory, .. } = self;
        let grants = scheduler.select(window, Units { routes, queues, memory }, now);
        for index in 0..grants {
            self.execute(self.scheduler.grant(now, index), routes);
        }
        grants > 0
    }

    #[inline(always)]
    fn execute(&mut self, grant: Grant, routes: &Routes) {
        let (now, uop) = (self.now, &mut self.window[grant.slot]);
        let (class, pc, queue) = (uop.step.op.class, uop.step.pc, uop.queue);
        uop.executed = uop.executed.max(Cycle(now.0 + self.queues.depth(grant.port)));
        if class.accesses() {
            return self.execute_access(grant);
        }
        let tag = routes.of(&uop.step).until_issue;
        if uop.flush == Some(FlushKind::Mispredict) {
            let finished = uop.finished(self.core.commit_delay);
            self.plan_flush(self.window.position(grant.slot), FlushKind::Mispredict, finished);
        }
        self.release(Release { pc, entries: Entries::NONE, also: Also::Queue(queue) }, now);
        if tag != Entries::NONE {
            let resolved = Cycle(now.0 + u64::from(self.core.branch_tag_delay));
            self.release(Release { pc, entries: tag, also: Also::Nothing }, resolved);
        }
    }

    #[inline(always)]
    fn execute_access(&mut self, Grant { slot, data, port }: Grant) {
        let (now, uop) = (self.now, &self.window[slot]);
        let (pc, apart) = (uop.step.pc, uop.data_queue.is_some());
        let queue = uop.data_queue.filter(|_| data).unwrap_or(uop.queue);
        if uop.step.op.class.loads() {
            self.cache_ports.loads |= 1 << port;
            self.issue_load(slot);
        } else {
            if !data {
                self.cache_ports.addresses |= 1 << port;
                self.issue_address(slot);
            }
            if self.window[slot].last_issue().cycle == now {
                self.finish_store(slot);
            }
        }
        // A store's data may be still to come, and a load may have to issue again.
        let uop = &self.window[slot];
        if apart || uop.last_issue().cycle == now {
            let kept = self.core.memory_keeps_entries && !apart && uop.done != Stamp::unknown(slot);
            let leaves = if kept { uop.done.cycle() } else { now };
            self.release(Release { pc, entries: Entries::NONE, also: Also::Queue(queue) }, leaves);
        }
    }
}

//! Issue: the instructions that have a port in this cycle leave their queues, and start their work.

use cyclestack_spec::FlushKind;

use super::Pipeline;
use super::release::Release;
use crate::core::reservations::Grant;
use crate::core::scheduler::Scheduler;

impl<S: Scheduler> Pipeline<S> {
    /// Returns whether any instruction used a port.
    #[inline(always)]
    pub(super) fn issue(&mut self) -> bool {
        let now = self.now;
        let (scheduler, units) = self.scheduling();
        let grants = scheduler.select(units, now);
        for index in 0..grants {
            self.execute(self.scheduler.grant(now, index));
        }
        grants > 0
    }

    #[inline(always)]
    fn execute(&mut self, Grant { slot, data }: Grant) {
        let (now, uop) = (self.now, &self.window[slot]);
        let class = uop.step.op.class;
        let mut leaves = now;
        if class.loads() || class.stores() {
            match class.loads() {
                true => self.execute_load(slot),
                false => self.execute_store(slot, data),
            }
            // A store's data may be still to come, and a load may have to issue again.
            if self.window[slot].last_issue().cycle > now {
                return;
            } else if self.core.memory_keeps_entries {
                leaves = self.window[slot].done.cycle();
            }
        } else if uop.flush == Some(FlushKind::Mispredict) {
            self.plan_flush(self.window.position(slot), FlushKind::Mispredict, uop.done.cycle());
        }
        let uop = &self.window[slot];
        let entries = self.routes.of(&uop.step).until_issue;
        self.release(Release { pc: uop.step.pc, entries, queue: Some(uop.queue) }, leaves);
    }
}

//! Flushes: at the end of a cycle, every unit forgets the instructions from some position on.

use cyclestack_spec::{Causes, Cycle, Flush, FlushKind};

use super::commit::record_passage;
use super::{Pause, Pending, Pipeline};
use crate::core::paths::Paths;
use crate::core::position::Position;
use crate::core::scheduler::Scheduler;

impl<S: Scheduler> Pipeline<S> {
    /// Plans the flush that an instruction finds necessary before it is `finished`.
    #[cold]
    pub(super) fn plan_flush(&mut self, cause: Position, kind: FlushKind, finished: Cycle) {
        if cause < self.flush.cause {
            self.flush = Pending { cause, kind, at: Cycle(finished.0 - 1) };
        }
    }

    /// Makes the flush that is due.
    #[inline(never)]
    pub(super) fn flush(&mut self, paths: &mut Paths) {
        let Pending { cause, kind, at } = std::mem::replace(&mut self.flush, Pending::NONE);
        let first = if kind == FlushKind::Replay { cause } else { cause + 1 };
        let (tail, culprit) = (self.window.tail, *self.window.at(cause));
        self.log[culprit.record].flush = Some(Flush::new(kind, at));
        self.summary.replays += u64::from(kind == FlushKind::Replay);
        // Only an interrupt flushes after an instruction that was not bound to.
        if culprit.flush.is_none() {
            self.summary.interrupts += 1;
            paths.interrupt(first);
            self.await_interrupt(paths);
        }

        if !self.hold.causes.is_empty() {
            self.hold.narrow(&mut self.log[self.window.at(tail).record], Causes::NONE, at + 1);
        }
        // What decode was going to drop goes now.
        for dropped in self.log.after(self.window.at(self.window.fetched - 1).record) {
            dropped.left = dropped.left.min(at);
        }
        (tail..self.window.fetched).for_each(|position| self.drop_fetched(position));
        (first..tail).for_each(|position| self.squash(position));
        (self.window.tail, self.window.fetched) = (first, first);
        self.scheduler.outdate(at + 1);
        if self.core.flushes_free_divider {
            self.scheduler.free_dividers(|slot| self.window.position(slot) >= first, at + 1);
        }
        self.rows.flush(first);
        self.retries.squash(first);
        self.memory.squash(first);
        self.targets.truncate(first);
        self.serialising = false;

        self.predictor.rewind(first);
        if kind == FlushKind::Mispredict {
            self.predictor.correct(&culprit.step);
        } else {
            self.predictor.restart();
        }
        if kind != FlushKind::Mispredict || !self.core.branch_checkpoints {
            let walk = (tail - first).div_ceil(self.core.recovery_width.into());
            let delay = u64::from(self.core.recovery_delay);
            let until = self.recovery.until.max(at + 1 + delay) + walk;
            self.recovery = Pause { until, pc: culprit.step.pc };
            self.commit_resumes = self.commit_resumes.max(at) + walk;
        }
        let trap = if kind == FlushKind::Exception { self.core.trap_latency } else { 0 };
        let idle = u64::from(self.core.fetch.redirect_delay + trap);
        self.front.redirect(at + 1 + idle, &self.core.fetch);
        (self.front.on_path, self.front.halts) = (true, Cycle::NEVER);
    }

    /// Removes an instruction from the front end.
    #[inline]
    fn drop_fetched(&mut self, position: Position) {
        let (uop, behind) = (self.window.at(position), self.rows.is_behind(position));
        let record = &mut self.log[uop.record];
        record.left = self.now;
        if uop.arrives <= self.now && !behind {
            record.arrived = uop.arrives;
        }
    }

    /// Removes an instruction from the window.
    #[inline]
    fn squash(&mut self, position: Position) {
        let (uop, now) = (self.window.at(position), self.now);
        let (route, record) = (self.routes.of(&uop.step), &mut self.log[uop.record]);
        record_passage(&self.window, uop, route, record);
        record.left = now;
        record.completed = if uop.done.cycle() <= now { uop.done.cycle() } else { Cycle::NEVER };
        self.pools.free(route.until_commit);
        if record.issued > now {
            (record.issued, record.feeder) = (Cycle::NEVER, None);
            self.pools.free(route.until_issue);
        }
        if uop.issue.cycle > now || uop.data.cycle > now && uop.data_queue.is_none() {
            self.queues.free_entry(uop.queue);
        }
        uop.data_queue
            .filter(|_| uop.data.cycle > now)
            .into_iter()
            .for_each(|it| self.queues.free_entry(it));
        if uop.step.op.class.stores() {
            self.stores.pop();
        }
    }
}

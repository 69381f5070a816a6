//! Flushes: at the end of a cycle, every unit forgets the instructions from some position on.

use std::hint::select_unpredictable;

use cyclestack_spec::{Causes, Cycle, Flush, FlushKind};

use super::{Pending, Pipeline};
use crate::core::feed::Feed;
use crate::core::log::Note;
use crate::core::pools::Entries;
use crate::core::window::{Position, Stamp};
use crate::isa::Class;

impl Pipeline {
    /// Plans the flush that an instruction finds necessary when its result is `done`.
    pub(super) fn plan_flush(&mut self, cause: Position, kind: FlushKind, done: Cycle) {
        if cause < self.flush.cause {
            let at = done + u64::from(self.core.commit_delay - 1);
            self.flush = Pending { cause, kind, at };
        }
    }

    /// Returns whether a flush was due.
    #[inline]
    pub(super) fn flush<const GENERAL: bool>(&mut self, feed: &mut Feed) -> bool {
        let due = self.flush.at == self.now;
        if due {
            self.take_effect::<GENERAL>(feed);
        }
        due
    }

    #[inline(never)]
    fn take_effect<const GENERAL: bool>(&mut self, feed: &mut Feed) {
        let Pending { cause, kind, at } = std::mem::replace(&mut self.flush, Pending::NONE);
        let first = if kind == FlushKind::Replay { cause } else { cause + 1 };
        let (tail, culprit) = (self.window.tail, *self.window.at(cause));
        self.log.note(culprit.id, Note::Flush(Flush::new(kind, at)));
        self.summary.replays += u64::from(kind == FlushKind::Replay);
        // Only an interrupt flushes after an instruction that was not bound to.
        if culprit.flush.is_none() {
            self.summary.interrupts += 1;
            feed.interrupt(first);
            self.await_interrupt(feed);
        }

        if !self.hold.causes.is_empty() {
            self.hold.narrow(&mut self.log, self.window.at(tail).id, Causes::NONE, at + 1);
        }
        self.log.cut_short(self.window.at(self.window.fetched - 1).id, at);
        (tail..self.window.fetched).for_each(|position| self.drop_fetched(position));
        (first..tail).for_each(|position| self.squash::<GENERAL>(position));
        (self.window.tail, self.window.fetched) = (first, first);
        self.scheduler.table.outdate(at + 1);
        self.rows.truncate(first);
        self.targets.truncate(first);
        self.serialising = false;

        self.predictor.rewind(first);
        if kind == FlushKind::Mispredict {
            self.predictor.correct(&culprit);
        }
        if kind != FlushKind::Mispredict || !self.core.branch_checkpoints {
            let walk = (tail - first).div_ceil(self.core.recovery_width.into());
            let delay = u64::from(self.core.recovery_delay);
            self.recovery = (self.recovery.0.max(at + 1 + delay) + walk, culprit.step.pc);
            self.commit_resumes = self.commit_resumes.max(at) + walk;
        }
        let trap = if kind == FlushKind::Exception { self.core.trap_latency } else { 0 };
        let idle = u64::from(self.core.fetch.redirect_delay + trap);
        self.front = self.front.redirected(at + 1 + idle, &self.core.fetch);
    }

    /// Removes an instruction from the front end.
    #[inline]
    fn drop_fetched(&mut self, position: Position) {
        let slot = self.window.slot(position);
        let uop = &self.window[slot];
        let mut records = self.log.records();
        let record = records.write(uop.id, &uop.record);
        (record.dispatched, record.issued) = (Cycle::NEVER, Cycle::NEVER);
        (record.done, record.left) = (Stamp::unknown(slot), self.now);
    }

    /// Removes an instruction from the window.
    #[inline]
    fn squash<const GENERAL: bool>(&mut self, position: Position) {
        let uop = self.window.at(position);
        let route = self.routes.of(uop.record.shape);
        self.pools.free(route.until_commit);
        let waits = uop.record.issued > self.now;
        self.pools.free(select_unpredictable(waits, route.until_issue, Entries::NONE));
        self.queues.free_entries_of(uop.queue, (GENERAL & waits).into());
        self.log.records().write(uop.id, &uop.record).left = self.now;
        if uop.step.inst.class() == Class::Store {
            self.stores.pop();
        }
    }
}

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
        if self.flush.is_none_or(|pending| cause < pending.cause) {
            let at = done + u64::from(self.core.commit_delay - 1);
            self.flush = Some(Pending { cause, kind, at });
        }
    }

    /// Returns whether a flush was due.
    #[inline]
    pub(super) fn flush(&mut self, feed: &mut Feed) -> bool {
        let due = self.flush.take_if(|flush| flush.at == self.now);
        due.map(|flush| self.take_effect(flush, feed)).is_some()
    }

    #[inline(never)]
    fn take_effect(&mut self, Pending { cause, kind, at }: Pending, feed: &mut Feed) {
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
        (first..tail).for_each(|position| self.squash(position));
        (self.window.tail, self.window.fetched) = (first, first);
        self.scheduler.table.outdate(at + 1);
        self.rows.iter_mut().chain(&mut self.targets).for_each(|groups| groups.truncate(first));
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
        let record = self.log.write(uop.id, &uop.record);
        (record.dispatched, record.issued) = (Cycle::NEVER, Cycle::NEVER);
        (record.done, record.left) = (Stamp::unknown(slot), self.now);
    }

    /// Removes an instruction from the window.
    #[inline]
    fn squash(&mut self, position: Position) {
        let uop = self.window.at(position);
        let route = self.routes.of(uop.record.shape);
        self.pools.free(route.until_commit);
        let waits = uop.record.issued > self.now;
        self.pools.free(select_unpredictable(waits, route.until_issue, Entries::NONE));
        self.queues.free_entries_of(uop.queue, waits.into());
        self.log.write(uop.id, &uop.record).left = self.now;
        if uop.step.inst.class() == Class::Store {
            self.stores.pop();
        }
    }
}

//! Commit: finished instructions leave in order, and traps, replays and interrupts are taken.

use cyclestack_spec::{Cause, Cycle, Fate, FlushKind, Pc};

use super::release::{Also, Release};
use super::{Pause, Pending, Pipeline};
use crate::core::memory::{Outcome, Request};
use crate::core::paths::Paths;
use crate::core::position::Position;
use crate::core::scheduler::Scheduler;
use crate::core::stores::Extent;

impl<S: Scheduler> Pipeline<S> {
    /// Returns whether it committed anything.
    #[inline(always)]
    pub(super) fn commit(&mut self, paths: &Paths) -> bool {
        let (first, now) = (self.window.head, self.now);
        if first == self.window.tail || self.finished(first) > now || self.is_recovering() {
            return false;
        }
        let end = self.window.tail.min(first + u64::from(self.core.commit_width));
        let mut rows_left = self.commit_rows;
        while self.window.head < end && self.finished(self.window.head) <= now {
            let position = self.window.head;
            rows_left -= u32::from(position > first && self.window.at(position).starts_row);
            if rows_left == 0 {
                break;
            }
            let bound = self.window.at(position).flush;
            if bound != Some(FlushKind::Replay) {
                self.retire();
            }
            let kind = match bound {
                // Its flush was made when it resolved.
                Some(FlushKind::Mispredict) => continue,
                Some(kind) => kind,
                None if now >= self.interrupt && self.is_interruptible(position, paths) => {
                    FlushKind::Exception
                }
                None => continue,
            };
            self.flush = Pending { cause: position, kind, at: now };
            break;
        }
        let committed = self.window.head > first;
        if committed {
            self.last_commit = now;
            if std::mem::take(&mut self.serialising) {
                let until = now + (1 + u64::from(self.core.serialize_delay));
                self.serialised = Pause { until, pc: self.window.at(first).step.pc };
            }
        }
        committed
    }

    /// The first cycle in which an instruction in the window may commit, as scheduled.
    #[inline(always)]
    pub(super) fn finished(&self, position: Position) -> Cycle {
        let uop = self.window.at(position);
        uop.executed.max(Cycle(uop.done.cycle().0 + u64::from(self.core.commit_delay)))
    }

    #[inline(always)]
    fn is_recovering(&self) -> bool {
        self.core.recovery_stops_commit
            && (self.now < self.commit_resumes || self.flush.at == self.now)
    }

    #[cold]
    fn is_interruptible(&self, position: Position, paths: &Paths) -> bool {
        self.log[self.window.at(position).record].redirect.is_none()
            && paths.interruptible(position)
    }

    /// Commits the oldest instruction.
    #[inline(always)]
    fn retire(&mut self) {
        let (position, now) = (self.window.head, self.now);
        self.window.head += 1;
        let uop = self.window.at(position);
        let (step, mut wakes) = (&uop.step, false);
        self.log.settle(uop.record);
        let record = &mut self.log[uop.record];
        let issue = uop.last_issue();
        let feeder = self.window.producer(issue.ready).map(Pc);
        (record.issued, record.feeder, record.completed) = (issue.cycle, feeder, uop.done.cycle());
        (record.left, record.fate) = (now, Fate::Committed);
        if step.op.class.transfers_control() {
            self.predictor.train(step, uop.flush.is_some());
            self.summary.mispredictions += u64::from(uop.flush.is_some());
            self.summary.decode_redirects += u64::from(record.redirect.is_some());
        } else if step.op.class.stores() {
            self.stores.commit();
            // Without a stage for it, a store asks the cache at once.
            let write = Request { load: None, writes: true };
            if !self.core.load_retries
                && let Outcome::Done(access) = self.memory.request(Extent::of(step), write, now)
            {
                record.events |= access.events;
                wakes = self.stores.drain(access.ready).awaited;
            }
        }
        if !record.events.is_empty() {
            self.summary.count_misses(record.events);
        }
        let (pc, entries) = (step.pc, self.routes.of(step).until_commit);
        if wakes {
            self.wake_loads();
        }
        self.release(Release { pc, entries, also: Also::Rob }, now);
        if self.window.head == self.window.tail {
            self.hold.freed(Cause::Serialize.into(), pc);
        }
    }
}

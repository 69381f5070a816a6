//! Commit: finished instructions leave in order, and traps, replays and interrupts are taken.

use cyclestack_spec::{Cause, Cycle, Fate, FlushKind, Lifetime, Pc};

use super::release::{Also, Release};
use super::{Pause, Pending, Pipeline};
use crate::core::memory::{Outcome, Request};
use crate::core::paths::Paths;
use crate::core::position::Position;
use crate::core::routes::{Route, Routes};
use crate::core::scheduler::Scheduler;
use crate::core::stores::Extent;
use crate::core::window::{Uop, Window};

/// Enters when an instruction that leaves the window arrived, dispatched and was to issue.
#[inline(always)]
pub(super) fn record_passage(window: &Window, uop: &Uop, route: &Route, record: &mut Lifetime) {
    let issue = uop.last_issue();
    (record.arrived, record.dispatched) =
        (uop.arrives, Cycle(uop.earliest.0 - u64::from(route.delay)));
    // A load that has waited for a store since it issued has that as its feeder already.
    let feeder = record.feeder.or(window.producer(issue.ready).map(Pc));
    (record.issued, record.feeder) = (issue.cycle, feeder);
}

impl<S: Scheduler> Pipeline<S> {
    /// Returns whether it committed anything.
    #[inline(always)]
    pub(super) fn commit(&mut self, paths: &Paths, routes: &Routes) -> bool {
        let (first, now) = (self.window.head, self.now);
        let end = self.window.tail.min(first + u64::from(self.core.commit_width));
        let mut rows_left = if self.is_recovering() { 0 } else { self.commit_rows };
        for position in first..end {
            let uop = self.window.at(position);
            rows_left -= u32::from(position > first && uop.starts_row);
            if uop.finished(self.core.commit_delay) > now || rows_left == 0 {
                break;
            }
            let bound = uop.flush;
            if bound != Some(FlushKind::Replay) {
                self.retire(position, routes);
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
            if self.window.head == self.window.tail {
                let last = self.window.at(self.window.head - 1);
                self.hold.freed(Cause::Serialize.into(), last.step.pc);
            }
            if std::mem::take(&mut self.serialising) {
                let until = now + (1 + u64::from(self.core.serialize_delay));
                self.serialised = Pause { until, pc: self.window.at(first).step.pc };
            }
        }
        committed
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
    fn retire(&mut self, position: Position, routes: &Routes) {
        let (uop, now) = (self.window.at(position), self.now);
        let (step, route, mut wakes) = (&uop.step, routes.of(&uop.step), false);
        let record = self.log.settle(uop.record);
        record_passage(&self.window, uop, route, record);
        (record.completed, record.left, record.fate) = (uop.done.cycle(), now, Fate::Committed);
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
        let (pc, entries) = (step.pc, route.until_commit);
        self.window.head = position + 1;
        if wakes {
            self.wake_loads();
        }
        self.release(Release { pc, entries, also: Also::Rob }, now);
    }
}

//! Commit: finished instructions leave in order, and traps, replays and interrupts are taken.

use cyclestack_spec::{Cause, Causes, Cycle, FlushKind};

use super::{Pending, Pipeline};
use crate::core::feed::Feed;
use crate::core::window::{Position, Slot, Stamp, Uop};
use crate::isa::Class;

const FREED_AT_COMMIT: Causes =
    Causes::of(&[Cause::Rob, Cause::Registers, Cause::LoadQueue, Cause::Serialize]);

impl Pipeline {
    /// Returns whether it committed anything.
    #[inline(always)]
    pub(super) fn commit<const GENERAL: bool>(&mut self, feed: &Feed) -> bool {
        let (first, now) = (self.window.head, self.now);
        if GENERAL && self.core.recovery_stops_commit && self.is_recovering() {
            return false;
        }
        let extra = if GENERAL { self.core.commit_delay - 1 } else { 0 };
        let late = Stamp::new(Cycle(now.0.saturating_sub(extra.into())), Slot(0));
        let oldest = &self.window.at(first).record;
        if first == self.window.tail || oldest.done >= late {
            return false;
        }
        let watched =
            !(self.hold.awaited & FREED_AT_COMMIT).is_empty() || GENERAL && self.releases_late;
        let end = self.window.tail.min(first + u64::from(self.core.commit_width));
        // What dispatched in one cycle shares a row.
        let (mut row, mut rows_left) = (oldest.dispatched, self.commit_rows);
        let mut may_commit = |uop: &Uop| {
            rows_left -= u32::from(uop.record.dispatched != row);
            row = uop.record.dispatched;
            uop.record.done < late && rows_left > 0
        };
        let mut unusual = now >= self.interrupt || watched;
        if !unusual {
            self.retire(end, |uop| {
                may_commit(uop) && {
                    unusual = uop.flush.is_some();
                    !unusual
                }
            });
        }
        if unusual {
            while self.window.head < end
                && may_commit(self.window.at(self.window.head))
                && !self.retire_or_flush::<GENERAL>(feed)
            {}
        }
        let position = self.window.head;
        let committed = position > first;
        if committed {
            self.last_commit = now;
            if std::mem::take(&mut self.serialising) && GENERAL {
                let resumes = now + (1 + u64::from(self.core.serialize_delay));
                self.serialised = (resumes, self.window.at(first).step.pc);
            }
        }
        committed
    }

    fn is_recovering(&self) -> bool {
        self.now < self.commit_resumes || self.flush.at == self.now
    }

    /// Takes the oldest instruction, when that may flush, or free what dispatch waits for. Returns
    /// whether it flushes.
    #[inline(never)]
    fn retire_or_flush<const GENERAL: bool>(&mut self, feed: &Feed) -> bool {
        let (position, now) = (self.window.head, self.now);
        let Uop { step, flush, record, .. } = self.window.at(position);
        let (pc, flush, redirected) = (step.pc, *flush, record.redirected);
        if flush != Some(FlushKind::Replay) {
            let entries = self.routes.of(record.shape).until_commit;
            self.retire(position + 1, |_| true);
            self.announce::<GENERAL>(pc, entries, None, now);
            if self.window.head == self.window.tail {
                self.hold.freed(Cause::Serialize.into(), pc);
            }
        }
        let kind = match flush {
            None if now >= self.interrupt && !redirected && feed.interruptible(position) => {
                FlushKind::Exception
            }
            None => return false,
            // Its flush was made when it resolved.
            Some(FlushKind::Mispredict) => {
                self.summary.mispredictions += 1;
                return false;
            }
            Some(kind) => kind,
        };
        self.flush = Pending { cause: position, kind, at: now };
        true
    }

    /// Commits the oldest instructions before `end`, as far as they `may`.
    #[inline(always)]
    fn retire(&mut self, end: Position, mut may: impl FnMut(&Uop) -> bool) {
        let (now, mut position, mut wakes) = (self.now, self.window.head, false);
        let (mut window, mut records) = (self.window.slots(), self.log.records());
        while position < end
            && let (_, uop) = window.at(position)
            && may(uop)
        {
            position += 1;
            let class = uop.step.inst.class();
            self.pools.free(self.routes.of(uop.record.shape).until_commit);
            let record = records.commit(uop.id, &uop.record, now);
            if class.transfers_control() {
                self.predictor.train(uop);
            } else if class == Class::Store {
                let bytes = uop.step.inst.access_bytes();
                let access = self.memory.data(uop.step.address, bytes, true, now);
                record.events |= access.events;
                wakes |= self.stores.drain(uop.store, access.ready).awaited;
            }
        }
        self.window.head = position;
        if wakes {
            self.wake_loads();
        }
    }
}

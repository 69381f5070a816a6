//! Commit: finished instructions leave in order, and traps, replays and interrupts are taken.

use cyclestack_spec::{Cause, Causes, Cycle, FlushKind};

use super::{Pending, Pipeline};
use crate::core::feed::Feed;
use crate::core::pools::Entries;
use crate::core::stores::Store;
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
        // What dispatched in one cycle shares a row.
        let (mut row, mut rows_left) = (oldest.dispatched, self.commit_rows);
        let watched =
            !(self.hold.awaited & FREED_AT_COMMIT).is_empty() || GENERAL && self.releases_late;
        let calm = now < self.interrupt && !watched;
        let (mut position, end) =
            (first, self.window.tail.min(first + u64::from(self.core.commit_width)));
        while position < end {
            let uop = self.window.at(position);
            rows_left -= u32::from(uop.record.dispatched != row);
            row = uop.record.dispatched;
            if (uop.record.done >= late) | (rows_left == 0) {
                break;
            }
            if calm && uop.flush.is_none() {
                self.retire(position, now);
                position += 1;
                continue;
            }
            self.window.head = position;
            let flushes = self.retire_or_flush::<GENERAL>(feed);
            position = self.window.head;
            if flushes {
                break;
            }
        }
        self.window.head = position;
        let committed = position > first;
        if committed {
            self.last_commit = now;
            self.log.settle(self.window.at(position - 1).id);
            if std::mem::take(&mut self.serialising) && GENERAL {
                let resumes = now + (1 + u64::from(self.core.serialize_delay));
                self.serialised = (resumes, self.window.at(first).step.pc);
            }
        }
        committed
    }

    fn is_recovering(&self) -> bool {
        self.now < self.commit_resumes || self.flush.is_some_and(|flush| flush.at == self.now)
    }

    /// Takes the oldest instruction, when that may flush, or free what dispatch waits for. Returns
    /// whether it flushes.
    #[inline(never)]
    fn retire_or_flush<const GENERAL: bool>(&mut self, feed: &Feed) -> bool {
        let (position, now) = (self.window.head, self.now);
        let Uop { step, flush, record, .. } = self.window.at(position);
        let (pc, flush, redirected) = (step.pc, *flush, record.redirected);
        if flush != Some(FlushKind::Replay) {
            let entries = self.retire(position, now);
            self.window.head += 1;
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
        self.flush = Some(Pending { cause: position, kind, at: now });
        true
    }

    /// Returns the entries that it frees.
    #[inline(always)]
    fn retire(&mut self, position: Position, now: Cycle) -> Entries {
        let (slot, uop) = self.window.at_mut(position);
        let class = uop.step.inst.class();
        let entries = self.routes.of(uop.record.shape).until_commit;
        self.pools.free(entries);
        let record = self.log.write(uop.id, &uop.record);
        (record.left, record.committed) = (now, true);
        if class.transfers_control() {
            self.predictor.train(uop);
        } else if class == Class::Store {
            let (bytes, id) = (uop.step.inst.access_bytes(), uop.store);
            let access = self.memory.data(uop.step.address, bytes, true, now);
            record.events |= access.events;
            let &Store { awaited, drained, .. } = self.stores.drain(id, access.ready);
            if awaited {
                self.wake_loads(id, Stamp::new(drained, slot));
            }
        }
        entries
    }
}

//! Commit: finished instructions leave in order, and traps, replays and interrupts are taken.

use cyclestack_spec::{Cause, Cycle, FlushKind};

use super::{Pending, Pipeline};
use crate::core::feed::Feed;
use crate::core::log::LogEntry;
use crate::core::window::{Slot, Stamp};
use crate::isa::Class;

impl Pipeline {
    /// Returns whether it committed anything.
    #[inline(always)]
    pub(super) fn commit<const GENERAL: bool>(&mut self, feed: &Feed) -> bool {
        let (first, now) = (self.window.head, self.now);
        if GENERAL && self.core.recovery_stops_commit && self.is_recovering() {
            return false;
        }
        let extra = if GENERAL { self.core.commit_delay - 1 } else { 0 };
        let late = Cycle(now.0.saturating_sub(extra.into()));
        let (interrupted, late) = (now >= self.interrupt, Stamp::new(late, Slot(0)));
        // What dispatched in one cycle shares a row.
        let (mut row, mut rows_left) = (self.window.at(first).dispatched, self.commit_rows);
        for position in first..self.window.tail.min(first + u64::from(self.core.commit_width)) {
            let slot = self.window.slot(position);
            let uop = &self.window[slot];
            if uop.done >= late {
                break;
            }
            if uop.dispatched != row {
                (row, rows_left) = (uop.dispatched, rows_left - 1);
                if rows_left == 0 {
                    break;
                }
            }
            if uop.flush.is_none() && !interrupted {
                self.retire::<GENERAL>(slot, now);
            } else if let Some(kind) = self.retire_or_flush(slot, feed) {
                self.flush = Some(Pending { cause: position, kind, at: now });
                break;
            }
        }
        let committed = self.window.head > first;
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
        self.now < self.commit_resumes || self.flush.is_some_and(|flush| flush.at == self.now)
    }

    /// Takes the oldest instruction, when it or an interrupt may flush, and gives the flush to make.
    #[cold]
    fn retire_or_flush(&mut self, slot: Slot, feed: &Feed) -> Option<FlushKind> {
        let (position, uop) = (self.window.head, self.window[slot]);
        if uop.flush != Some(FlushKind::Replay) {
            self.retire::<true>(slot, self.now);
        }
        match uop.flush {
            None if !uop.redirected && feed.interruptible(position) => Some(FlushKind::Exception),
            // Its flush was made when it resolved.
            Some(FlushKind::Mispredict) => {
                self.summary.mispredictions += 1;
                None
            }
            flush => flush,
        }
    }

    #[inline(always)]
    fn retire<const GENERAL: bool>(&mut self, slot: Slot, now: Cycle) {
        let uop = &self.window[slot];
        let (pc, class) = (uop.step.pc, uop.step.inst.class());
        let route = self.routes.of(class);
        let entries = route.until_commit(&uop.step.inst);
        let record = LogEntry { committed: true, ..uop.issue_record(slot, route.kind, now) };
        self.log.write(uop.record, record);
        if class.transfers_control() {
            self.predictor.train(uop);
        } else if class == Class::Store {
            self.drain(slot);
        }
        self.window.head += 1;
        self.pools.free(entries);
        if !self.hold.awaited.is_empty() || GENERAL && self.releases_late {
            std::hint::cold_path();
            self.announce::<GENERAL>(pc, entries, None, now);
            if self.window.head == self.window.tail {
                self.hold.freed(Cause::Serialize.into(), pc);
            }
        }
    }

    /// Sends a committed store to the cache, and tells the loads that wait for it to get there.
    #[inline(always)]
    fn drain(&mut self, slot: Slot) {
        let uop = &mut self.window[slot];
        let access =
            self.memory.data(uop.step.address, uop.step.inst.access_bytes(), true, self.now);
        if !access.events.is_empty() {
            self.log.add_events(uop.record, access.events);
        }
        let (drained, loads) = (self.stores.drain(uop.store, access.ready), uop.take_waiters());
        self.window.wake(loads, Stamp::new(drained, slot), |slot, load| {
            self.scheduler.schedule(slot, load)
        });
    }
}

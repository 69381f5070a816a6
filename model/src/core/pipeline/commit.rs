//! Commit: finished instructions leave in order, and traps, replays and interrupts are taken.

use cyclestack_spec::{Cause, Cycle, FlushKind};

use super::{Pending, Pipeline};
use crate::core::config::parameters::Unit;
use crate::core::feed::Feed;
use crate::core::window::{Position, Slot};

impl Pipeline {
    /// Returns whether it committed anything.
    #[inline(always)]
    pub(super) fn commit(&mut self, feed: &Feed) -> bool {
        let first = self.window.head;
        let interrupted = Cycle(self.now - self.origin) >= feed.next_interrupt();
        for position in first..self.window.tail.min(first + u64::from(self.core.commit_width)) {
            let slot = self.window.slot(position);
            let uop = &self.window[slot];
            if uop.done.cycle() >= self.now {
                break;
            }
            let own_flush = uop.flush;
            if own_flush != Some(FlushKind::Replay) {
                self.retire(slot);
            }
            let kind = match own_flush {
                None if interrupted && self.interruptible(position, feed) => FlushKind::Exception,
                None => continue,
                // Its flush was made when it resolved.
                Some(FlushKind::Mispredict) => {
                    self.summary.mispredictions += 1;
                    continue;
                }
                Some(kind) => kind,
            };
            self.flush = Some(Pending { cause: position, kind, at: self.now });
            break;
        }
        let committed = self.window.head > first;
        self.serialising &= !committed;
        self.last_commit = if committed { self.now } else { self.last_commit };
        committed
    }

    #[inline(always)]
    fn retire(&mut self, slot: Slot) {
        self.window.head += 1;
        let (now, uop) = (self.now, &self.window[slot]);
        self.free = self.free + uop.entries;
        if !self.hold.awaited.is_empty() {
            self.hold.freed(uop.entries.shared_with(self.hold.entries) | Cause::Rob, uop.step.pc);
            if self.window.head == self.window.tail {
                self.hold.freed(Cause::Serialize.into(), uop.step.pc);
            }
        }

        self.log.commit(uop.record, now);
        let unit = self.routes.of(uop.step.inst.class()).unit;
        if unit == Unit::Branch {
            self.predictor.train(uop);
        } else if unit == Unit::Store {
            self.drain(slot);
        }
    }

    /// Sends a committed store to the cache, and tells the loads that wait for it to get there.
    #[inline(never)]
    fn drain(&mut self, slot: Slot) {
        let (now, uop) = (self.now, &self.window[slot]);
        let access = self.memory.data(uop.step.address, uop.step.inst.access_bytes(), true, now);
        if !access.events.is_empty() {
            self.log[uop.record].events |= access.events;
        }
        let drained = self.stores.drain(uop.store, access.ready);
        self.window.wake(slot, drained, |slot, load| self.scheduler.schedule(slot, load, now));
    }

    /// Whether an interrupt may follow an instruction that commits without a flush.
    #[cold]
    fn interruptible(&self, position: Position, feed: &Feed) -> bool {
        !self.log[self.window.at(position).record].redirected && feed.interruptible(position)
    }
}

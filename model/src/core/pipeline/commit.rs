//! Commit: finished instructions leave in order, and traps, replays and interrupts are taken.

use cyclestack_spec::{Cause, Cycle, Fate, FlushKind};

use super::{Pending, Pipeline};
use crate::core::config::parameters::Unit;
use crate::core::feed::Feed;
use crate::core::window::Position;

impl Pipeline {
    /// Returns whether it committed anything.
    #[inline]
    pub(super) fn commit(&mut self, feed: &Feed) -> bool {
        let first = self.window.head;
        let interrupted = Cycle(self.now - self.origin) >= feed.next_interrupt();
        for position in first..self.window.tail.min(first + u64::from(self.core.commit_width)) {
            let uop = &self.window.uops[position];
            if uop.done >= self.now {
                break;
            }
            let own_flush = uop.flush;
            if own_flush != Some(FlushKind::Replay) {
                self.retire(position);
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
        self.window.head > first
    }

    #[inline]
    fn retire(&mut self, position: Position) {
        let (now, uop) = (self.now, &self.window.uops[position]);
        self.window.head += 1;
        self.last_commit = now;
        self.serialising = false;
        self.free = self.free + uop.entries;
        if !self.hold.awaited.is_empty() {
            self.hold.freed(uop.entries.shared_with(self.hold.entries) | Cause::Rob, uop.pc);
            if self.window.head == self.window.tail {
                self.hold.freed(Cause::Serialize.into(), uop.pc);
            }
        }

        self.log.settle(uop.record);
        let life = &mut self.log[uop.record];
        (life.fate, life.left) = (Fate::Committed, now);
        match self.routes.of(uop.inst.class()).unit {
            Unit::Branch => {
                self.predictor.train(uop);
                self.summary.decode_redirects += u64::from(life.redirect.is_some());
            }
            Unit::Store => {
                let access = self.memory.data(uop.address, uop.inst.access_bytes(), true, now);
                life.events |= access.events;
                let drained = self.stores.drain(uop.store, access.ready);
                self.window
                    .wake(position, drained, |slot, load| self.scheduler.schedule(slot, load, now));
            }
            _ => {}
        }
        if !life.events.is_empty() {
            self.summary.count_misses(life.events);
        }
    }

    /// Whether an interrupt may follow an instruction that commits without a flush.
    #[cold]
    fn interruptible(&self, position: Position, feed: &Feed) -> bool {
        self.log[self.window.uops[position].record].redirect.is_none()
            && feed.interruptible(position)
    }
}

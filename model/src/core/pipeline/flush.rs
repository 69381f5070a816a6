//! Flushes: at the end of a cycle, every unit forgets the instructions from some position on.

use cyclestack_spec::{Causes, Cycle, Flush, FlushKind};

use super::fetch::FrontEnd;
use super::{Pending, Pipeline};
use crate::core::feed::Feed;
use crate::core::window::Position;
use crate::isa::Class;

impl Pipeline {
    /// Returns whether a flush was due.
    #[inline]
    pub(super) fn flush(&mut self, feed: &mut Feed) -> bool {
        let due = self.flush.take_if(|flush| flush.at == self.now);
        due.map(|flush| self.take_effect(flush, feed)).is_some()
    }

    #[inline(never)]
    fn take_effect(&mut self, Pending { cause, kind, at }: Pending, feed: &mut Feed) {
        let first = if kind == FlushKind::Replay { cause } else { cause + 1 };
        let (tail, fetched) = (self.window.tail, self.window.fetched);
        let culprit = *self.window.at(cause);
        self.log[culprit.record].flush = Some(Flush { kind, at });
        self.summary.replays += u64::from(kind == FlushKind::Replay);
        // Only an interrupt flushes after an instruction that was not bound to.
        if culprit.flush.is_none() {
            self.summary.interrupts += 1;
            feed.interrupt(first);
        }

        if !self.hold.causes.is_empty() {
            self.hold.narrow(&mut self.log[self.window.at(tail).record], Causes::NONE, at + 1);
        }
        // Decode had yet to drop these.
        for life in self.log.after(self.window.at(fetched - 1).record) {
            life.left = life.left.min(at);
        }
        for position in tail..fetched {
            let life = &mut self.log[self.window.at(position).record];
            life.left = at;
            life.arrived = by(at, life.arrived);
        }
        (first..tail).rev().for_each(|position| self.squash(position));
        self.window.truncate(first);
        self.serialising = false;

        self.predictor.rewind(first);
        if kind == FlushKind::Mispredict {
            self.predictor.correct(&culprit);
        }
        if kind != FlushKind::Mispredict || !self.core.branch_checkpoints {
            let walk = (tail - first).div_ceil(self.core.recovery_width.into());
            self.recovery = (self.recovery.0.max(at + 1) + walk, culprit.step.pc);
        }
        self.front = FrontEnd::new(at + 1 + u64::from(self.core.fetch.redirect_delay));
    }

    /// Removes the youngest instruction from the window.
    #[inline]
    fn squash(&mut self, position: Position) {
        let slot = self.window.slot(position);
        self.window.unrename(slot);
        let uop = &self.window[slot];
        self.free = self.free + uop.entries;
        if !uop.done.is_known() {
            self.scheduler.cancel(slot, uop, self.now);
        }
        if uop.step.inst.class() == Class::Store {
            self.stores.pop();
        }
        let life = &mut self.log[uop.record];
        life.left = self.now;
        life.completed = by(self.now, life.completed);
    }
}

/// The cycle of a step that was planned, if it came about by the end of cycle `end`.
#[inline]
fn by(end: Cycle, planned: Cycle) -> Cycle {
    if planned <= end { planned } else { Cycle::NEVER }
}

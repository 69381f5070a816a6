//! What a Kanata log leaves open about dispatch: its stage, and the slots of those that skip it.

use super::instruction::Instruction;
use crate::trace::raw::{NEVER, RawLifetime, Tick};

/// The dispatch slots. An instruction that retires without dispatch, as an eliminated NOP does,
/// takes the first free one, and may push younger ones into the next cycle.
#[derive(Default)]
pub(super) struct Slots {
    /// The log's latest cycle with a dispatch, and how many it has. The most so far is the width.
    logged: (Tick, u32),
    width: u32,
    /// The least time from fetch to dispatch.
    front_end: Option<Tick>,
    /// The same as `logged`, for the slots that have been given out.
    given: (Tick, u32),
    /// When the last instruction that was given one dispatched, by the log.
    previous: Tick,
}

impl Slots {
    /// Takes in a dispatch as the log tells it, which is well before its slot is asked for.
    pub fn measure(&mut self, record: &RawLifetime) {
        self.width = self.width.max(join(&mut self.logged, record.dispatched));
        if record.entered != NEVER {
            let time = record.dispatched - record.fetched;
            self.front_end = Some(self.front_end.map_or(time, |least| least.min(time)));
        }
    }

    /// The cycle in which the next record that dispatches or commits has its slot.
    pub fn take(&mut self, record: &RawLifetime) -> Tick {
        let wanted = match record.dispatched {
            NEVER => (record.fetched + self.front_end.unwrap_or(0)).min(record.committed),
            // The calibrator refuses this.
            logged if logged < std::mem::replace(&mut self.previous, logged) => return logged,
            logged => logged,
        };
        let (cycle, taken) = self.given;
        let free = cycle + u64::from(taken >= self.width.max(1) && cycle < record.committed);
        join(&mut self.given, wanted.max(free));
        self.given.0
    }
}

/// Counts one more in `cycle`, and gives the count.
fn join(group: &mut (Tick, u32), cycle: Tick) -> u32 {
    *group = (cycle, if cycle == group.0 { group.1.saturating_add(1) } else { 1 });
    group.1
}

/// Whether the stage after the one taken for dispatch could be dispatch instead. It could if every
/// committed instruction enters it, in program order.
#[derive(Default)]
pub(super) struct NextStage {
    ruled_out: bool,
    /// Its number, when the first instruction dispatched, and when the latest entered it.
    seen: Option<(u8, Tick, Tick)>,
    /// The least time from dispatch to it.
    least: Option<Tick>,
    /// The cycles in which the oldest instruction stood before it, and how many instructions did.
    waited: u64,
    waiters: u64,
}

impl NextStage {
    /// The choice of stage matters if it moves more than one part in this many of the time.
    const TOLERATED: u64 = 20;

    /// Takes in a committed instruction that has dispatched.
    pub fn observe(&mut self, instruction: &Instruction) {
        let Some((stage, entered)) = instruction.after_dispatch.filter(|_| !self.ruled_out) else {
            self.ruled_out = true;
            return;
        };
        let dispatched = instruction.record.dispatched;
        let (usual, start, previous) = self.seen.unwrap_or((stage, dispatched, dispatched));
        self.ruled_out = stage != usual || entered < previous;
        self.seen = Some((stage, start, entered));
        let time = entered - dispatched;
        self.least = Some(self.least.map_or(time, |least| least.min(time)));
        let waited = entered.saturating_sub(previous.max(dispatched));
        self.waited = self.waited.saturating_add(waited);
        self.waiters += u64::from(waited > 0);
    }

    /// Its number, if it could be dispatch and that would change the stacks.
    pub fn rival(&self) -> Option<u8> {
        let (stage, start, end) = self.seen.filter(|_| !self.ruled_out)?;
        let stalled = self.waited.saturating_sub(self.waiters.saturating_mul(self.least?.max(1)));
        (stalled > (end - start) / Self::TOLERATED).then_some(stage)
    }
}

//! The capture registers of a burst.
//!
//! The owners of consecutive cycles are consecutive instructions. So a cycle needs no address, only
//! the number that dispatched and the state of its other slots. The addresses are noted once, as
//! the instructions commit. An *offset* counts instructions from the first that the burst names.

use cyclestack_spec::{
    Announced, Bits, Cause, Causes, Charges, Component, Field, FlushKind, LastFlush, Machine,
    Position, Signals, State,
};

use super::super::dip::{FLUSHES, Slot};
use super::path::Path;
use super::{Burst, bits_for};

/// The state of a cycle's empty slots. Only those of `Flush` belong to the last instruction to
/// have dispatched; the others belong to the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Empty {
    #[default]
    Stall,
    Starved,
    Flush,
    Replay,
}

impl Field for &mut Empty {
    fn exchange(self, bits: &mut Bits) {
        let all = [Empty::Stall, Empty::Starved, Empty::Flush, Empty::Replay];
        *self = all[bits.raw(*self as u64, 2) as usize];
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct RecordedCycle {
    /// How many dispatched, less those that a flush has removed since.
    dispatched: u32,
    empty: Empty,
    causes: Causes,
}

impl RecordedCycle {
    /// The offset of its empty slots' owner, where `end` is the offset after its last dispatch.
    #[inline(always)]
    fn owner(&self, end: u32) -> u32 {
        end - u32::from(self.empty == Empty::Flush)
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(in super::super) struct Capture {
    cycles: Vec<RecordedCycle>,
    /// The sum of what dispatched in them, which takes no register of its own.
    dispatched: u32,
    /// Whether offset 0 is the cause of a flush, which dispatched before the burst.
    follows_cause: bool,
    path: Path,
    /// The position of the first offset that is not yet in `path`.
    next: Position,
}

impl Capture {
    pub fn declare(&mut self, burst: &Burst, bits: &mut Bits) {
        let width = bits.machine().width;
        let causes = burst.kept(Causes::RESOURCES | FLUSHES | Causes::FETCH_MISSES);
        bits.table("cycles in use", &mut self.cycles, burst.cycles, |cycle, bits| {
            bits.report("dispatched", (&mut cycle.dispatched, bits_for(width)));
            bits.report("state", &mut cycle.empty);
            bits.report("causes", (&mut cycle.causes, causes));
        });
        self.recount();
        bits.report("follows a cause", &mut self.follows_cause);
        bits.keep("position", &mut self.next);
        let capacity = burst.path_bits(bits.machine());
        self.path.declare(bits, burst.cycles * width + 1, capacity);
        bits.carry_events(burst.kept(Causes::FETCH_MISSES));
    }

    fn recount(&mut self) {
        self.dispatched = self.cycles.iter().map(|cycle| cycle.dispatched).sum();
    }

    #[inline(always)]
    pub fn recorded(&self) -> u32 {
        self.cycles.len() as u32
    }

    #[inline(always)]
    pub fn next(&self) -> Position {
        self.next
    }

    /// Notes this cycle's slots.
    #[inline(always)]
    pub fn record(&mut self, burst: &Burst, last_flush: &LastFlush, signals: &Signals) {
        let Slot { owner, causes } = Slot::empty(last_flush, signals);
        let empty = match owner.state {
            State::Flush if causes.contains(Cause::Replay) => Empty::Replay,
            State::Flush => Empty::Flush,
            State::Stall => Empty::Stall,
            State::Starved | State::Base => Empty::Starved,
        };
        if self.cycles.is_empty() {
            self.cycles.reserve(burst.cycles as usize);
            self.path.addresses.reserve((burst.cycles * signals.machine.width + 1) as usize);
            self.path.addresses.extend(owner.pc);
            self.next = signals.dispatched.first().map_or(owner.position, |op| op.position);
            self.follows_cause = empty == Empty::Flush;
        }
        let dispatched = signals.dispatched.len() as u32;
        self.dispatched += dispatched;
        self.cycles.push(RecordedCycle { dispatched, empty, causes: burst.kept(causes) });
    }

    /// How many addresses the path lacks, for the cycles so far.
    #[inline(always)]
    pub fn missing(&self, machine: &Machine) -> usize {
        let owns_empty =
            |last: &RecordedCycle| last.dispatched < machine.width && last.empty != Empty::Flush;
        let next = self.cycles.last().is_some_and(owns_empty);
        let needed = u32::from(self.follows_cause) + self.dispatched + u32::from(next);
        (needed as usize).saturating_sub(self.path.addresses.len())
    }

    /// Notes the addresses of its instructions that commit. It gives false if one does not fit.
    #[inline(always)]
    pub fn commit(&mut self, burst: &Burst, signals: &Signals) -> bool {
        let Some(first) = signals.committed.iter().position(|op| op.position == self.next) else {
            return true;
        };
        for op in signals.committed[first..].iter().take(self.missing(signals.machine)) {
            let misses = burst.kept(op.events & Causes::FETCH_MISSES);
            if !misses.is_empty() {
                self.blame_starvation(self.path.addresses.len() as u32, misses);
            }
            if !self.path.push(op.pc, burst.path_bits(signals.machine), signals.machine) {
                return false;
            }
        }
        self.next = signals.head;
        true
    }

    fn blame_starvation(&mut self, offset: u32, misses: Causes) {
        let mut end = u32::from(self.follows_cause);
        for cycle in &mut self.cycles {
            end += cycle.dispatched;
            if cycle.empty == Empty::Starved && end == offset {
                cycle.causes = misses;
            }
        }
    }

    /// Hands the slots of the instructions that a flush removes to its cause.
    pub fn flush(&mut self, burst: &Burst, flush: &Announced, signals: &Signals) {
        let (machine, replay) = (signals.machine, flush.kind == FlushKind::Replay);
        let empty = if replay { Empty::Replay } else { Empty::Flush };
        let causes = burst.kept(flush.kind.cause().into());
        let survivors = match signals.flush_of(self.next) {
            Some(_) => 0,
            None => {
                let ahead =
                    flush.first_removed.index(machine).wrapping_sub(self.next.index(machine));
                ahead & ((1 << machine.position_bits()) - 1)
            }
        };
        let removed = (self.path.addresses.len() + survivors) as u32;
        if removed == 0 {
            // The cause is older than all that the burst names, or is the first of those.
            self.cycles.fill(RecordedCycle { dispatched: 0, empty, causes });
            self.follows_cause = !replay;
            self.next = flush.cause.unwrap_or(flush.first_removed);
            self.path.addresses.extend(flush.cause.is_none().then_some(flush.pc));
            return self.recount();
        }
        let mut end = u32::from(self.follows_cause);
        for cycle in &mut self.cycles {
            let start = end.min(removed);
            end += cycle.dispatched;
            // A redirect in the front end leaves an instruction that is held at dispatch.
            if cycle.owner(end) >= removed && !(flush.front_end && cycle.empty == Empty::Stall) {
                *cycle = RecordedCycle { dispatched: end.min(removed) - start, empty, causes };
            }
        }
        self.recount();
    }

    /// Charges each slot whose owner's address is in the path. The group's other slots are lost.
    #[inline(always)]
    pub fn charge(&self, burst: &Burst, machine: &Machine, charges: &mut Charges) {
        let (addresses, mut end) = (&self.path.addresses, u32::from(self.follows_cause));
        // Cycles that only go on with the last one's empty slots are charged with it.
        let goes_on =
            |a: &RecordedCycle, b: &RecordedCycle| *b == RecordedCycle { dispatched: 0, ..*a };
        for run in self.cycles.chunk_by(goes_on) {
            let RecordedCycle { dispatched, empty, causes } = run[0];
            for &pc in addresses.iter().skip(end as usize).take(dispatched as usize) {
                charges.instruction(pc, 1);
            }
            end += dispatched;
            let slots = run.len() as u64 * u64::from(machine.width) - u64::from(dispatched);
            let (state, causes) = match empty {
                Empty::Stall => (State::Stall, causes),
                Empty::Starved => (State::Starved, burst.kept(causes.or(Cause::Bubble))),
                Empty::Flush | Empty::Replay => (State::Flush, causes),
            };
            if let Some(&pc) = addresses.get(run[0].owner(end) as usize).filter(|_| slots > 0) {
                charges.component(Component { pc, state, causes }, slots);
            }
        }
        let charged: u64 = charges.as_slice().iter().map(|&(_, slots)| slots).sum();
        charges.lose((u64::from(burst.cycles) * u64::from(machine.width)).saturating_sub(charged));
    }
}

//! DIP: notes the state, causes and owner of each dispatch slot, and follows each owner until it
//! commits or is squashed.

use cyclestack_spec::{
    About, Bits, Cause, Causes, Charges, Component, FlushKind, Granularity, Machine, Parameters,
    Policy, Signals, Stage, State, Wait,
};
use smallvec::SmallVec;

use super::buffer_parameter;
use super::owner::{LastFlush, Owner};

#[derive(Clone)]
pub(crate) struct Dip {
    buffer: u32,
}

impl Default for Dip {
    fn default() -> Dip {
        Dip { buffer: 1 }
    }
}

/// One entry for each dispatch slot. A cycle's empty slots all share their fate, so the last
/// entry stands for all the slots from its own on.
pub(crate) type Slots = SmallVec<[Slot; 4]>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Slot {
    pub owner: Owner,
    /// The resources that refuse the owner, or the kind of the flush.
    pub causes: Causes,
}

const FLUSHES: Causes =
    Causes::of(&[Cause::Mispredict, Cause::Replay, Cause::Exception, Cause::Unknown]);

impl Policy for Dip {
    type AlwaysOn = LastFlush;
    type Capture = Slots;

    fn about(&self) -> About {
        About::new("dip", "the dispatch rule, sampled slot by slot", &[Stage::Dispatch])
            .causes_at(&[Stage::Dispatch])
            .exact(Granularity::Component)
            .timer(0)
            .buffer(self.buffer)
    }

    fn declare(&self, last_flush: &mut LastFlush, slots: &mut Slots, bits: &mut Bits) {
        bits.table("slots in use", slots, bits.machine().width, |slot: &mut Slot, bits| {
            slot.owner.declare(bits, Causes::FETCH_MISSES);
            bits.report("causes", (&mut slot.causes, Causes::RESOURCES | FLUSHES));
        });
        last_flush.declare(bits, Causes::NONE);
    }

    fn parameters(&mut self, parameters: &mut Parameters) {
        buffer_parameter(parameters, &mut self.buffer);
    }

    #[inline(always)]
    fn arm(&self, last_flush: &LastFlush, signals: &Signals, _: usize) -> Slots {
        let mut slots = Slots::new();
        for op in signals.dispatched {
            slots.push(Slot { owner: Owner::at(State::Base, op.position), causes: Causes::NONE });
        }
        if let Some(held) = signals.held {
            slots.push(Slot { owner: Owner::at(State::Stall, signals.tail), causes: held.by });
        } else if slots.len() < signals.machine.width as usize {
            let (owner, flush) = last_flush.owner(signals);
            slots.push(Slot { owner, causes: flush.map(FlushKind::cause).into_iter().collect() });
        }
        slots
    }

    #[inline(always)]
    fn advance(&self, _: &LastFlush, slots: &mut Slots, signals: &Signals) -> Wait {
        let mut oldest = None;
        for slot in slots.iter_mut() {
            if let Some(flush) = slot.owner.follow(signals, Causes::FETCH_MISSES) {
                slot.causes = flush.cause().into();
            }
            oldest = oldest.or(slot.owner.wait());
            // Commit is in order, so only a flush can reach the slots after one that waits.
            if oldest.is_some() && signals.flush.is_none() {
                break;
            }
        }
        oldest.unwrap_or(Wait::Done)
    }

    #[inline(always)]
    fn observe(&self, last_flush: &mut LastFlush, signals: &Signals) {
        last_flush.observe(signals, Causes::NONE);
    }

    #[inline(always)]
    fn attribute(&self, slots: &Slots, machine: &Machine, charges: &mut Charges) {
        for (index, &Slot { owner: Owner { state, pc, events, .. }, causes }) in
            slots.iter().enumerate()
        {
            let Some(pc) = pc else { continue };
            let causes = if state == State::Starved { events.or(Cause::Bubble) } else { causes };
            let weight =
                if index + 1 == slots.len() { u64::from(machine.width) - index as u64 } else { 1 };
            charges.component(Component { pc, state, causes }, weight);
        }
    }
}

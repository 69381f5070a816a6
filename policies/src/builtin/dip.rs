//! DIP: notes the state, causes and owner of each dispatch slot, and follows each owner until it
//! commits or is squashed.

use cyclestack_spec::{
    About, Bits, Cause, Causes, Charges, Component, Dispatched, FlushKind, Granularity, LastFlush,
    Machine, Owner, Parameters, Policy, Profile, Signals, Stage, State, StaticCode, Table, Wait,
};

use super::Buffer;

#[derive(Clone)]
pub(crate) struct Dip {
    /// Whether software pools each block's `base` time.
    pools: bool,
    buffer: Buffer,
}

impl Default for Dip {
    fn default() -> Dip {
        Dip { pools: false, buffer: Buffer::NONE }
    }
}

pub(super) const DIP_POOL: Dip = Dip { pools: true, buffer: Buffer::NONE };

/// One entry for each dispatch slot. A cycle's empty slots all share their fate, so the last
/// entry stands for all the slots from its own on.
pub(crate) type Slots = Table<Slot>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Slot {
    pub owner: Owner,
    /// The resources that refuse the owner, or the kind of the flush.
    pub causes: Causes,
}

pub(super) const FLUSHES: Causes =
    Causes::of(&[Cause::Mispredict, Cause::Replay, Cause::Exception, Cause::Unknown]);

impl Slot {
    /// The slot that `op` takes.
    #[inline(always)]
    pub fn filled(op: &Dispatched) -> Slot {
        Slot { owner: Owner::at(State::Base, op.position), causes: Causes::NONE }
    }

    /// Any slot of this cycle that nothing takes.
    #[inline(always)]
    pub fn empty(last_flush: &LastFlush, signals: &Signals) -> Slot {
        if let Some(held) = signals.held {
            return Slot { owner: Owner::at(State::Stall, signals.tail), causes: held.by };
        }
        let (owner, flush) = last_flush.owner(signals);
        Slot { owner, causes: flush.map(FlushKind::cause).map_or(Causes::NONE, Causes::from) }
    }

    #[inline(always)]
    pub fn follow(&mut self, signals: &Signals) {
        if let Some(flush) = self.owner.follow(signals, Causes::FETCH_MISSES) {
            self.causes = flush.cause().into();
        }
    }

    /// Charges the owner, if that is known.
    #[inline(always)]
    pub fn charge(&self, weight: u64, charges: &mut Charges) {
        let Owner { state, pc: Some(pc), events, .. } = self.owner else { return };
        let causes = if state == State::Starved { events.or(Cause::Bubble) } else { self.causes };
        charges.component(Component { pc, state, causes }, weight);
    }

    pub fn declare(&mut self, bits: &mut Bits) {
        self.owner.declare(bits, Causes::FETCH_MISSES);
        bits.report("causes", (&mut self.causes, Causes::RESOURCES | FLUSHES));
    }
}

impl Policy for Dip {
    type AlwaysOn = LastFlush;
    type Capture = Slots;

    fn about(&self) -> About {
        let about = if self.pools {
            let summary = "dip, with base time spread over each basic block";
            About::new("dip-pool", summary, &[Stage::Dispatch]).reads_code(true)
        } else {
            About::new("dip", "the dispatch rule, sampled slot by slot", &[Stage::Dispatch])
                .exact(Granularity::Component)
        };
        about
            .causes_at(&[Stage::Dispatch])
            .timer(0)
            .buffer(self.buffer.samples)
            .buffer_on_chip(self.buffer.on_chip)
    }

    fn declare(&self, last_flush: &mut LastFlush, slots: &mut Slots, bits: &mut Bits) {
        bits.table("slots in use", slots, bits.machine().width, Slot::declare);
        last_flush.declare(bits, Causes::NONE);
    }

    fn parameters(&mut self, parameters: &mut Parameters) {
        self.buffer.parameters(parameters);
    }

    #[inline(always)]
    fn arm(&self, last_flush: &LastFlush, signals: &Signals, _: usize) -> Slots {
        let mut slots = Slots::new();
        signals.dispatched.iter().for_each(|op| slots.push(Slot::filled(op)));
        if slots.len() < signals.machine.width as usize {
            slots.push(Slot::empty(last_flush, signals));
        }
        slots
    }

    #[inline(always)]
    fn advance(&self, _: &LastFlush, slots: &mut Slots, signals: &Signals) -> Wait {
        for slot in slots.iter_mut() {
            slot.follow(signals);
        }
        slots.iter().find_map(|slot| slot.owner.wait()).unwrap_or(Wait::Done)
    }

    #[inline(always)]
    fn observe(&self, last_flush: &mut LastFlush, signals: &Signals) {
        last_flush.observe(signals, Causes::NONE);
    }

    #[inline(always)]
    fn attribute(&self, slots: &Slots, machine: &Machine, charges: &mut Charges) {
        for (index, slot) in slots.iter().enumerate() {
            let weight =
                if index + 1 == slots.len() { u64::from(machine.width) - index as u64 } else { 1 };
            slot.charge(weight, charges);
        }
    }

    fn redistribute(&self, sampled: &Profile, code: &StaticCode) -> Vec<(Component, u128)> {
        sampled.pooled(code).ticks().collect()
    }
}

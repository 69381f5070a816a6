//! DIP on one dispatch slot, chosen at random.

use cyclestack_spec::{
    About, Bits, Causes, Charges, Granularity, LastFlush, Machine, Parameters, Policy, Signals,
    Stage, Wait,
};

use super::Buffer;
use super::dip::Slot;

#[derive(Clone)]
pub(super) struct Dip1 {
    buffer: Buffer,
}

pub(super) const DIP_1: Dip1 = Dip1 { buffer: Buffer::NONE };

impl Policy for Dip1 {
    type AlwaysOn = LastFlush;
    type Capture = Slot;

    fn about(&self) -> About {
        About::new("dip-1", "dip on one slot, chosen at random", &[Stage::Dispatch])
            .causes_at(&[Stage::Dispatch])
            .exact(Granularity::Component)
            .timer(0)
            .buffer(self.buffer.samples)
            .buffer_on_chip(self.buffer.on_chip)
    }

    fn declare(&self, last_flush: &mut LastFlush, slot: &mut Slot, bits: &mut Bits) {
        slot.declare(bits);
        last_flush.declare(bits, Causes::NONE);
    }

    fn parameters(&mut self, parameters: &mut Parameters) {
        self.buffer.parameters(parameters);
    }

    #[inline(always)]
    fn arm(&self, _: &LastFlush, _: &Signals, _: usize) -> Slot {
        Slot::default()
    }

    fn choices(&self, machine: &Machine) -> u32 {
        machine.width
    }

    #[inline(always)]
    fn choose(&self, last_flush: &LastFlush, slot: &mut Slot, signals: &Signals, choice: u32) {
        let dispatched = signals.dispatched.get(choice as usize);
        *slot = dispatched.map_or_else(|| Slot::empty(last_flush, signals), Slot::filled);
    }

    #[inline(always)]
    fn advance(&self, _: &LastFlush, slot: &mut Slot, signals: &Signals) -> Wait {
        slot.follow(signals);
        slot.owner.wait().unwrap_or(Wait::Done)
    }

    #[inline(always)]
    fn observe(&self, last_flush: &mut LastFlush, signals: &Signals) {
        last_flush.observe(signals, Causes::NONE);
    }

    #[inline(always)]
    fn attribute(&self, slot: &Slot, _: &Machine, charges: &mut Charges) {
        slot.charge(1, charges);
    }
}

//! A time-proportional policy at dispatch. It picks one of the trigger's slots at random, and
//! follows that slot's owner until it commits.

use cyclestack::spec::{
    About, Bits, Causes, Charges, Component, Granularity, LastFlush, Machine, Owner, Policy,
    Signals, Stage, State, Wait,
};

#[derive(Clone)]
pub struct Slot;

/// It records no events, so the core need not carry any.
const EVENTS: Causes = Causes::NONE;

impl Policy for Slot {
    type AlwaysOn = LastFlush;
    type Capture = Owner;

    fn about(&self) -> About {
        About::new("slot", "the owner of one random dispatch slot", &[Stage::Dispatch])
            .exact(Granularity::Instruction)
            .timer(0)
    }

    fn declare(&self, last_flush: &mut LastFlush, owner: &mut Owner, bits: &mut Bits) {
        last_flush.declare(bits, EVENTS);
        owner.declare(bits, EVENTS);
    }

    fn arm(&self, last_flush: &LastFlush, signals: &Signals, _: usize) -> Owner {
        // An empty slot belongs to the instruction that is held. If none is, it belongs to the
        // cause of the last flush, or else to the next instruction to dispatch.
        match signals.held {
            Some(_) => Owner::at(State::Stall, signals.tail),
            None => last_flush.owner(signals).0,
        }
    }

    fn choices(&self, machine: &Machine) -> u32 {
        machine.width
    }

    fn choose(&self, _: &LastFlush, owner: &mut Owner, signals: &Signals, slot: u32) {
        if let Some(op) = signals.dispatched.get(slot as usize) {
            *owner = Owner::at(State::Base, op.position);
        }
    }

    fn advance(&self, _: &LastFlush, owner: &mut Owner, signals: &Signals) -> Wait {
        // If a flush squashes the owner, the slot goes to that flush's cause.
        owner.follow(signals, EVENTS);
        owner.wait().unwrap_or(Wait::Done)
    }

    fn observe(&self, last_flush: &mut LastFlush, signals: &Signals) {
        last_flush.observe(signals, EVENTS);
    }

    fn attribute(&self, owner: &Owner, _: &Machine, charges: &mut Charges) {
        if let Some(pc) = owner.pc {
            charges.component(Component { pc, state: owner.state, causes: Causes::NONE }, 1);
        }
    }
}

fn main() -> std::process::ExitCode {
    cyclestack::run_with(Slot)
}

//! TIP: the commit rule, sampled. TEA adds the events, and TIP-ILP keeps one address.

use cyclestack_spec::{
    About, Bits, Causes, Charges, Component, Granularity, LastFlush, Machine, Owner, Parameters,
    Policy, Signals, Stage, State, Table, Wait, commit_share,
};

use super::Buffer;

#[derive(Clone)]
pub(crate) struct Tip {
    name: &'static str,
    summary: &'static str,
    /// Whether a sample holds the whole commit group, or only its oldest.
    whole_group: bool,
    events: Causes,
    buffer: Buffer,
}

pub(crate) const TIP: Tip = Tip {
    name: "tip",
    summary: "the commit rule, sampled",
    whole_group: true,
    events: Causes::NONE,
    buffer: Buffer::NONE,
};

pub(crate) const TEA: Tip = Tip {
    name: "tea",
    summary: "tip, with each instruction's events",
    events: Causes::EVENTS,
    ..TIP
};

pub(crate) const TIP_ILP: Tip = Tip {
    name: "tip-ilp",
    summary: "tip, with one instruction per sample",
    whole_group: false,
    ..TIP
};

/// The group that commits, or the one owner of a cycle without a commit.
pub(crate) type Owners = Table<Owner>;

impl Policy for Tip {
    type AlwaysOn = LastFlush;
    type Capture = Owners;

    fn about(&self) -> About {
        let about = About::new(self.name, self.summary, &[Stage::Commit])
            .timer(0)
            .buffer(self.buffer.samples)
            .buffer_on_chip(self.buffer.on_chip);
        let about = about.states_at(&[Stage::Commit]);
        match (self.whole_group, self.events.is_empty()) {
            (false, _) => about,
            (true, true) => about.exact(Granularity::Instruction),
            (true, false) => {
                about.exact(Granularity::Component).causes_at(&[Stage::Commit]).needs(self.events)
            }
        }
    }

    fn declare(&self, last_flush: &mut LastFlush, owners: &mut Owners, bits: &mut Bits) {
        let capacity = if self.whole_group { bits.machine().commit_width } else { 1 };
        bits.table("entries in use", owners, capacity, |owner: &mut Owner, bits| {
            owner.declare(bits, self.events)
        });
        last_flush.declare(bits, self.events);
    }

    fn parameters(&mut self, parameters: &mut Parameters) {
        self.buffer.parameters(parameters);
    }

    #[inline(always)]
    fn arm(&self, last_flush: &LastFlush, signals: &Signals, _: usize) -> Owners {
        let mut owners = Owners::new();
        match signals.committed {
            [] if signals.oldest.is_some() => owners.push(Owner::at(State::Stall, signals.head)),
            [] => owners.push(last_flush.owner(signals).0),
            group => {
                for op in if self.whole_group { group } else { &group[..1] } {
                    let mut owner = Owner::at(State::Base, op.position);
                    (owner.pc, owner.events) = (Some(op.pc), op.events & self.events);
                    owners.push(owner);
                }
            }
        }
        owners
    }

    #[inline(always)]
    fn advance(&self, _: &LastFlush, owners: &mut Owners, signals: &Signals) -> Wait {
        // A group is known from the start, so only a lone owner can have to wait.
        let Some(owner) = owners.first_mut() else { return Wait::Done };
        owner.follow(signals, self.events);
        owner.wait().unwrap_or(Wait::Done)
    }

    #[inline(always)]
    fn observe(&self, last_flush: &mut LastFlush, signals: &Signals) {
        last_flush.observe(signals, self.events);
    }

    #[inline(always)]
    fn attribute(&self, owners: &Owners, _: &Machine, charges: &mut Charges) {
        for (index, &Owner { state, pc, events, .. }) in owners.iter().enumerate() {
            if let Some(pc) = pc {
                charges.component(
                    Component { pc, state, causes: events },
                    commit_share(index, owners.len()),
                );
            }
        }
    }
}

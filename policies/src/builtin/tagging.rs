//! Tagging: a trigger marks one instruction as it enters the pipeline, and the sample is taken
//! when that instruction leaves. [`vendors`](super::vendors) holds its settings.

use cyclestack_spec::{
    About, Bits, Causes, Charges, Component, Counter, FetchTag, Machine, Owner, Parameters, Policy,
    Signals, Stage, State, Wait,
};

use super::{Buffer, likely_state};

#[derive(Clone)]
pub(super) struct Tagging {
    pub name: &'static str,
    pub summary: &'static str,
    pub stages: &'static [Stage],
    pub counter: Counter,
    pub point: TagPoint,
    pub squashed: Squashed,
    pub weight: Weight,
    pub events: Causes,
    pub dither_bits: u32,
    /// The bits of a weight, past which it stays at its greatest.
    pub weight_bits: u32,
    /// The size of its record, where that is fixed.
    pub record_bytes: u32,
    pub buffer: Buffer,
}

/// Where ops are counted and the tag is set.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum TagPoint {
    Fetch,
    Dispatch,
}

/// What becomes of a tag that is squashed in the window.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Squashed {
    Lost,
    ToCause,
}

/// What software weighs a sample by.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Weight {
    One,
    /// The cycles from its dispatch to its commit, both included.
    Latency,
    /// Its commit cycle minus its predecessor's.
    RetireDelay,
    /// The cycles in which it is the oldest in the window, its commit included.
    Oldest,
}

/// A tag: first armed, then perhaps in the front end, then in the window.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Tag {
    in_front_end: Option<FetchTag>,
    in_window: bool,
    owner: Owner,
    /// The cycle counter at dispatch, and in the end the weight.
    cycles: u32,
}

/// The low bits of the cycle counter.
fn clock(signals: &Signals) -> u32 {
    signals.now.0 as u32
}

impl Tagging {
    /// Sets the tag on the op of this index at the tag point, if there is one.
    #[inline(always)]
    fn set(&self, tag: &mut Tag, signals: &Signals, op: usize) {
        match self.point {
            TagPoint::Fetch => tag.in_front_end = signals.fetched.get(op).map(|op| op.tag),
            TagPoint::Dispatch => self.enter(tag, signals, op),
        }
    }

    #[inline(always)]
    fn enter(&self, tag: &mut Tag, signals: &Signals, op: usize) {
        if let Some(op) = signals.dispatched.get(op) {
            let cycles = if matches!(self.weight, Weight::Latency | Weight::Oldest) {
                clock(signals)
            } else {
                0
            };
            *tag = Tag {
                in_front_end: None,
                in_window: true,
                owner: Owner::at(State::Base, op.position),
                cycles,
            };
        }
    }

    #[inline(always)]
    fn weigh(&self, tag: &Tag, last_commit: Option<u32>, signals: &Signals) -> u32 {
        let leads =
            signals.committed.first().is_some_and(|oldest| oldest.position == tag.owner.position);
        let latency = clock(signals).wrapping_sub(tag.cycles).saturating_add(1);
        let delay = last_commit.map(|last| clock(signals).wrapping_sub(last));
        let weight = match self.weight {
            Weight::Latency => latency,
            Weight::RetireDelay if leads => delay.unwrap_or(1),
            Weight::Oldest if leads => delay.map_or(latency, |delay| delay.min(latency)),
            Weight::One | Weight::RetireDelay | Weight::Oldest => 0,
        };
        weight.min(u32::MAX >> (u32::BITS - self.weight_bits))
    }

    fn notes_commits(&self) -> bool {
        matches!(self.weight, Weight::RetireDelay | Weight::Oldest)
    }
}

impl Policy for Tagging {
    /// The cycle counter at the last commit, for the retire delay.
    type AlwaysOn = Option<u32>;
    type Capture = Tag;

    fn about(&self) -> About {
        About::new(self.name, self.summary, self.stages)
            .causes_at(if self.events.is_empty() { &[] } else { &[Stage::Commit] })
            .counter(self.counter)
            .timer(0)
            .dither_bits(self.dither_bits)
            .buffer(self.buffer.samples)
            .buffer_on_chip(self.buffer.on_chip)
    }

    fn declare(&self, last_commit: &mut Option<u32>, tag: &mut Tag, bits: &mut Bits) {
        if self.point == TagPoint::Fetch {
            bits.keep("fetch tag", &mut tag.in_front_end);
        }
        bits.carry_events(self.events);
        bits.keep("tagged", &mut tag.in_window);
        bits.keep("position", &mut tag.owner.position);
        bits.report("address", &mut tag.owner.pc);
        bits.report("events", (&mut tag.owner.events, self.events));
        if self.weight != Weight::One {
            bits.report("cycles", &mut tag.cycles);
        }
        if self.notes_commits() {
            bits.share("last commit", last_commit);
        }
        let weight = if self.weight == Weight::One { 0 } else { u32::BITS };
        let used = 1 + bits.machine().address_bits + self.events.len() as u32 + weight;
        for bit in (used..8 * self.record_bytes).step_by(32) {
            bits.report("other fields", (&mut 0, (8 * self.record_bytes - bit).min(32)));
        }
    }

    fn parameters(&mut self, parameters: &mut Parameters) {
        let counters = [("cycles", Counter::Cycles), ("ops", Counter::Ops)];
        parameters.choice("counts", "what the trigger counts", &mut self.counter, &counters);
        let points = [("dispatch", TagPoint::Dispatch), ("fetch", TagPoint::Fetch)];
        parameters.choice("at", "where the tag is set", &mut self.point, &points);
        let fates = [("lost", Squashed::Lost), ("cause", Squashed::ToCause)];
        parameters.choice("squashed", "what becomes of a squashed tag", &mut self.squashed, &fates);
        let weights = [
            ("one", Weight::One),
            ("latency", Weight::Latency),
            ("retire-delay", Weight::RetireDelay),
            ("oldest", Weight::Oldest),
        ];
        parameters.choice("weight", "what a sample is weighed by", &mut self.weight, &weights);
        parameters.number("weight-bits", "the bits of a weight", &mut self.weight_bits, 1..=32);
        parameters.events("events", "the events that a sample records", &mut self.events);
        parameters.number(
            "dither",
            "random low bits of a fixed period",
            &mut self.dither_bits,
            0..=16,
        );
        self.buffer.parameters(parameters);
    }

    #[inline(always)]
    fn count(&self, _: &Option<u32>, signals: &Signals) -> usize {
        match self.point {
            TagPoint::Fetch => signals.fetched.len(),
            TagPoint::Dispatch => signals.dispatched.len(),
        }
    }

    #[inline(always)]
    fn arm(&self, _: &Option<u32>, signals: &Signals, op: usize) -> Tag {
        let mut tag = Tag::default();
        self.set(&mut tag, signals, op);
        tag
    }

    #[inline(always)]
    fn advance(&self, last_commit: &Option<u32>, tag: &mut Tag, signals: &Signals) -> Wait {
        if !tag.in_window && tag.in_front_end.is_none() {
            self.set(tag, signals, 0);
        }
        if let Some(fetched) = tag.in_front_end {
            match signals.dispatched.iter().position(|op| !op.tag.precedes(fetched)) {
                None => return Wait::DispatchOf(fetched),
                Some(op) if signals.dispatched[op].tag == fetched => self.enter(tag, signals, op),
                // A younger instruction got through, so the front end has dropped this one.
                Some(_) => return Wait::Done,
            }
        }
        if !tag.in_window {
            return if self.point == TagPoint::Fetch { Wait::Cycles(1) } else { Wait::Dispatch };
        }
        let mut owner = tag.owner;
        if owner.follow(signals, self.events).is_some() && self.squashed == Squashed::Lost {
            return Wait::Done;
        }
        tag.owner = owner;
        tag.owner.state = State::Base;
        owner.wait().unwrap_or_else(|| {
            tag.cycles = self.weigh(tag, *last_commit, signals);
            Wait::Done
        })
    }

    #[inline(always)]
    fn observe(&self, last_commit: &mut Option<u32>, signals: &Signals) {
        if self.notes_commits() && !signals.committed.is_empty() {
            *last_commit = Some(clock(signals));
        }
    }

    #[inline(always)]
    fn attribute(&self, tag: &Tag, _: &Machine, charges: &mut Charges) {
        if let Owner { pc: Some(pc), events, .. } = tag.owner {
            let weight = if self.weight == Weight::One { 1 } else { tag.cycles.into() };
            charges
                .component(Component { pc, state: likely_state(events), causes: events }, weight);
        }
    }
}

//! Overflow sampling on event counters, each event priced at a fixed penalty: the way of VTune
//! and perf. The interrupt skids, and events take turns on too few counters.

use cyclestack_spec::{
    About, Bits, Cause, Causes, Charges, Component, Counter, Machine, Parameters, Policy, Signals,
    Stage, Wait,
};

use super::likely_state;
use super::skid::{self, Skid};

#[derive(Clone)]
pub(super) struct Events {
    skid: u32,
    counters: u32,
    slice: u32,
    /// Each event with its price in cycles.
    penalties: [(Cause, u32); 9],
}

impl Default for Events {
    /// The price of a misprediction is VTune's. The others are round assumptions.
    fn default() -> Events {
        Events {
            skid: 1,
            counters: 4,
            slice: 10_000,
            penalties: [
                (Cause::Mispredict, 20),
                (Cause::DcacheMiss, 20),
                (Cause::LlcMiss, 150),
                (Cause::IcacheMiss, 20),
                (Cause::DtlbMiss, 10),
                (Cause::ItlbMiss, 10),
                (Cause::Replay, 20),
                (Cause::Exception, 20),
                (Cause::StoreQueue, 10),
            ],
        }
    }
}

/// Which counter overflowed: an event's, or with none the fixed counter of instructions.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Overflow {
    event: Causes,
    skid: Skid,
}

impl Events {
    fn turns(&self) -> u64 {
        self.penalties.len().div_ceil(self.counters as usize) as u64
    }

    /// What is counted in this cycle: the index of a committing instruction, and no event or one.
    #[inline]
    fn counted(&self, signals: &Signals) -> impl Iterator<Item = (u32, Causes)> {
        signals.committed.iter().zip(0..).flat_map(|(op, index)| {
            let events = if op.events.is_empty() {
                op.events
            } else {
                op.events & self.on_counters(signals)
            };
            std::iter::once((index, Causes::NONE))
                .chain(events.iter().map(move |event| (index, event.into())))
        })
    }

    fn on_counters(&self, signals: &Signals) -> Causes {
        let turn = signals.now.0 / u64::from(self.slice) % self.turns();
        let group = self.penalties.chunks(self.counters as usize).nth(turn as usize);
        group.unwrap_or_default().iter().map(|&(event, _)| event).collect()
    }
}

impl Policy for Events {
    type AlwaysOn = ();
    type Capture = Overflow;

    fn about(&self) -> About {
        About::new(
            "events",
            "event counters with skid and multiplexing, at fixed penalties",
            &[Stage::Commit],
        )
        .causes_at(&[Stage::Commit])
        .counter(Counter::Ops)
        .needs(Causes::EVENTS)
        .timer(0)
    }

    fn declare(&self, (): &mut (), overflow: &mut Overflow, bits: &mut Bits) {
        bits.carry_events(Causes::EVENTS);
        bits.report("event", (&mut overflow.event, Causes::EVENTS));
        overflow.skid.declare(bits, self.skid);
    }

    fn parameters(&mut self, parameters: &mut Parameters) {
        skid::parameter(parameters, &mut self.skid);
        parameters.number(
            "counters",
            "events that are counted at one time",
            &mut self.counters,
            1..=9,
        );
        parameters.number(
            "slice",
            "cycles until the next events take the counters",
            &mut self.slice,
            1..=u32::MAX,
        );
        for (event, penalty) in &mut self.penalties {
            parameters.number(
                event.name(),
                "the price of this event, in cycles",
                penalty,
                0..=1_000_000,
            );
        }
    }

    #[inline]
    fn count(&self, (): &(), signals: &Signals) -> usize {
        self.counted(signals).count()
    }

    #[inline]
    fn arm(&self, (): &(), signals: &Signals, op: usize) -> Overflow {
        let (index, event) = self.counted(signals).nth(op).unwrap_or_default();
        Overflow { event, skid: Skid::of(index + self.skid) }
    }

    #[inline]
    fn advance(&self, (): &(), overflow: &mut Overflow, signals: &Signals) -> Wait {
        overflow.skid.advance(signals)
    }

    /// Weights are dispatch slots: one for an instruction, and for an event its penalty, scaled up
    /// for the turns in which it was not counted.
    #[inline]
    fn attribute(&self, overflow: &Overflow, machine: &Machine, charges: &mut Charges) {
        let Some(pc) = overflow.skid.resumes_at else { return };
        let penalty = self.penalties.iter().find(|&&(event, _)| overflow.event.contains(event));
        let weight = penalty
            .map_or(1, |&(_, cycles)| u64::from(cycles) * u64::from(machine.width) * self.turns());
        charges.component(
            Component { pc, state: likely_state(overflow.event), causes: overflow.event },
            weight,
        );
    }
}

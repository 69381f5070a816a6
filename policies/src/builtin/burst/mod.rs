//! DIP over several consecutive cycles.
//!
//! Time is cut into groups of so many cycles, and a trigger records the next whole group. Every
//! cycle is then in exactly one group, and every group is equally likely. Bias is left only at the
//! two ends of the run, and where the addresses of a group do not fit in the path.

mod capture;
mod path;

use cyclestack_spec::{
    About, Bits, Causes, Charges, Component, LastFlush, Machine, Parameters, Policy, Profile,
    Signals, Stage, StaticCode, Wait,
};

use super::{Buffer, YES_OR_NO, bits_for};
use capture::Capture;

#[derive(Clone)]
pub(super) struct Burst {
    name: &'static str,
    summary: &'static str,
    cycles: u32,
    path_bits: u32,
    causes: bool,
    pools: bool,
    buffer: Buffer,
}

pub(super) const DIP_BURST: Burst = Burst {
    name: "dip-burst",
    summary: "dip over several consecutive cycles",
    cycles: 16,
    path_bits: 0,
    causes: true,
    pools: false,
    buffer: Buffer::NONE,
};

pub(super) const DIP_LEAN: Burst = Burst {
    name: "dip-lean",
    summary: "dip-burst with pooling and without causes, in 49 bytes",
    cycles: 8,
    path_bits: 222,
    causes: false,
    pools: true,
    ..DIP_BURST
};

impl Burst {
    /// The bits for the steps of the path. What does not fit in them is lost.
    #[inline(always)]
    fn path_bits(&self, machine: &Machine) -> u32 {
        let four_wide = if self.path_bits == 0 { 128 + 32 * self.cycles } else { self.path_bits };
        four_wide * machine.width.max(4) / 4
    }

    /// Those of `causes` that it records.
    #[inline(always)]
    fn kept(&self, causes: Causes) -> Causes {
        if self.causes { causes } else { Causes::NONE }
    }
}

impl Policy for Burst {
    type AlwaysOn = LastFlush;
    type Capture = Capture;

    fn about(&self) -> About {
        About::new(self.name, self.summary, &[Stage::Dispatch])
            .states_at(&[Stage::Dispatch])
            .causes_at(if self.causes { &[Stage::Dispatch] } else { &[] })
            .timer(2 * self.cycles)
            .buffer(self.buffer.samples)
            .buffer_on_chip(self.buffer.on_chip)
            .seldom_repeats(true)
            .reads_code(self.pools)
    }

    fn declare(&self, last_flush: &mut LastFlush, capture: &mut Capture, bits: &mut Bits) {
        capture.declare(self, bits);
        // The model reads this off `Signals::now`, but hardware needs a counter for it.
        bits.keep("cycle within the group", (&mut 0, bits_for(self.cycles - 1)));
        last_flush.declare(bits, Causes::NONE);
    }

    fn parameters(&mut self, parameters: &mut Parameters) {
        parameters.number("cycles", "the cycles that a trigger records", &mut self.cycles, 1..=256);
        let help = "the bits for the steps between addresses, for each 4 of a wider core's slots; 0 gives 128, and 32 for each cycle";
        parameters.number("path-bits", help, &mut self.path_bits, 0..=65_536);
        parameters.choice("causes", "whether it records causes", &mut self.causes, &YES_OR_NO);
        parameters.choice(
            "pool",
            "whether software pools as dip-pool does",
            &mut self.pools,
            &YES_OR_NO,
        );
        self.buffer.parameters(parameters);
    }

    #[inline(always)]
    fn arm(&self, _: &LastFlush, _: &Signals, _: usize) -> Capture {
        Capture::default()
    }

    #[inline]
    fn advance(&self, last_flush: &LastFlush, capture: &mut Capture, signals: &Signals) -> Wait {
        if capture.recorded() == 0 {
            let phase = (signals.now.0 % u64::from(self.cycles)) as u32;
            if phase > 0 {
                return Wait::Cycles(self.cycles - phase);
            }
        }
        if capture.recorded() < self.cycles {
            capture.record(self, last_flush, signals);
        }
        if !capture.commit(self, signals) {
            return Wait::Done;
        }
        let recording = capture.recorded() < self.cycles;
        if let Some(flush) = &signals.flush
            && (recording || capture.missing(signals.machine) > 0)
        {
            capture.flush(self, flush, signals);
        }
        // It ends with a commit even if it needs none, so that all triggers of a stall end together.
        match signals.committed {
            _ if recording => Wait::Cycles(1),
            _ if capture.missing(signals.machine) > 0 => Wait::CommitOf(capture.next()),
            [] => Wait::Commit,
            _ => Wait::Done,
        }
    }

    #[inline(always)]
    fn observe(&self, last_flush: &mut LastFlush, signals: &Signals) {
        last_flush.observe(signals, Causes::NONE);
    }

    #[inline]
    fn attribute(&self, capture: &Capture, machine: &Machine, charges: &mut Charges) {
        capture.charge(self, machine, charges);
    }

    fn redistribute(&self, sampled: &Profile, code: &StaticCode) -> Vec<(Component, u128)> {
        sampled.pooled(code).ticks().collect()
    }
}

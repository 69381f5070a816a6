//! A timer interrupt whose handler reads the program counter.

use cyclestack_spec::{
    About, Bits, Charges, Machine, Parameters, Pc, Policy, Signals, Stage, Wait,
};

use super::skid::{self, Skid};

#[derive(Clone)]
pub(super) struct Software {
    skid: u32,
    reads: Reads,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reads {
    /// The first instruction that has not committed.
    Resume,
    /// The address that the front end has reached.
    Fetch,
}

impl Default for Software {
    /// Skylake lets the oldest instruction finish, and reports the one after it.
    fn default() -> Software {
        Software { skid: 1, reads: Reads::Resume }
    }
}

impl Software {
    #[inline]
    fn fetch_address(&self, last: Pc, signals: &Signals) -> Pc {
        signals
            .fetched
            .last()
            .filter(|_| self.reads == Reads::Fetch)
            .map_or(last, |youngest| youngest.pc)
    }
}

impl Policy for Software {
    type AlwaysOn = Pc;
    type Capture = Skid;

    fn about(&self) -> About {
        About::new(
            "software",
            "a timer interrupt reads the program counter, after a skid",
            &[Stage::Commit],
        )
        .timer(0)
    }

    fn declare(&self, last_fetched: &mut Pc, skid: &mut Skid, bits: &mut Bits) {
        skid.declare(bits, self.skid);
        if self.reads == Reads::Fetch {
            bits.keep("fetch address", last_fetched);
        }
    }

    fn parameters(&mut self, parameters: &mut Parameters) {
        skid::parameter(parameters, &mut self.skid);
        let choices = [("resume", Reads::Resume), ("fetch", Reads::Fetch)];
        parameters.choice(
            "reads",
            "which program counter the handler sees",
            &mut self.reads,
            &choices,
        );
    }

    fn arm(&self, _: &Pc, _: &Signals, _: usize) -> Skid {
        Skid::of(self.skid)
    }

    fn advance(&self, last_fetched: &Pc, skid: &mut Skid, signals: &Signals) -> Wait {
        let wait = skid.advance(signals);
        if wait == Wait::Done && self.reads == Reads::Fetch {
            skid.resumes_at = Some(self.fetch_address(*last_fetched, signals));
        }
        wait
    }

    fn observe(&self, last_fetched: &mut Pc, signals: &Signals) {
        *last_fetched = self.fetch_address(*last_fetched, signals);
    }

    fn attribute(&self, skid: &Skid, _: &Machine, charges: &mut Charges) {
        if let Some(pc) = skid.resumes_at {
            charges.instruction(pc, 1);
        }
    }
}

//! Last committed instruction, as an external monitor or a branch record gives it.

use cyclestack_spec::{
    About, Bits, Charges, Machine, Parameters, Pc, Policy, Signals, Stage, Wait,
};

use super::Buffer;

#[derive(Clone)]
pub(super) struct Lci {
    /// Whether a commit in the trigger's own cycle counts.
    sees_own_cycle: bool,
    buffer: Buffer,
}

impl Default for Lci {
    fn default() -> Lci {
        Lci { sees_own_cycle: true, buffer: Buffer::NONE }
    }
}

impl Policy for Lci {
    type AlwaysOn = Pc;
    type Capture = Pc;

    fn about(&self) -> About {
        About::new(
            "lci",
            "the oldest that commits now, or else the last that committed",
            &[Stage::Commit],
        )
        .timer(0)
        .buffer(self.buffer.samples)
        .buffer_on_chip(self.buffer.on_chip)
    }

    fn declare(&self, last: &mut Pc, sample: &mut Pc, bits: &mut Bits) {
        bits.keep("last committed", last);
        bits.report("address", sample);
    }

    fn parameters(&mut self, parameters: &mut Parameters) {
        let help = "whom a trigger in a cycle with a commit charges: the oldest of that group, or the youngest of the group before";
        parameters.choice(
            "group",
            help,
            &mut self.sees_own_cycle,
            &[("current", true), ("previous", false)],
        );
        self.buffer.parameters(parameters);
    }

    fn arm(&self, last: &Pc, signals: &Signals, _: usize) -> Pc {
        signals.committed.first().filter(|_| self.sees_own_cycle).map_or(*last, |oldest| oldest.pc)
    }

    fn advance(&self, _: &Pc, _: &mut Pc, _: &Signals) -> Wait {
        Wait::Done
    }

    fn observe(&self, last: &mut Pc, signals: &Signals) {
        *last = signals.committed.last().map_or(*last, |youngest| youngest.pc);
    }

    fn attribute(&self, sample: &Pc, _: &Machine, charges: &mut Charges) {
        // Until something has committed the register is clear, and software drops the sample.
        if self.sees_own_cycle || *sample != Pc::default() {
            charges.instruction(*sample, 1);
        }
    }
}

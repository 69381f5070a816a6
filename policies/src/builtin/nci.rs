//! Next committing instruction, as Intel PEBS records it; NCI-ILP takes that whole group.

use cyclestack_spec::{
    About, Bits, Charges, Machine, Parameters, Pc, Policy, Signals, Stage, Table, Wait,
    commit_share,
};

use super::Buffer;

#[derive(Clone)]
pub(super) struct Nci {
    name: &'static str,
    summary: &'static str,
    whole_group: bool,
    buffer: Buffer,
}

pub(super) const NCI: Nci = Nci {
    name: "nci",
    summary: "the oldest of the next group to commit (Intel PEBS)",
    whole_group: false,
    buffer: Buffer::USUAL,
};

pub(super) const NCI_ILP: Nci = Nci {
    name: "nci-ilp",
    summary: "the whole of the next group to commit",
    whole_group: true,
    ..NCI
};

type Group = Table<Pc>;

impl Nci {
    fn capacity(&self, machine: &Machine) -> u32 {
        if self.whole_group { machine.commit_width } else { 1 }
    }
}

impl Policy for Nci {
    type AlwaysOn = ();
    type Capture = Group;

    fn about(&self) -> About {
        About::new(self.name, self.summary, &[Stage::Commit])
            .timer(0)
            .buffer(self.buffer.samples)
            .buffer_on_chip(self.buffer.on_chip)
    }

    fn declare(&self, (): &mut (), group: &mut Group, bits: &mut Bits) {
        let capacity = self.capacity(bits.machine());
        bits.table("entries in use", group, capacity, |pc: &mut Pc, bits| {
            bits.report("address", pc)
        });
    }

    fn parameters(&mut self, parameters: &mut Parameters) {
        self.buffer.parameters(parameters);
    }

    #[inline(always)]
    fn arm(&self, (): &(), _: &Signals, _: usize) -> Group {
        Group::new()
    }

    #[inline(always)]
    fn advance(&self, (): &(), group: &mut Group, signals: &Signals) -> Wait {
        for op in signals.committed.iter().take(self.capacity(signals.machine) as usize) {
            group.push(op.pc);
        }
        if group.is_empty() { Wait::Commit } else { Wait::Done }
    }

    #[inline(always)]
    fn attribute(&self, group: &Group, _: &Machine, charges: &mut Charges) {
        for (index, &pc) in group.iter().enumerate() {
            charges.instruction(pc, commit_share(index, group.len()));
        }
    }
}

//! RISC-V's draft Sspesa, counting cycles: it saves the address of an instruction that retires as the
//! counter overflows, or else of one that retires next. The draft leaves open which.

use cyclestack_spec::{
    About, Bits, Charges, Machine, Parameters, Pc, Policy, Signals, Stage, Wait,
};

#[derive(Clone)]
pub(super) struct Sspesa(Pick);

pub(super) const SSPESA: Sspesa = Sspesa(Pick::Random);

#[derive(Clone, Copy, PartialEq)]
enum Pick {
    Oldest,
    Youngest,
    /// One at random in a cycle with a commit, and else the oldest of the next group.
    Random,
}

/// Groups of 1, 2, 3, 4 and 6 share these evenly, and others as evenly as they can.
const CHOICES: u32 = 12;

impl Policy for Sspesa {
    type AlwaysOn = ();
    type Capture = Option<Pc>;

    fn about(&self) -> About {
        let summary = "RISC-V's draft Sspesa: one of the next group to commit";
        About::new("sspesa", summary, &[Stage::Commit]).timer(0)
    }

    fn declare(&self, (): &mut (), pc: &mut Option<Pc>, bits: &mut Bits) {
        bits.report("address", pc);
    }

    fn parameters(&mut self, parameters: &mut Parameters) {
        let picks =
            [("random", Pick::Random), ("oldest", Pick::Oldest), ("youngest", Pick::Youngest)];
        parameters.choice("pick", "which of a commit group is saved", &mut self.0, &picks);
    }

    fn arm(&self, (): &(), _: &Signals, _: usize) -> Option<Pc> {
        None
    }

    fn choices(&self, _: &Machine) -> u32 {
        if self.0 == Pick::Random { CHOICES } else { 1 }
    }

    #[inline(always)]
    fn choose(&self, (): &(), pc: &mut Option<Pc>, signals: &Signals, choice: u32) {
        let index = choice as usize * signals.committed.len() / CHOICES as usize;
        *pc = signals.committed.get(index).map(|op| op.pc).filter(|_| self.0 == Pick::Random);
    }

    #[inline(always)]
    fn advance(&self, (): &(), pc: &mut Option<Pc>, signals: &Signals) -> Wait {
        let group = signals.committed;
        let op = if self.0 == Pick::Youngest { group.last() } else { group.first() };
        *pc = pc.or(op.map(|op| op.pc));
        if pc.is_some() { Wait::Done } else { Wait::Commit }
    }

    fn attribute(&self, pc: &Option<Pc>, _: &Machine, charges: &mut Charges) {
        pc.iter().for_each(|&pc| charges.instruction(pc, 1));
    }
}

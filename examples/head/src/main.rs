//! A policy of your own: blame whoever heads the window, or if it is squashed, the flush's cause.

use cyclestack::spec::{About, Bits, Charges, Machine, Pc, Policy, Position, Signals, Stage, Wait};

#[derive(Clone)]
struct Head;

#[derive(Clone, Debug, Default, PartialEq)]
struct Capture {
    position: Position,
    pc: Option<Pc>,
}

impl Policy for Head {
    type AlwaysOn = ();
    type Capture = Capture;

    fn about(&self) -> About {
        About::new("head", "the instruction at the head of the window", &[Stage::Commit]).timer(0)
    }

    fn declare(&self, (): &mut (), capture: &mut Capture, bits: &mut Bits) {
        bits.keep("position", &mut capture.position);
        bits.report("address", &mut capture.pc);
    }

    fn arm(&self, (): &(), signals: &Signals, _op: usize) -> Capture {
        let position = signals.committed.first().map_or(signals.head, |oldest| oldest.position);
        Capture { position, pc: None }
    }

    fn advance(&self, (): &(), capture: &mut Capture, signals: &Signals) -> Wait {
        capture.pc = signals.commit_of(capture.position).map(|committed| committed.pc);
        if let (None, Some(flush)) = (capture.pc, signals.flush_of(capture.position)) {
            match flush.cause {
                Some(position) => capture.position = position,
                None => capture.pc = Some(flush.pc),
            }
        }
        if capture.pc.is_some() { Wait::Done } else { Wait::CommitOf(capture.position) }
    }

    fn attribute(&self, sample: &Capture, _: &Machine, charges: &mut Charges) {
        if let Some(pc) = sample.pc {
            charges.instruction(pc, 1);
        }
    }
}

fn main() -> std::process::ExitCode {
    cyclestack::run_with(Head)
}

#[test]
fn head_obeys_the_laws() {
    cyclestack::verify(Head).unwrap();
}

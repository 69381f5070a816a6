//! The policies that ship with cyclestack. `docs/policies.md` says what each one models.

mod burst;
mod comb;
pub(crate) mod dip;
mod dip_1;
mod events;
mod lci;
mod nci;
mod skid;
mod software;
mod sspesa;
mod tagging;
pub(crate) mod tip;
mod vendors;

use cyclestack_spec::{Cause, Causes, Parameters, State};

use crate::AnyPolicy;

pub(crate) fn all() -> Vec<AnyPolicy> {
    vec![
        dip::Dip::default().into(),
        vendors::DT.into(),
        vendors::DT_M.into(),
        vendors::IBS.into(),
        vendors::IBS_OP.into(),
        vendors::SPE.into(),
        vendors::RIS.into(),
        vendors::PROFILEME.into(),
        vendors::PDIS.into(),
        tip::TIP.into(),
        tip::TEA.into(),
        tip::TIP_ILP.into(),
        nci::NCI.into(),
        nci::NCI_ILP.into(),
        sspesa::SSPESA.into(),
        lci::Lci::default().into(),
        software::Software::default().into(),
        events::Events::default().into(),
        dip_1::DIP_1.into(),
        dip::DIP_POOL.into(),
        burst::DIP_BURST.into(),
        burst::DIP_LEAN.into(),
        comb::DIP_COMB.into(),
        comb::TIP_COMB.into(),
    ]
}

const YES_OR_NO: [(&str, bool); 2] = [("yes", true), ("no", false)];

/// The bits of a number from 0 to `most`.
fn bits_for(most: u32) -> u32 {
    u32::BITS - most.leading_zeros()
}

/// The settings of a policy whose samples may be buffered.
#[derive(Clone, Copy)]
struct Buffer {
    samples: u32,
    on_chip: bool,
}

impl Buffer {
    const NONE: Buffer = Buffer { samples: 1, on_chip: false };
    /// No vendor fixes its size; this is assumed.
    const USUAL: Buffer = Buffer { samples: 64, ..Buffer::NONE };

    fn parameters(&mut self, parameters: &mut Parameters) {
        parameters.number("buffer", "samples per interrupt", &mut self.samples, 1..=65_536);
        let places = [("memory", false), ("chip", true)];
        parameters.choice(
            "buffer-in",
            "where they are kept until then",
            &mut self.on_chip,
            &places,
        );
    }
}

/// The state at commit that software would infer from an instruction's events alone.
fn likely_state(events: Causes) -> State {
    let any = |causes: &[Cause]| !(events & Causes::of(causes)).is_empty();
    if any(&[Cause::DcacheMiss, Cause::DtlbMiss, Cause::LlcMiss]) {
        State::Stall
    } else if any(&[Cause::Mispredict, Cause::Exception, Cause::Replay]) {
        State::Flush
    } else if events.is_empty() {
        State::Base
    } else {
        State::Starved
    }
}

//! The settings of the tagging mechanism that papers and vendors describe.

use cyclestack_spec::{Cause, Causes, Counter, Stage};

use super::Buffer;
use super::tagging::{Squashed, TagPoint, Tagging, Weight};

pub(super) const DT: Tagging = Tagging {
    name: "dt",
    summary: "tags the first to dispatch at or after a cycle trigger; a squashed tag is lost",
    stages: &Stage::BOTH,
    counter: Counter::Cycles,
    point: TagPoint::Dispatch,
    squashed: Squashed::Lost,
    weight: Weight::One,
    events: Causes::NONE,
    dither_bits: 0,
    weight_bits: 32,
    record_bytes: 0,
    buffer: Buffer::NONE,
};

pub(super) const DT_M: Tagging = Tagging {
    name: "dt-m",
    summary: "dt, but a squashed tag goes to the flush's cause",
    squashed: Squashed::ToCause,
    ..DT
};

pub(super) const IBS: Tagging = Tagging {
    name: "ibs",
    summary: "AMD IBS counting cycles: dt with six events",
    events: Causes::of(&[
        Cause::IcacheMiss,
        Cause::ItlbMiss,
        Cause::Mispredict,
        Cause::DcacheMiss,
        Cause::DtlbMiss,
        Cause::LlcMiss,
    ]),
    ..DT
};

pub(super) const IBS_OP: Tagging = Tagging {
    name: "ibs-op",
    summary: "AMD IBS counting dispatched ops",
    counter: Counter::Ops,
    dither_bits: 7,
    ..IBS
};

pub(super) const SPE: Tagging = Tagging {
    name: "spe",
    summary: "Arm SPE: counts ops, and buffers its samples",
    counter: Counter::Ops,
    events: Causes::of(&[
        Cause::Mispredict,
        Cause::Exception,
        Cause::DcacheMiss,
        Cause::DtlbMiss,
        Cause::LlcMiss,
    ]),
    dither_bits: 8,
    buffer: Buffer::USUAL,
    ..DT
};

pub(super) const RIS: Tagging = Tagging {
    name: "ris",
    summary: "IBM POWER: marks an instruction in the front end",
    counter: Counter::Ops,
    point: TagPoint::Fetch,
    events: Causes::of(&[
        Cause::IcacheMiss,
        Cause::ItlbMiss,
        Cause::StoreQueue,
        Cause::Mispredict,
        Cause::DcacheMiss,
        Cause::DtlbMiss,
        Cause::LlcMiss,
    ]),
    ..DT
};

pub(super) const PROFILEME: Tagging = Tagging {
    name: "profileme",
    summary: "Alpha ProfileMe: tags at fetch, and weighs a sample by its retire delay",
    stages: &[Stage::Commit],
    counter: Counter::Ops,
    point: TagPoint::Fetch,
    weight: Weight::RetireDelay,
    ..DT
};

pub(super) const PDIS: Tagging = Tagging {
    name: "pdis",
    summary: "RISC-V's draft PDIS: counts decoded ops, and weighs a sample by its time as the oldest",
    stages: &[Stage::Commit],
    counter: Counter::Ops,
    point: TagPoint::Fetch,
    weight: Weight::Oldest,
    weight_bits: 12,
    record_bytes: 64,
    ..DT
};

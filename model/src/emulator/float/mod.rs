//! The F and D extensions.
use super::fault::{Trap, Trapping};
use crate::isa::FloatOp;
pub(super) const NAN_BOX: u64 = 0xffff_ffff_0000_0000;
#[derive(Default)]
pub(super) struct Status {
    pub(super) rounding: u8,
    pub(super) flags: u8,
}
pub(super) fn execute(_: FloatOp, _: bool, _: u8, _: [u64; 3], _: &mut Status) -> Trapping<u64> {
    Trap::Illegal(0x53).raise()
}

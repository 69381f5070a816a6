//! The control and status registers of user mode.

use super::fault::{Trap, Trapping};
use super::float::Status;
use crate::isa::CsrOp::{self, *};

const FFLAGS: i32 = 0x001;
const FRM: i32 = 0x002;
const FCSR: i32 = 0x003;
const CYCLE: i32 = 0xc00;
const INSTRET: i32 = 0xc02;

/// Returns the old value. `cycle`, `time` and `instret` all count instructions, so that the path a
/// program takes does not depend on the core.
#[inline(never)]
pub(super) fn execute(
    op: CsrOp,
    number: i32,
    operand: u64,
    has_operand: bool,
    status: &mut Status,
    instructions: u64,
) -> Trapping<u64> {
    let writes = has_operand || matches!(op, Write | WriteImm);
    let old = match number {
        FFLAGS => status.flags,
        FRM => status.rounding,
        FCSR => status.rounding << 5 | status.flags,
        CYCLE..=INSTRET if !writes => return Ok(instructions),
        _ => return Trap::Csr(number).raise(),
    };
    let new = match op {
        Write | WriteImm => operand as u8,
        Set | SetImm => old | operand as u8,
        Clear | ClearImm => old & !operand as u8,
    };
    match number {
        FFLAGS => status.flags = new & 0x1f,
        FRM => status.rounding = new & 7,
        _ => *status = Status { rounding: new >> 5, flags: new & 0x1f },
    }
    Ok(old.into())
}

//! The control and status registers of user mode.

use super::float::Status;
use crate::emulator::fault::{Trap, Trapping};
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
        FCSR => status.bits(),
        CYCLE..=INSTRET if !writes => return Ok(instructions),
        // These bits give the lowest privilege level that may access it.
        _ if number & 0x300 != 0 => {
            return Trap::Privileged(format!("accessed CSR {number:#x}")).raise();
        }
        _ => return Trap::csr(number).raise(),
    };
    let new = match op {
        Write | WriteImm => operand as u8,
        Set | SetImm => old | operand as u8,
        Clear | ClearImm => old & !operand as u8,
    };
    match number {
        FFLAGS => status.flags = new & 0x1f,
        FRM => status.rounding = new & 7,
        _ => *status = Status::from_bits(new),
    }
    Ok(old.into())
}

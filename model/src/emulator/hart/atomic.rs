//! The A extension on a single hart.

use super::execute::word;
use crate::emulator::fault::{Trap, Trapping};
use crate::emulator::memory::Memory;
use crate::isa::AtomicOp::{self, *};

/// Returns the value for the destination register.
#[inline(never)]
pub(super) fn execute(
    op: AtomicOp,
    double: bool,
    address: u64,
    operand: u64,
    memory: &mut Memory,
    reservation: &mut Option<u64>,
) -> Trapping<u64> {
    if !address.is_multiple_of(if double { 8 } else { 4 }) {
        return Trap::Misaligned(address).raise();
    }
    // Sign extension keeps both the signed and the unsigned order of words.
    let (old, operand) = match double {
        true => (memory.load::<8>(address)?, operand),
        false => (word(memory.load::<4>(address)?), word(operand)),
    };
    let new = match op {
        LoadReserved => {
            *reservation = Some(address);
            return Ok(old);
        }
        StoreConditional if *reservation != Some(address) => {
            *reservation = None;
            return Ok(1);
        }
        StoreConditional | Swap => operand,
        Add => old.wrapping_add(operand),
        Xor => old ^ operand,
        And => old & operand,
        Or => old | operand,
        Min => (old as i64).min(operand as i64) as u64,
        Max => (old as i64).max(operand as i64) as u64,
        Minu => old.min(operand),
        Maxu => old.max(operand),
    };
    if double { memory.store::<8>(address, new) } else { memory.store::<4>(address, new) }?;
    if op != StoreConditional {
        return Ok(old);
    }
    // Only now, since an instruction that faults must have no effect.
    *reservation = None;
    Ok(0)
}

//! gem5's pseudo-instructions, which have a custom opcode and a function code in the top seven bits.

use super::{Inst, Op};

const OPCODE: u32 = 0x7b;
const FUNCTION_SHIFT: u32 = 25;
const A0: u8 = 10;

/// The function code becomes the immediate. Each has a result, in `a0`.
pub(super) fn decode(bits: u32) -> Option<Inst> {
    let mut inst = Inst::new(Op::M5, 4);
    (inst.rd, inst.imm) = (A0, (bits >> FUNCTION_SHIFT) as i32);
    (bits % (1 << FUNCTION_SHIFT) == OPCODE).then_some(inst)
}
